package optim

import (
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
)

// TensorProblem is [Problem] for a function of a tensor.
func TensorProblem(t *ad.Tape, f ad.TensorFunc) optimize.Problem {
	return GradientProblem(func(grad, x []float64) (float64, error) {
		return t.TensorGradient(grad, f, x)
	})
}
