package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// shift makes one update of several that trail one another by a few cells:
//
//	g[i] += a; g[i+1] += b    becomes    g[i] += a + (b of lane i−1)
//
// A carry hands b to the next lane, which in a vector is a shuffle of registers.
// A second loop adds what the last lane of each row hands on.
func (p *Program) shift() {
	for _, s := range p.takeStmts() {
		p.appendUnstalled(s, p.shifted)
	}
}

// shifts reports whether some trailing updates of l can be made by carries.
func (p *Program) shifts(l *Loop, writes []int) bool {
	first := l.Writes[writes[0]]
	lo, hi := first.Lo, first.Lo
	for _, i := range writes {
		lo, hi = min(lo, l.Writes[i].Lo), max(hi, l.Writes[i].Lo)
	}
	return int(hi-lo) <= p.For().MaxShift && every(writes, func(i int) bool { return l.Writes[i].isShifted(first.Pattern) })
}

// shifted returns l with one update for the given ones, and the loop that must
// follow it. If carries cannot make them, it returns l as it is.
func (p *Program) shifted(l *Loop, writes []int) (*Loop, []Stmt) {
	if !p.shifts(l, writes) {
		return l, nil
	}
	var updates []Write
	for _, i := range writes {
		updates = append(updates, l.Writes[i])
	}
	// The sum starts at the highest cell, and takes a carry for each step down.
	slices.SortStableFunc(updates, func(v, w Write) int { return int(w.Lo - v.Lo) })
	lowest, rows := updates[len(updates)-1], ones(len(l.Counts))
	ends := slices.Clone(lowest.Offsets) // by row, the first cell that the lowest update does not reach
	for r, n := range l.Counts {
		ends[r] += n
	}

	// The body only grows, so that each carry comes after the value that it takes.
	l, sum := l.clone(), updates[0].Value
	l.Body, l.Carries = slices.Clone(l.Body), slices.Clone(l.Carries)
	node := func(n graph.Node) graph.Ref {
		l.Body = append(l.Body, n)
		return graph.Ref(len(l.Body) - 1)
	}
	zero := Access{p.NewTemp(1), Strided(rows, make([]int32, len(rows)), 0)} // which nothing writes
	after := p.NewBuilder(Vector, rows)
	for i, w := range updates[1:] {
		for at := updates[i].Lo; at > w.Lo; at-- {
			last := Access{p.NewTemp(len(rows)), Packed(rows, 0)}
			after.Write(Access{w.Buf, Strided(rows, ends, 0).shifted(at - lowest.Lo - 1)}, AddTo, after.Load(last))
			l.Carries = append(l.Carries, Carry{zero, sum, last})
			sum = node(graph.IndexNode(graph.Carried, graph.None, int32(len(l.Carries)-1)))
		}
		sum = node(graph.PrimNode(prims.Add, [prims.MaxArity]graph.Ref{sum, w.Value}))
	}
	l.Writes[writes[0]] = Write{lowest.Access, AddTo, sum, graph.None}
	for _, i := range slices.Backward(writes[1:]) {
		l.Writes = slices.Delete(l.Writes, i, i+1)
	}
	return l, []Stmt{after.Finish()}
}
