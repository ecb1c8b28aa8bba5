package jit

import (
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
)

// A shape says how the block being emitted runs.
type shape struct {
	inLoop  bool
	lanes   int // in each instruction
	copies  int
	sums    int  // copies of each accumulator in use
	partial bool // only the lanes of isa.Tail count
}

// emitBlock emits the copies of a block node by node, so that their chains of
// dependent instructions overlap.
func (g *generator) emitBlock(block []value, s shape) {
	g.shape, g.held = s, 0
	g.forgetGuards()
	for _, v := range block {
		g.current = v
		switch {
		case g.usage[v].lazy:
		case g.nodes[v].kind == patch:
			g.emitPatch(v)
		case g.nodes[v].kind == accumulate:
			g.emitAccumulate(v)
		default:
			for c := range s.copies {
				g.emitNode(v, c)
			}
		}
		if !s.inLoop && g.usage[v].loopUses > 0 {
			g.hoist(v)
		}
	}
}

func (g *generator) emitNode(v value, c int) {
	n := &g.nodes[v]
	var dst isa.Reg
	switch n.kind {
	case arithmetic:
		if n.guarded() {
			dst = g.emitGuarded(v, c)
		} else {
			dst = g.emitArithmetic(v, c)
		}
	case shift:
		g.fetch(v, c, false)
		src := g.operand(n.args[0], c)
		dst = g.reuse(v, c, 0, 0)
		g.asm.Shift(n.op, g.lanes, dst, src, uint8(n.bits))
	case load, integer:
		dst = g.emitRead(v, c)
	case field:
		dst = g.allocate()
		g.asm.LoadInts(1, dst, isa.At(isa.Row, int32(n.bits)))
	case left:
		dst = g.emitLeft(c)
	case store, update:
		if n.guarded() {
			g.emitGuardedUpdate(v, c)
		} else {
			g.emitWrite(v, c)
		}
	case previous:
		dst = g.emitPrevious(v, c)
	case carry:
		if c == g.copies-1 {
			g.fetch(v, c, true)
			g.copyTo(g.lanes, g.usage[g.carried[n.stream]].home, g.operand(n.args[0], c))
		}
	}
	g.consume(v, c, 0, maxArgs-1)
	if !n.kind.hasEffect() {
		g.define(v, c, dst)
	}
}

func (g *generator) emitArithmetic(v value, c int) isa.Reg {
	n := &g.nodes[v]
	g.fetch(v, c, true)
	dst := g.reuse(v, c, g.firstReusable(n), 2)
	g.asm.Op(n.op, g.lanes, dst, g.operand(n.args[0], c), g.operand(n.args[1], c), g.operand(n.args[2], c))
	return dst
}

// emitPrevious takes the first lane from the copy before, which the carry's own node
// keeps alive, or else from the carry's home, where the last lane counts.
func (g *generator) emitPrevious(v value, c int) isa.Reg {
	n := &g.nodes[v]
	g.fetch(v, c, false)
	dst, before := g.allocate(), g.usage[g.carried[n.stream]].home
	if c > 0 {
		before = g.operand(n.args[0], c-1)
	}
	if before.InMemory || g.lanes == 1 {
		g.asm.Move(g.lanes, dst, before)
		before = dst.Operand()
	}
	if g.lanes > 1 {
		g.asm.Slide(g.lanes, dst, before.Reg, g.operand(n.args[0], c).Reg)
	}
	return dst
}

// startAccess fetches the operands of an access, and returns how many lanes
// each instruction can cover.
func (g *generator) startAccess(v value, c int) int {
	n := &g.nodes[v]
	g.fetch(v, c, false)
	if n.args[0] != none {
		g.asm.StoreInts(g.lanes, slot(indicesAt), g.operand(n.args[0], c).Reg)
	}
	if g.contiguous(n) {
		return g.lanes
	}
	return 1
}

func (g *generator) emitRead(v value, c int) isa.Reg {
	n := &g.nodes[v]
	span := g.startAccess(v, c)
	dst := g.reuse(v, c, 0, 0)
	if n.kind == load {
		g.asm.Move(span, dst, g.cell(n, c, 0).Operand())
		for lane := span; lane < g.lanes; lane++ {
			g.asm.Insert(dst, lane, g.cell(n, c, lane).Operand())
		}
		return dst
	}
	g.asm.LoadInts(span, dst, g.cell(n, c, 0))
	if span < g.lanes {
		t := g.allocate()
		for lane := span; lane < g.lanes; lane++ {
			g.asm.LoadInts(1, t, g.cell(n, c, lane))
			g.asm.Insert(dst, lane, t.Operand())
		}
	}
	return dst
}

