package optim_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/optimize/functions"

	"github.com/ad/ad/optim"
)

type gradientFunc = func(grad, x []float64) (float64, error)

// A knownFunction is one of gonum's test functions.
type knownFunction interface {
	Func(x []float64) float64
	Grad(grad, x []float64)
	Minima() []functions.Minimum
}

func gradientOf(f knownFunction) gradientFunc {
	return func(grad, x []float64) (float64, error) {
		f.Grad(grad, x)
		return f.Func(x), nil
	}
}

func repeat(v float64, n int) []float64 { return slices.Repeat([]float64{v}, n) }

func tabulate(n int, f func(i int) float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = f(i)
	}
	return x
}

// knownProblems start where Moré, Garbow and Hillstrom do, or farther away.
var knownProblems = []struct {
	f     knownFunction
	start []float64
}{
	{functions.Beale{}, []float64{1, 1}},
	{functions.BiggsEXP2{}, []float64{1, 2}},
	{functions.BiggsEXP3{}, []float64{1, 2, 1}},
	{functions.BiggsEXP4{}, []float64{1, 2, 1, 1}},
	{functions.BiggsEXP5{}, []float64{1, 2, 1, 1, 1}},
	{functions.BiggsEXP6{}, []float64{1, 2, 1, 1, 1, 1}},
	{functions.Box3D{}, []float64{0, 10, 20}},
	{functions.BrownAndDennis{}, []float64{25, 5, -5, -1}},
	{functions.BrownBadlyScaled{}, []float64{1, 1}},
	{functions.ExtendedPowellSingular{}, []float64{3, -1, 0, 3}},
	{functions.ExtendedPowellSingular{}, []float64{3, -1, 0, 3, 3, -1, 0, 3}},
	{functions.ExtendedRosenbrock{}, []float64{-1.2, 1}},
	{functions.ExtendedRosenbrock{}, []float64{1e4, 1e4}},
	{functions.ExtendedRosenbrock{}, []float64{-120, 100, 50}},
	{functions.ExtendedRosenbrock{}, []float64{-5, 4, 16, 3}},
	{functions.Gaussian{}, []float64{0.4, 1, 0}},
	{functions.GulfResearchAndDevelopment{}, []float64{5, 2.5, 0.15}},
	{functions.HelicalValley{}, []float64{-1, 0, 0}},
	{functions.PenaltyI{}, []float64{1, 2, 3, 4}},
	{functions.PenaltyI{}, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}},
	{functions.PenaltyII{}, repeat(0.5, 4)},
	{functions.PenaltyII{}, repeat(0.5, 10)},
	{functions.PowellBadlyScaled{}, []float64{0, 1}},
	{functions.Sphere{}, []float64{1, 2, 3, 4, 5}},
	{functions.Trigonometric{}, repeat(0.1, 10)},
	{functions.VariablyDimensioned{}, tabulate(10, func(i int) float64 { return 1 - float64(i+1)/10 })},
	{functions.Watson{}, repeat(0, 6)},
	{functions.Watson{}, repeat(0, 9)},
	{functions.Wood{}, []float64{-3, -1, -3, -1}},
}

// isKnownMinimum reports whether value is that of a listed minimum in n variables.
func isKnownMinimum(f knownFunction, n int, value float64) bool {
	return slices.ContainsFunc(f.Minima(), func(m functions.Minimum) bool {
		return (len(m.X) == n || m.F == 0) && math.Abs(value-m.F) <= 1e-6*m.F+1e-18
	})
}

func TestMinimizeReachesKnownMinima(t *testing.T) {
	for _, c := range knownProblems {
		t.Run(fmt.Sprintf("%T/%d", c.f, len(c.start)), func(t *testing.T) {
			result, err := optim.Minimize(gradientOf(c.f), c.start)
			require.NoError(t, err)
			assert.True(t, isKnownMinimum(c.f, len(c.start), result.F), result)
			assert.Equal(t, c.f.Func(result.X), result.F)

			again, err := optim.Minimize(gradientOf(c.f), result.X)
			require.NoError(t, err, "from the minimum")
			assert.True(t, isKnownMinimum(c.f, len(c.start), again.F), again)
		})
	}
}

// The Hessian's condition number is about 1e13. The value is Moré, Garbow and Hillstrom's.
func TestWatsonIn12Variables(t *testing.T) {
	result, err := optim.Minimize(gradientOf(functions.Watson{}), repeat(0, 12))
	require.NoError(t, err)
	assert.InEpsilon(t, 4.72238e-10, result.F, 1e-5)
}
