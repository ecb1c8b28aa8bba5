package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/vm"
)

// Optimise returns p fused, without dead code, and ready for so many goroutines to
// run on memory with arbitrary contents. The result cannot be differentiated.
func Optimise(p *Program, workers int) *Program {
	q := p.Clone()
	q.arrange()
	q.prune()
	q.propagate()
	q.order()
	q.fuseAll()
	q.segment()
	q.jam()
	q.unshift()
	if workers > 1 {
		q.divide(workers)
	} else {
		q.tile()
	}
	q.initialise()
	q.widen()
	q.spare = nil
	return q
}

// A history records which loops have touched which cells of each buffer. It
// keeps the latest few apart and merges the others, so a query takes constant
// time and errs towards an overlap.
type history [][]touch

type touch struct {
	lo, hi int32
	by     int32 // a number of the caller's; a merged touch has the largest
	merged bool
}

const historyDepth = 12

func (h history) add(a Access, by int) {
	list, t := h[a.Buf], touch{lo: a.Lo, hi: a.Hi, by: int32(by)}
	if slices.Contains(list, t) {
		return
	}
	if len(list) == historyDepth {
		x, y := list[0], list[1]
		list[1] = touch{min(x.lo, y.lo), max(x.hi, y.hi), max(x.by, y.by), true}
		list = slices.Delete(list, 0, 1)
	}
	h[a.Buf] = append(list, t)
}

// latest returns the largest number of a touch that overlaps a, or −1, and
// whether that touch is certainly the only one.
func (h history) latest(a Access) (by int, sole bool) {
	by = -1
	for _, t := range h[a.Buf] {
		if t.lo < a.Hi && a.Lo < t.hi {
			by, sole = max(by, int(t.by)), by < 0 && !t.merged
		}
	}
	return by, sole
}

// with returns l with only the given writes, and its reads replaced as by inline.
func (p *Program) with(l *Loop, writes []Write, replace func(*Builder, Access) graph.Ref) *Loop {
	b := p.NewBuilder(l.Form, l.Counts)
	b.rewrite(writes, b.inline(l, func(a Access) graph.Ref {
		if replace == nil {
			return graph.None
		}
		return replace(b, a)
	}))
	return b.Finish()
}

// Assume makes a buffer that p computes an input instead.
func (p *Program) Assume(buf BufferID) {
	p.Buffers[buf].Role = Input
	given := func(w Write) bool { return w.Buf == buf }
	loops := p.Loops
	p.Loops = nil
	for _, l := range loops {
		if !slices.ContainsFunc(l.Writes, given) {
			p.Append(l)
		} else if l.Call == nil {
			p.Append(p.with(l, slices.DeleteFunc(slices.Clone(l.Writes), given), nil))
		}
	}
}

// prune removes the writes that nothing reads, and what only they needed.
func (p *Program) prune() {
	read := make(history, len(p.Buffers))
	dead := func(a Access) bool {
		by, _ := read.latest(a)
		return by < 0 && p.Buffers[a.Buf].Role == Temp
	}
	for i, l := range slices.Backward(p.Loops) {
		wanted := false
		for out := range l.Outputs {
			wanted = wanted || !dead(out)
		}
		deadWrite := func(w Write) bool {
			return dead(w.Access) && (l.Form != vm.Serial || !slices.ContainsFunc(l.Reads, w.mayOverlap))
		}
		if !wanted {
			p.Loops[i] = nil
			continue
		}
		if l.Call == nil && slices.ContainsFunc(l.Writes, deadWrite) {
			l = p.with(l, slices.DeleteFunc(slices.Clone(l.Writes), deadWrite), nil)
			p.Loops[i] = l
		}
		for in := range l.Inputs {
			read.add(in, i)
		}
	}
	p.Loops = slices.DeleteFunc(p.Loops, func(l *Loop) bool { return l == nil })
}

// propagate replaces reads of a cell that holds a constant, such as the adjoint
// of a sum that is the program's result.
func (p *Program) propagate() {
	written := make(history, len(p.Buffers))
	type cell struct {
		buf BufferID
		at  int32
	}
	constants := make(map[cell]float64)
	constant := func(a Access) (float64, bool) {
		if a.Buf == NoBuffer || a.Hi-a.Lo != 1 {
			return 0, false
		}
		if b := &p.Buffers[a.Buf]; b.Role == Constant {
			return b.Values[a.Lo], true
		}
		if _, sole := written.latest(a); !sole {
			return 0, false
		}
		c, ok := constants[cell{a.Buf, a.Lo}]
		return c, ok
	}
	for i, l := range p.Loops {
		known := func(a Access) bool { _, ok := constant(a); return ok }
		if l.Call == nil && l.Form != vm.Serial && slices.ContainsFunc(l.Reads, known) {
			l = p.with(l, l.Writes, func(b *Builder, a Access) graph.Ref {
				if c, ok := constant(a); ok {
					return b.Const(c)
				}
				return graph.None
			})
			p.Loops[i] = l
		}
		for out := range l.Outputs {
			written.add(out, i)
		}
		for _, w := range l.Writes {
			if l.Form == vm.Once && w.differentiable() && !w.Dynamic && l.Body[w.Value].Kind == graph.Const {
				constants[cell{w.Buf, w.Lo}] = l.Body[w.Value].Value()
			}
		}
	}
}

// Two vector updates of one buffer this close together make the processor wait,
// because a load cannot be forwarded from parts of two stores.
const shiftHazard = 16

// unshift moves each update that trails another to a loop of its own, as in the
// adjoint of a stencil.
func (p *Program) unshift() {
	loops := p.Loops
	p.Loops = make([]*Loop, 0, len(loops))
	for _, l := range loops {
		at := len(p.Loops)
		p.Append(l)
		if l.Call != nil || l.Form != vm.Vector {
			continue
		}
		for i, w := range l.Writes {
			if !slices.ContainsFunc(p.Loops[at].Writes[:i], w.trails) {
				continue
			}
			if p.Loops[at] == l {
				changed := *l
				changed.Writes = slices.Clone(l.Writes)
				p.Loops[at] = &changed
			}
			temp := Access{p.NewTemp(l.Lanes()), Packed(l.Counts, 0)}
			p.Loops[at].Writes[i] = Write{temp, vm.Store, w.Value, graph.None}
			b := p.NewBuilder(vm.Vector, l.Counts)
			b.Write(w.Access, vm.AddTo, b.Load(temp))
			p.Append(b.Finish())
		}
	}
}

func (w Write) trails(v Write) bool {
	if w.Buf != v.Buf || w.Mode != vm.AddTo || v.Mode != vm.AddTo || w.Stride != 1 || v.Stride != 1 {
		return false
	}
	gap := w.Offsets[0] - v.Offsets[0]
	return gap != 0 && max(gap, -gap) < shiftHazard && w.mayOverlap(v.Access)
}
