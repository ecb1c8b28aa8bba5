package optim_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/nist"
	"github.com/ad/ad/optim"
)

func compileVector(t testing.TB, f ad.VectorFunc, m int, x []float64) *ad.Program {
	p, err := ad.CompileVector(f, m, x)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	return p
}

func TestNISTFits(t *testing.T) {
	for _, set := range nist.Load(t) {
		program := compileVector(t, set.Residuals, len(set.Y), set.Starts[0])
		for i, start := range set.Starts {
			t.Run(fmt.Sprintf("%s/start=%d", set.Name, i+1), func(t *testing.T) {
				result, err := optim.LeastSquares(program, start)
				require.NoError(t, err)
				t.Logf("%.1f digits; %v", set.Digits(result.X), result)
				require.GreaterOrEqual(t, set.Digits(result.X), 4.0)

				covariance, err := result.Covariance()
				require.NoError(t, err)
				noise := 1.0
				if set.Name == "Lanczos1" {
					// Its residuals, of 1e-13, have only three digits in float64.
					noise = math.Sqrt(set.RSS / result.F)
					assert.InDelta(t, 1, noise, 0.01)
				}
				for j, want := range set.Deviations {
					assert.InEpsilon(t, want, noise*math.Sqrt(covariance.At(j, j)), 1e-4)
				}
			})
		}
		assert.Zero(t, program.Stats().Fallbacks)
	}
}
