package bench

import (
	"slices"
	"time"
)

// A Result holds the measurements of one engine on one problem at one size.
type Result struct {
	Problem string
	Size    int
	Inputs  int // the length of the gradient
	Engine  string

	// Common reports that the problem is one on which to average the engine, as
	// its whole kind runs there: a basic problem for the vector and tensor engines,
	// and any that is written as scalar loops for the others.
	Common bool

	// Disagreement is the largest relative difference that was seen from the
	// plain function's value or, in the maximum norm, the hand-written gradient.
	Disagreement float64

	Calls   int       // calls in each round
	Samples []float64 // nanoseconds a call, for each round

	Allocs, AllocBytes int64 // heap allocations of a warm call, and their size

	// Bytes is the size of the tape, or of a compiled program's code, data and
	// workspace. It is zero for the baselines.
	Bytes int64

	// Compile is the time from the function to its first compiled gradient, and
	// Backend names what runs the program. Both are zero for an engine that does
	// not compile.
	Compile time.Duration
	Backend string

	// Minimum is from optim.Minimize, and GonumMinimum from gonum's L-BFGS. They are
	// nil for the baselines and "tensor-tape", and when minimising was not asked for.
	Minimum, GonumMinimum *Minimum
}

// Nanoseconds returns the time of one call: the median over the rounds.
func (r Result) Nanoseconds() float64 { return median(r.Samples) }

// A Minimum is the outcome of an L-BFGS run.
type Minimum struct {
	Start, Value float64 // the objective at the first and the last point
	Iterations   int
	Evaluations  int
	Time         time.Duration

	// Status says why the run ended: "converged", "time limit", or "stalled"
	// when no further progress could be made although the gradient was not small.
	Status string
}

// median returns zero for no values.
func median(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}
