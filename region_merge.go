package ad

import (
	"errors"
	"fmt"
	"math"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/stackmark"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A merger traces a region. It runs the function once for each path through it, with
// the outcomes of comparisons forced, and joins the results by Where. It works on
// variables, so its comparisons and results may belong to different levels.
type merger struct {
	mark   stackmark.Mark
	op     string
	site   callsite.Site
	parent *merger
	host   *recorder   // the trace or tape that the region is in
	body   *recorder   // the trace that the function is the whole of, or nil
	shares []*recorder // the traces that share nodes between runs until it is closed

	// guarding is set once the paths have proved too many: comparisons of variables
	// that have values are then guards. mayGuard is set if there are such comparisons.
	guarding, mayGuard bool
	// repeats is set if the function stands for several calls, whose effects
	// outside itself would be lost even if it has only one path.
	repeats bool

	path
	paths   int
	results []Tensor // a stack, with those of each path that is waiting to be joined
	failure any      // the latest panic of a path
	empty   bool     // every path has panicked

	// live is 0 once something has failed, in this run or before the region. Code that
	// is dangerous on meaningless numbers is then left out.
	live      Var
	firstLive Var  // what each run starts with
	needsLive bool // some code has asked for the gate

	digest uint64 // of all that this run has compared and computed
}

// maxPaths bounds the paths of one region.
const maxPaths = 256

// openMerger starts a region for which r has made an announcement. End it with close.
func openMerger(op string, r, body *recorder) *merger {
	var parent *merger
	if r.isTrace() && r != body {
		// The regions round this one start again now, and not after work that they would repeat.
		parent = r.announce()
	} else {
		parent = enclosingMerger()
	}
	for i := 0; body != nil && i < len(body.trace.operands); i++ {
		checkLive(op, base(op, body.trace.operands[i].v))
	}
	m := mergers.get()
	m.op, m.site, m.parent, m.host, m.body, m.live = op, callsite.Find(), parent, r, body, Const(1)
	if parent != nil {
		m.live = parent.live
	}
	m.guarding = r.traits().ordinary && parent == nil && body == nil
	m.involve(r)
	if body != nil {
		for i := range body.trace.operands {
			m.involve(base(op, body.trace.operands[i].v).r)
		}
		m.involve(body)
	}
	return m
}

// involve has a trace share what the runs have in common.
func (m *merger) involve(r *recorder) {
	if r == nil {
		return
	}
	if r.merged = true; !r.isTrace() || r.trace.Sharing() {
		return
	}
	r.trace.share(true)
	m.shares = append(m.shares, r)
	if r.trace.Guarded() && m.paths == 0 {
		m.live = both(m.live, r.noFailure(r.trace.Failure()), true)
	}
}

func (m *merger) close() {
	for _, r := range m.shares {
		r.trace.share(false)
	}
	*m = merger{mark: m.mark, shares: emptied(m.shares), results: emptied(m.results), path: path{choices: emptied(m.choices), forks: m.forks[:0]}}
	mergers.put(m)
}

// merge stores in y the results of f, which stores those of one path there. Each
// path starts from what y has now. If all of them fail, y is left so.
func (m *merger) merge(y frame, f func()) {
	first := y.borrowCopy()
	defer first.release()
	run := func() {
		y.copyFrom(*first)
		m.mark.Run(f)
		for _, a := range y.vars {
			m.results = append(m.results, checkLive(m.op, a).Tensor())
		}
		for i := range y.tensors {
			checkLive(m.op, y.tensors[i].v)
		}
		m.results = append(m.results, y.tensors...)
	}
	var since graph.Ref
	if m.host.isTrace() {
		since = m.host.trace.Len()
		m.guarding = m.guarding || m.host.trace.crowded[m.site]
	}
	m.firstLive = m.live
	m.exploreOrGuard(run)

	if y.copyFrom(*first); !m.empty {
		for i := range y.vars {
			y.vars[i] = m.results[i].v
		}
		copy(y.tensors, m.results[len(y.vars):])
	}
	if m.body == nil && m.paths > 1 {
		m.host.trace.hide(since, y, m.parent)
	}
}

// An unmergeable is the panic which says that a region's paths cannot be merged.
type unmergeable struct {
	kind error
	why  string
}

// exploreOrGuard merges all paths, and failing that, those that guards leave.
func (m *merger) exploreOrGuard(run func()) {
	defer func() {
		cause := recover()
		trouble, ok := cause.(*unmergeable)
		switch {
		case cause == nil:
		case !ok:
			panic(cause)
		case m.guarding || !m.mayGuard:
			panic(fault.New(m.op, trouble.kind, "its function, at %v, %s", m.site, trouble.why))
		default:
			m.guarding = true
			m.host.trace.noteCrowded(m.site)
			m.exploreOrGuard(run)
		}
	}()
	m.choices, m.results, m.paths = emptied(m.choices), emptied(m.results), 0
	var firstRun uint64
	m.empty = !m.explore(run, 0, &firstRun)
	m.verify(run, firstRun)
}

// explore pushes the joined results of all paths that start with the first fixed of
// the present choices, and reports true, unless all of them fail. It stores the digest
// of its first run, if asked to.
func (m *merger) explore(run func(), fixed int, digest *uint64) (ok bool) {
	at := len(m.results)
	m.paths++
	if ok = m.follow(run); !ok {
		m.fail(m.condition(), failure{cause: m.failure})
	}
	if digest != nil {
		*digest = m.digest
	}
	for i := len(m.choices) - 1; i >= fixed; i-- {
		c := m.choices[i]
		if !c.forks {
			continue
		}
		m.turn(i)
		mid := len(m.results)
		if other := m.explore(run, i+1, nil); other && ok {
			for k := range mid - at {
				a, b := m.results[at+k], m.results[mid+k]
				if !c.outcome {
					a, b = b, a
				}
				m.results[at+k] = m.join(&c, a, b)
			}
			clear(m.results[mid:])
			m.results = m.results[:mid]
		} else {
			ok = ok || other
		}
	}
	return ok
}

// follow runs the function along the present choices, and on to the end of a path.
// It pushes the results and reports true, unless the function panics.
func (m *merger) follow(run func()) (ok bool) {
	at := len(m.results)
	m.next, m.forks, m.digest, m.live = 0, m.forks[:0], 0, m.firstLive
	defer func() {
		if cause := recover(); !ok && cause != nil {
			if !belongsToPath(cause) {
				panic(cause)
			}
			m.failure, m.results = cause, m.results[:at]
			m.checkFollowed()
		}
	}()
	run()
	m.checkFollowed()
	for i := range m.results[at:] {
		m.digest = trace.Mix(m.digest, m.results[at+i].digest(m.op))
	}
	return true
}

// belongsToPath reports whether a panic is what a run along that path would do, as
// opposed to something that has gone wrong with tracing.
func belongsToPath(cause any) bool {
	switch cause := cause.(type) {
	case *unmergeable, *announcement:
		return false
	case error:
		for _, kind := range [...]error{ErrStale, ErrMixedTapes, ErrTrace, ErrTapeFull, ErrClosed} {
			if errors.Is(cause, kind) {
				return false
			}
		}
	}
	return true
}

// verify runs the first path of a body again, and panics unless that does the same.
// A Branch is checked with the rest of its body or program.
func (m *merger) verify(run func(), want uint64) {
	if m.body == nil || m.paths == 1 && !m.repeats || m.host.traits().ordinary || m.wasVerified() {
		return
	}
	at := len(m.results)
	m.choices, m.paths = emptied(m.choices), 2
	if m.follow(run); m.digest != want {
		panic(m.impure())
	}
	clear(m.results[at:])
	m.results = m.results[:at]
}

// wasVerified reports whether an earlier run of an enclosing function has checked
// this body. That does not count if a nest will differentiate it: the digest of the
// derivative depends on all that is captured, and so on how often the body is run.
func (m *merger) wasVerified() (was bool) {
	for p := m; p != nil; p = p.parent {
		if p.body != nil && p.body.trace.capturesNest() {
			return false
		}
		was = was || p != m && p.paths > 1
	}
	return was
}

// impure returns the error for a function that does not do the same twice.
func (m *merger) impure() error {
	return fault.New(m.op, ErrTrace, "its function, at %v, gives another result when it is run again; %s", m.site, pureAdvice)
}

const pureAdvice = "it must change nothing outside itself, so make what changes a result or part of the state"

// join returns a where the comparison of c holds, and b elsewhere.
func (m *merger) join(c *choice, a, b Tensor) Tensor {
	switch r := c.cond.r; {
	case a.shape != b.shape:
		panic(&unmergeable{ErrShape, fmt.Sprintf("gives the shape %v on one path and %v on another", a.shape, b.shape)})
	case a.form != single || b.form != single:
		if a.Len() > 0 && !identical(&a, &b) {
			return elementwise(prims.Where, c.cond.Tensor(), a, b)
		}
	case sameVar(a.v, b.v):
	case a.v.r == r && b.v.r == r:
		value := prims.Where.Eval(c.cond.v, a.v.v, b.v.v)
		a.v = r.traced(m.op, r.trace.Join(r.ref(m.op, c.cond), r.ref(m.op, a.v), r.ref(m.op, b.v), c.since), value)
	default:
		a.v = Where(c.cond, a.v, b.v)
	}
	return a
}

// sameVar reports whether a and b are one variable, or equal constants.
func sameVar(a, b Var) bool {
	return a.r == b.r && (a.r != nil && a.id == b.id || a.r == nil && math.Float64bits(a.v) == math.Float64bits(b.v))
}

// identical reports whether two tensors that are not single are one view of one array.
// A trace may have computed the values of one block several times.
func identical(t, u *Tensor) bool {
	return t.form == u.form && t.v.r == u.v.r && t.v.id == u.v.id && t.at == u.at && t.shape == u.shape &&
		len(t.values) == len(u.values) && (len(t.values) == 0 || t.v.r.isTrace() || &t.values[0] == &u.values[0])
}

// both returns 1 where the mask a is 1 and the mask b is as wanted, and else 0.
func both(a, b Var, want bool) Var {
	switch {
	case b.r == nil && (b.v != 0) == want:
		return a
	case b.r == nil:
		return Var{}
	case want && a.r == nil && a.v == 1:
		return b
	case want:
		return Where(b, a, Var{})
	}
	return Where(b, Var{}, a)
}

// gate returns a mask that is 1 where the code now being traced really runs, with
// nothing having failed. A nil merger stands for no region.
func (m *merger) gate() Var {
	if m == nil {
		return Const(1)
	}
	for p := m; p != nil; p = p.parent {
		p.needsLive = true
	}
	return both(m.condition(), m.live, true)
}

// fail has the function fail where the mask is 1. A nil merger stands for no region.
func (m *merger) fail(mask Var, f failure) {
	failWhere(mask, f)
	m.noteFailure(mask, true)
}

// noteFailure notes that something has failed where a mask is as given. A body passes
// that on when its routine is applied.
func (m *merger) noteFailure(mask Var, failed bool) {
	for ; m != nil; m = m.parent {
		if m.live = both(m.live, mask, !failed); m.body != nil {
			return
		}
	}
}
