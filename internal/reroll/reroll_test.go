package reroll

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/loop/looptest"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A recording is a trace that knows the value of each node.
type recording struct {
	trace.Trace
	x      []graph.Ref
	values map[graph.Ref]float64
}

func record(inputs int, to target.Target) *recording {
	r := &recording{values: make(map[graph.Ref]float64)}
	r.Program.Target = &to
	block := r.Array(r.Program.NewBuffer(loop.Buffer{Name: "x", Role: loop.Input, Len: inputs}))
	for i, v := range looptest.Numbers(inputs, 0) {
		r.x = append(r.x, r.Elem(block, i))
		r.values[r.x[i]] = v
	}
	return r
}

func (r *recording) constant(c float64) graph.Ref {
	r.values[r.Const(c)] = c
	return r.Const(c)
}

func (r *recording) do(op prims.Op, operands ...graph.Ref) graph.Ref {
	var args [prims.MaxArity]graph.Ref
	copy(args[:], operands)
	node := r.Record(op, args[0], args[1], args[2])
	r.values[node] = op.Eval(r.values[args[0]], r.values[args[1]], r.values[args[2]])
	return node
}

func (r *recording) sum(n int, term func(i int) graph.Ref) graph.Ref {
	sum := term(0)
	for i := 1; i < n; i++ {
		sum = r.do(prims.Add, sum, term(i))
	}
	return sum
}

// loops recovers the loops of the results, checks what they compute, and shows them.
func (r *recording) loops(t *testing.T, results ...graph.Ref) string {
	p := &r.Program
	Recover(&r.Trace, r.Pack(p.NewBuffer(loop.Buffer{Name: "y", Role: loop.Output, Len: len(results)}), results))
	require.NoError(t, p.Verify(loop.Pure))
	for i, got := range looptest.NewMemory(p, loop.Pure).Run(p).Outputs(p) {
		require.InEpsilon(t, r.values[results[i]], got, 1e-13)
	}
	return looptest.Show(p)
}

func requireLines(t *testing.T, want, got string) {
	t.Helper()
	require.Equal(t, looptest.Lines(want), got)
}

func TestASumOverDataIsAVectorLoop(t *testing.T) {
	r := record(21, target.Tuned())
	requireLines(t, `
		vector loop, 20 lanes; t2[0] += (square (sub (mul x[0] x[1+i]) const3[i]))
		once; y[0] = t2[0]`, r.loops(t, r.sum(20, func(i int) graph.Ref {
		return r.do(prims.Square, r.do(prims.Sub, r.do(prims.Mul, r.x[0], r.x[i+1]), r.constant(float64(i))))
	})))
}

func TestAMatrixProductIsALoopWithRows(t *testing.T) {
	r := record(3*40+40, target.Tuned())
	var rows []graph.Ref
	for row := range 3 {
		rows = append(rows, r.sum(40, func(i int) graph.Ref { return r.do(prims.Mul, r.x[40*row+i], r.x[120+i]) }))
	}
	requireLines(t, `
		vector loop, 120 lanes in 3 rows; t2[row] += (mul x[row+i] x[120+i])
		once; y[0] = t2[0]; y[1] = t2[1]; y[2] = t2[2]`, r.loops(t, rows...))
}

func TestLanesAreSortedByAGather(t *testing.T) {
	r := record(2, target.Tuned())
	requireLines(t, `
		vector loop, 200 lanes in 2 rows; t2[0] += (atan2 x[row] const3[row+i])
		once; y[0] = t2[0]`, r.loops(t, r.sum(200, func(i int) graph.Ref {
		return r.do(prims.Atan2, r.x[i*i/7%2], r.constant(float64(i)))
	})))
}

func TestWorkThatHangsOffARecurrenceIsAVectorLoop(t *testing.T) {
	r := record(2, target.Tuned())
	state := r.x[0]
	requireLines(t, `
		once; t2[0] = (cos (mul x[0] x[1])); t2[1] = (cos (mul (cos (mul x[0] x[1])) x[1]))
		serial loop, 97 steps; t2[2+i] = (cos (mul (t2[1], then the previous value) x[1]))
		vector loop, 99 lanes; t3[0] += (log t2[i])
		once; t3[0] += (log (cos (mul t2[98] x[1])))
		once; y[0] = t3[0]`, r.loops(t, r.sum(100, func(int) graph.Ref {
		state = r.do(prims.Cos, r.do(prims.Mul, state, r.x[1]))
		return r.do(prims.Log, state)
	})))
}

