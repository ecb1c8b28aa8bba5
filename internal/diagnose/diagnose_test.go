package diagnose

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// A script writes a graph and its log, as a trace does.
type script struct{ *Log }

// newScript returns a script and the nodes of its inputs.
func newScript(x ...float64) (script, []graph.Ref) {
	s := script{NewLog(new(graph.Graph))}
	return s, s.block(x)
}

func (s script) noted(r graph.Ref, value float64) graph.Ref {
	s.Note(r, value)
	return r
}

// block adds an array, and returns its elements, which follow it in the graph.
func (s script) block(values []float64) (elements []graph.Ref) {
	block := s.noted(s.g.Append(graph.IndexNode(graph.Block, graph.None, int32(len(s.arrays)))), 0)
	s.NoteArray(block, values)
	for i, v := range values {
		elements = append(elements, s.noted(s.g.Append(graph.IndexNode(graph.Elem, block, int32(i))), v))
	}
	return elements
}

func (s script) constant(c float64) graph.Ref { return s.noted(s.g.Const(c), c) }

func (s script) do(op prims.Op, operands ...graph.Ref) graph.Ref {
	var refs [prims.MaxArity]graph.Ref
	copy(refs[:], operands)
	r := s.g.Append(graph.PrimNode(op, refs))
	args := s.arguments(s.g.At(r))
	return s.noted(r, op.Eval(args[0], args[1], args[2]))
}

// routine adds a routine of a packed vector, with one linear map for both directions.
func (s script) routine(operand []graph.Ref, results []float64, linear func(int, []float64) []float64) []graph.Ref {
	var values []float64
	for _, r := range operand {
		values = append(values, s.values[r])
	}
	packed := s.block(values)[0] - 1
	s.NotePack(packed, operand)
	y := s.block(results)
	s.NoteRoutine(y[0]-1, &Routine{Name: "routine", Operands: []Operand{{Block: packed, Values: values}}, Pullback: linear, Pushforward: linear})
	return y
}

func swap(_ int, v []float64) []float64 { return []float64{v[1], v[0]} }

func noRule(int, []float64) []float64 { panic(fault.Wrap("routine", fault.ErrDerivative)) }

// Wherever the slopes of a primitive to the left and to the right differ, it is singular.
func TestEveryKinkAndJumpIsFound(t *testing.T) {
	const h = 1e-7
	grid := []float64{-2, -1, -0.5, 0, 0.5, 1, 2}
	for op := prims.Add; op <= prims.Yn; op++ {
		found := 0
		for point := range int(math.Pow(float64(len(grid)), float64(op.Arity()))) {
			var args [prims.MaxArity]float64
			for k := range op.Arity() {
				args[k], point = grid[point%len(grid)], point/len(grid)
			}
			for i := range op.Arity() {
				at := func(step float64) float64 {
					moved := args
					moved[i] += step
					return op.Eval(moved[0], moved[1], moved[2])
				}
				bend := math.Abs(at(h) - 2*at(0) + at(-h))
				if isOrder := i == 1 && (op == prims.Jn || op == prims.Yn); isOrder || !(bend > h/100) {
					continue
				}
				s, x := newScript(args[i])
				operands := []graph.Ref{s.constant(args[0]), s.constant(args[1]), s.constant(args[2])}
				operands[i] = x[0]
				assert.NotNil(t, s.Singular(s.do(op, operands[:op.Arity()]...)), "%v by operand %d at %v", op, i, args[:op.Arity()])
				found++
			}
		}
		if op == prims.Abs {
			assert.Equal(t, 1, found)
		}
	}
}

func TestSingularFollowsElementsThroughARoutine(t *testing.T) {
	s, x := newScript(0, 1)
	y := s.routine([]graph.Ref{s.do(prims.Abs, x[0]), s.constant(0)}, []float64{0, 0}, swap)
	assert.Nil(t, s.Singular(s.do(prims.Sqrt, y[0])), "that is the root of a constant")
	require.NotNil(t, s.Singular(y[1]))
	assert.Equal(t, "abs", s.Singular(y[1]).Op)
}

func TestAKinkInAComparisonDoesNoHarm(t *testing.T) {
	s, x := newScript(0, 1)
	size := s.do(prims.Abs, x[0])
	s.NoteBranch(s.do(prims.Less, size, x[1]))
	assert.Nil(t, s.Singular(x[1]))

	s.NoteBranch(s.do(prims.Less, size, s.constant(0)))
	require.NotNil(t, s.Singular(x[1]))
	assert.Equal(t, "less", s.Singular(x[1]).Op)
}

func TestNonFiniteBlamesWhatReachesTheResult(t *testing.T) {
	s, x := newScript(-1, 0)
	log, root := s.do(prims.Log, x[0]), s.do(prims.Sqrt, x[1])
	y := s.routine([]graph.Ref{log, root}, []float64{0, math.NaN()}, swap)
	assert.Nil(t, s.NonFinite(s.do(prims.Where, x[1], log, x[0])))

	value := s.NonFinite(s.do(prims.Exp, y[1]))
	require.NotNil(t, value)
	assert.Equal(t, "log", value.Op)
	assert.Equal(t, []float64{-1}, value.Operands)
	assert.False(t, value.InGradient)

	slope := s.NonFinite(s.do(prims.Exp, y[0]))
	require.NotNil(t, slope)
	assert.Equal(t, "sqrt", slope.Op)
	assert.True(t, math.IsInf(slope.Result, 1))
	assert.True(t, slope.InGradient)
}

func TestAMissingRuleFailsOnlyAGradientThatNeedsIt(t *testing.T) {
	s, x := newScript(0, 1)
	y := s.routine([]graph.Ref{x[0], x[1]}, []float64{0, 1}, noRule)
	require.NotNil(t, s.Singular(s.do(prims.Abs, y[0])))
	err := func() (err error) {
		defer fault.Catch(&err)
		s.NonFinite(y[0])
		return nil
	}()
	require.ErrorIs(t, err, fault.ErrDerivative)

	y = s.routine([]graph.Ref{s.do(prims.StopGradient, x[0])}, []float64{0}, noRule)
	assert.Nil(t, s.Singular(s.do(prims.Abs, y[0])))
	assert.Nil(t, s.NonFinite(y[0]))
}
