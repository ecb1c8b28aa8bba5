package wide

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func pick(rng *rand.Rand, from ...float64) float64 { return from[rng.IntN(len(from))] }

// randomList has few enough nodes, and such partials, that fused and unfused arithmetic are both exact.
func randomList(rng *rand.Rand, inputs int, partials ...float64) List {
	l := List{Counts: make([]uint32, inputs)}
	for range rng.IntN(12) {
		edges := rng.IntN(5)
		for range edges {
			l.Sources, l.Partials = append(l.Sources, uint32(rng.IntN(len(l.Counts)))), append(l.Partials, pick(rng, partials...))
		}
		l.Counts = append(l.Counts, uint32(edges))
	}
	return l
}

func same(a, b float64) bool { return a == b || a != a && b != b }

func TestKernelsMatchTheirTwins(t *testing.T) {
	const guard = 12345
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		l := randomList(rng, 1+rng.IntN(4), 0, 1, -1, 1, -1, 2, 0.5, 1, -1, 2, math.Inf(1), math.NaN())
		guarded := slices.Repeat([]float64{guard}, Lanes*len(l.Counts)+2)
		for i := 1; i < len(guarded)-1; i++ {
			if guarded[i] = pick(rng, 0, math.Copysign(0, -1)); rng.IntN(Lanes) == 0 {
				guarded[i] = pick(rng, 1, -3)
			}
		}
		from, work := position{node: rng.IntN(len(l.Counts) + 1)}, rng.IntN(40)
		for _, n := range l.Counts[:from.node] {
			from.edge += int(n)
		}
		for _, pair := range [][2]kernel{{forward, fastForward}, {backward, fastBackward}} {
			want, got := slices.Clone(guarded), slices.Clone(guarded)
			require.Equal(t, pair[0](want[1:], l, from, work), pair[1](got[1:], l, from, work))
			require.True(t, slices.EqualFunc(want, got, same), "want %v, got %v", want, got)
		}
	}
}

// gradient is the plain reverse sweep from one node.
func (l List) gradient(node int) []float64 {
	adjoints, edge := make([]float64, len(l.Counts)), len(l.Sources)
	adjoints[node] = 1
	for node, n := range slices.Backward(l.Counts) {
		for range n {
			edge--
			adjoints[l.Sources[edge]] += adjoints[node] * l.Partials[edge]
		}
	}
	return adjoints
}

func requireJacobian(t *testing.T, l List, cols, first, rows int) {
	jac := make([]float64, rows*cols)
	l.Jacobian(jac, cols, first, rows, slices.Repeat([]float64{math.NaN()}, Lanes*len(l.Counts)))
	for i := range rows {
		require.Equal(t, l.gradient(first + i)[:cols], jac[i*cols:][:cols], "row %d of %d×%d", i, rows, cols)
	}
}

func TestJacobianOfEveryShape(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		cols := 1 + rng.IntN(3*Lanes)
		l := randomList(rng, cols, 0, 1, -1, 2, 0.5)
		first := rng.IntN(len(l.Counts))
		requireJacobian(t, l, cols, first, len(l.Counts)-first)
	}
}

func TestSweepsCrossTheirChunks(t *testing.T) {
	const cols = 2
	l := List{Counts: make([]uint32, cols)}
	add := func(edges int) {
		l.Sources, l.Partials = append(l.Sources, uint32(len(l.Counts)-1)), append(l.Partials, 1)
		for e := range edges - 1 {
			l.Sources, l.Partials = append(l.Sources, uint32(e%cols)), append(l.Partials, 2)
		}
		l.Counts = append(l.Counts, uint32(edges))
	}
	for _, huge := range []int{chunkWork - 1, chunkWork, chunkWork + 1} {
		add(huge)
		for range chunkWork / 2 {
			add(2)
		}
	}
	for _, rows := range []int{Lanes, Lanes + 1} { // backward, and forward
		requireJacobian(t, l, cols, len(l.Counts)-rows, rows)
	}
}
