package ipopt

import (
	"errors"
	"fmt"
)

// A Result is where a solve ended, and why.
type Result struct {
	X           []float64
	F           float64
	Constraints []float64

	// At a solution, ∇f + Jᵀ·Multipliers − LowerMultipliers + UpperMultipliers is 0,
	// but for the variables that equal bounds fix.
	Multipliers, LowerMultipliers, UpperMultipliers []float64

	Status      Status
	Iterations  int
	Evaluations int // the points at which the function was evaluated
}

// String says in one line how the solve ended.
func (r *Result) String() string {
	return fmt.Sprintf("%v: f = %g after %d iterations and %d evaluations", r.Status, r.F, r.Iterations, r.Evaluations)
}

// ErrNotSolved is wrapped by the error of a solve that Ipopt gave up.
var ErrNotSolved = errors.New("not solved")

// A Status is one of Ipopt's return codes.
type Status int

// The common codes.
const (
	Solved         Status = 0
	Acceptable     Status = 1 // solved to the looser "acceptable_tol"
	Infeasible     Status = 2 // near here, no point meets the constraints
	Diverging      Status = 4 // the problem seems to be unbounded
	Stopped        Status = 5 // by the context, the callback or an error of the function
	IterationLimit Status = -1

	invalidNumber Status = -13
)

var statusWords = map[Status]string{
	Solved:         "solved",
	Acceptable:     "solved to the acceptable level",
	Infeasible:     "the constraints are locally infeasible",
	3:              "the steps became too small",
	Diverging:      "the iterates diverge, so the problem may be unbounded",
	Stopped:        "stopped",
	6:              "found a feasible point",
	IterationLimit: "reached the limit on iterations",
	-2:             "failed to restore feasibility",
	-3:             "could not compute a step",
	-4:             "reached the limit on time",
	-10:            "there are more equations than free variables",
	-11:            "the problem is invalid",
	-12:            "an option is invalid",
	invalidNumber:  "the function or a derivative has no value",
	-102:           "ran out of memory",
}

// String gives the reason in words.
func (s Status) String() string {
	if words, ok := statusWords[s]; ok {
		return words
	}
	return fmt.Sprintf("Ipopt's return code %d", int(s))
}
