package bench

import (
	"slices"

	"github.com/ad/ad/bench/internal/problem"
	"github.com/ad/ad/optim"
)

// pathIterations is how long the optimiser runs that chooses the points.
const pathIterations = 16

// optimiserPath returns the points at which L-BFGS evaluates a model, from its start.
func optimiserPath(m problem.Model) (path [][]float64) {
	// However the run ends, it has made a path, which has the start at least.
	_, _ = optim.Minimize(func(grad, x []float64) (float64, error) {
		path = append(path, slices.Clone(x))
		return m.Hand(grad, x), nil
	}, m.Start(), optim.WithMaxIterations(pathIterations))
	return path
}

// along returns a call that ignores its point, and goes round and round a path.
func along(path [][]float64, call func(grad, x []float64) (float64, error)) func(grad, x []float64) (float64, error) {
	next := 0
	return func(grad, _ []float64) (float64, error) {
		x := path[next]
		next = (next + 1) % len(path)
		return call(grad, x)
	}
}
