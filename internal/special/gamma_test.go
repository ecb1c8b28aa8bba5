package special

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// psi is the derivative of Digamma of order n ≥ 0.
func psi(n int, x float64) float64 {
	if n == 0 {
		return Digamma(x)
	}
	return Polygamma(float64(n), x)
}

func TestPolygammaIdentities(t *testing.T) {
	// The terms must cancel to within a few roundings of their sizes.
	vanishes := func(name string, n int, x float64, terms ...float64) {
		total, size := 0.0, 1.0
		if n > 0 {
			size = 0 // only Digamma is allowed an absolute error, for its roots
		}
		for _, term := range terms {
			total, size = total+term, size+math.Abs(term)
		}
		require.InDelta(t, 0, total, 16*0x1p-53*size, "%s of order %d at %v", name, n, x)
	}
	rng := rand.New(rand.NewPCG(1, 0))
	for n := range 7 {
		s := float64(n + 1)
		for range 300 {
			x := float64(rng.Int64N(50<<30)-25<<30) / (1 << 30) // x + 1 and x + ½ are exact
			vanishes("recurrence", n, x, psi(n, x+1), -psi(n, x), math.Gamma(s)*Pow(-x, -s))

			doubled := Pow(2, s) * psi(n, 2*x)
			if n == 0 {
				doubled -= 2 * math.Ln2
			}
			vanishes("duplication", n, x, psi(n, x), psi(n, x+0.5), -doubled)
		}
	}
}
