package loop

import (
	"cmp"
	"slices"

	"github.com/ad/ad/internal/graph"
)

// An Adjoint is a program being differentiated in reverse mode. Give it the
// buffers that hold the adjoints of its inputs and outputs, then call Sweep.
type Adjoint struct {
	*Program
	primal  []Stmt
	active  []bool     // by buffer: it depends on an input that has an adjoint
	adjoint []BufferID // by buffer
	trails  []trailUse // by buffer, once they are needed
	isStep  bool       // the program is the body of a Repeat
}

// NewAdjoint starts to differentiate p, which it leaves unchanged.
func NewAdjoint(p *Program) *Adjoint {
	p = p.Clone()
	p.hoist()
	p.placeCopies()
	p.align()
	return &Adjoint{
		Program: p.emptied(),
		primal:  p.Stmts,
		active:  make([]bool, len(p.Buffers)),
		adjoint: slices.Repeat([]BufferID{NoBuffer}, len(p.Buffers)),
	}
}

// Want asks for the adjoint of an input to be added to a new buffer, which is
// like the given one but for its length.
func (d *Adjoint) Want(input BufferID, like Buffer) BufferID {
	d.active[input] = true
	return d.Seed(input, like)
}

// Seed returns a new buffer, like the given one but for its length, for the
// caller to put the adjoint of an output in.
func (d *Adjoint) Seed(output BufferID, like Buffer) BufferID {
	like.Len = d.Buffers[output].Len
	d.adjoint[output] = d.NewBuffer(like)
	return d.adjoint[output]
}

// SeedInput is Seed for an adjoint that the caller keeps: it returns an input.
func (d *Adjoint) SeedInput(output BufferID) BufferID {
	seed := d.Seed(output, Buffer{Role: Input})
	if (&Program{Stmts: d.primal}).Reads(output) { // then the sweep adds to the adjoint, so it needs a copy
		d.Move(d.Seed(output, Buffer{}), 0, AddTo, seed, 0, d.Buffers[seed].Len)
	}
	return seed
}

// Sweep appends the original loops, which now also save what the reverse ones
// need, and then the reverse ones. It returns the position of the first of those.
func (d *Adjoint) Sweep() int {
	activate(d.primal, d.active)
	first := len(d.Stmts)
	d.Stmts = append(d.Stmts, d.primal...)
	for i, s := range slices.Backward(d.primal) {
		if !d.reached(s) {
			continue
		}
		forward := s
		switch s := s.(type) {
		case *Loop:
			forward = d.reverseLoop(s)
		case *Repeat:
			var reverse []Stmt
			forward, reverse = s.differentiate(d.Program, d.ofSpans(&s.Spans), d.renewTrail)
			d.Stmts = append(d.Stmts, reverse...)
		case Opaque:
			s.reverse(d.Program, d.ofSpans(s.spans()))
		}
		d.Stmts[first+i] = forward
	}
	return first + len(d.primal)
}

// Reaches reports whether a derivative flows from one buffer to another.
func (p *Program) Reaches(from, to BufferID) bool {
	active := make([]bool, len(p.Buffers))
	active[from] = p.Buffers[from].Len > 0
	activate(p.Stmts, active)
	return active[to]
}

// activate marks the buffers that depend differentiably on those marked.
func activate(stmts []Stmt, active []bool) {
	for _, s := range stmts {
		if r, ok := s.(*Repeat); ok {
			r.activate(active)
			continue
		}
		l, ok := s.(*Loop)
		if !ok {
			flows := some(Inputs(s), func(in Access) bool { return active[in.Buf] })
			for out := range Outputs(s) {
				active[out.Buf] = active[out.Buf] || flows
			}
			continue
		}
		// A serial loop may read what it writes.
		for again := true; again; {
			again = false
			nodes := l.activeBody(active)
			mark := func(buf BufferID, value graph.Ref) {
				if nodes[value] && !active[buf] {
					active[buf], again = true, l.Form == Serial
				}
			}
			for _, w := range l.Writes {
				if w.differentiable() {
					mark(w.Buf, w.Value)
				}
			}
			for _, c := range l.Carries {
				if c.Final.Pattern != nil {
					mark(c.Final.Buf, c.Next)
				}
			}
		}
	}
}

