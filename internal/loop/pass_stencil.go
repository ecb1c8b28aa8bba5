package loop

import (
	"cmp"
	"slices"

	"github.com/ad/ad/internal/graph"
)

// gatherStencils turns updates that trail one another into loads. The adjoint of
// x[i+1] − x[i] updates cells i and i+1; in one loop the processor would wait,
// because it cannot forward parts of two vector stores to a load. So the loop
// keeps one update and stores the other values, and a second loop adds to each
// cell what its neighbours have for it. That one fuses with the loop that reads
// the sums, if it can, so a stencil's reverse takes no more passes than it does.
func (p *Program) gatherStencils() {
	gap := int32(p.For().MinStencilGap)
	if !slices.ContainsFunc(p.Stmts, func(s Stmt) bool { return loopOf(s, Vector).trailing(0, gap) != nil }) {
		return
	}
	g := newGatherer(p)
	for at, s := range g.stmts {
		p.Stmts = append(p.Stmts, g.deferred[at]...)
		p.appendUnstalled(s, func(l *Loop, writes []int) (*Loop, []Stmt) { return g.gather(at, l, writes) })
	}
	if len(g.deferred) > 0 {
		p.prune()
		p.fuseRound()
		p.prune()
	}
	for _, s := range p.takeStmts() {
		p.appendUnstalled(s, g.postpone)
	}
}

// appendUnstalled appends s as mend leaves it after each set of trailing updates,
// and then the statements that mend returns.
func (p *Program) appendUnstalled(s Stmt, mend func(l *Loop, writes []int) (*Loop, []Stmt)) {
	var after []Stmt
	for l, from := loopOf(s, Vector), 0; ; {
		writes := l.trailing(from, int32(p.For().MinStencilGap))
		if writes == nil {
			break
		}
		mended, more := mend(l, writes)
		l, s, from, after = mended, mended, writes[0]+1, append(after, more...)
	}
	p.Stmts = append(append(p.Stmts, s), after...)
}

// trailing returns the first set of writes, from a position on, that add to runs of
// the same cells, one of them less than minGap from the first. The loop may be nil.
func (l *Loop) trailing(from int, minGap int32) []int {
	adds := func(w Write) bool { return w.Mode == AddTo && w.Stride == 1 }
	for i := from; l != nil && i < len(l.Writes); i++ {
		first, stalls := l.Writes[i], false
		var later []int
		for j := i + 1; j < len(l.Writes) && adds(first); j++ {
			if w := l.Writes[j]; adds(w) && w.mayOverlap(first.Access) {
				gap := w.Offsets[0] - first.Offsets[0]
				later, stalls = append(later, j), stalls || gap != 0 && max(gap, -gap) < minGap
			}
		}
		if stalls {
			return slices.Insert(later, 0, i)
		}
	}
	return nil
}

// postpone has l store the values of all the given updates but the first, and
// returns it with a loop that makes each of those.
func (g *gatherer) postpone(l *Loop, writes []int) (_ *Loop, updates []Stmt) {
	if g.leaves(l, writes) {
		return l, nil
	}
	p, l := g.p, l.clone()
	for _, i := range writes[1:] {
		w, temp := l.Writes[i], Access{p.NewTemp(l.Lanes()), Packed(l.Counts, 0)}
		l.Writes[i] = Write{temp, Store, w.Value, graph.None}
		b := p.NewBuilder(Vector, l.Counts)
		b.Write(w.Access, AddTo, b.Load(temp))
		updates = append(updates, b.Finish())
	}
	return l, updates
}

// A gatherer deals with updates whose cells are shifts of one another.
type gatherer struct {
	p        *Program
	stmts    []Stmt
	reads    [][]readBy     // by buffer, in order
	deferred map[int][]Stmt // the loops that are to come just before a statement
	whole    bool           // no loop will be divided, or run abreast
}

type readBy struct {
	Access
	stmt int
}

func newGatherer(p *Program) *gatherer {
	g := &gatherer{p, p.takeStmts(), make([][]readBy, len(p.Buffers)), make(map[int][]Stmt), false}
	var loops []*Loop
	for at, s := range g.stmts {
		if l := loopOf(s, Vector); l != nil {
			loops = append(loops, l)
		}
		for a := range Inputs(s) {
			g.reads[a.Buf] = append(g.reads[a.Buf], readBy{a, at})
		}
	}
	g.whole = p.workersFor(loops...) == 1 && !p.For().Abreast
	return g
}

// leaves reports whether some updates are better left to the pass shift.
func (g *gatherer) leaves(l *Loop, writes []int) bool {
	return g.whole && l.Lanes() >= g.p.For().MinShiftedRow*len(l.Counts) && g.p.shifts(l, writes)
}

