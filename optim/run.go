package optim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/kernel"
)

const (
	epsilon = 0x1p-52

	// Past these a problem counts as unbounded.
	farthest = 1e100
	lowest   = -1e300

	// negligible is a relative change too small to be worth another descent.
	negligible = 1e-11

	// probeDistance is how far, relative to the variables, [run.atMinimum] looks.
	probeDistance = 1e-3
)

var (
	errNotFinite      = fmt.Errorf("%w: the value is NaN or infinite", ad.ErrDomain)
	errSlopeNotFinite = fmt.Errorf("%w: a derivative is NaN or infinite", ad.ErrDomain)
)

// A point is a place, with the value and the gradient there.
type point struct {
	x, grad []float64
	f       float64
}

func newPoint(n int) *point { return &point{x: make([]float64, n), grad: make([]float64, n)} }

// A run is what the solvers have in common: the options, the current point, the
// counts, and the rules for starting and ending.
type run struct {
	config
	box
	name string // of the solver

	at    *point    // the best so far
	reach []float64 // the greatest magnitude that each variable has had, up to 1

	startsFar bool // so that distance is no sign of an unbounded problem

	iterations, evaluations int

	status Status // 0 until the run ends
	cause  error  // with Cancelled and Failed
}

func newRun(name string, start []float64, maxIterations int, opts []Option) (*run, error) {
	c := config{ctx: context.Background(), maxIterations: maxIterations, tolerance: 1e-10}
	for _, opt := range opts {
		opt(&c)
	}
	bounds, err := newBox(c.lowerBounds, c.upperBounds, len(start))
	r := &run{config: c, box: bounds, name: name, at: newPoint(len(start)), reach: make([]float64, len(start))}
	switch {
	case err != nil:
		return nil, r.errorf("%w", err)
	case c.ctx == nil:
		return nil, r.errorf("%w: the context is nil", ad.ErrNil)
	case c.maxIterations < 0:
		return nil, r.errorf("the limit on iterations is %d; it must not be negative", c.maxIterations)
	case !(c.tolerance >= 0 && c.tolerance < 1):
		return nil, r.errorf("the tolerance is %v; it must be at least 0 and less than 1", c.tolerance)
	}
	copy(r.at.x, start)
	r.project(r.at.x)
	if i := slices.IndexFunc(r.at.x, notFinite); i >= 0 {
		return nil, r.errorf("%w: variable %d starts at %v", ad.ErrDomain, i, start[i])
	}
	r.startsFar = floats.Norm(r.at.x, 2) > farthest/1e10
	return r, nil
}

func isNonzero(v float64) bool { return v != 0 }
func notFinite(v float64) bool { return math.IsNaN(v - v) }

func (r *run) errorf(format string, args ...any) error {
	return fmt.Errorf("optim: "+r.name+": "+format, args...)
}

// begin evaluates the starting point. It returns an error if the function has no
// value there, and ends the run on any other failure.
func (r *run) begin(start []float64, evaluate func(*point) error) error {
	err := r.attempt(r.at, evaluate)
	// A bound often marks the edge of the domain, as 0 does for a variance.
	moved := !slices.Equal(r.at.x, start)
	if (errors.Is(err, errSlopeNotFinite) || errors.Is(err, ad.ErrDomain) && moved) && r.inset(r.at.x) {
		err = r.attempt(r.at, evaluate)
	}
	if err != nil {
		r.at.f = math.NaN()
	}
	if err != nil && r.status == 0 {
		return r.errorf("no value at the starting point: %w", err)
	}
	r.extendReach()
	return nil
}

// attempt evaluates p. An error ends the run, unless it is ErrDomain.
func (r *run) attempt(p *point, evaluate func(*point) error) error {
	if err := r.ctx.Err(); err != nil {
		r.status, r.cause = Cancelled, err
		return err
	}
	r.evaluations++
	return r.check(evaluate(p))
}

// check ends the run if err is an error other than ErrDomain, and returns it.
func (r *run) check(err error) error {
	if err != nil && !errors.Is(err, ad.ErrDomain) {
		r.status, r.cause = Failed, err
	}
	return err
}

