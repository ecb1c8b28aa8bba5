package nist

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ad/ad"
)

// deviations returns the square roots of the diagonal of variance·(JᵀJ)⁻¹, from
// the rows of J's pseudo-inverse.
func deviations(t *testing.T, jac *mat.Dense, variance float64) []float64 {
	m, n := jac.Dims()
	identity := mat.NewDense(m, m, nil)
	for i := range m {
		identity.Set(i, i, 1)
	}
	var inverse mat.Dense
	require.NoError(t, inverse.Solve(jac, identity))
	out := make([]float64, n)
	for j := range out {
		out[j] = math.Sqrt(variance) * floats.Norm(inverse.RawRowView(j), 2)
	}
	return out
}

func TestCertifiedDeviations(t *testing.T) {
	sets := Load(t)
	require.Len(t, sets, 27)
	tape := ad.NewTape()
	defer tape.Close()

	for _, set := range sets {
		t.Run(set.Name, func(t *testing.T) {
			m, n := len(set.Y), len(set.Parameters)
			jac, r := mat.NewDense(m, n, nil), make([]float64, m)
			require.NoError(t, tape.Jacobian(jac.RawMatrix().Data, r, set.Residuals, set.Parameters))

			rss := floats.Dot(r, r)
			if set.Name == "Lanczos1" {
				// The fit is exact, so these residuals come from rounding the
				// parameters to 11 digits. The certified sum still tests the Jacobian.
				assert.InDelta(t, set.RSS, rss, 1e-19)
				rss = set.RSS
			}
			assert.InEpsilon(t, set.RSS, rss, 1e-9)
			assert.InEpsilonSlice(t, set.Deviations, deviations(t, jac, rss/float64(m-n)), 1e-8)

			program, err := ad.CompileVector(set.Residuals, m, set.Starts[0])
			require.NoError(t, err)
			defer program.Close()
			jac.Zero()
			require.NoError(t, program.Jacobian(jac.RawMatrix().Data, nil, set.Parameters))
			assert.InEpsilonSlice(t, set.Deviations, deviations(t, jac, rss/float64(m-n)), 1e-8)
		})
	}
}

const sample = `Data:          1 Response
  b1 =   1   2   3E0  4E-1
Residual Sum of Squares:   5E0
Number of Observations:    2
Data:   y    x
   6E0   7
   8E0   9
`

func TestParse(t *testing.T) {
	set, err := parse(strings.ReplaceAll(sample, "\n", "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, &Set{
		X: [][]float64{{7}, {9}}, Y: []float64{6, 8},
		Starts: [2][]float64{{1}, {2}}, Parameters: []float64{3}, Deviations: []float64{0.4}, RSS: 5,
	}, set)
	assert.InDelta(t, 4, set.Digits([]float64{3.0003}), 1e-9)

	for want, text := range map[string]string{
		"no parameters":     "",
		"header promises 2": sample + "1 2\n",
		"3 numbers, want 2": sample + "1 2 3\n",
		"invalid syntax":    sample + "1 x\n",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want)
	}
}
