package ad

import (
	"math"
	"runtime"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/tape"
)

// A recorder is what a Var belongs to: the state of a Tape, or of a trace.
// A trace keeps its tape empty, so every operation takes the slow path to it.
type recorder struct {
	tape tape.Tape
	// Vars are numbered from base, which moves past them all on a reset. So one
	// comparison finds a slot in range and its Var current, and never wraps.
	base   uint64
	swept  int // how many nodes have an adjoint
	closed bool

	trace *tracer // nil for a tape
	// A hash of what Go code has learnt from variables, which decides its path.
	path uint64
	// Set on a program's tape, whose path must be comparable with that of a
	// trace: whatever would be a variable there is one here.
	comparable bool
	pins       []pin // the replaceable data that has been read

	compounds compoundCache
	gathered  []Var // scratch for Indices.Gather

	inputs, outputs []Var // scratch for calls of a user's function
}

func (r *recorder) newVar(slot int, v float64) Var {
	return Var{v: v, r: r, id: r.base + uint64(slot)}
}

// current returns the slot of a, which belongs to r, and whether it is on the tape.
func (r *recorder) current(a Var) (uint32, bool) {
	slot := a.id - r.base
	return uint32(slot), slot < uint64(r.tape.Nodes())
}

// slot returns the slot of a, and panics unless that is a current variable of r.
func (r *recorder) slot(op string, a Var) uint32 {
	slot, ok := r.current(a)
	if !ok || a.r != r {
		panic(r.misuse(op, a))
	}
	return slot
}

// misuse explains why a is not a current variable of r.
func (r *recorder) misuse(op string, a Var) error {
	for _, owner := range []*recorder{a.r, r} {
		if err := owner.checkOpen(op); err != nil {
			return err
		}
	}
	switch _, current := a.r.current(a); {
	case a.r.trace != nil && a.r.trace.ended():
		return fault.New(op, ErrStale, "it was traced, and is used outside its trace")
	case a.r.trace == nil && !current:
		return fault.New(op, ErrStale, "its tape was reset after it was made")
	}
	return fault.Wrap(op, ErrMixedTapes)
}

func (r *recorder) checkOpen(op string) error {
	if r.closed {
		return fault.New(op, ErrClosed, "the tape is closed")
	}
	return nil
}

// reserve makes room on the tape or panics.
func (r *recorder) reserve(op string, nodes, edges int) {
	if err := r.tape.Reserve(nodes, edges); err != nil {
		panic(fault.Wrap(op, err))
	}
}

// observe notes that Go code has read the value of a.
func (r *recorder) observe(a Var) {
	if r.trace != nil {
		r.guardValue(a)
	} else {
		r.slot("Value", a)
	}
	r.learn(math.Float64bits(a.v))
}

func (r *recorder) learn(fact uint64) { r.path = (r.path ^ r.path>>32 + fact + 1) * 0x9e3779b97f4a7c15 }

func (r *recorder) adjoint(a Var) float64 {
	if r.trace != nil && !r.trace.ended() {
		panic(fault.New("Adjoint", ErrTrace, "a trace is not swept"))
	}
	slot := r.slot("Adjoint", a)
	if int(slot) >= r.swept {
		return 0
	}
	adjoint := r.tape.Adjoints()[slot]
	runtime.KeepAlive(r)
	return adjoint
}

func (r *recorder) reset() {
	r.base += uint64(r.tape.Nodes())
	r.swept, r.path = 0, 0
	r.unpin()
	r.tape.Reset()
}

// begin resets the tape and returns x as its first variables.
func (r *recorder) begin(op string, x []float64) []Var {
	must(r.checkOpen(op))
	r.reset()
	r.reserve(op, len(x), 0)
	r.inputs = resize(r.inputs, len(x))
	for i, v := range x {
		r.inputs[i] = r.newVar(r.tape.Append0(), v)
	}
	return r.inputs
}

// backward sets the adjoints to the derivatives of Σ seeds[i]·ys[i].
func (r *recorder) backward(op string, ys []Var, seeds []float64) {
	must(r.checkOpen(op))
	for _, y := range ys {
		if y.r != nil {
			r.slot(op, y)
		}
	}
	r.tape.ClearAdjoints()
	adjoints := r.tape.Adjoints()
	for i, y := range ys {
		if y.r != nil {
			adjoints[r.slot(op, y)] += seeds[i]
		}
	}
	r.tape.Backward(sweep, r.tape.Mark(), tape.Mark{})
	r.swept = len(adjoints)
}

// resize returns a slice of length n, reusing s if it can. The contents are arbitrary.
func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