// gather has the loop at a position store the values of all the given updates but
// one, if they are shifts. It returns that loop, and those that are to follow it.
func (g *gatherer) gather(at int, l *Loop, writes []int) (*Loop, []Stmt) {
	first := l.Writes[writes[0]]
	lo, hi, reached := first.Lo, first.Hi, newBitmap(g.p.Buffers[first.Buf].Len)
	for _, i := range writes {
		w := l.Writes[i]
		if !w.injective || int(w.Hi-w.Lo) > 2*l.Lanes() || !w.isShifted(first.Pattern) {
			return l, nil
		}
		lo, hi = min(lo, w.Lo), max(hi, w.Hi)
		w.runs(l.Counts, func(from, to int32) bool { reached.set(from, to); return true })
	}
	reader, found := g.reader(at, l, first.Buf, reached)
	if !found && g.leaves(l, writes) {
		return l, nil
	}
	// The update that stays is the reader's own, or else one that saves a store, with aligned vectors.
	lanes := int32(g.p.For().Lanes)
	drawback := func(i int) int32 {
		switch {
		case found && l.Writes[i].equal(reader.Access):
			return -1
		case slices.ContainsFunc(writes, func(j int) bool { return j != i && l.Writes[j].Value == l.Writes[i].Value }):
			return 2
		}
		return min(l.Writes[i].Lo%lanes, 1)
	}
	kept := slices.MinFunc(writes, func(i, j int) int { return cmp.Compare(drawback(i), drawback(j)) })

	stores, sum := l.clone(), shiftedSum{buf: first.Buf}
	stores.Writes = stores.Writes[:0]
	margin := (hi - lo - (first.Hi - first.Lo) + lanes - 1) / lanes * lanes
	temps := make(map[graph.Ref]BufferID)
	for i, w := range l.Writes {
		if i == kept || !slices.Contains(writes, i) {
			stores.Writes = append(stores.Writes, w)
			continue
		}
		// Each value is stored once, spaced as its cells are, with zeros in the gaps and round the edges.
		if _, ok := temps[w.Value]; !ok {
			temps[w.Value] = g.p.NewTemp(int(hi - lo + margin))
			stores.Writes = append(stores.Writes, Write{Access{temps[w.Value], w.shifted(margin - w.Lo)}, Store, w.Value, graph.None})
		}
		sum.temps, sum.shifts = append(sum.temps, temps[w.Value]), append(sum.shifts, margin-w.Lo)
	}
	if !found {
		counts, starts := reached.runs(lo, hi, true)
		return stores, []Stmt{sum.loop(g.p, counts, starts)}
	}

	g.deferred[reader.stmt] = append(g.deferred[reader.stmt], sum.loop(g.p, l.Counts, reader.Offsets))
	reader.runs(l.Counts, func(from, to int32) bool { reached.clear(from, to); return true })
	var rest []Stmt // in two parts, which prune can tell from the reader's cells
	for _, side := range [...][2]int32{{lo, reader.Hi}, {reader.Hi, hi}} {
		if counts, starts := reached.runs(side[0], side[1], true); counts != nil {
			rest = append(rest, sum.loop(g.p, counts, starts))
		}
	}
	return stores, rest
}

// reader returns the first read of a buffer after a position that has the rows of l
// and only the given cells, unless an earlier one may need some of the same.
func (g *gatherer) reader(after int, l *Loop, buf BufferID, cells bitmap) (readBy, bool) {
	reads, within := g.reads[buf], func(lo, hi int32) bool { return cells.find(lo, hi, false) == hi }
	next, _ := slices.BinarySearchFunc(reads, after+1, func(r readBy, at int) int { return r.stmt - at })
	reads = reads[next:min(len(reads), next+g.p.For().MaxOpenLoops)]
	for i, r := range reads {
		by := loopOf(g.stmts[r.stmt], Vector)
		if by != nil && r.Stride == 1 && r.injective && slices.Equal(by.Counts, l.Counts) && r.runs(l.Counts, within) {
			return r, !slices.ContainsFunc(reads[:i], func(earlier readBy) bool { return earlier.mayOverlap(r.Access) })
		}
	}
	return readBy{}, false
}

// isShifted reports whether every cell of p is the same distance from that of q.
// Both have the stride 1.
func (p *Pattern) isShifted(q *Pattern) bool {
	return slices.EqualFunc(p.Offsets, q.Offsets, func(a, b int32) bool { return a-p.Lo == b-q.Lo })
}

// A shiftedSum is what is still to be added to a buffer: to cell i, the cell
// i + shifts[k] of each temps[k].
type shiftedSum struct {
	buf    BufferID
	temps  []BufferID
	shifts []int32
}

// loop returns the loop that adds the sum to some runs of cells.
func (s *shiftedSum) loop(p *Program, counts, starts []int32) *Loop {
	b, cells, sum := p.NewBuilder(Vector, counts), Strided(counts, starts, 1), graph.None
	for k, temp := range s.temps {
		b.Accumulate(&sum, b.Load(Access{temp, cells.shifted(s.shifts[k])}))
	}
	b.Write(Access{s.buf, cells}, AddTo, sum)
	return b.Finish()
}
