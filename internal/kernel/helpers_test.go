package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/cpu"
)

// poison fills every cell that a routine has no business with. Reading it
// spoils a result, and it is signalling, so even adding to it changes its bits.
var poison = math.Float64frombits(0x7ff0_0000_dead_beef)

// guard is the least number of poisoned cells on each side of a slice.
const guard = 16

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// eachPath runs a test with the assembly, if there is any, and with the twins.
func eachPath(t *testing.T, test func(*testing.T)) {
	defer func(b cpu.Backend) { cpu.Active = b }(cpu.Active)
	for _, cpu.Active = range cpu.Usable() {
		t.Run(cpu.Path(), test)
	}
}

// A fenced slice lies among guard cells, at a random alignment.
type fenced struct {
	cells, before, after []float64
}

// newFenced returns n poisoned cells.
func newFenced(rng *rand.Rand, n int) fenced {
	start := guard + rng.IntN(8)
	all := slices.Repeat([]float64{poison}, start+n+guard)
	return fenced{all[start : start+n : start+n], all[:start], all[start+n:]}
}

func (f fenced) intact() bool {
	written := func(v float64) bool { return !sameBits(v, poison) }
	return !slices.ContainsFunc(f.before, written) && !slices.ContainsFunc(f.after, written)
}

func sameBits(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) }

func requireSameBits(t *testing.T, want, got []float64, about any) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		if !sameBits(want[i], got[i]) {
			require.Failf(t, "wrong bits", "%+v: cell %d is %v, want %v", about, i, got[i], want[i])
		}
	}
}

// integers returns values whose products add up exactly, in any order.
func integers(rng *rand.Rand, n int) []float64 {
	xs := make([]float64, n)
	for i := range xs {
		xs[i] = float64(rng.IntN(2001) - 1000)
	}
	return xs
}

// A layout is a way to store a matrix.
type layout int

const (
	rowMajor layout = iota
	transposed
	paddedRows
	paddedColumns
	scattered
	layouts
)

// store lays out a row-major matrix, with poison round it and in its gaps.
func (l layout) store(rng *rand.Rand, values []float64, rows, cols int) Matrix {
	strides := [layouts][2]int{{cols, 1}, {1, rows}, {cols + 3, 1}, {1, rows + 3}, {2*cols + 1, 2}}[l]
	x := Matrix{nil, strides[0], strides[1]}
	if len(values) > 0 {
		x.Data = newFenced(rng, (rows-1)*x.RowStride+(cols-1)*x.ColStride+1).cells
	}
	for q, v := range values {
		x.Data[q/cols*x.RowStride+q%cols*x.ColStride] = v
	}
	return x
}

// addProduct adds a·b to c by the definition.
func addProduct(c []float64, a, b Matrix, m, n, k int) {
	for i := range m {
		for j := range n {
			for p := range k {
				c[i*n+j] += a.Data[i*a.RowStride+p*a.ColStride] * b.Data[p*b.RowStride+j*b.ColStride]
			}
		}
	}
}
