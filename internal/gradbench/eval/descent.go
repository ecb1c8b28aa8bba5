package eval

import (
	"errors"
	"slices"

	"github.com/ad/ad"
)

// modePairs are the functions of particle and saddle: the mode of the outer
// derivative, reverse or forward, and then that of the inner.
var modePairs = []string{"rr", "rf", "fr", "ff"}

// A gradient stores the gradient of some function at x.
type gradient = ad.VectorFunc

// inner returns the gradient of f in the task's inner mode.
func (t *Task) inner(f ad.Func) gradient {
	if t.function[1] == 'f' {
		return forwardGradient(f)
	}
	return func(grad, x []ad.Var) { copy(grad, ad.Grad(f, x)) }
}

// outer returns f and its gradient in the task's outer mode, both for constant
// arguments. The compiled engine traces f at start.
func (t *Task) outer(f ad.Func, start []float64) (ad.Func, gradient, error) {
	x, slopes, forward := make([]float64, len(start)), make([]float64, len(start)), t.function[0] == 'f'
	if t.eager() && forward {
		return f, forwardGradient(f), nil
	}
	var differentiate func() error
	gradient := func(grad, at []ad.Var) {
		storeValues(x, at)
		must(differentiate())
		for i := range grad {
			grad[i] = ad.Const(slopes[i])
		}
	}
	if t.eager() {
		tape := t.newTape()
		differentiate = func() (err error) { _, err = tape.Gradient(slopes, f, x); return err }
		return f, gradient, nil
	}

	p, err := t.own(ad.Compile(f, start, t.limit()))
	differentiate = func() (err error) { _, err = p.Gradient(slopes, x); return err }
	if forward {
		direction := make([]float64, len(x))
		differentiate = func() (err error) {
			for i := 0; i < len(x) && err == nil; i++ {
				clear(direction)
				direction[i] = 1
				err = p.JacobianVec(slopes[i:i+1], x, direction)
			}
			return err
		}
	}
	return func(at []ad.Var) ad.Var {
		storeValues(x, at)
		value, err := p.Value(x)
		must(err)
		return ad.Const(value)
	}, gradient, err
}

// must passes an error up through arithmetic, to [Task.Run].
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func forwardGradient(f ad.Func) gradient {
	vector := func(y, x []ad.Var) { y[0] = f(x) }
	var direction []ad.Var
	return func(grad, x []ad.Var) {
		for i := range x {
			direction = append(direction[:0], make([]ad.Var, len(x))...)
			direction[i] = ad.Const(1)
			ad.Tangent(nil, grad[i:i+1], vector, x, direction)
		}
	}
}

// maxSteps bounds the loops that run until a condition holds, which from some starts is never.
const maxSteps = 100_000

var errEndless = errors.New("the iteration does not end from this start")

// argmin is the gradient descent that GradBench prescribes. It compares
// variables and never reads their values, so a trace of it holds wherever the
// descent takes the same turns.
func argmin(f ad.Func, gradient gradient, start []ad.Var) []ad.Var {
	tolerance := ad.Const(1e-5)
	x, next, grad := slices.Clone(start), make([]ad.Var, len(start)), make([]ad.Var, len(start))
	rate, streak, least := 1e-5, 0, f(x)
	gradient(grad, x)
	for range maxSteps {
		if streak == 10 {
			rate, streak = 2*rate, 0
		}
		var stride ad.Var
		for i := range x {
			next[i] = x[i].Sub(grad[i].MulConst(rate))
			stride = stride.Add(x[i].Sub(next[i]).Square())
		}
		if ad.Dot(grad, grad).Sqrt().LessEq(tolerance) || stride.Sqrt().LessEq(tolerance) {
			return x
		}
		if value := f(next); value.Less(least) {
			x, next, least, streak = next, x, value, streak+1
			gradient(grad, x)
		} else {
			rate, streak = rate/2, 0
		}
	}
	panic(errEndless)
}
