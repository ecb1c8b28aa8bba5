package ad

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/graph"
)

// regions is the part of a tracer that mergers need.
type regions struct {
	announcing int // how many announcements are on their way
	crowded    map[callsite.Site]bool

	// While the trace is sharing: what it has captured, and its constant tensors by digest.
	captured map[captureKey]graph.Ref
	alike    map[uint64]Tensor

	digests []uint64     // by node, as far as they have been asked for
	access  []visibility // likewise
}

type captureKey struct {
	r  *recorder
	id uint64 // the bits of a constant
}

func (g *regions) forgetRegions() {
	clear(g.captured)
	clear(g.alike)
	g.announcing, g.crowded, g.digests, g.access = 0, nil, g.digests[:0], g.access[:0]
}

// isSharing reports whether r is a trace that is sharing. It allows r to be nil.
func (r *recorder) isSharing() bool { return r.isTrace() && !r.trace.ended() && r.trace.Sharing() }

// share is [trace.Trace.Share], for what the trace takes in from outside too.
func (t *tracer) share(on bool) {
	if t.Share(on); on && t.captured == nil {
		t.captured, t.alike = make(map[captureKey]graph.Ref), make(map[uint64]Tensor)
	}
	clear(t.captured)
	clear(t.alike)
}

// sharedCapture is capture for a trace that is sharing.
func (t *tracer) sharedCapture(a Var) graph.Ref {
	key := captureKey{a.r, a.id}
	if a.r == nil {
		key.id = math.Float64bits(a.v)
	}
	ref, ok := t.captured[key]
	if !ok {
		ref = t.newCapture(a)
		t.captured[key] = ref
	}
	return ref
}

// sharedConstant returns c, or an equal constant that another run has made.
func (t *tracer) sharedConstant(op string, c Tensor) Tensor {
	key := c.digest(op)
	first, ok := t.alike[key]
	if !ok {
		t.alike[key] = c
	} else if first.shape == c.shape && !identical(&first, &c) &&
		slices.EqualFunc(first.cells(op), c.cells(op), func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
		return first
	}
	return c
}

// A variable that is made on one path of a Branch has the right value wherever it is used.
// But it can get outside only by an assignment, which the merged trace would make on every
// path. So such nodes are hidden, until the same computation makes them again.

// A visibility says whether the user's code may refer to a node.
type visibility uint8

const (
	visible visibility = iota
	hidden
	retained // the library has a variable for it, and so it is never hidden
)

func (t *tracer) isHidden(ref graph.Ref) bool {
	return int(ref) < len(t.access) && t.access[ref] == hidden
}

func (t *tracer) growAccess() {
	t.access = append(t.access, make([]visibility, int(t.Len())-len(t.access))...)
}

// retain notes that the library will use a after the function that made it has returned.
func retain(a Var) {
	if r := a.r; r.isSharing() && whyStale(a) == "" {
		r.trace.growAccess()
		r.trace.access[a.id-r.base] = retained
	}
}

// hide hides the nodes from since on, which a Branch inside parent has made, but for its results.
func (t *tracer) hide(since graph.Ref, results frame, parent *merger) {
	if t == nil {
		return // the host is a tape
	}
	for m := parent; m != nil; m = m.parent {
		retain(m.live)
	}
	t.growAccess()
	for ref := since; ref < t.Len(); ref++ {
		// Data are read once, and kept for the rest of the trace.
		n := t.At(ref)
		if n.Kind == graph.Elem {
			n = t.At(n.Args[0])
		}
		isInput := n.Kind == graph.Block && t.IsGiven(n)
		if t.access[ref] == visible && n.Kind != graph.Const && !isInput {
			t.access[ref] = hidden
		}
	}
	show := func(a Var) {
		if a.r != nil && a.r.trace == t {
			t.show(graph.Ref(a.id - a.r.base))
		}
	}
	for _, a := range results.vars {
		show(a)
	}
	for i := range results.tensors {
		show(results.tensors[i].v)
	}
}

func (t *tracer) show(ref graph.Ref) {
	if t.isHidden(ref) {
		t.access[ref] = visible
	}
}
