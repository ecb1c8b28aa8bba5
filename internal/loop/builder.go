package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// A Builder makes one loop. Its graph is the body.
type Builder struct {
	graph.Graph
	p *Program
	l Loop // without a Body

	reads, writes accessIndex
	scratch       []graph.Ref
}

// NewBuilder starts a loop over rows with the given numbers of lanes.
func (p *Program) NewBuilder(form Form, counts []int32) *Builder {
	var b *Builder
	if n := len(p.spare); n > 0 {
		b, p.spare = p.spare[n-1], p.spare[:n-1]
	} else {
		b = &Builder{p: p}
	}
	if form == Vector && len(counts) == 1 && counts[0] == 1 {
		form = Once
	}
	b.l.Form, b.l.Counts = form, counts
	return b
}

// Load returns the value of each lane's cell.
func (b *Builder) Load(a Access) graph.Ref { return b.LoadAt(a, graph.None) }

// LoadAt is Load with the displacement of a Dynamic access, which must keep it
// within its range.
func (b *Builder) LoadAt(a Access, at graph.Ref) graph.Ref {
	return b.load(a, at, false)
}

// LoadFinite is Load for cells that are never infinite or NaN.
func (b *Builder) LoadFinite(a Access) graph.Ref { return b.load(a, graph.None, true) }

func (b *Builder) load(a Access, at graph.Ref, finite bool) graph.Ref {
	i := b.reads.find(a, func(i int32) Access { return b.l.Reads[i] }, len(b.l.Reads))
	if i < 0 {
		i = int32(len(b.l.Reads))
		b.l.Reads = append(b.l.Reads, a)
	}
	n := graph.IndexNode(graph.Load, at, i)
	n.Finite = finite
	return b.Intern(n)
}

// Write makes the loop store or update each lane's cell.
func (b *Builder) Write(a Access, mode Mode, value graph.Ref) {
	b.WriteAt(a, mode, value, graph.None)
}

// WriteAt is Write with the displacement of a Dynamic access.
func (b *Builder) WriteAt(a Access, mode Mode, value, at graph.Ref) {
	i := b.writes.find(a, func(i int32) Access { return b.l.Writes[i].Access }, len(b.l.Writes))
	switch again := i >= 0 && b.l.Writes[i].Mode == mode && b.l.Writes[i].At == at; {
	case again && mode == AddTo:
		b.Accumulate(&b.l.Writes[i].Value, value)
	case again && mode == Store: // only fusion stores twice: a partial sum, then the whole
		b.l.Writes[i].Value = value
	default:
		b.l.Writes = append(b.l.Writes, Write{a, mode, value, at})
	}
}

// Carry adds a carry that starts from init, and returns what it brings into a
// lane. Follow it with SetNext.
func (b *Builder) Carry(init Access) graph.Ref {
	b.l.Carries = append(b.l.Carries, Carry{Init: init})
	return b.Intern(graph.IndexNode(graph.Carried, graph.None, int32(len(b.l.Carries)-1)))
}

// SetNext completes a carry. The final access may be the zero Access.
func (b *Builder) SetNext(carried, next graph.Ref, final Access) {
	c := &b.l.Carries[b.At(carried).Index()]
	c.Next, c.Final = next, final
}

// Copy adds a node of another graph, given where that graph's earlier nodes are
// in this one. The node is a constant or a primitive.
func (b *Builder) Copy(n *graph.Node, refs []graph.Ref) graph.Ref {
	if n.Kind == graph.Const {
		return b.Const(n.Value())
	}
	var args [prims.MaxArity]graph.Ref
	for i, a := range n.Operands() {
		args[i] = refs[a]
	}
	return b.Reapply(n, args)
}

// inline adds the body and carries of l, and returns where its nodes went. If
// replace is not nil and gives a value for a read, that is used instead.
func (b *Builder) inline(l *Loop, replace func(Access) graph.Ref) []graph.Ref {
	return b.copyBody(l, func(a Access) Access { return a }, func(a Access, at graph.Ref, finite bool) graph.Ref {
		if replace != nil {
			if value := replace(a); value != graph.None {
				return value
			}
		}
		return b.load(a, at, finite)
	})
}

// copyBody adds the body and carries of l, and returns where its nodes went. The
// carries start and end at the cells that place gives for those in l. Each read is
// what load returns, given the access in l and the displacement in the new body.
func (b *Builder) copyBody(l *Loop, place func(Access) Access, load func(a Access, at graph.Ref, finite bool) graph.Ref) []graph.Ref {
	refs := make([]graph.Ref, len(l.Body))
	carried := make([]graph.Ref, len(l.Carries))
	for k, c := range l.Carries {
		carried[k] = b.Carry(place(c.Init))
	}
	for r := range l.Body {
		switch n := &l.Body[r]; n.Kind {
		case graph.Carried:
			refs[r] = carried[n.Index()]
		case graph.Load:
			refs[r] = load(l.Reads[n.Index()], moved(refs, n.Displacement()), n.Finite)
		default:
			refs[r] = b.Copy(n, refs)
		}
	}
	for k, c := range l.Carries {
		b.SetNext(carried[k], refs[c.Next], place(c.Final))
	}
	return refs
}

