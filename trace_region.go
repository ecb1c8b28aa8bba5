package ad

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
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

func (g *regions) reset() {
	clear(g.captured)
	clear(g.alike)
	g.announcing, g.crowded, g.digests, g.access = 0, nil, g.digests[:0], g.access[:0]
}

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
	if r := a.r; r.isTrace() && !r.trace.ended() && r.trace.Sharing() {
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

// A digest is a hash of how a value is computed. Two runs of a function that has
// no effect outside itself give results with the same digests. It ignores the order
// of a sum and the last bits of a number, as a Go map may change those.

// digest returns that of a.
func (a Var) digest(op string) uint64 {
	if a = base(op, a); a.r.isTrace() {
		return a.r.trace.digest(a.r.ref(op, a))
	}
	return numberDigest(a.v)
}

func numberDigest(x float64) uint64 {
	if x == 0 {
		return 0 // which a sum starts from
	}
	return trace.Mix(0, math.Float64bits(x)>>20)
}

// digest returns that of t. Of elements that are numbers, it looks at a sample.
func (t *Tensor) digest(op string) uint64 {
	u := *t
	for u.form != single && u.v.r.isNest() {
		u = u.v.r.unwrapTensor(op, u)
	}
	switch {
	case u.form == single:
		return u.v.digest(op)
	case u.v.r.isTrace():
		return trace.Mix(trace.Mix(u.v.digest(op), uint64(u.at)), uint64(u.Len()))
	}
	return sampleDigest(u.cells(op))
}

func sampleDigest(values []float64) uint64 {
	const sample = 64
	hash := uint64(len(values))
	for i := 0; i < len(values); i += 1 + len(values)/sample {
		hash = trace.Mix(hash, numberDigest(values[i]))
	}
	return hash
}

func (t *tracer) digest(ref graph.Ref) uint64 {
	for r := graph.Ref(len(t.digests)); r <= ref; r++ {
		t.digests = append(t.digests, t.nodeDigest(r))
	}
	return t.digests[ref]
}

func (t *tracer) nodeDigest(r graph.Ref) uint64 {
	n := t.At(r)
	switch {
	case n.Kind == graph.Const:
		return numberDigest(n.Value())
	case n.Kind == graph.Block:
		return t.blockDigest(r)
	case n.Is(prims.Add):
		return t.digests[n.Args[0]] + t.digests[n.Args[1]]
	case n.Is(prims.Mul):
		return trace.Mix(0, trace.Mix(1, t.digests[n.Args[0]])+trace.Mix(1, t.digests[n.Args[1]]))
	case n.Kind == graph.Elem && len(t.blocks) > 0 && n.Args[0] == t.blocks[capturedVars]:
		return t.vars[n.Index()].digest(t.op)
	case n.Kind == graph.Elem && len(t.blocks) > 0 && n.Args[0] == t.blocks[capturedConsts]:
		return numberDigest(t.consts[n.Index()].v)
	}
	hash := trace.Mix(uint64(n.Kind), uint64(n.Op))
	if n.Kind == graph.Elem {
		hash = trace.Mix(hash, uint64(n.Index()))
	}
	for _, a := range n.Operands() {
		hash = trace.Mix(hash, t.digests[a])
	}
	return hash
}

func (t *tracer) blockDigest(r graph.Ref) uint64 {
	b := t.Block(r)
	if i := slices.Index(t.blocks, r); i >= firstTensorOperand && t.stepped>>i&1 == 0 {
		return t.operands[i].digest(t.op)
	} else if t.IsGiven(t.At(r)) {
		return trace.Mix(uint64(len(t.op)), uint64(r))
	}
	hash, operands := uint64(len(b.Operands)), b.Operands
	if b.Routine != nil {
		for _, c := range b.Routine.Name {
			hash = trace.Mix(hash, uint64(c))
		}
	} else if b.Buf == loop.NoBuffer && b.Call == nil {
		operands = operands[:len(operands)-1] // the inputs of a call, and then the guards so far
	}
	for i, a := range operands {
		if b.Routine == nil {
			hash = trace.Mix(hash, t.digests[a])
		} else if in := t.Block(a); t.IsGiven(t.At(a)) && t.Program.Buffers[in.Buf].Role == loop.Constant {
			hash = trace.Mix(hash, sampleDigest(t.Program.Buffers[in.Buf].Values[b.Offsets[i]:][:b.Routine.Shapes[i].Size()]))
		} else {
			hash = trace.Mix(trace.Mix(hash, t.digests[a]), uint64(b.Offsets[i]))
		}
	}
	return hash
}
