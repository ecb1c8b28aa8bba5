package graph

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/prims"
)

func (g *Graph) input(i int32) Ref { return g.Intern(IndexNode(Load, None, i)) }

// values returns the value of every node.
func (g *Graph) values(inputs ...float64) []float64 {
	values := make([]float64, g.Len())
	for r := range g.Len() {
		switch n := g.At(r); n.Kind {
		case Const:
			values[r] = n.Value()
		case Load:
			values[r] = inputs[n.Index()]
		default:
			values[r] = n.Op.Eval(values[n.Args[0]], values[n.Args[1]], values[n.Args[2]])
		}
	}
	return values
}

func TestEqualNodesAreOneAcrossPagesAndRehashing(t *testing.T) {
	var g Graph
	for range 2 {
		for i := range 3 << pageBits {
			require.Equal(t, Ref(i), g.Const(float64(i)))
		}
	}
	assert.NotEqual(t, g.Const(0), g.Const(math.Copysign(0, -1)))
	g.Reset()
	assert.Equal(t, Ref(0), g.Const(7))
}

// Operands with few users and with many are filed in different ways.
func TestInterningAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	below := func(n Ref) Ref { return Ref(random.Int32N(int32(n))) }
	var g Graph
	for _, reach := range []Ref{2, maxListed, 200, 5} {
		g.Reset()
		known := map[Node]Ref{}
		for i := range reach {
			g.input(int32(i))
		}
		for range 3 * pageLen {
			from := (g.Len() - reach) * below(2) // the first nodes, or the latest
			op := []prims.Op{prims.Add, prims.Sub, prims.Mul, prims.Neg, prims.MulAdd}[random.IntN(5)]
			n := PrimNode(op, [3]Ref{from + below(reach), from + below(reach), from + below(reach)})
			key := n
			if op == prims.Add || op == prims.Mul {
				slices.Sort(key.Operands())
			}
			if _, ok := known[key]; !ok {
				known[key] = g.Len()
			}
			if got := g.Intern(n); got != known[key] {
				t.Fatalf("%v is node %d, want %d", n, got, known[key])
			}
		}
	}
}

func TestSimplificationsThatTheCompilerCountsOn(t *testing.T) {
	var g Graph
	x, y, one := g.input(0), g.input(1), g.Const(1)
	assert.Equal(t, x, g.Do(prims.MulZero, one, x))
	assert.Equal(t, g.Do(prims.Sub, x, y), g.Do(prims.Add, x, g.Do(prims.Neg, y)))
	assert.Equal(t, g.Do(prims.Mul, x, g.Const(0.25)), g.Do(prims.Div, x, g.Const(4)))
	assert.Equal(t, g.Do(prims.Square, x), g.Do(prims.Pow, x, g.Const(2)))
	assert.Equal(t, y, g.Do(prims.Where, g.Const(0), x, y))
	assert.True(t, g.At(g.Do(prims.Div, x, g.Const(3))).Is(prims.Div), "a third is not exact")
	assert.True(t, g.At(g.Do(prims.Mul, x, g.Const(0))).Is(prims.Mul), "x may be infinite")
}

func TestSimplifyingArithmeticChangesNoBit(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	numbers := []float64{0, math.Copysign(0, -1), 1, -1, 2, 3, 0.1, 5e-324, math.MaxFloat64, math.Inf(1), math.NaN()}
	ops := []prims.Op{prims.Neg, prims.Add, prims.Sub, prims.Mul, prims.Div, prims.Where}
	for range 3000 {
		var g Graph
		x := numbers[random.IntN(len(numbers))]
		refs, want := []Ref{g.input(0)}, []float64{x}
		for range 6 {
			c := numbers[random.IntN(len(numbers))]
			refs, want = append(refs, g.Const(c)), append(want, c)
			op, i, j, k := ops[random.IntN(len(ops))], random.IntN(len(refs)), random.IntN(len(refs)), random.IntN(len(refs))
			refs, want = append(refs, g.Do(op, refs[i], refs[j], refs[k])), append(want, op.Eval(want[i], want[j], want[k]))
		}
		values := g.values(x)
		for i, r := range refs {
			if !math.IsNaN(want[i]) || !math.IsNaN(values[r]) {
				require.Equal(t, math.Float64bits(want[i]), math.Float64bits(values[r]))
			}
		}
	}
}

func TestReverseAddsTheNodesOfTheGradient(t *testing.T) {
	var g Graph
	x, y, unused := g.input(0), g.input(1), g.input(2)
	z := g.Do(prims.Mul, g.Do(prims.Sin, x), g.Do(prims.Max, x, y))
	active, adjoints := make([]bool, g.Len()), Absent(g.Len())
	active[x], active[y], active[unused] = true, true, true
	g.Activate(active)
	adjoints[z] = g.Const(1)
	g.Reverse(adjoints, active)
	reached := g.Reached(z, active)

	values := g.values(2, 1, 0)
	assert.InDelta(t, 2*math.Cos(2)+math.Sin(2), values[adjoints[x]], 1e-15)
	assert.Equal(t, []float64{0, 1, 0}, []float64{values[adjoints[y]], values[reached[x]], values[reached[y]]})
	assert.Equal(t, None, adjoints[unused])
}
