package jit

import (
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
)

// A machine with mask registers compares into one of those, and can apply an
// instruction to only the lanes of one. A guard is a comparison that a node uses
// in that way. The node's bits name the comparison, and its last two operands
// are the comparison's own, so a mask is never spilled: it is made again.
//
// A guarded arithmetic node is op of args[0], args[1] and args[2] where the guard
// holds, and args[2] elsewhere. For Select that is args[0] or args[2]. A guarded
// update or accumulate changes only the lanes where the guard holds.

// firstCompared is the position in args of a guard's first operand.
const firstCompared = 3

// guards remembers what each mask register holds.
type guards struct {
	compared [isa.LastMask + 1 - isa.FirstMask]guard
	oldest   int
}

// A guard is one copy of a comparison.
type guard struct {
	comparison value
	copy       int
}

func (g *generator) forgetGuards() { g.guards = guards{} }

// attachGuards rewrites the nodes that use a comparison as a vector of masks.
func (g *generator) attachGuards() {
	zero, ones := g.Bits(0), g.Bits(allSet)
	// From the last, so that a product sees its masked factor as it was built.
	for v := len(g.nodes) - 1; v > 0; v-- {
		n := &g.nodes[v]
		x, y, z := n.args[0], n.args[1], n.args[2]
		switch {
		case n.kind != arithmetic && n.kind != update && n.kind != accumulate:
		case n.op == vmath.Mul || n.op == vmath.MulAdd || n.op == vmath.NegMulAdd:
			g.guardProduct(n)
		case n.op == vmath.Select:
			g.guardSelect(n, x, y, z)
		case n.op == vmath.AndNot:
			g.guardSelect(n, y, zero, x)
		case n.op == vmath.And || n.op == vmath.Or:
			if g.isComparison(x) {
				x, y = y, x
			}
			if n.op == vmath.And {
				g.guardSelect(n, y, x, zero)
			} else {
				g.guardSelect(n, y, ones, x)
			}
		}
	}
}

// mayGuard reports whether mask can be the guard of n. One that is the same for
// a whole row is better kept in a vector.
func (g *generator) mayGuard(n *node, mask value) bool {
	return g.isComparison(mask) && (g.nodes[mask].level != uniform || n.level == uniform)
}

func (g *generator) setGuard(n *node, mask value) {
	n.bits = uint64(mask)
	copy(n.args[firstCompared:], g.nodes[mask].args[:2])
}

// guardSelect makes n choose between x and y, if the mask can guard it.
func (g *generator) guardSelect(n *node, mask, x, y value) {
	if g.mayGuard(n, mask) {
		n.op, n.args = vmath.Select, [maxArgs]value{x, none, y}
		g.setGuard(n, mask)
	}
}

// guardProduct turns a·(b where a ≠ 0) into a·b where a ≠ 0. Elsewhere the
// product is a, and a sum is left alone, which can change the sign of a zero.
func (g *generator) guardProduct(n *node) {
	factors := n.args[:2]
	if n.kind != arithmetic {
		factors = n.args[1:3]
	}
	for i, a := range factors {
		masked := &g.nodes[factors[1-i]]
		if masked.kind != arithmetic || masked.op != vmath.And {
			continue
		}
		for j, mask := range masked.args[:2] {
			if m := &g.nodes[mask]; g.mayGuard(n, mask) && m.op == vmath.NotEqual && m.args[0] == a && g.is(m.args[1], 0) {
				factors[1-i] = masked.args[1-j]
				if n.op == vmath.Mul {
					n.args[2] = a
				}
				g.setGuard(n, mask)
				return
			}
		}
	}
}

// mask returns the register with the lanes that copy c of a node works on, and
// fills it if need be.
func (g *generator) mask(v value, c int) isa.Mask {
	n, within := &g.nodes[v], isa.NoMask
	if g.partial {
		within = isa.Tail
	}
	if !n.guarded() {
		return within
	}
	wanted := guard{value(n.bits), c}
	for i, held := range g.compared {
		if held == wanted {
			return isa.FirstMask + isa.Mask(i)
		}
	}
	m, locked := isa.FirstMask+isa.Mask(g.oldest), g.locked
	g.compared[g.oldest], g.oldest = wanted, (g.oldest+1)%len(g.compared)
	g.fetchSome(v, c, firstCompared, firstCompared+1, true)
	g.masks.Compare(g.nodes[wanted.comparison].op, g.lanes, m, within,
		g.operand(n.args[firstCompared], c), g.operand(n.args[firstCompared+1], c))
	g.locked = locked
	return m
}

func (g *generator) emitGuarded(v value, c int) isa.Reg {
	n, mask := &g.nodes[v], g.mask(v, c)
	g.fetch(v, c, true)
	if n.op == vmath.Select {
		dst := g.reuse(v, c, 0, 2)
		g.masks.Blend(g.lanes, dst, mask, g.operand(n.args[0], c), g.operand(n.args[2], c))
		return dst
	}
	dst := g.reuse(v, c, 2, 2)
	g.asm.Move(g.lanes, dst, g.operand(n.args[2], c))
	g.masks.OpWhere(n.op, g.lanes, dst, mask, g.operand(n.args[0], c), g.operand(n.args[1], c), dst.Operand())
	return dst
}

// emitGuardedUpdate adds a product to consecutive cells.
func (g *generator) emitGuardedUpdate(v value, c int) {
	n, mask := &g.nodes[v], g.mask(v, c)
	g.startAccess(v, c)
	total := g.allocate()
	cell := g.cell(n, c, 0)
	g.asm.Move(g.lanes, total, cell.Operand())
	g.masks.OpWhere(n.op, g.lanes, total, mask, g.operand(n.args[1], c), g.operand(n.args[2], c), total.Operand())
	g.asm.Store(g.lanes, cell, total)
}
