package ipopt

import "context"

// An Option configures one call of [Solver.Solve].
type Option func(*config)

type config struct {
	ctx       context.Context
	settings  []setting
	warm      *Result
	callbacks []func(Iteration) error
}

// A setting is one of Ipopt's own options. Its value is a string, an int or a float64.
type setting struct {
	name  string
	value any
}

// option returns the value that the named option was given last, or nil.
func (c *config) option(name string) (value any) {
	for _, s := range c.settings {
		if s.name == name {
			value = s.value
		}
	}
	return value
}

// WithOption passes an option to Ipopt, such as "tol", "max_iter" or "mu_strategy".
// The value must have the option's type: a number is 1.0, not 1. The defaults are
// Ipopt's, except that "print_level" is 0. A later option overrides an earlier one.
func WithOption[T string | int | float64](name string, value T) Option {
	return func(c *config) { c.settings = append(c.settings, setting{name, value}) }
}

// WithWarmStart begins with the multipliers of an earlier result, unless that is
// nil, and with a small barrier. That saves iterations if the start, usually
// previous.X, is near the solution.
func WithWarmStart(previous *Result) Option {
	return func(c *config) {
		if c.warm = previous; previous != nil {
			c.settings = append(c.settings, setting{"warm_start_init_point", "yes"}, setting{"mu_init", 1e-6},
				setting{"warm_start_bound_push", 1e-6}, setting{"warm_start_slack_bound_push", 1e-6},
				setting{"warm_start_mult_bound_push", 1e-6})
		}
	}
}

// WithContext ends the solve with the error of ctx, at the first iteration after that is done.
func WithContext(ctx context.Context) Option { return func(c *config) { c.ctx = ctx } }

// WithCallback calls f at the start and after each iteration. If f returns an
// error, the solve ends with it.
func WithCallback(f func(Iteration) error) Option {
	return func(c *config) { c.callbacks = append(c.callbacks, f) }
}

// An Iteration describes a solve in progress.
type Iteration struct {
	Number int // 0 at the start
	F      float64

	// How far the constraints, and the conditions for a minimum, are from being met.
	PrimalInfeasibility, DualInfeasibility float64
}
