package libraries

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ad/ad"
	"user/check"
)

// unit returns points whose numbers are between 0.05 and 0.95.
func unit() [][]float64 {
	points := check.Points(12)
	for _, x := range points {
		for i := range x {
			x[i] = 0.5 + 0.225*x[i]
		}
	}
	return points
}

func TestLogProb(t *testing.T) {
	for _, p := range distributions {
		t.Run(p.Name, func(t *testing.T) { require.Positive(t, check.Twin(t, p, unit())) })
	}
	t.Logf("%d distributions", len(distributions))
}

func TestScore(t *testing.T) {
	type scorer interface {
		Score(deriv []float64, x float64) []float64
		ScoreInput(x float64) float64
	}
	tape := ad.NewTape()
	defer tape.Close()
	for _, x := range unit() {
		for _, c := range []struct {
			twin ad.Func
			scorer
		}{
			{exponentialAD, distuv.Exponential{Rate: x[1]}},
			{laplaceAD, distuv.Laplace{Mu: x[1], Scale: x[2]}},
			{normalAD, distuv.Normal{Mu: x[1], Sigma: x[2]}},
			{triangleAD, distuv.NewTriangle(x[1]-1, x[2]+1, x[3], nil)},
			{uniformAD, distuv.Uniform{Min: x[1] - 1, Max: x[2] + 1}},
			{weibullAD, distuv.Weibull{K: x[1], Lambda: x[2]}},
		} {
			grad := make([]float64, len(x))
			_, err := tape.Gradient(grad, c.twin, x)
			require.NoError(t, err)
			for i, want := range append([]float64{c.ScoreInput(x[0])}, c.Score(nil, x[0])...) {
				if !check.Close(want, grad[i], 1e-12) {
					t.Errorf("%T at %v: derivative %d is %v, and the score %v", c.scorer, x, i, grad[i], want)
				}
			}
		}
	}
}
