package bench

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad/optim"
)

// reduction is the factor by which the gradient must shrink for a run to have
// converged. The two minimisers' own rules differ, so both are held to this one.
const reduction = 1e-6

var errReduced = errors.New("the gradient has shrunk enough")

// minimize runs [optim.Minimize] from x. Only a failure of the engine is an error:
// at some sizes a problem has no minimum, and the status says how far the run got.
func minimize(gradient func(grad, x []float64) (float64, error), x []float64, limit time.Duration) (*Minimum, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	m, began := &Minimum{Status: "stalled"}, time.Now()
	var threshold float64
	result, err := optim.Minimize(gradient, x, optim.WithMaxIterations(math.MaxInt), optim.WithCallback(func(it optim.Iteration) error {
		if it.Number == 0 {
			m.Start, threshold = it.F, reduction*it.GradientNorm()
		}
		if !slices.ContainsFunc(it.Gradient, func(g float64) bool { return math.Abs(g) > threshold }) {
			return errReduced
		}
		return ctx.Err()
	}))
	switch {
	case result == nil || result.Status == optim.Failed:
		return nil, err
	case errors.Is(err, errReduced):
		m.Status = "converged"
	case errors.Is(err, context.DeadlineExceeded):
		m.Status = "time limit"
	}
	m.Value, m.Iterations, m.Evaluations, m.Time = result.F, result.Iterations, result.Evaluations, time.Since(began)
	return m, nil
}

// minimizeWithGonum is minimize with gonum's L-BFGS.
func minimizeWithGonum(p optimize.Problem, x []float64, limit time.Duration) (*Minimum, error) {
	start, grad := p.Func(x), make([]float64, len(x))
	p.Grad(grad, x)

	// Settings.Runtime is tested only between iterations, and a line search may never end.
	deadline, limited := time.Now().Add(limit), p
	limited.Status = func() (optimize.Status, error) {
		if time.Now().After(deadline) {
			return optimize.RuntimeLimit, nil
		}
		return p.Status()
	}
	result, err := optimize.Minimize(limited, x, &optimize.Settings{
		GradientThreshold: reduction * floats.Norm(grad, math.Inf(1)),
	}, &optimize.LBFGS{})
	if _, failure := p.Status(); failure != nil {
		return nil, failure
	}
	if result == nil {
		return nil, err
	}

	m := &Minimum{
		Start:       start,
		Value:       min(start, result.F),
		Iterations:  result.MajorIterations,
		Evaluations: result.FuncEvaluations,
		Time:        result.Runtime,
		Status:      "stalled",
	}
	switch result.Status {
	case optimize.GradientThreshold:
		m.Status = "converged"
	case optimize.RuntimeLimit:
		m.Status = "time limit"
	}
	return m, nil
}
