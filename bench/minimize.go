package bench

import (
	"math"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// reduction is the factor by which the gradient must shrink for a run to have converged.
const reduction = 1e-6

// minimize runs L-BFGS from x. Only a failure of the engine is an error: at some
// sizes a problem has no minimum, and the status says how far the run got.
func minimize(p optimize.Problem, x []float64, limit time.Duration) (*Minimum, error) {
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
