package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
)

// splitStencils moves each update that trails another to a loop of its own. The
// adjoint of x[i+1] − x[i] updates cells i and i+1; in one loop the processor
// would wait, because it cannot forward parts of two vector stores to a load.
func (p *Program) splitStencils() {
	minGap := int32(p.For().MinStencilGap)
	for _, s := range p.takeStmts() {
		at, original := len(p.Stmts), loopOf(s, Vector)
		p.Append(s)
		if original == nil {
			continue
		}
		l := original
		for i, w := range original.Writes {
			if !slices.ContainsFunc(l.Writes[:i], func(v Write) bool { return w.trails(v, minGap) }) {
				continue
			}
			if l == original {
				l = l.clone()
				p.Stmts[at] = l
			}
			temp := Access{p.NewTemp(l.Lanes()), Packed(l.Counts, 0)}
			l.Writes[i] = Write{temp, Store, w.Value, graph.None}
			b := p.NewBuilder(Vector, l.Counts)
			b.Write(w.Access, AddTo, b.Load(temp))
			p.Append(b.Finish())
		}
	}
}

// trails reports whether w and v add to consecutive cells, less than minGap apart.
func (w Write) trails(v Write, minGap int32) bool {
	if w.Buf != v.Buf || w.Mode != AddTo || v.Mode != AddTo || w.Stride != 1 || v.Stride != 1 {
		return false
	}
	gap := w.Offsets[0] - v.Offsets[0]
	return gap != 0 && max(gap, -gap) < minGap && w.mayOverlap(v.Access)
}
