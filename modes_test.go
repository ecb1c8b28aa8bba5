package ad

import "testing"

// A mode returns the value of f at x followed by its gradient.
type mode func(t testingT, f Func, x []float64) []float64

// inEveryMode runs a test on each way of taking a gradient.
func inEveryMode(t *testing.T, test func(*testing.T, mode)) {
	t.Run("eager", func(t *testing.T) { test(t, eagerGradient) })
}
