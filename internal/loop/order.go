package loop

import (
	"cmp"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/vm"
)

// order sorts the loops by how many real loops must run before them, and puts
// straight-line code as early as it can go. A loop can fuse with its reverse
// only if the scalars that the reverse needs are computed before both.
func (p *Program) order() {
	broadcast := make(history, len(p.Buffers))
	for _, l := range p.Loops {
		for in := range l.Inputs {
			if l.Call == nil && l.Form == vm.Vector && in.Uniform() {
				broadcast.add(in, 0)
			}
		}
	}

	type ranked struct {
		*Loop
		rank int // twice the depth, plus 1 for a real loop
	}
	var loops []ranked
	ready := make(history, len(p.Buffers)) // the depth at which cells can be read
	depth := func(l *Loop) (d int) {
		for in := range l.Inputs {
			by, _ := ready.latest(in)
			d = max(d, by)
		}
		return d
	}
	place := func(l *Loop) {
		d, long := depth(l), 0
		if l.Form != vm.Once {
			long = 1
		}
		for out := range l.Outputs {
			ready.add(out, d+long)
		}
		loops = append(loops, ranked{l, 2*d + long})
	}
	for _, l := range p.Loops {
		if l.Form == vm.Once && len(l.Body) <= 3*recomputedOnce {
			depths, all := l.depths(ready), depth(l)
			early := func(w Write) bool {
				by, _ := broadcast.latest(w.Access)
				return by >= 0 && !w.Dynamic && depths[w.Value] < all
			}
			if slices.ContainsFunc(l.Writes, early) {
				for i, w := range l.Writes {
					if early(w) {
						place(p.with(l, l.Writes[i:i+1], nil))
					}
				}
				l = p.with(l, slices.DeleteFunc(slices.Clone(l.Writes), early), nil)
			}
		}
		if l != nil {
			place(l)
		}
	}

	slices.SortStableFunc(loops, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	p.Loops = p.Loops[:0]
	for _, l := range loops {
		p.Append(l.Loop)
	}
}

// depths returns the depth at which each node of the body could be computed.
func (l *Loop) depths(ready history) []int {
	depths := make([]int, len(l.Body))
	for r := range l.Body {
		n := &l.Body[r]
		if n.Kind == graph.Load && l.Reads[n.Index()].Buf != NoBuffer {
			by, _ := ready.latest(l.Reads[n.Index()])
			depths[r] = max(by, 0)
		}
		for _, a := range n.Operands() {
			depths[r] = max(depths[r], depths[a])
		}
	}
	return depths
}
