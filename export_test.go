package ad

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/tape"
)

func init() { target.VerifyAll() }

// Sweep is the kernel that tapes use.
var Sweep = sweep

// Raw returns the arrays of the tape.
func (t *Tape) Raw() *tape.Tape { return &t.r.tape }

// Reserve makes room on the tape, without touching it.
func (t *Tape) Reserve(nodes, edges int) { t.r.reserve("Reserve", nodes, edges) }

// Records returns the number of tensors on the tape.
func (t *Tape) Records() int { return t.r.records.Len() }

// LastPlan returns the plan of the latest tensor operation.
func (t *Tape) LastPlan() *plan.Plan { return t.r.records.At(t.Records() - 1).plan }

// TracedCells returns the size of the trace of f, with all its arrays.
func TracedCells(f TensorFunc, x []float64) int64 {
	r := openTrace(programTrace, "test", new(trace.Trace), defaultMaxBytes)
	defer r.trace.end()
	f(r.traceInput("test", loop.Buffer{}, array.NewShape("test", len(x)), x))
	cells := r.trace.Size()
	for _, b := range r.trace.Program.Buffers {
		cells += int64(b.Len)
	}
	return cells
}
