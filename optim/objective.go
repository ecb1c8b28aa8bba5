package optim

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
)

// A gradientFunc returns the value at x and stores the gradient in grad.
type gradientFunc = func(grad, x []float64) (float64, error)

// An objective answers gonum's separate requests from joint evaluations.
type objective struct {
	gradient gradientFunc
	hessian  func(hess, x []float64) error // nil if there is none

	mu      sync.Mutex
	x, grad []float64 // the latest point and its gradient
	value   float64
	hess    []float64          // scratch
	unread  optimize.Operation // the results at x that nobody has asked for yet
	err     error              // the first failure
}

func (o *objective) problem() optimize.Problem {
	return optimize.Problem{Func: o.valueAt, Grad: o.gradientAt, Status: o.status}
}

func (o *objective) valueAt(x []float64) float64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.claim(optimize.FuncEvaluation, x) {
		return math.NaN()
	}
	return o.value
}

func (o *objective) gradientAt(grad, x []float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil && len(grad) != len(x) {
		o.err = fmt.Errorf("optim: gradient of length %d for %d inputs: %w", len(grad), len(x), ad.ErrShape)
	}
	if !o.claim(optimize.GradEvaluation, x) {
		for i := range grad {
			grad[i] = math.NaN()
		}
		return
	}
	copy(grad, o.grad)
}

func (o *objective) hessianAt(hess *mat.SymDense, x []float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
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
	if o.err != nil {
		return optimize.Failure, o.err
	}
	return optimize.NotTerminated, nil
}

// claim marks one result at x as read, evaluating first unless it is waiting.
// It reports whether the result is valid.
func (o *objective) claim(result optimize.Operation, x []float64) bool {
	if o.err == nil && (o.unread&result == 0 || !slices.EqualFunc(o.x, x, sameBits)) {
		o.err = o.evaluate(x)
		o.unread = optimize.FuncEvaluation | optimize.GradEvaluation
	}
	o.unread &^= result
	return o.err == nil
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
