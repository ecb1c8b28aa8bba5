package program

import (
	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/internal/trace"
)

// A Function runs the user's function for a program, which calls one method at
// a time. The methods fail by panicking with a fault, as they do if the number
// of results is not that of the first trace. The slices that they return are
// valid until the next call.
type Function interface {
	// Trace records the function in t, which is empty. The first buffer is the
	// input, and a buffer with the External number i+1 is version i of the data.
	Trace(at Point, t *trace.Trace) Traced

	// Record runs the function on a tape.
	Record(at Point) Outcome
	// RecordGradient runs the gradient of a weighted sum of the results on a tape,
	// so that Pull gives products with its Hessian.
	RecordGradient(at Point, weights []float64) Outcome
	// Pull stores in dst the derivative of the product of seed with the results
	// of the latest Record or RecordGradient.
	Pull(op string, dst, seed []float64)
	// RecordGraph is Record, or else RecordGradient, and also returns what is then on
	// the tape, or nil if that has more than scalar operations.
	RecordGraph(at Point, gradient bool, weights []float64) (Outcome, *sparse.Graph)
	// Push runs the function forwards. The values of its outcome are the
	// derivatives of the results along seed.
	Push(at Point, seed []float64) Outcome

	// Rerun returns the function's results, however many, rounded as in a trace. It
	// takes one side of each Branch.
	Rerun(at Point) []float64
	// MeasureTerms stores in sizes the size of the numbers that each result is
	// computed from, or leaves 0 where it cannot tell.
	MeasureTerms(at Point, sizes []float64)

	// Close frees the tape.
	Close() error
}

// A Point is where a function is run.
type Point struct {
	Op string // the call that it is run for
	X  []float64
	// Data has versions that the function must see. Of others, it sees the current ones.
	Data []data.Version
}

// An Outcome is what a run of a function gave.
type Outcome struct {
	Values []float64
	Data   []data.Version // those of the point, then the others that it read
	Path   uint64         // a hash of what the Go code learnt from its variables
	// Merged is set if the function has a Branch or a loop. A trace learns nothing inside
	// those and a tape may, so that their paths differ.
	Merged bool
}

// Traced is the outcome of a trace.
type Traced struct {
	Outcome
	// Result is the node of the function's one result. If it has another number
	// of them, it is a block, in which they start at First.
	Result graph.Ref
	First  int
	// GuardSites has the call that made each guard. It is None for a guard whose
	// failure is an error, which the tape will report unless it is in Errors.
	GuardSites []callsite.Site
	Errors     map[int]error
	// Advice says, for each of those calls, what would need no guard.
	Advice map[callsite.Site]string
}
