// Package optim hands functions written against package ad to gonum's
// optimisers, with exact gradients and Hessians.
//
// # One evaluation per point
//
// gonum asks for the value and the gradient in separate calls. The first call
// at a point computes both and keeps the other for the second. Nothing is
// handed out twice or kept from one run for the next, so a problem may be
// minimised again after its data have changed. Between calls by hand, replacing
// any [ad.Data] drops what was kept. Once warm, an evaluation does not allocate.
//
// # Points outside the domain
//
// At a trial point, [ad.ErrDomain] or a NaN gives the value +Inf, from which the
// method backs away. At the first point that a run evaluates, or after 1000 such
// points in a row, the run ends with ErrDomain, and the problem can be used again.
// [optimize.MoreThuente], the default line search of [optimize.CG], cannot back
// away, and ends so too.
//
// # Errors
//
// gonum evaluates on goroutines of its own, where a panic would end the
// process and no caller could recover it. So an evaluation that fails in any
// other way gives NaN, and the problem's Status stops the run: [optimize.Minimize]
// returns the error. A panic in the objective itself is reported in the same way,
// with its stack, and is wrapped if its value is an error. A problem that has
// failed so stays failed; its tape or program remains usable in a new one.
//
// # Concurrency
//
// A problem is safe for concurrent use, as [optimize.Settings.Concurrent]
// requires, but evaluates one point at a time, so the objective may keep
// scratch space between calls.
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
