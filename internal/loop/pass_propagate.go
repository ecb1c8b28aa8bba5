package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
)

// propagate replaces reads of a cell that holds a constant, such as the adjoint
// of a sum that is the program's result.
func (p *Program) propagate() {
	c := constantCells{p: p, written: p.newHistory(), known: make(map[cell]constantWrite)}
	for i, s := range p.Stmts {
		if l, ok := s.(*Loop); ok && l.Form != Serial && slices.ContainsFunc(l.Reads, c.isKnown) {
			p.Stmts[i] = p.rebuilt(l, l.Writes, func(b *Builder, a Access) graph.Ref {
				if value, ok := c.value(a); ok {
					return b.Const(value)
				}
				return graph.None
			})
		}
		c.note(p.Stmts[i])
	}
}

// constantCells finds the cells that have had just one write, of a constant.
type constantCells struct {
	p       *Program
	written history // by the number of the write, as one statement may write a cell twice
	writes  int
	known   map[cell]constantWrite
}

type cell struct {
	buf BufferID
	at  int32
}

type constantWrite struct {
	number int
	value  float64
}

func (c *constantCells) note(s Stmt) {
	if l := loopOf(s, Once); l != nil {
		for i, w := range l.Writes {
			if n := &l.Body[w.Value]; w.differentiable() && !w.Dynamic && n.Kind == graph.Const {
				c.known[cell{w.Buf, w.Lo}] = constantWrite{c.writes + i, n.Value()}
			}
		}
	}
	for out := range Outputs(s) {
		c.written.add(out, c.writes)
		c.writes++
	}
}

func (c *constantCells) value(a Access) (float64, bool) {
	if a.Buf == NoBuffer || a.Hi-a.Lo != 1 {
		return 0, false
	}
	if b := &c.p.Buffers[a.Buf]; b.Role == Constant {
		return b.Values[a.Lo], true
	}
	w, ok := c.known[cell{a.Buf, a.Lo}]
	return w.value, ok && c.written.only(a, w.number)
}

func (c *constantCells) isKnown(a Access) bool {
	_, ok := c.value(a)
	return ok
}
