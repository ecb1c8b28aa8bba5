package optim

import (
	"context"
	"fmt"
	"io"
)

// An Option configures [Minimize] or [LeastSquares].
type Option func(*config)

type config struct {
	ctx                      context.Context
	lowerBounds, upperBounds []float64
	maxIterations            int
	tolerance                float64
	observers                []func(Iteration) error
	losses                   []lossRange
}

// WithBounds keeps lower[i] ≤ x[i] ≤ upper[i] at every point that is evaluated.
// Use ±Inf for a variable with no bound, and nil for a side with none. Equal
// bounds hold a variable fixed. A start outside the bounds is moved inside.
func WithBounds(lower, upper []float64) Option {
	return func(c *config) { c.lowerBounds, c.upperBounds = lower, upper }
}

// WithContext ends the run with the error of ctx, at the first evaluation after
// that is done.
func WithContext(ctx context.Context) Option { return func(c *config) { c.ctx = ctx } }

// WithMaxIterations ends the run after n iterations. The default is 10,000 for
// [LeastSquares], and for [Minimize] that plus 200 for each variable.
func WithMaxIterations(n int) Option { return func(c *config) { c.maxIterations = n } }

// WithTolerance sets the relative change in every variable below which the run
// has converged. The default is 1e-10. With 0 it goes on to the limit of precision.
func WithTolerance(relative float64) Option { return func(c *config) { c.tolerance = relative } }

// WithCallback calls f at the start and after each iteration. If f returns an
// error, the run ends with it.
func WithCallback(f func(Iteration) error) Option {
	return func(c *config) { c.observers = append(c.observers, f) }
}

// WithProgress writes a line to w at the start and after each iteration.
func WithProgress(w io.Writer) Option {
	return WithCallback(func(it Iteration) error {
		_, err := fmt.Fprintf(w, "iteration %-5d evaluations %-5d f %-23.16g gradient %.2e\n",
			it.Number, it.Evaluations, it.F, it.GradientNorm())
		return err
	})
}
