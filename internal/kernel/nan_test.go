package kernel

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHasNaN(t *testing.T) {
	numbers := []float64{0, -1, math.Inf(1), math.Inf(-1), math.MaxFloat64, math.SmallestNonzeroFloat64}
	nans := []float64{math.NaN(), math.Copysign(math.NaN(), -1), poison}
	eachPath(t, func(t *testing.T) {
		rng := newRand()
		for n := range 70 {
			x := newFenced(rng, n).cells
			for i := range x {
				x[i] = numbers[rng.IntN(len(numbers))]
			}
			require.False(t, HasNaN(x), "%v", x)
			for i, old := range x {
				x[i] = nans[rng.IntN(len(nans))]
				require.True(t, HasNaN(x), "%v", x)
				x[i] = old
			}
		}
	})
}

func TestHasNaNAcrossCalls(t *testing.T) {
	x := make([]float64, 2*scanCells+1)
	require.False(t, HasNaN(x))
	for _, i := range []int{0, scanCells - 1, scanCells, 2*scanCells - 1, 2 * scanCells} {
		x[i] = math.NaN()
		require.True(t, HasNaN(x), "at %d", i)
		x[i] = 0
	}
}

func BenchmarkHasNaN(b *testing.B) {
	x := make([]float64, 2048)
	b.SetBytes(int64(8 * len(x)))
	for b.Loop() {
		HasNaN(x)
	}
}