func TestAStrictSumKeepsItsOrder(t *testing.T) {
	to := target.Tuned()
	to.Strict = true
	r := record(1000, to)
	sum := r.sum(1000, func(i int) graph.Ref { return r.do(prims.Recip, r.x[i]) })
	assert.Contains(t, r.loops(t, sum), "serial loop")
	assert.Equal(t, []float64{r.values[sum]}, looptest.NewMemory(&r.Program, loop.Pure).Run(&r.Program).Outputs(&r.Program))
}

func TestGuardsAreALoopThatFindsTheFirstToFail(t *testing.T) {
	r := record(20, target.Tuned())
	for i, x := range r.x {
		r.Guard(r.do(prims.Less, x, r.constant(2)), i != 7 && i != 11)
	}
	r.values[r.Failure()] = 7
	assert.Contains(t, r.loops(t, r.Failure()), "vector loop, 20 lanes")
}

// Each step of a wide recurrence is a loop with a buffer of its own. A loss that
// reads one cell of each step would be as many loops, each of one lane.
func TestOperandsInManyBuffersAreCollected(t *testing.T) {
	const steps, width = 12, 8
	loss := func(to target.Target) string {
		r := record(width, to)
		state := r.x
		return r.loops(t, r.sum(2*steps, func(i int) graph.Ref {
			if i%2 == 0 {
				next := make([]graph.Ref, width)
				for j := range next {
					next[j] = r.do(prims.Atan2, state[j], state[(j+1)%width])
				}
				state = next
			}
			return r.do(prims.Exp, state[i%2])
		}))
	}
	assert.Regexp(t, `vector loop, 22 lanes; \S+ \+= \(exp `, loss(target.Tuned()))
	never := target.Tuned()
	never.MinCollectedParts = math.MaxInt
	assert.NotContains(t, loss(never), "22 lanes")
}

func TestCallsOfOneFunctionAreOneStatement(t *testing.T) {
	r := record(10, target.Tuned())
	cube := &trace.Function{Name: "cube", ID: 1, Inputs: 1, Outputs: 1, Eval: func(y, jac, x []float64) {
		y[0], jac[0] = x[0]*x[0]*x[0], 3*x[0]*x[0]
	}}
	var cubes []graph.Ref
	for _, x := range r.x {
		y := r.Elem(r.Call(cube, []graph.Ref{x}, graph.None), 0)
		cubes, r.values[y] = append(cubes, y), r.values[x]*r.values[x]*r.values[x]
	}
	requireLines(t, `
		vector loop, 10 lanes; t2[2i] = x[i]
		vector loop, 10 lanes; t2[1+2i] = +Inf
		call "cube"; reads t2[0:20]; writes t4[0:10]; writes t5[0:10]
		vector loop, 10 lanes; y[i] = t4[i]`, r.loops(t, cubes...))
}

func TestTheEdgesOfAStencilJoinItsLoop(t *testing.T) {
	const n = 20
	step := func(edges func(r *recording, u []graph.Ref) (left, right graph.Ref)) string {
		to := target.Tuned()
		to.Lanes = 8
		r := record(n, to)
		u := make([]graph.Ref, n+2)
		for i, x := range r.x {
			u[i+1] = r.do(prims.Exp, x)
		}
		u[0], u[n+1] = edges(r, u[1:n+1])
		var next []graph.Ref
		for i := range n {
			next = append(next, r.do(prims.Atan2, r.do(prims.Add, u[i], u[i+2]), u[i+1]))
		}
		return r.loops(t, next...)
	}
	const stencil = "vector loop, 20 lanes; y[i] = (atan2 (add t2[7+i] t2[9+i]) t2[8+i])"
	assert.Contains(t, step(func(r *recording, _ []graph.Ref) (_, _ graph.Ref) { return r.constant(1), r.constant(2) }), stencil)
	assert.Contains(t, step(func(_ *recording, u []graph.Ref) (_, _ graph.Ref) { return u[n-1], u[0] }), stencil)
	assert.Contains(t, step(func(r *recording, _ []graph.Ref) (_, _ graph.Ref) { return r.x[0], r.x[1] }), stencil)
}
