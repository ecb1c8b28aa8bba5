package ad

import (
	"errors"
	"runtime"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/paged"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/internal/sparse"
)

// A Tape records operations as they run, for a later sweep in reverse. Reuse
// one: once it has grown to fit, recording and sweeping allocate nothing.
//
// A Tape and its variables belong to one goroutine at a time. The zero Tape is
// like the result of NewTape with no options.
type Tape struct {
	// Behind a pointer, so that a copy of a Tape cannot outlive the memory.
	r *recorder
}

// tapeState is what a recorder that is a tape has beside its arrays.
type tapeState struct {
	swept  int    // how many nodes have an adjoint
	resets uint64 // how often it has been reset
	closed bool

	records  paged.List[record] // the tensors on the tape
	operands paged.List[operand]

	graph *sparse.Graph // while it records for a sparse call; see tape_graph.go

	compounds compoundScratch
	gathered  []Var // scratch for Indices.Gather
}

// NewTape returns an empty tape. Its memory is mapped on first use, and lies
// outside the Go heap; release it with [Tape.Close].
func NewTape(opts ...Option) *Tape {
	c, err := newConfig("NewTape", opts)
	must(err)
	r := new(recorder)
	r.tape.SetMaxBytes(c.maxBytes)
	r.plans.Workers = c.workers
	r.budget.restart()
	return &Tape{r}
}

func (t *Tape) recorder() *recorder {
	if t == nil {
		panic(errNil("Tape", "the tape"))
	} else if t.r == nil {
		*t = *NewTape()
	}
	return t.r
}

// Var returns a new input variable with the value x.
func (t *Tape) Var(x float64) Var {
	r := t.recorder()
	if !r.tape.HasRoom() {
		must(r.checkOpen("Var"))
		r.reserve("Var", 1, 0)
	}
	return r.newVar(r.tape.Append0(), x)
}

// Tensor returns a new input with a copy of values, in the given shape or else
// as a vector.
func (t *Tape) Tensor(values []float64, shape ...int) Tensor {
	return t.recorder().tapeInput("Tensor", values, shape)
}

// Backward computes the derivative of y by every variable on the tape, to be
// read with [Var.Adjoint]. It clears all adjoints first and keeps the tape, so
// it can be repeated.
func (t *Tape) Backward(y Var) {
	t.recorder().backward("Backward", []Var{y}, []float64{1})
}

// BackwardFrom is Backward for Σ seeds[i]·ys[i], in one sweep: the product of
// the transposed Jacobian with seeds.
func (t *Tape) BackwardFrom(ys []Var, seeds []float64) {
	must(checkLen("BackwardFrom", "seeds", len(seeds), len(ys)))
	t.recorder().backward("BackwardFrom", ys, seeds)
}

// TensorBackward is [Tape.BackwardFrom] for the elements of y, in row-major order.
func (t *Tape) TensorBackward(y Tensor, seeds []float64) {
	const op = "TensorBackward"
	must(checkLen(op, "seeds", len(seeds), y.Len()))
	r := t.recorder()
	r.check(op, []Var{y.v})
	if adjoints := r.clearAdjoints(op); y.v.r != nil && y.form != inert {
		copy(adjoints[r.slot(op, y.v):], seeds)
	}
	r.sweepAll()
}

// Gradient resets the tape, records f at x and sweeps. It stores the gradient
// in grad, which must be as long as x, and returns the value. On an error, the
// value is NaN and grad is unchanged.
func (t *Tape) Gradient(grad []float64, f Func, x []float64) (float64, error) {
	return t.gradient("Gradient", grad, function{scalar: f}, x)
}

func (t *Tape) gradient(op string, grad []float64, f function, x []float64) (value float64, err error) {
	defer nanOnError(&value, &err)
	if err := checkLen(op, "grad", len(grad), len(x)); err != nil {
		return 0, err
	}
	defer fault.Catch(&err)
	r := t.recorder()
	result := f.record(r, op, x, nil)
	y := result.scalar(op)
	r.gradient(op, grad, y)
	return y.v, nil
}

