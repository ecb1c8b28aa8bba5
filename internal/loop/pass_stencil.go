package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
)

// gatherStencils turns updates that trail one another into loads. The adjoint of
// x[i+1] − x[i] updates cells i and i+1; in one loop the processor would wait,
// because it cannot forward parts of two vector stores to a load. So the loop
// keeps one update and stores the other values, and a second loop adds to each
// cell what its neighbours have for it.
func (p *Program) gatherStencils() {
	for _, s := range p.takeStmts() {
		l := loopOf(s, Vector)
		if l == nil {
			p.Append(s)
			continue
		}
		var gathers []Stmt
		for i := 0; i < len(l.Writes); i++ {
			if trailing := l.trailing(i, int32(p.For().MinStencilGap)); trailing != nil {
				var more []Stmt
				l, more = p.gather(l, trailing)
				gathers = append(gathers, more...)
			}
		}
		p.Append(l)
		p.Stmts = append(p.Stmts, gathers...)
	}
}

// trailing returns the later writes that add to the cells of write i, lane for
// lane, if one of them is less than minGap away.
func (l *Loop) trailing(i int, minGap int32) (writes []int) {
	first, stalls := l.Writes[i], false
	for j := i + 1; j < len(l.Writes) && first.Mode == AddTo && first.Stride == 1; j++ {
		if w := l.Writes[j]; w.Mode == AddTo && w.Stride == 1 && w.mayOverlap(first.Access) {
			gap := w.Offsets[0] - first.Offsets[0]
			writes, stalls = append(writes, j), stalls || gap != 0 && max(gap, -gap) < minGap
		}
	}
	if !stalls {
		return nil
	}
	return writes
}

// gather returns l with stores to temporaries in place of some updates of one
// buffer, and the loops that then make those.
func (p *Program) gather(l *Loop, moved []int) (*Loop, []Stmt) {
	stores, target := l.clone(), l.Writes[moved[0]].Access
	stores.Writes = nil
	var together []Write
	var gathers []Stmt
	for i, w := range l.Writes {
		switch {
		case !slices.Contains(moved, i):
			stores.Writes = append(stores.Writes, w)
		case len(moved) > 1 && w.injective && int(w.Hi-w.Lo) <= 2*l.Lanes() && w.isShifted(target.Pattern):
			together = append(together, w)
		default:
			temp := Access{p.NewTemp(l.Lanes()), Packed(l.Counts, 0)}
			stores.Writes = append(stores.Writes, Write{temp, Store, w.Value, graph.None})
			b := p.NewBuilder(Vector, l.Counts)
			b.Write(w.Access, AddTo, b.Load(temp))
			gathers = append(gathers, b.Finish())
		}
	}
	if together != nil {
		gathers = append(gathers, p.gatherShifted(stores, together))
	}
	return stores, gathers
}

// isShifted reports whether every cell of p is the same distance from that of q.
// Both have the stride 1.
func (p *Pattern) isShifted(q *Pattern) bool {
	return slices.EqualFunc(p.Offsets, q.Offsets, func(a, b int32) bool { return a-p.Lo == b-q.Lo })
}

// gatherShifted has l store the values of updates whose cells are shifts of one
// another, and returns the one loop that makes them all. Each value is stored
// once, spaced as its cells are, with zeros in the gaps and round the edges.
func (p *Program) gatherShifted(l *Loop, updates []Write) *Loop {
	lo, hi := updates[0].Lo, updates[0].Hi
	for _, w := range updates {
		lo, hi = min(lo, w.Lo), max(hi, w.Hi)
	}
	reached := newBitmap(int(hi - lo))
	for _, w := range updates {
		w.runs(l.Counts, func(from, to int32) bool { reached.set(from-lo, to-lo); return true })
	}
	counts, starts := reached.runs(0, hi-lo, true)
	shifted := func(counts, offsets []int32, by int32) *Pattern {
		offsets = slices.Clone(offsets)
		for r := range offsets {
			offsets[r] += by
		}
		return Strided(counts, offsets, 1)
	}
	margin := hi - lo - (updates[0].Hi - updates[0].Lo)
	b, sum, temps := p.NewBuilder(Vector, counts), graph.None, make(map[graph.Ref]BufferID)
	for _, w := range updates {
		if _, ok := temps[w.Value]; !ok {
			temps[w.Value] = p.NewTemp(int(hi - lo + margin))
			l.Writes = append(l.Writes, Write{Access{temps[w.Value], shifted(l.Counts, w.Offsets, margin-w.Lo)}, Store, w.Value, graph.None})
		}
		b.Accumulate(&sum, b.Load(Access{temps[w.Value], shifted(counts, starts, margin+lo-w.Lo)}))
	}
	b.Write(Access{updates[0].Buf, shifted(counts, starts, lo)}, AddTo, sum)
	return b.Finish()
}