func (w *Write) differentiable() bool { return w.Mode == Store || w.Mode == AddTo }

// activeBody returns which nodes of l depend on an active buffer.
func (l *Loop) activeBody(buffers []bool) []bool {
	return l.activeNodes(len(l.Body), func(r graph.Ref) *graph.Node { return &l.Body[r] }, buffers)
}

// activeNodes returns which nodes of a body for l depend on an active buffer.
func (l *Loop) activeNodes(size int, at func(graph.Ref) *graph.Node, buffers []bool) []bool {
	active := make([]bool, size)
	for again := true; again; {
		again = false
		for r := range active {
			n, is := at(graph.Ref(r)), false
			switch n.Kind {
			case graph.Load:
				buf := l.Reads[n.Index()].Buf
				is = buf != NoBuffer && buffers[buf]
			case graph.Carried:
				c := l.Carries[n.Index()]
				is = buffers[c.Init.Buf] || active[c.Next]
			default:
				for i, a := range n.Operands() {
					is = is || active[a] && n.Differentiable(i)
				}
			}
			if is && !active[r] {
				active[r], again = true, len(l.Carries) > 0
			}
		}
	}
	return active
}

// reached reports whether anything that s writes has an adjoint.
func (d *Adjoint) reached(s Stmt) bool {
	return some(Outputs(s), func(out Access) bool { return d.active[out.Buf] && d.adjoint[out.Buf] != NoBuffer })
}

// ofRead returns where to add the adjoint of a read, with NoBuffer if nowhere.
func (d *Adjoint) ofRead(a Access) Access {
	if a.Buf == NoBuffer || !d.active[a.Buf] {
		return Access{NoBuffer, a.Pattern}
	}
	if d.adjoint[a.Buf] == NoBuffer {
		d.adjoint[a.Buf] = d.NewTemp(d.Buffers[a.Buf].Len)
	}
	return Access{d.adjoint[a.Buf], a.Pattern}
}

// ofWrite returns where the adjoint of a write is, with NoBuffer if it is zero.
func (d *Adjoint) ofWrite(a Access) Access {
	if a.Pattern == nil {
		return Access{Buf: NoBuffer}
	}
	return Access{d.adjoint[a.Buf], a.Pattern}
}

// ofSpans returns the adjoints of an opaque statement's cells.
func (d *Adjoint) ofSpans(cells *Spans) Spans {
	return cells.mapped(func(i int, a Access) Access {
		if i < len(cells.Reads) {
			return d.ofRead(a)
		}
		return d.ofWrite(a)
	})
}

// A trailUse says how the statements that are being differentiated read a buffer.
type trailUse struct {
	span    *Pattern // that the first Trail port on it has
	mixed   bool     // something reads it in another way, or one Repeat does twice
	reader  *Repeat  // the latest
	renewed bool     // its adjoint has been stored
}

func trailUses(stmts []Stmt, buffers int) []trailUse {
	uses := make([]trailUse, buffers)
	for _, s := range stmts {
		r, ok := s.(*Repeat)
		if !ok {
			for a := range Inputs(s) {
				uses[a.Buf].mixed = true
			}
			continue
		}
		for i, a := range r.Reads {
			u := &uses[a.Buf]
			u.span = cmp.Or(u.span, a.Pattern)
			u.mixed = u.mixed || r.Ports[i].Kind != Trail || u.reader == r || !u.span.equal(a.Pattern)
			u.reader = r
		}
	}
	return uses
}

