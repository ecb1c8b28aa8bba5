package optim

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// A Result is the best point that a run found, and why the run ended.
type Result struct {
	X []float64
	F float64 // for LeastSquares, Σ r² with no half, or the sum of the losses

	Status      Status
	Iterations  int // the steps taken
	Evaluations int // the points tried, the start included

	fit *fit // nil unless LeastSquares converged
}

// String says in one line how the run ended.
func (r *Result) String() string {
	return fmt.Sprintf("%v: f = %g after %d iterations and %d evaluations", r.Status, r.F, r.Iterations, r.Evaluations)
}

// A Status says why a run ended. The first two are success, and the others come
// with an error.
type Status int

// The ways in which a run ends.
const (
	Converged      Status = iota + 1 // the tolerance was met
	PrecisionLimit                   // at a minimum, rounding hid any further progress
	IterationLimit                   // see [WithMaxIterations]
	Stalled                          // no step helped, although the gradient was not small
	Unbounded                        // the value reached −1e300, or ‖x‖ grew to 1e100
	Cancelled                        // by the context or a callback, whose error is returned
	Failed                           // the function returned an error other than ErrDomain
)

var statusWords = map[Status]string{
	Converged:      "converged",
	PrecisionLimit: "converged to the limit of precision",
	IterationLimit: "reached the limit on iterations",
	Stalled:        "stalled where the gradient is not small (a kink, an unbounded pole, the edge of the domain, or a wrong gradient)",
	Unbounded:      "the problem is unbounded",
	Cancelled:      "cancelled",
	Failed:         "the function failed",
}

// String gives the reason in words.
func (s Status) String() string {
	if words, ok := statusWords[s]; ok {
		return words
	}
	return fmt.Sprintf("Status(%d)", int(s))
}

// ErrNoMinimum is wrapped by the error of a run that ends with the status
// IterationLimit, Stalled or Unbounded.
var ErrNoMinimum = errors.New("no minimum found")

// An Iteration describes a run in progress. Its slices are the solver's own:
// do not change or keep them.
type Iteration struct {
	Number      int // 0 at the start
	Evaluations int
	X           []float64
	F           float64
	Gradient    []float64 // of F, with 0 for each variable that a bound holds
}

// GradientNorm returns the greatest magnitude in the gradient.
func (it Iteration) GradientNorm() float64 { return floats.Norm(it.Gradient, math.Inf(1)) }
