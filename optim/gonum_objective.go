package optim

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/revision"
)

// A gradientFunc returns the value at x and stores the gradient in grad.
type gradientFunc = func(grad, x []float64) (float64, error)

// maxRefusals is how many points in a row may lie outside the domain. Halving a
// step that often takes it from 1 to 1e-301.
const maxRefusals = 1000

var (
	errNaNValue    = fmt.Errorf("%w: %w", ad.ErrDomain, optimize.ErrFunc(math.NaN()))
	errNaNGradient = fmt.Errorf("%w: the gradient has a NaN", ad.ErrDomain)
)

// An objective answers gonum's separate requests from joint evaluations.
type objective struct {
	gradient gradientFunc
	hessian  func(hess, x []float64) error // nil if there is none

	mu     sync.Mutex
	caller caller
	hess   []float64 // scratch

	// The latest evaluation.
	x, grad  []float64
	value    float64
	outside  error              // why x is outside the domain, or nil
	arrival  arrival            // of the call that asked for it
	revision uint64             // of all data, when it ended
	unread   optimize.Operation // the results that nobody has asked for yet

	// The current run.
	usesGradient bool
	refusals     int   // points in a row that were outside the domain
	err          error // what ends the run
}

func (o *objective) problem() optimize.Problem {
	return optimize.Problem{Func: o.valueAt, Grad: o.gradientAt, Status: o.status}
}

func (o *objective) valueAt(x []float64) float64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.claim(optimize.FuncEvaluation, x)
	switch {
	case o.err != nil:
		return math.NaN()
	case o.outside != nil:
		return math.Inf(1)
	}
	return o.value
}

func (o *objective) gradientAt(grad, x []float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil && len(grad) != len(x) {
		o.err = fmt.Errorf("optim: gradient of length %d for %d inputs: %w", len(grad), len(x), ad.ErrShape)
	}
	o.claim(optimize.GradEvaluation, x)
	o.usesGradient = true
	if o.err == nil && o.outside != nil && o.arrival == otherWorker {
		// A method that uses gradients has one worker, so this is a new run.
		o.err = startError(o.outside)
	}
	if o.err == nil && o.outside == nil {
		copy(grad, o.grad)
		return
	}
	for i := range grad {
		grad[i] = math.NaN()
	}
}

func (o *objective) hessianAt(hess *mat.SymDense, x []float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.caller.arrive(x, false) != sameCaller {
		o.unread = optimize.NoOperation
	}
	n := hess.SymmetricDim()
	if o.err == nil && n != len(x) {
		o.err = fmt.Errorf("optim: Hessian of order %d for %d inputs: %w", n, len(x), ad.ErrShape)
	}
	if o.err == nil {
		o.err = o.evaluateHessian(x)
	}
	for i := range n {
		for j := i; j < n; j++ {
			h := math.NaN()
			if o.err == nil {
				h = o.hess[i*n+j]
			}
			hess.SetSym(i, j, h)
		}
	}
}

func (o *objective) status() (optimize.Status, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.caller.poll()
	err := o.err
	if err == nil {
		return optimize.NotTerminated, nil
	}
	if errors.Is(err, ad.ErrDomain) {
		// The fault lay with the points, and another run will try others.
		o.err, o.unread, o.refusals = nil, optimize.NoOperation, 0
	}
	return optimize.Failure, err
}

// claim marks one result at x as read, evaluating first unless it is waiting.
func (o *objective) claim(result optimize.Operation, x []float64) {
	arrival := o.caller.arrive(x, result == optimize.FuncEvaluation)
	if o.err != nil {
		return
	}
	// Within a run the revision is ignored: it counts the data of other goroutines
	// too, and MPI ranks must all make the same evaluations.
	waiting := arrival == sameCaller && o.unread&result != 0 && slices.EqualFunc(o.x, x, sameBits) &&
		(o.caller.inRun || o.revision == revision.Current())
	if !waiting {
		o.arrival = arrival
		if arrival == runStart {
			o.refusals = 0
		}
		if arrival == runStart || arrival == otherWorker {
			o.usesGradient = false
		}
		o.err = o.judge(o.evaluate(x))
		o.unread, o.revision = optimize.FuncEvaluation|optimize.GradEvaluation, revision.Current()
	}
	o.unread &^= result
}

// judge decides whether the latest evaluation, which returned err, was outside
// the domain. It returns the error that ends the run, if any does.
func (o *objective) judge(err error) error {
	switch {
	case err != nil:
	case math.IsNaN(o.value):
		err = errNaNValue
	case o.usesGradient && floats.HasNaN(o.grad):
		err = errNaNGradient
	}
	if !errors.Is(err, ad.ErrDomain) {
		o.outside, o.refusals = nil, 0
		return err
	}
	o.outside = err
	o.refusals++
	switch {
	case o.arrival == runStart:
		return startError(err)
	case floats.HasNaN(o.x):
		return fmt.Errorf("optim: the method tried a point that has a NaN, as optimize.MoreThuente does after +Inf: %w", err)
	case o.refusals >= maxRefusals:
		return fmt.Errorf("optim: no value at %d points in a row: %w", o.refusals, err)
	}
	return nil
}

func startError(err error) error {
	return fmt.Errorf("optim: no value at the starting point: %w", err)
}

// catch, when deferred, turns a panic into an error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case error:
		*err = fmt.Errorf("optim: objective panicked: %w\n\n%s", r, debug.Stack())
	default:
		*err = fmt.Errorf("optim: objective panicked: %v\n\n%s", r, debug.Stack())
	}
}

func (o *objective) evaluateHessian(x []float64) (err error) {
	defer catch(&err)
	o.hess = slices.Grow(o.hess[:0], len(x)*len(x))[:len(x)*len(x)]
	return o.hessian(o.hess, x)
}

func (o *objective) evaluate(x []float64) (err error) {
	defer catch(&err)
	o.x = append(o.x[:0], x...)
	o.grad = slices.Grow(o.grad[:0], len(x))[:len(x)]
	o.value, err = o.gradient(o.grad, o.x)
	return err
}

// sameBits differs from == in telling 0 from -0, as a function can.
func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
