// Package ipopt minimises a function under general constraints with Ipopt, an
// interior-point solver, and gives it exact sparse Jacobians and Hessians.
//
// It is a module of its own because it needs cgo and Ipopt (on Debian,
// coinor-libipopt-dev and pkg-config).
package ipopt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/reentry"
)

// A Solver is a compiled problem, which can be solved any number of times with
// other starts, bounds and [ad.Data]. Ipopt's linear solver is not safe for
// concurrent use, so the solves of a process take turns.
type Solver struct {
	n, m int // variables and constraints

	program *ad.Program // the objective, then the constraints

	jacobian, hessian matrix
}

// New compiles f at x, as [ad.CompileVector] does. The function stores the
// objective in y[0], and the given number of constraints after it.
func New(f ad.VectorFunc, constraints int, x []float64, opts ...ad.Option) (*Solver, error) {
	if constraints < 0 || len(x) == 0 {
		return nil, fmt.Errorf("ipopt: New: %w: %d variables and %d constraints", ad.ErrShape, len(x), constraints)
	}
	s := &Solver{n: len(x), m: constraints, jacobian: matrix{firstRow: 1}, hessian: matrix{lowerOnly: true}}
	if constraints > 0 {
		s.jacobian.entry(place{}) // Ipopt refuses constraints with no entries at all
	}
	var err error
	if s.program, err = ad.CompileVector(f, 1+constraints, x, opts...); err != nil {
		return nil, err
	}
	return s, nil
}

// Close frees the solver's code. Closing again does nothing.
func (s *Solver) Close() error { return s.program.Close() }

// Bounds are the limits on the variables and on the constraints. Use ±Inf for an
// element with none, nil for a side with none, and equal limits for an equation.
type Bounds struct {
	Lower, Upper                     []float64
	ConstraintLower, ConstraintUpper []float64
}

// complete checks one pair of limits on n things, and fills in those that are nil.
func complete(lower, upper *[]float64, n int, thing string) error {
	if *lower == nil {
		*lower = slices.Repeat([]float64{math.Inf(-1)}, n)
	}
	if *upper == nil {
		*upper = slices.Repeat([]float64{math.Inf(1)}, n)
	}
	if len(*lower) != n || len(*upper) != n {
		return fmt.Errorf("%w: %d lower and %d upper bounds for %d %ss", ad.ErrShape, len(*lower), len(*upper), n, thing)
	}
	for i, low := range *lower {
		if high := (*upper)[i]; !(low <= high) || math.IsInf(low, 1) || math.IsInf(high, -1) {
			return fmt.Errorf("no number lies between the lower bound %v and the upper bound %v of %s %d", low, high, thing, i)
		}
	}
	return nil
}

var (
	turn    sync.Mutex // held during a solve
	solving reentry.Section
)

func inTurn(solve func() error) (err error) {
	if solving.Inside() {
		return fmt.Errorf("%w: Solve was called during a solve", ad.ErrBusy)
	}
	turn.Lock()
	defer turn.Unlock()
	solving.Run(func() { err = solve() })
	return err
}

// Solve looks for a local minimum from start, which it moves inside the bounds.
// Ipopt backs away from a trial point at which the function gives NaN or
// [ad.ErrDomain]. Any other error ends the solve, and so does a panic, which is
// returned as an error with its stack.
//
// The error is nil just when the status is [Solved] or [Acceptable]. Otherwise the
// result still holds Ipopt's last point, unless it could not begin.
func (s *Solver) Solve(start []float64, bounds Bounds, opts ...Option) (*Result, error) {
	r := &run{Solver: s, bounds: bounds, config: config{ctx: context.Background()}}
	r.settings = []setting{{"print_level", 0}, {"sb", "yes"}} // no log, and no banner
	for _, opt := range opts {
		opt(&r.config)
	}
	err := r.check(start)
	if err == nil {
		err = inTurn(func() error { return r.solve(start) })
	}
	if err != nil {
		err = fmt.Errorf("ipopt: Solve: %w", err)
	}
	return r.result, err
}

func (r *run) check(start []float64) error {
	switch w := r.warm; {
	case r.Solver == nil || r.program == nil:
		return fmt.Errorf("%w: the solver was not made by New", ad.ErrNil)
	case r.ctx == nil:
		return fmt.Errorf("%w: the context is nil", ad.ErrNil)
	case len(start) != r.n:
		return fmt.Errorf("%w: the start has length %d, want %d", ad.ErrShape, len(start), r.n)
	case slices.ContainsFunc(start, notFinite):
		return fmt.Errorf("%w: the start is not finite", ad.ErrDomain)
	case w != nil && (len(w.Multipliers) != r.m || len(w.LowerMultipliers) != r.n || len(w.UpperMultipliers) != r.n):
		return fmt.Errorf("%w: the warm start is of a problem of another size", ad.ErrShape)
	}
	b := &r.bounds
	return errors.Join(complete(&b.Lower, &b.Upper, r.n, "variable"), complete(&b.ConstraintLower, &b.ConstraintUpper, r.m, "constraint"))
}

func notFinite(v float64) bool { return math.IsNaN(v - v) }