// TensorGradient is [Tape.Gradient] for a function of a tensor.
func (t *Tape) TensorGradient(grad []float64, f TensorFunc, x []float64) (float64, error) {
	return t.gradient("TensorGradient", grad, function{tensor: f}, x)
}

// gradient stores in grad the derivatives of y by the first variables.
func (r *recorder) gradient(op string, grad []float64, y Var) {
	r.backward(op, []Var{y}, []float64{1})
	copy(grad, r.tape.Adjoints())
	runtime.KeepAlive(r)
}

// Reset empties the tape and keeps its memory. Its variables become stale.
func (t *Tape) Reset() { t.recorder().reset("Reset") }

// Release is Reset, but gives the memory back. The tape grows again when used.
func (t *Tape) Release() error { return t.release("Release", false) }

// Close gives the memory back and ends the use of the tape and its variables.
// Closing again does nothing. A tape that is dropped unclosed is released when
// the garbage collector finds it, which may be much later.
func (t *Tape) Close() error { return t.release("Close", true) }

func (t *Tape) release(op string, closing bool) (err error) {
	defer fault.Catch(&err)
	r := t.recorder()
	r.reset(op)
	r.closed = r.closed || closing
	r.inputs, r.outputs, r.gathered, r.data = nil, nil, nil, seenData{}
	r.records, r.operands, r.budget.kept = paged.List[record]{}, paged.List[operand]{}, nil
	r.plans, r.compounds = plan.Cache{Workers: r.plans.Workers}, compoundScratch{}
	if err := r.tape.Release(); err != nil {
		return fault.Wrap(op, errors.Join(ErrMap, err))
	}
	return nil
}

// TapeStats describes the size of a tape.
type TapeStats struct {
	Nodes       int   // inputs and results of operations since the last reset
	Edges       int   // their operands, constants aside
	Bytes       int64 // the memory in use, mapped or on the heap, which WithMaxBytes limits
	PeakBytes   int64 // the most that Bytes has ever been
	MappedBytes int64 // the memory mapped, in use or not
}

// Stats returns the size of the tape.
func (t *Tape) Stats() TapeStats {
	s := &t.recorder().tape
	return TapeStats{s.Nodes(), s.Edges(), s.Bytes(), s.PeakBytes(), s.MappedBytes()}
}

func (r *recorder) checkOpen(op string) error {
	if r.closed {
		return fault.New(op, ErrClosed, "the tape is closed")
	}
	return nil
}

// checkIdle panics if the tape is running a user's operation, which is the caller.
func (r *recorder) checkIdle(op string) {
	if r.tape.Pinned() {
		panic(fault.Wrap(op, ErrBusy))
	}
}

// reset empties the tape and makes its variables stale.
func (r *recorder) reset(op string) {
	r.checkIdle(op)
	r.base += uint64(r.tape.Nodes())
	r.swept, r.path, r.merged, r.resets = 0, 0, false, r.resets+1
	r.records.Reset()
	r.operands.Reset()
	r.budget.restart()
	r.data.reset()
	r.tape.Reset()
}

// backward sets the adjoints to the derivatives of Σ seeds[i]·ys[i].
func (r *recorder) backward(op string, ys []Var, seeds []float64) {
	r.check(op, ys)
	adjoints := r.clearAdjoints(op)
	for i, y := range ys {
		if y.r != nil {
			adjoints[r.slot(op, y)] += seeds[i]
		}
	}
	r.sweepAll()
}

// clearAdjoints starts a sweep.
func (r *recorder) clearAdjoints(op string) []float64 {
	must(r.checkOpen(op))
	r.checkIdle(op)
	r.swept = 0
	r.tape.ClearAdjoints()
	return r.tape.Adjoints()
}

func (r *recorder) adjoint(a Var) float64 {
	if !r.isTape() && whyStale(a) == "" {
		panic(fault.New("Adjoint", ErrTrace, "only a tape is swept; use Grad"))
	}
	slot := r.slot("Adjoint", a)
	if int(slot) >= r.swept {
		return 0
	}
	adjoint := r.tape.Adjoints()[slot]
	runtime.KeepAlive(r)
	return adjoint
}
