package optim

import (
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
)

// Problem returns the problem of minimising f, which it records on t.
//
// Every evaluation resets t, so nothing else may use the tape during a run.
// The caller still owns it: closing t releases the problem's memory.
func Problem(t *ad.Tape, f ad.Func) optimize.Problem {
	return GradientProblem(func(grad, x []float64) (float64, error) {
		return t.Gradient(grad, f, x)
	})
}

// CompiledProblem returns the problem of minimising the function compiled in p.
// It has a Hess, for [optimize.Newton], which is compiled only if it is used.
//
// The caller still owns the program: closing p releases the problem's memory.
// Several problems may share one program, and run in parallel.
func CompiledProblem(p *ad.Program) optimize.Problem {
	o := &objective{gradient: p.Gradient, hessian: p.Hessian}
	problem := o.problem()
	problem.Hess = o.hessianAt
	return problem
}

// GradientProblem returns the problem of minimising any function that stores its
// gradient at x in grad and returns its value, such as [ad.Shards.Gradient].
func GradientProblem(gradient func(grad, x []float64) (float64, error)) optimize.Problem {
	return (&objective{gradient: gradient}).problem()
}

// TensorProblem is [Problem] for a function of a tensor.
func TensorProblem(t *ad.Tape, f ad.TensorFunc) optimize.Problem {
	return GradientProblem(func(grad, x []float64) (float64, error) {
		return t.TensorGradient(grad, f, x)
	})
}
