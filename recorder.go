package ad

import (
	"errors"
	"math"
	"runtime"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/paged"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/tape"
)

// A recorder is what a Var belongs to: the state of a Tape, of a trace or of a
// nest. The last two keep their tape empty, so every operation takes the slow
// path to them.
type recorder struct {
	tape tape.Tape
	// Vars are numbered from base, which moves past them all on a reset. So one
	// comparison finds a slot in range and its Var current, and never wraps.
	base   uint64
	swept  int // how many nodes have an adjoint
	closed bool

	resets uint64

	records  paged.List[record] // the tensors on the tape
	operands paged.List[operand]
	plans    plan.Cache
	budget   budget

	// A tape has neither. Only nests and the bodies of combinators are above level 0.
	trace *tracer
	nest  *nest
	level uint64

	// A hash of what Go code has learnt from variables, which decides its path.
	path uint64
	// Set on a program's tape, whose path must be comparable with that of a
	// trace: whatever would be a variable there is one here.
	comparable bool
	data       seenData

	compounds compoundScratch
	gathered  []Var // scratch for Indices.Gather

	inputs, outputs []Var // scratch for calls of a user's function
}

func (r *recorder) isTape() bool { return r.trace == nil && r.nest == nil }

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
	case a.r.trace != nil && (a.r.trace.ended() || a.id-a.r.base >= uint64(a.r.trace.Len())):
		return fault.New(op, ErrStale, "it was traced, and is used outside its trace")
	case a.r.nest != nil && a.id-a.r.base >= uint64(a.r.nest.nodes.Len()):
		return fault.New(op, ErrStale, "it is used outside the inner function that it belongs to")
	case a.r.isTape() && !current:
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

// observe notes that Go code has read the value of a, which is not a constant.
func observe(a Var) {
	for a.r.nest != nil {
		if a = a.r.lower("Value", a); a.r == nil {
			return
		}
	}
	if a.r.trace != nil {
		a.r.guardValue(a)
	} else {
		a.r.slot("Value", a)
	}
	a.r.learn(math.Float64bits(a.v))
}

func (r *recorder) learn(fact uint64) { r.path = (r.path ^ r.path>>32 + fact + 1) * 0x9e3779b97f4a7c15 }

func (r *recorder) adjoint(a Var) float64 {
	if !r.isTape() && errors.Is(r.misuse("Adjoint", a), ErrMixedTapes) { // so it is not stale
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

// checkIdle panics if the tape is running a user's operation, which is the caller.
func (r *recorder) checkIdle(op string) {
	if r.tape.Pinned() {
		panic(fault.Wrap(op, ErrBusy))
	}
}

func (r *recorder) reset(op string) {
	r.checkIdle(op)
	r.base += uint64(r.tape.Nodes())
	r.swept, r.path, r.resets = 0, 0, r.resets+1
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

// resize returns a slice of length n, reusing s if it can. The contents are arbitrary.
func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
