package special

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPowHasTheSpecialCasesOfMath(t *testing.T) {
	values := bothSigns(0, 0.5, 1, 2, 3, 2.5, 1075, 1<<53-1, 1<<53, 1e300, inf, nan)
	for _, x := range values {
		for _, y := range values {
			want := math.Pow(x, y)
			if size := math.Abs(want); size == 0 || size == 1 || size == inf || math.IsNaN(want) {
				assert.Equal(t, show(want), show(Pow(x, y)), "pow(%v, %v)", x, y)
			}
		}
	}
}

func TestWholePowersAreCorrectlyRounded(t *testing.T) {
	check := func(x float64, n int) {
		power := big.NewFloat(1).SetPrec(4096)
		for range max(n, -n) {
			power.Mul(power, big.NewFloat(x))
		}
		if n < 0 {
			power.Quo(big.NewFloat(1), power)
		}
		want, _ := power.Float64()
		require.Equal(t, want, Pow(x, float64(n)), "pow(%v, %d)", x, n)
	}
	rng := rand.New(rand.NewPCG(1, 0))
	for n := -35; n <= 35; n++ {
		for _, x := range bothSigns(0.75, 1.5, 3, 5, 7, 10, 11, 100*rng.Float64()) {
			check(x, n)
		}
	}
}

func TestPowersOfTwoAreExact(t *testing.T) {
	for n := -1100; n <= 1100; n++ {
		want := math.Ldexp(1, n)
		require.Equal(t, want, Pow(2, float64(n)), n)
		require.Equal(t, want, Pow(0.5, float64(-n)), n)
		require.Equal(t, want, Pow(16, float64(n)/4), n)
	}
}
