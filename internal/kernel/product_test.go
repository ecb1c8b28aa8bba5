package kernel

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProduct(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		m, n, k := 1+rng.IntN(70), 1+rng.IntN(200), 1+rng.IntN(300)
		a, b := Matrix{make([]float64, m*k), 1, m}, Matrix{make([]float64, k*n), n, 1}
		for _, x := range [][]float64{a.Data, b.Data} {
			for i := range x {
				x[i] = float64(rng.IntN(9))
			}
		}
		got, want := make([]float64, m*n), make([]float64, m*n)
		for i := range want {
			for p := range k {
				want[i] += a.Data[i/n+p*m] * b.Data[p*n+i%n]
			}
		}
		Product(got, a, b, m, n, k, false, make([]float64, Scratch(m, n, k)))
		require.Equal(t, want, got)
	}
}