// observe shows the current point to the callbacks, given its gradient by the
// variables that no bound holds. It ends the run if they or that point say so.
func (r *run) observe(gradient []float64) {
	for _, f := range r.observers {
		if err := f(Iteration{r.iterations, r.evaluations, r.at.x, r.at.f, gradient}); err != nil {
			r.status, r.cause = Cancelled, err
			return
		}
	}
	if !slices.ContainsFunc(gradient, isNonzero) {
		r.status = Converged
	}
}

// proceed reports whether the run may make another iteration.
func (r *run) proceed() bool {
	if r.status == 0 && r.iterations >= r.maxIterations {
		r.status = IterationLimit
	}
	return r.status == 0
}

// runaway reports whether p shows that the problem is unbounded.
func (r *run) runaway(p *point) bool {
	norm := kernel.Dot(p.x, p.x)
	return p.f <= lowest || norm > farthest*farthest && !r.startsFar
}

func (r *run) result() (*Result, error) {
	result := &Result{X: r.at.x, F: r.at.f, Status: r.status, Iterations: r.iterations, Evaluations: r.evaluations}
	switch r.status {
	case Converged, PrecisionLimit:
		return result, nil
	case Cancelled, Failed:
		return result, r.errorf("%v: %w", r.status, r.cause)
	}
	return result, r.errorf("%w: %v", ErrNoMinimum, r.status)
}

func (r *run) extendReach() {
	for i, v := range r.at.x {
		if v = math.Abs(v); v > r.reach[i] {
			r.reach[i] = min(v, 1)
		}
	}
}

// unit returns the size against which a change in variable i is measured, or 1 if
// it has never left 0. That is not its magnitude alone, since a variable on its
// way to 0 would never settle.
func (r *run) unit(i int) float64 { return cmp.Or(max(math.Abs(r.at.x[i]), r.reach[i]), 1) }

// magnitude returns that of variable i, or its unit if it is 0.
func (r *run) magnitude(i int) float64 { return cmp.Or(math.Abs(r.at.x[i]), r.unit(i)) }

// small reports whether a step changes no variable by more than the given fraction.
func (r *run) small(step []float64, fraction float64) bool { return r.within(step, fraction, fraction) }

// within reports whether a step changes each variable by no more than one
// fraction of its magnitude, or another of its reach.
func (r *run) within(step []float64, ofMagnitude, ofReach float64) bool {
	for i, s := range step {
		if s = math.Abs(s); !(s <= ofMagnitude*math.Abs(r.at.x[i]) || s <= ofReach*r.reach[i]) {
			return false
		}
	}
	return true
}

// steepest stores in d the direction of steepest descent when each variable is
// measured in the given unit, scaled so that the greatest change is of one unit.
func (r *run) steepest(d []float64, unit func(i int) float64) {
	for i, g := range r.at.grad {
		d[i] = -g * unit(i)
		if r.room(i, r.at.x[i], -g) <= negligible*unit(i) {
			d[i] = 0
		}
	}
	greatest := max(floats.Norm(d, math.Inf(1)), math.SmallestNonzeroFloat64)
	for i := range d {
		d[i] = d[i] / greatest * unit(i)
	}
}

// atMinimum judges a point from which no step helps. A gradient is small only
// beside another, so it looks a little way downhill: past a smooth minimum the
// slope there is upward and far steeper. Failing that it looks nearer, in case the
// hollow is narrow. It overwrites d and trial.
func (r *run) atMinimum(d []float64, trial *point, evaluate func(*point) error) bool {
	r.steepest(d, r.unit)
	slope := floats.Dot(r.at.grad, d)
	if -slope*probeDistance <= epsilon*math.Abs(r.at.f) {
		return true
	}
	for t := probeDistance; t > epsilon && r.status == 0; t /= 16 {
		floats.AddScaledTo(trial.x, r.at.x, t, d)
		r.project(trial.x)
		if r.attempt(trial, evaluate) == nil && floats.Dot(trial.grad, d) > -30*slope {
			return true
		}
	}
	return false
}

// settle ends a run from whose point no step helps, with the given status if
// that is a minimum.
func (r *run) settle(status Status, d []float64, trial *point, evaluate func(*point) error) {
	if !r.atMinimum(d, trial, evaluate) {
		status = Stalled
	}
	if r.status == 0 {
		r.status = status
	}
}
