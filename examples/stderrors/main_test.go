package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

func Example() {
	main()
	// Output:
	// intercept 0.453 ± 0.040
	// slope 0.835 ± 0.029
}

// The logarithm of a Poisson mean has the variance 1/Σcounts.
func TestVarianceOfAPoissonMean(t *testing.T) {
	const rows, total = 20, 50
	_, covariance, err := estimate(func(b []ad.Var) ad.Var { return b[0].Exp().MulConst(rows).Sub(b[0].MulConst(total)) }, []float64{0})
	require.NoError(t, err)
	require.InEpsilon(t, 1.0/total, covariance.At(0, 0), 1e-5)
}