// emitWrite finishes each lane of a scatter before it starts the next, which
// keeps it right when they meet in a cell.
func (g *generator) emitWrite(v value, c int) {
	n := &g.nodes[v]
	span := g.startAccess(v, c)
	a, b := g.operand(n.args[1], c), g.operand(n.args[2], c)
	var t isa.Reg
	switch {
	case span < g.lanes:
		t = g.allocate()
	case n.kind == update:
		t = g.reuse(v, c, g.firstReusable(n), 2)
	}
	for lane := 0; lane < g.lanes; lane += span {
		src := a.Reg
		if lane > 0 {
			g.asm.Extract(t, src, lane)
			src = t
		}
		cell := g.cell(n, c, lane)
		if n.kind == update {
			g.combine(n.op, span, t, src.Operand(), b, cell.Operand())
			src = t
		}
		g.asm.Store(span, cell, src)
	}
}

// emitAccumulate takes all copies together, so that an accumulator in the frame
// is loaded and stored only once.
func (g *generator) emitAccumulate(v value) {
	n, home := &g.nodes[v], g.usage[v].home
	first := home.Reg
	if home.InMemory {
		first = g.allocate()
		g.asm.Move(g.lanes, first, home)
	}
	for c := range g.copies {
		g.locked = 1 << first
		mask := g.mask(v, c)
		g.fetch(v, c, true)
		r := first + isa.Reg(c%g.sums)
		x, y, z := combine(n.op, g.operand(n.args[1], c), g.operand(n.args[2], c), r.Operand())
		if mask == isa.NoMask {
			g.asm.Op(n.op, g.lanes, r, x, y, z)
		} else {
			g.masks.OpWhere(n.op, g.lanes, r, mask, x, y, z)
		}
		g.consume(v, c, 1, maxArgs-1)
	}
	g.copyTo(g.lanes, home, first.Operand())
}

// firstReusable returns the first operand whose register is a good destination for n.
func (g *generator) firstReusable(n *node) int {
	fused := vmath.MulAdd <= n.op && n.op <= vmath.NegMulAdd
	switch {
	case !fused || !g.machine.OverwritesAddend || g.free&^g.locked == 0:
		return 0
	case n.kind == arithmetic:
		return 2
	}
	return 3
}

func (g *generator) combine(op vmath.Op, lanes int, dst isa.Reg, a, b, total isa.Operand) {
	x, y, z := combine(op, a, b, total)
	g.asm.Op(op, lanes, dst, x, y, z)
}

func (g *generator) emitLeft(c int) isa.Reg {
	dst := g.allocate()
	g.asm.StoreWord(slot(indicesAt), isa.Left)
	g.asm.LoadInts(1, dst, slot(indicesAt))
	if g.lanes > 1 {
		g.asm.Broadcast(g.lanes, dst, dst.Operand())
		g.asm.Op(vmath.Sub, g.lanes, dst, dst.Operand(), g.frame.counting(c*g.lanes).Operand(), isa.Operand{})
	}
	return dst
}

// hoist puts a value of the prologue in its home, in every lane.
func (g *generator) hoist(v value) {
	home := g.usage[v].home
	r := home.Reg
	if home.InMemory {
		r = g.allocate()
	}
	lanes := g.width
	if home.Mem.Repeat {
		lanes = 1
	}
	if lanes > 1 {
		g.asm.Broadcast(lanes, r, g.operand(v, 0))
	} else {
		g.asm.Move(1, r, g.operand(v, 0))
	}
	g.copyTo(lanes, home, r.Operand())
	if g.usage[v].first == never {
		g.discard(g.place(v, 0))
	}
	g.locked = 0
}

// copyTo copies between any two places.
func (g *generator) copyTo(lanes int, dst, src isa.Operand) {
	switch {
	case !dst.InMemory:
		g.asm.Move(lanes, dst.Reg, src)
	case !src.InMemory:
		g.asm.Store(lanes, dst.Mem, src.Reg)
	default:
		t := g.allocate()
		g.asm.Move(lanes, t, src)
		g.asm.Store(lanes, dst.Mem, t)
		g.locked &^= 1 << t
	}
}
