package special

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLargestShapes(t *testing.T) {
	// P(a, a) = ½ + 1/(3√(2πa)) + O(a^−1.5).
	assert.InEpsilon(t, 0.5+1/(3*math.Sqrt(2*math.Pi*maxShape)), GammaIncReg(maxShape, maxShape), 1e-11)
	assert.InEpsilon(t, 0.5, RegIncBeta(maxShape, maxShape, 0.5), 1e-11)
	// With one shape beyond all bounds, a scaled beta variate is a gamma variate.
	for _, x := range []float64{0.5, 30, 100} {
		assert.InEpsilon(t, GammaIncReg(30, x), RegIncBeta(30, 0x1p1000, x*0x1p-1000), 1e-12)
	}
}

func TestIncompleteFunctionsDoNotAllocate(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		for order := range 3 {
			for _, p := range [][2]float64{{0.5, 0.1}, {30, 0.01}, {30, 0.5}, {30, 0.9}} {
				GammaIncRegPartial(order, p[0], 2*p[0]*p[1])
				RegIncBetaPartial(order, 0, p[0], 30, p[1])
			}
		}
	}))
}

func BenchmarkIncomplete(b *testing.B) {
	for _, c := range []struct {
		name string
		f    func() float64
	}{
		{"GammaIncReg", func() float64 { return GammaIncReg(3.5, 7) }},
		{"GammaIncReg by a", func() float64 { return GammaIncRegPartial(1, 3.5, 7) }},
		{"RegIncBeta", func() float64 { return RegIncBeta(3.5, 2.5, 0.3) }},
		{"RegIncBeta by a", func() float64 { return RegIncBetaPartial(1, 0, 3.5, 2.5, 0.3) }},
		{"beta density", func() float64 { return BetaDensityPartial(0, 0, 3.5, 2.5, 0.3) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.f()
			}
		})
	}
}