// renewTrail gives the adjoint of a trail new cells, for a Repeat to store what
// it adds together with what others have. Adding in place would cost even for the
// steps that are not taken. The old cells have NoBuffer if nothing has been added,
// and the new ones if something reads the trail in another way.
func (d *Adjoint) renewTrail(trail Access) (old, renewed Access) {
	if d.trails == nil {
		d.trails = trailUses(d.primal, len(d.active))
	}
	old.Buf, renewed.Buf = NoBuffer, NoBuffer
	use := &d.trails[trail.Buf]
	if use.mixed || d.Buffers[trail.Buf].Role != Temp {
		return old, renewed
	}
	if use.renewed {
		old = d.ofRead(trail)
		d.adjoint[trail.Buf] = NoBuffer
	}
	use.renewed = true
	return old, d.ofRead(trail)
}

// reverseLoop appends the reverse of l, and returns l as it must now be.
func (d *Adjoint) reverseLoop(l *Loop) *Loop {
	// The forward body and its adjoint start out as one graph.
	b := d.NewBuilder(l.Form, l.Counts)
	b.rewrite(l.Writes, b.inline(l, nil))
	active := b.l.activeNodes(int(b.Len()), b.At, d.active)
	s := &splitter{d: d, both: b, carries: len(l.Carries), primalBuffers: BufferID(len(d.active))}
	// Other reads get an adjoint only if a derivative flows to them, so that what
	// is used only under StopGradient is not reversed.
	reads := b.l.Reads
	if l.Form == Serial && l.readsItsWrites() {
		for _, a := range reads {
			d.ofRead(a) // first, as it may be its own only reader
		}
	}

	adjoints := graph.Absent(b.Len())
	for _, w := range b.l.Writes {
		if from := d.ofWrite(w.Access); from.Buf != NoBuffer && w.differentiable() && active[w.Value] {
			b.Accumulate(&adjoints[w.Value], b.LoadAt(from, w.At))
		}
	}
	// The adjoint of a carry is a carry, from the final value to the initial one.
	// Carries come first in the graph, so carry k is node k.
	back := graph.Absent(len(l.Carries))
	for k, c := range b.l.Carries {
		if active[k] || active[c.Next] {
			back[k] = b.Carry(d.orZero(d.ofWrite(c.Final), len(l.Counts)))
			b.Accumulate(&adjoints[c.Next], back[k])
		}
	}
	b.Reverse(adjoints, active)

	for r, adjoint := range adjoints {
		if n := b.At(graph.Ref(r)); adjoint != graph.None && n.Kind == graph.Load && active[r] {
			s.writes = append(s.writes, Write{d.ofRead(reads[n.Index()]), AddTo, adjoint, n.Displacement()})
		}
	}
	var after []Stmt
	for k, carried := range back {
		if carried == graph.None {
			continue
		}
		var final Access
		if to := d.ofRead(l.Carries[k].Init); to.Buf != NoBuffer {
			var add *Loop
			final, add = d.addLater(to, len(l.Counts))
			after = append(after, add)
		}
		if adjoints[k] == graph.None {
			adjoints[k] = b.Const(0)
		}
		b.SetNext(carried, adjoints[k], final)
	}
	d.Append(s.reverse())
	d.Stmts = append(d.Stmts, after...)
	return b.Finish()
}

// orZero returns a, or if that is absent, a zero for each row.
func (d *Adjoint) orZero(a Access, rows int) Access {
	if a.Buf != NoBuffer {
		return a
	}
	return Access{d.NewTemp(1), Strided(ones(rows), make([]int32, rows), 0)}
}

// addLater returns a temporary cell for each row, and a loop that adds those to a.
func (p *Program) addLater(a Access, rows int) (Access, *Loop) {
	temp := Access{p.NewTemp(rows), Packed(ones(rows), 0)}
	b := p.NewBuilder(Vector, ones(rows))
	b.Write(a, AddTo, b.Load(temp))
	return temp, b.Finish()
}

func ones(n int) []int32 { return slices.Repeat([]int32{1}, n) }
