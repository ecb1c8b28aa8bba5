package special

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
)

// besselSeries sums the power series of Jn(x), for n ≥ 0, with bits to spare for its cancellation.
func besselSeries(n int, x float64) float64 {
	number := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(1024) }
	half, term, sum := number(x/2), number(1), number(0)
	for k := 1; k <= n; k++ {
		term.Quo(term.Mul(term, half), number(float64(k)))
	}
	for k := 1; k < 800; k++ {
		sum.Add(sum, term)
		term.Quo(term.Mul(term.Mul(term, half), half), number(float64(-k*(k+n))))
	}
	value, _ := sum.Float64()
	return value
}

func TestJnBesideTheRootsOfJ0(t *testing.T) {
	for _, root := range []float64{2.404825557695773, 5.520078110286311, 30.634606468431976, 313.37426607752786} {
		assert.InDelta(t, 0, math.J0(root), 1e-14)
		for _, above := range []int{1, 2, 5, 40} {
			for _, offset := range []float64{0, 1e-12, -1e-6, 1e-3, -0.1, 0.2} {
				n, x := int(root)+above, root+offset
				want, order := besselSeries(n, x), float64(n)
				assert.InEpsilon(t, want, Jn(x, order), 1e-13, "J%d(%v)", n, x)
				assert.InEpsilon(t, want, Jn(-x, -order), 1e-13, "J%d(%v)", -n, -x)
				assert.InEpsilon(t, want*math.Pow(-1, order), Jn(-x, order), 1e-13, "J%d(%v)", n, -x)
			}
		}
	}
	assert.Zero(t, Jn(2.404825557695773, MaxBesselOrder))
}
