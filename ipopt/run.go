package ipopt

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"

	"github.com/ad/ad"
)

// maxRestarts is how often a solve may begin again.
const maxRestarts = 50

// relaxation is the option by which Ipopt widens every bound a little.
const relaxation = "bound_relax_factor"

// errRelaxed ends a solve so that it can begin again with the bounds as they were given.
var errRelaxed = errors.New("the function has no value just outside its bounds")

// A run is one call of Solve. Its methods answer Ipopt's callbacks.
type run struct {
	*Solver
	config
	bounds Bounds
	result *Result

	// Ipopt asks for the objective's and the constraints' parts apart.
	y                    []float64
	valuesAt, jacobianAt []float64 // where y and the Jacobian are from; empty if nowhere
	multipliers          []float64 // the objective's weight, then Ipopt's

	outside error // the latest ErrDomain
	failure error // what ends the solve
}

// solve leaves r.result nil if Ipopt could not begin.
func (r *run) solve(start []float64) error {
	r.y, r.multipliers = make([]float64, 1+r.m), make([]float64, 1+r.m)
	x := make([]float64, r.n)
	for i, v := range start {
		x[i] = min(max(v, r.bounds.Lower[i]), r.bounds.Upper[i])
	}
	if !r.guard(func(*run) error { return r.findPatterns(x) }) && r.failure != nil {
		return r.failure
	}
	for restarts := 0; ; restarts++ {
		r.result, r.failure = r.newResult(x), nil
		if err := r.callIpopt(); err != nil {
			r.result = nil
			return err
		}
		if errors.Is(r.failure, errRelaxed) {
			r.settings = append(r.settings, setting{relaxation, 0.0})
		} else if !errors.Is(r.failure, errOutgrown) || restarts >= maxRestarts {
			return r.verdict()
		}
	}
}

// findPatterns learns the patterns at x. If the function has no value there, as
// on a bound it may not, they are learnt at the point to which Ipopt moves.
func (r *run) findPatterns(x []float64) error {
	errs := []error{r.linearise(x)}
	if r.option("hessian_approximation") != "limited-memory" {
		errs = append(errs, r.evaluateHessian(x))
	}
	for _, err := range errs {
		if err != nil && !errors.Is(err, errOutgrown) {
			return err
		}
	}
	return nil
}

func (r *run) newResult(x []float64) *Result {
	result := &Result{
		X: slices.Clone(x), F: math.NaN(), Constraints: slices.Repeat([]float64{math.NaN()}, r.m),
		Multipliers: make([]float64, r.m), LowerMultipliers: make([]float64, r.n), UpperMultipliers: make([]float64, r.n),
	}
	if r.warm != nil {
		copy(result.Multipliers, r.warm.Multipliers)
		copy(result.LowerMultipliers, r.warm.LowerMultipliers)
		copy(result.UpperMultipliers, r.warm.UpperMultipliers)
	}
	return result
}

// verdict completes the result, and returns the error that goes with it.
func (r *run) verdict() error {
	result := r.result
	if r.failure != nil {
		result.Status = Stopped
	}
	// Ipopt reports zeros after some failures, and the values from before it last moved x into the bounds.
	for i := range r.y {
		r.y[i] = math.NaN()
	}
	failure, outside := r.failure, r.outside
	r.failure = nil
	r.guard(func(*run) error { return r.program.Values(r.y, result.X) })
	result.F = r.y[0]
	copy(result.Constraints, r.y[1:])

	switch {
	case failure != nil:
		return failure
	case result.Status == Solved || result.Status == Acceptable:
		return r.failure
	case result.Status == invalidNumber && outside != nil && result.Iterations == 0:
		r.result = nil
		return fmt.Errorf("no value at the starting point: %w", outside)
	}
	return fmt.Errorf("%w: %v", ErrNotSolved, result.Status)
}

// guard reports whether f succeeds. No panic gets past it, as none may cross C.
// After a failure it refuses everything, so that Ipopt stops.
func (r *run) guard(f func(*run) error) (ok bool) {
	if r.failure != nil {
		return false
	}
	defer func() {
		switch p := recover().(type) {
		case nil:
		case error:
			r.failure = fmt.Errorf("panic: %w\n\n%s", p, debug.Stack())
		default:
			r.failure = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
	}()
	err := f(r)
	if errors.Is(err, ad.ErrDomain) {
		r.outside = err
	} else if err != nil {
		r.failure = err
	}
	return err == nil
}

var errNotFinite = fmt.Errorf("%w: a value or a derivative is NaN or infinite", ad.ErrDomain)

func checkFinite(values []float64) error {
	if slices.ContainsFunc(values, notFinite) {
		return errNotFinite
	}
	return nil
}

// values fills dst with the results at x, from the given one on.
func (r *run) values(dst, x []float64, first int) error {
	if !slices.Equal(r.valuesAt, x) {
		r.valuesAt = r.valuesAt[:0]
		r.result.Evaluations++
		if err := r.program.Values(r.y, x); err != nil {
			return err
		}
		r.valuesAt = append(r.valuesAt, x...)
	}
	copy(dst, r.y[first:])
	return checkFinite(dst)
}

func (r *run) linearise(x []float64) error {
	if slices.Equal(r.jacobianAt, x) {
		return nil
	}
	r.jacobianAt = r.jacobianAt[:0]
	if err := r.jacobian.refreshed(r.program.SparseJacobian(&r.jacobian.Sparse, nil, x)); err != nil {
		return err
	}
	r.jacobian.excuse(func(_, j int) bool { return r.fixed(j) })
	r.jacobianAt = append(r.jacobianAt, x...)
	return nil
}

func (r *run) gradient(grad, x []float64) error {
	if err := r.linearise(x); err != nil {
		return err
	}
	clear(grad)
	for k, j := range r.jacobian.ColIndex[:r.jacobian.RowStart[1]] {
		grad[j] = r.jacobian.Values[k]
	}
	return checkFinite(grad)
}

func (r *run) constraintJacobian(entries, x []float64) error {
	if err := r.linearise(x); err != nil {
		return err
	}
	return r.jacobian.store(entries)
}

func (r *run) lagrangianHessian(entries, x []float64, weight float64, multipliers []float64) error {
	r.multipliers[0] = weight
	copy(r.multipliers[1:], multipliers)
	if err := r.evaluateHessian(x); err != nil {
		return err
	}
	return r.hessian.store(entries)
}

func (r *run) evaluateHessian(x []float64) error {
	if err := r.hessian.refreshed(r.program.SparseWeightedHessian(&r.hessian.Sparse, x, r.multipliers)); err != nil {
		return err
	}
	r.hessian.excuse(func(i, j int) bool { return r.fixed(i) || r.fixed(j) })
	return nil
}

// fixed reports whether the bounds leave variable j one value.
func (r *run) fixed(j int) bool { return r.bounds.Lower[j] == r.bounds.Upper[j] }

// explain replaces an ErrDomain by errRelaxed, if only Ipopt's widening of the
// bounds led to x.
func (r *run) explain(x []float64, err error) error {
	if errors.Is(err, ad.ErrDomain) && r.option(relaxation) == nil {
		for j, v := range x {
			if !r.fixed(j) && (v <= r.bounds.Lower[j] || v >= r.bounds.Upper[j]) {
				return errRelaxed
			}
		}
	}
	return err
}

func (r *run) iterated(it Iteration) error {
	r.result.Iterations = it.Number
	r.failure = r.ctx.Err()
	for _, f := range r.callbacks {
		if r.failure == nil {
			r.failure = f(it)
		}
	}
	return r.failure
}