// rewrite adds writes of a loop that has been inlined.
func (b *Builder) rewrite(writes []Write, refs []graph.Ref) {
	for _, w := range writes {
		b.WriteAt(w.Access, w.Mode, refs[w.Value], moved(refs, w.At))
	}
}

// rebuilt returns l with only the given writes, and with each read for which
// replace, if that is not nil, gives a value replaced by it.
func (p *Program) rebuilt(l *Loop, writes []Write, replace func(*Builder, Access) graph.Ref) *Loop {
	b := p.NewBuilder(l.Form, l.Counts)
	b.l.While = l.While
	b.rewrite(writes, b.inline(l, func(a Access) graph.Ref {
		if replace == nil {
			return graph.None
		}
		return replace(b, a)
	}))
	return b.Finish()
}

// without returns l without some of its writes, and without what only they need.
func (p *Program) without(l *Loop, unwanted func(Write) bool) *Loop {
	return p.rebuilt(l, slices.DeleteFunc(slices.Clone(l.Writes), unwanted), nil)
}

func moved(refs []graph.Ref, r graph.Ref) graph.Ref {
	if r == graph.None {
		return r
	}
	return refs[r]
}

// Finish returns the loop without its dead nodes, reads and carries, or nil if
// it writes nothing. The builder must not be used again.
func (b *Builder) Finish() *Loop {
	defer b.discard()
	refs, live := b.markLive()
	if live == 0 {
		return nil
	}
	l := &Loop{Form: b.l.Form, While: b.l.While, Counts: b.l.Counts, Body: make([]graph.Node, 0, live), Writes: slices.Clone(b.l.Writes)}
	readAt := refs[b.Len():]
	l.Reads = make([]Access, 0, len(readAt))
	for r := range b.Len() {
		if refs[r] == graph.None {
			continue
		}
		n := *b.At(r)
		for i, a := range n.Operands() {
			n.Args[i] = refs[a]
		}
		switch n.Kind {
		case graph.Load:
			if readAt[n.Index()] == graph.None {
				readAt[n.Index()] = graph.Ref(len(l.Reads))
				l.Reads = append(l.Reads, b.l.Reads[n.Index()])
			}
			n.SetIndex(int32(readAt[n.Index()]))
		case graph.Carried:
			l.Carries = append(l.Carries, b.l.Carries[n.Index()])
			n.SetIndex(int32(len(l.Carries) - 1))
		}
		refs[r] = graph.Ref(len(l.Body))
		l.Body = append(l.Body, n)
	}
	for i := range l.Writes {
		w := &l.Writes[i]
		w.Value, w.At = refs[w.Value], moved(refs, w.At)
	}
	for k := range l.Carries {
		l.Carries[k].Next = refs[l.Carries[k].Next]
	}
	return l
}

// markLive returns None for each dead node, followed by None for each read.
func (b *Builder) markLive() (refs []graph.Ref, live int) {
	refs = b.scratch[:0]
	for range int(b.Len()) + len(b.l.Reads) {
		refs = append(refs, graph.None)
	}
	b.scratch = refs
	var mark func(r graph.Ref)
	mark = func(r graph.Ref) {
		if r == graph.None || refs[r] != graph.None {
			return
		}
		refs[r] = r
		live++
		n := b.At(r)
		for _, a := range n.Operands() {
			mark(a)
		}
		if n.Kind == graph.Carried {
			mark(b.l.Carries[n.Index()].Next)
		}
	}
	for _, w := range b.l.Writes {
		mark(w.Value)
		mark(w.At)
	}
	for k, c := range slices.Backward(b.l.Carries) {
		if c.Final.Pattern != nil || k == 0 && b.l.While && live > 0 {
			mark(b.Intern(graph.IndexNode(graph.Carried, graph.None, int32(k))))
		}
	}
	return refs, live
}

func (b *Builder) discard() {
	b.Reset()
	b.l = Loop{Reads: b.l.Reads[:0], Writes: b.l.Writes[:0]}
	b.reads.reset()
	b.writes.reset()
	b.p.spare = append(b.p.spare, b)
}

// An accessIndex finds an access in a growing list.
type accessIndex struct {
	latest  map[accessKey]int32
	indexed int
}

type accessKey struct {
	buf    BufferID
	lo, hi int32
}

// find returns the position of a among the n accesses that at gives, or −1. In
// a long list it misses one that a later access with the same range hides.
func (x *accessIndex) find(a Access, at func(int32) Access, n int) int32 {
	if n <= 16 {
		for i := range int32(n) {
			if at(i).equal(a) {
				return i
			}
		}
		return -1
	}
	if x.latest == nil {
		x.latest = make(map[accessKey]int32)
	}
	for ; x.indexed < n; x.indexed++ {
		b := at(int32(x.indexed))
		x.latest[accessKey{b.Buf, b.Lo, b.Hi}] = int32(x.indexed)
	}
	if i, ok := x.latest[accessKey{a.Buf, a.Lo, a.Hi}]; ok && at(i).equal(a) {
		return i
	}
	return -1
}

func (x *accessIndex) reset() {
	if x.indexed > 0 {
		clear(x.latest)
		x.indexed = 0
	}
}
