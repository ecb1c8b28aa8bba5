package loop

import (
	"cmp"
	"slices"

	"github.com/ad/ad/internal/graph"
)

// order sorts the statements by how many long ones must run before them, and
// puts straight-line code as early as it can go. A loop can fuse with its
// reverse only if the scalars that the reverse needs are computed before both.
func (p *Program) order() {
	o := orderer{p: p, broadcast: p.newHistory(), ready: p.newHistory()}
	for _, s := range p.Stmts {
		if loopOf(s, Vector) == nil {
			continue
		}
		for in := range Inputs(s) {
			if in.Uniform() {
				o.broadcast.add(in, 0)
			}
		}
	}
	for _, s := range p.takeStmts() {
		if l := loopOf(s, Once); l != nil && len(l.Body) <= p.For().MaxRecomputed {
			o.placeInParts(l)
		} else {
			o.place(s)
		}
	}
	slices.SortStableFunc(o.placed, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	for _, r := range o.placed {
		p.Append(r.stmt)
	}
}

// An orderer gives each statement a depth: the number of long statements, which
// are all but straight-line code, in the longest chain that it waits for.
type orderer struct {
	p         *Program
	broadcast history // the cells that vector loops read as scalars
	ready     history // the depth at which cells can be read
	placed    []ranked
}

type ranked struct {
	stmt Stmt
	rank int // twice the depth, plus 1 if it is long
}

func (o *orderer) depth(s Stmt) (depth int) {
	for in := range Inputs(s) {
		depth = max(depth, o.ready.latest(in))
	}
	return depth
}

func (o *orderer) place(s Stmt) {
	depth, long := o.depth(s), 0
	if loopOf(s, Once) == nil {
		long = 1
	}
	for out := range Outputs(s) {
		o.ready.add(out, depth+long)
	}
	o.placed = append(o.placed, ranked{s, 2*depth + long})
}

// placeInParts places straight-line code, with each scalar that a vector loop
// needs on its own if it can then come earlier than the rest.
func (o *orderer) placeInParts(l *Loop) {
	depths, whole := l.depths(o.ready), o.depth(l)
	early := func(w Write) bool {
		return o.broadcast.latest(w.Access) >= 0 && !w.Dynamic && depths[w.Value] < whole
	}
	if slices.ContainsFunc(l.Writes, early) {
		for i, w := range l.Writes {
			if early(w) {
				o.place(o.p.rebuilt(l, l.Writes[i:i+1], nil))
			}
		}
		l = o.p.without(l, early)
	}
	if l != nil {
		o.place(l)
	}
}

// depths returns the depth at which each node of the body could be computed.
func (l *Loop) depths(ready history) []int {
	depths := make([]int, len(l.Body))
	for r := range l.Body {
		n := &l.Body[r]
		if n.Kind == graph.Load && l.Reads[n.Index()].Buf != NoBuffer {
			depths[r] = max(ready.latest(l.Reads[n.Index()]), 0)
		}
		for _, a := range n.Operands() {
			depths[r] = max(depths[r], depths[a])
		}
	}
	return depths
}
