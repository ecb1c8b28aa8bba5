package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// A loopExpansion expands a loop whose lanes are independent. Each group of its
// lanes gets a copy of the body, without the terms that lack the group's columns.
// Groups with the same lanes share a loop, and in it the coefficients.
type loopExpansion struct {
	*expansion
	l             *Loop
	linear        []bool    // by node: it depends on the seed
	reads, writes [][]int32 // the cell of each lane

	// The loop in hand, which has one row until it is finished.
	b            *Builder
	coefficients []graph.Ref // where the nodes that are not linear are in b

	// The group in hand.
	g       *group
	present []bool      // by node: it is not zero
	terms   []graph.Ref // where the linear nodes are in b
}

// minColumnLanes is the fewest columns that are worth a row of lanes.
const minColumnLanes = 4

// loop expands l, and reports whether the budget allowed that.
func (x *expansion) loop(l *Loop) bool {
	e := &loopExpansion{
		expansion: x, l: l, present: make([]bool, len(l.Body)), terms: make([]graph.Ref, len(l.Body)),
		linear: l.activeBody(x.active),
	}
	lanes, to := l.Lanes(), x.p.For()
	if !x.affords(0, float64(lanes)*4*float64(len(l.Reads)+len(l.Writes))) {
		return false
	}
	var sources []source
	for i, a := range l.Reads {
		e.reads = append(e.reads, a.laneCells(l.Counts))
		if a.Buf != NoBuffer && x.active[a.Buf] {
			sources = append(sources, source{int32(i), x.of(a.Buf).Table, e.reads[i]})
		}
	}
	for _, w := range l.Writes {
		e.writes = append(e.writes, w.laneCells(l.Counts))
	}
	rowOf := make([]int32, 0, lanes)
	for row, count := range l.Counts {
		for range count {
			rowOf = append(rowOf, int32(row))
		}
	}

	// Each member of a group takes a cycle at least, and touches two cells or more.
	most := min(x.budget.Cost-x.spent.Cost, float64(x.budget.Bytes-x.spent.Bytes)/(2*touchBytes))
	groups, ok := x.grouper.sort(lanes, sources, min(to.MaxBlockWidth, max(lanes, minColumnLanes-1)), most)
	for _, family := range byLanes(groups) {
		for len(family) > 0 {
			first := family[0]
			e.b, e.coefficients = x.p.NewBuilder(Vector, []int32{int32(len(first.lanes))}), graph.Absent(len(l.Body))
			for ; len(family) > 0 && int(e.b.Len()) < to.MaxStraight; family = family[1:] {
				e.add(family[0])
			}
			if x.emit(inBestRows(e.b.Finish(), first.rows(rowOf))); !x.affords(0, 0) {
				return false
			}
		}
	}
	return ok
}

// inBestRows returns l, which is nil or has one row, cut into the given rows if that is faster.
func inBestRows(l *Loop, counts []int32) *Loop {
	if l == nil || RowCost(0)*float64(len(counts)) > l.cost() {
		return l
	}
	if cut := l.refined(counts); cut.cost() < l.cost() {
		return cut
	}
	return l
}

// add adds the work of a group to the loop in hand.
func (e *loopExpansion) add(g *group) {
	e.g = g
	for r := range e.l.Body {
		n := &e.l.Body[r]
		e.terms[r], e.present[r] = graph.None, e.linear[r] && (n.Kind == graph.Load && slices.Contains(g.reads, n.Index()) ||
			slices.ContainsFunc(n.Operands(), func(a graph.Ref) bool { return e.present[a] }))
	}
	for i, w := range e.l.Writes {
		if !e.present[w.Value] {
			continue
		}
		to, slots := e.of(w.Buf), make([]int32, len(g.lanes))
		for k, lane := range g.lanes {
			slots[k] = to.Add(e.writes[i][lane], g.columns[k])
		}
		e.b.Write(Access{to.buf, Listed(e.b.l.Counts, slots)}, AddTo, e.value(w.Value))
	}
}

// value returns node r of the body, for the group in hand.
func (e *loopExpansion) value(r graph.Ref) graph.Ref {
	known := e.coefficients
	if e.linear[r] {
		known = e.terms
	}
	if known[r] == graph.None {
		known[r] = e.build(r)
	}
	return known[r]
}

func (e *loopExpansion) build(r graph.Ref) graph.Ref {
	n := &e.l.Body[r]
	switch isSum := e.linear[r] && (n.Is(prims.Add) || n.Is(prims.Sub)); {
	case e.linear[r] && !e.present[r]:
		return e.b.Const(0)
	case n.Kind == graph.Const:
		return e.b.Const(n.Value())
	case n.Kind == graph.Load:
		return e.read(n, e.linear[r])
	case isSum && !e.present[n.Args[1]]:
		return e.value(n.Args[0])
	case isSum && !e.present[n.Args[0]] && n.Is(prims.Sub):
		return e.b.Do(prims.Neg, e.value(n.Args[1]))
	case isSum && !e.present[n.Args[0]]:
		return e.value(n.Args[1])
	}
	var args [prims.MaxArity]graph.Ref
	for i, a := range n.Operands() {
		args[i] = e.value(a)
	}
	return e.b.Apply(n.Op, args)
}

// read returns a Load node for the members of the group in hand.
func (e *loopExpansion) read(n *graph.Node, linear bool) graph.Ref {
	a, counts := e.l.Reads[n.Index()], e.b.l.Counts
	cells := make([]int32, len(e.g.lanes))
	for k, lane := range e.g.lanes {
		cells[k] = e.reads[n.Index()][lane]
	}
	switch {
	case linear:
		from := e.of(a.Buf)
		for k, cell := range cells {
			cells[k], _ = from.Find(cell, e.g.columns[k])
		}
		return e.load(e.b, a.Buf, cells)
	case a.Dynamic:
		// The lanes come from rows that start at different cells.
		for k := range cells {
			cells[k] -= a.Lo
		}
		at := e.b.Do(prims.Add, e.value(n.Displacement()), e.b.Load(Access{NoBuffer, Listed(counts, cells)}))
		return e.b.load(Access{a.Buf, Anywhere(counts, a.Lo, a.Hi-a.Lo)}, at, n.Finite)
	}
	return e.b.load(Access{a.Buf, Listed(counts, cells)}, graph.None, n.Finite)
}
