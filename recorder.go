package ad

import (
	"sync/atomic"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/tape"
)

// A recorder is what a Var belongs to: a tape, a trace or a nest. The last two
// leave the field tape without room, so the hot path need not ask which it has:
// every operation on their variables takes the slow path.
type recorder struct {
	// Vars are numbered from base, which moves past them all on a reset. So one
	// comparison finds a slot in range and its Var current, and never wraps.
	base uint64
	tape tape.Tape
	kind kind

	tapeState           // of a tape
	trace     *tracer   // of a trace
	nest      *nest     // of a nest
	notes     rootNotes // of a trace or a nest

	// level orders recorders that are open inside one another. Only nests and the
	// bodies of combinators are above 0.
	level uint64
	// path is a hash of what Go code has learnt from variables, which decides the
	// way that it takes.
	path uint64
	// merged is set once a Branch or a loop has been met. A trace then learns less than
	// a tape does, and their paths cannot be compared.
	merged bool

	data   seenData
	plans  plan.Cache
	budget budget

	inputs, outputs []Var // scratch for calls of a user's function
}

func (r *recorder) newVar(slot int, v float64) Var {
	return Var{v: v, r: r, id: r.base + uint64(slot)}
}

// misuse explains why a is not a current variable of r.
func (r *recorder) misuse(op string, a Var) error {
	for _, owner := range []*recorder{a.r, r} {
		if err := owner.checkOpen(op); err != nil {
			return err
		}
	}
	if why := whyStale(a); why != "" {
		return fault.New(op, ErrStale, "%s", why)
	}
	return fault.Wrap(op, ErrMixedTapes)
}

// learn adds a fact to the path.
func (r *recorder) learn(fact uint64) { r.path = (r.path ^ r.path>>32 + fact + 1) * 0x9e3779b97f4a7c15 }

// learnOutcome is learn for the outcome of a comparison.
func (r *recorder) learnOutcome(outcome bool) {
	var fact uint64
	if outcome {
		fact = 1
	}
	r.learn(fact)
}

// owner returns the recorder of an operation on args, nil if all are constants.
func owner(args []Var) (r *recorder) {
	for i := range args {
		if args[i].r != r {
			r = innermost(r, args[i].r)
		}
	}
	return r
}

// tensorOwner is owner for tensors.
func tensorOwner(operands []Tensor) (r *recorder) {
	for i := range operands {
		r = innermost(r, operands[i].v.r)
	}
	return r
}

// levels numbers the nests and the bodies of maps. Later is further in.
var levels atomic.Uint64

// innermost returns the recorder that an operation on variables of a and b is
// for. Variables of the other then count as its constants, or are misused.
func innermost(a, b *recorder) *recorder {
	if a == nil || b != nil && b.level > a.level {
		return b
	}
	return a
}

// resize returns a slice of length n, reusing s if it can. The contents are arbitrary.
func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// emptied returns s with no elements, and keeps nothing alive through it.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
