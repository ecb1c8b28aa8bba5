package ad

import (
	"cmp"
	"errors"
	"math"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// Compiled code cannot panic. It has a guard for each thing that can go wrong, and gives
// the number of the first to fail. The trace notes what each of those stands for, since
// bodies at different places share code. Where it has no note, a program asks the tape.

// A failure is what a guard stands for: a panic, or an error to be worded.
type failure struct {
	cause any

	op     string // or "" for that of the body
	kind   error
	format string // for site and n
	site   callsite.Site
	n      int
}

// in returns f as a failure of the call op.
func (f failure) in(op string) failure {
	f.op = op
	return f
}

// raised returns what to panic with, in the call op.
func (f failure) raised(op string) any {
	if f.cause != nil {
		return f.cause
	}
	return fault.New(cmp.Or(f.op, op), f.kind, f.format, f.site, f.n)
}

// badPosition is the failure of a Take from n elements.
func badPosition(n int) failure {
	return failure{kind: ErrIndex, site: callsite.Find(), n: n, format: "the Take at %v is given a position that is not a whole number in [0, %d)"}
}

// failWhere panics if a mask is not 0, or has compiled code fail where that is so.
func failWhere(mask Var, f failure) {
	r := mask.r
	if !r.traits().abstract && mask.v != 0 {
		if r.traits().compiled {
			r.guard(mask, true, recoveredAdvice) // the trace lives on if the function recovers
		}
		panic(f.raised(""))
	}
	if r.traits().compiled {
		r.permit(fail)
		r.trace.require(r.ref(r.trace.op, mask), false, f)
	}
}

// require adds a guard whose failure is an error, which is f unless that is zero.
func (t *tracer) require(cond graph.Ref, outcome bool, f failure) {
	if n := t.Guard(cond, outcome); n == len(t.guardSites) {
		t.guardSites = append(t.guardSites, callsite.None)
		if f.cause != nil || f.kind != nil {
			t.failures = append(t.failures, notedFailure{f, n, cond})
		}
	}
}

// A notedFailure is a failure with its guard.
type notedFailure struct {
	failure
	guard int
	cond  graph.Ref
}

// inherit adds the n guards of a routine, unless it has them already.
func (t *tracer) inherit(status graph.Ref, n int) {
	if t.inherited = t.Inherit(status, n); t.inherited == len(t.guardSites) {
		t.guardSites = append(t.guardSites, make([]callsite.Site, n)...)
	}
}

// adoptFailures notes what the guards of a body, which r has just inherited, stand for.
func (r *recorder) adoptFailures(body *tracer, status Var) {
	if t := r.trace; len(t.failures) == 0 || t.failures[len(t.failures)-1].guard < t.inherited {
		for _, f := range body.failures {
			f.op, f.guard = cmp.Or(f.op, body.op), f.guard+t.inherited
			t.failures = append(t.failures, f)
		}
	}
	if m := enclosingMerger(); m != nil {
		m.noteFailure(r.noFailure(r.ref(body.op, status)), false)
	}
}

// errors returns, by guard, the failures that are errors of the library's.
func (t *tracer) errors() map[int]error {
	errs := make(map[int]error)
	for _, f := range t.failures {
		if err := fault.From(f.raised(t.op)); err != nil {
			errs[f.guard] = err
		}
	}
	return errs
}

// noFailure returns a mask that is 1 if no guard has failed. The status is the number
// of the first that has, or +Inf.
func (r *recorder) noFailure(status graph.Ref) Var {
	t := r.trace
	return r.traced(t.op, t.Record(prims.Equal, status, t.Const(math.Inf(1)), 0), 1)
}

// A guardFailure is the failure of a guard in a body that has been run.
type guardFailure struct{ guard int }

func (guardFailure) Error() string {
	return ErrIndex.Error() + ": a Take in its body is given a position that is not a whole number in range"
}

func (guardFailure) Unwrap() error { return ErrIndex }

// blame, when deferred, replaces a guardFailure with what the guard stands for.
func (t *tracer) blame() {
	cause := recover()
	if cause == nil {
		return
	}
	var failed guardFailure
	if err, ok := cause.(error); ok && errors.As(err, &failed) {
		cause = t.failures[failed.guard].raised(t.op) // as a body notes them all
	}
	panic(cause)
}

// checkAnnounced panics if the function has recovered a panic that was meant for a region.
func (t *tracer) checkAnnounced() {
	if t.announcing != 0 {
		panic(fault.New(t.op, ErrTrace, "a function inside a Branch, a loop or a body recovers a panic that is not its own; it must pass that on"))
	}
}
