package optim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/posegraph"
	"github.com/ad/ad/optim"
)

func TestPoseGraphs(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles 40,000 residuals")
	}
	for name, cost := range map[string]float64{"intel": 52.348, "parking-garage": 1.2625} {
		t.Run(name, func(t *testing.T) {
			residuals, m, start := posegraph.Load(t, name).Problem()
			result, err := optim.LeastSquares(compileVector(t, residuals, m, start), start)
			require.NoError(t, err)
			t.Log(result)
			assert.InEpsilon(t, cost, result.F, 4e-5)
			assert.Less(t, result.Iterations, 35)
			_, err = result.Covariance(0, len(start)-1)
			assert.NoError(t, err)
		})
	}
}
