package eval

import (
	"errors"
	"math"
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

// outer returns the gradient of f in the task's outer mode, for constant arguments.
func (t *Task) outer(f ad.Func) gradient {
	if t.function[0] == 'f' {
		return forwardGradient(f)
	}
	tape := t.newTape()
	var inputs []ad.Var
	return func(grad, x []ad.Var) {
		tape.Reset()
		inputs = inputs[:0]
		for _, a := range x {
			inputs = append(inputs, tape.Var(a.Value()))
		}
		tape.Backward(f(inputs))
		for i, a := range inputs {
			grad[i] = ad.Const(a.Adjoint())
		}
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

// argmin is the gradient descent that GradBench prescribes. It takes f's value
// from a function of its own, since only comparisons use that.
func argmin(f ad.Func, gradient gradient, start []ad.Var) []ad.Var {
	const tolerance = 1e-5
	x, next, grad := slices.Clone(start), make([]ad.Var, len(start)), make([]ad.Var, len(start))
	rate, streak, least := 1e-5, 0, f(x).Value()
	gradient(grad, x)
	for range maxSteps {
		var slope, stride float64
		if streak == 10 {
			rate, streak = 2*rate, 0
		}
		for i := range x {
			next[i] = x[i].Sub(grad[i].MulConst(rate))
			g, step := grad[i].Value(), x[i].Value()-next[i].Value()
			slope, stride = slope+g*g, stride+step*step
		}
		if math.Sqrt(slope) <= tolerance || math.Sqrt(stride) <= tolerance {
			return x
		}
		if value := f(next).Value(); value < least {
			x, next, least, streak = next, x, value, streak+1
			gradient(grad, x)
		} else {
			rate, streak = rate/2, 0
		}
	}
	panic(errEndless)
}
