package jit

import (
	"math/bits"

	"github.com/ad/ad/internal/jit/isa"
)

// Registers are allocated while the code is emitted, in one pass over a block.
// A value may be in a register, in memory or both. Besides a spill slot, that
// memory may be its home or the cell of a lazy load.

// A place says where one copy of a value is.
type place struct {
	reg   isa.Reg
	inReg bool
	dirty bool  // it is nowhere else
	slot  int32 // the offset of its spill slot, or 0
	next  value // its next use
}

// A regSet has a bit for each vector register.
type regSet uint32

// registers is the allocator's state. Between blocks every register is free.
type registers struct {
	places       []place
	holder       [maxRegs]*place
	free, locked regSet // locked ones serve the node being emitted
	used         regSet // by the current kernel so far, homes included
	current      value  // the node being emitted
}

// shared reports whether v stays in its home throughout the current block, for
// all copies alike.
func (g *generator) shared(v value) bool {
	n := &g.nodes[v]
	return n.kind == constant || n.kind == carried || g.inLoop && n.level == uniform
}

func (g *generator) place(v value, c int) *place {
	if g.nodes[v].level == uniform {
		c = 0
	}
	return &g.places[int(v)*g.unroll+c]
}

// register returns the register that holds copy c of v, if any does.
func (g *generator) register(v value, c int) (isa.Reg, bool) {
	if p := g.place(v, c); p.inReg {
		return p.reg, true
	}
	home := &g.usage[v].home
	return home.Reg, g.shared(v) && !home.InMemory
}

// operand says where copy c of v is. For a cell, that holds only until the next
// address is computed.
func (g *generator) operand(v value, c int) isa.Operand {
	switch p := g.place(v, c); {
	case v == none:
		return isa.Operand{}
	case p.inReg:
		return p.reg.Operand()
	case p.slot != 0:
		return slot(p.slot).Operand()
	case g.shared(v):
		return g.usage[v].home
	}
	return g.cell(&g.nodes[v], c, 0).Operand()
}

// fetch locks the operands of a node in registers. If mayFold is set, it may
// leave one in memory.
func (g *generator) fetch(v value, c int, mayFold bool) { g.fetchSome(v, c, 0, 2, mayFold) }

// fetchSome is fetch for the operands from first to last.
func (g *generator) fetchSome(v value, c, first, last int, mayFold bool) {
	args := &g.nodes[v].args
	var missing [maxArgs]bool
	for i := first; i <= last; i++ {
		if args[i] == none {
			continue
		}
		if r, ok := g.register(args[i], c); ok {
			g.locked |= 1 << r
		} else {
			missing[i] = true
		}
	}
	for i := last; i >= first; i-- {
		if !missing[i] || g.place(args[i], c).inReg {
			continue
		}
		if mayFold && !g.worthKeeping(v, i, c) {
			mayFold = false
			continue
		}
		r := g.allocate()
		g.asm.Move(g.lanes, r, g.operand(args[i], c))
		g.bind(g.place(args[i], c), r)
	}
}

// worthKeeping reports whether an operand that could be read straight from
// memory should get a register for its later uses. If the next is soon, that is
// worth evicting another value.
func (g *generator) worthKeeping(v value, i, c int) bool {
	const soon = 48 // instructions
	if g.dies(v, i, c) {
		return false
	} else if int(g.nextUse(v, i, c)-v)*g.copies < soon {
		return true
	}
	a, spare := g.nodes[v].args[i], bits.OnesCount32(uint32(g.free)) >= 2
	return spare && (!g.machine.FoldsLoads || !g.shared(a) && g.usage[a].lazy)
}

// dies reports whether copy c of a node is the last to use its operand i.
func (g *generator) dies(v value, i, c int) bool { return g.nextUse(v, i, c) == never }

func (g *generator) nextUse(v value, i, c int) value {
	if c < g.copies-1 && g.shared(g.nodes[v].args[i]) {
		return v
	}
	return g.usage[v].next[i]
}

// reuse returns the register of an operand that dies, or else a new one.
// It considers the operands from first to last, the later before the earlier.
func (g *generator) reuse(v value, c, first, last int) isa.Reg {
	for i := last; i >= first; i-- {
		if p := g.place(g.nodes[v].args[i], c); p.inReg && g.dies(v, i, c) {
			return p.reg
		}
	}
	return g.allocate()
}

// allocate returns a free register and locks it. Unless it is then bound to a
// value, it is free again after the current node.
func (g *generator) allocate() isa.Reg {
	if g.free&^g.locked == 0 {
		g.evict()
	}
	r := isa.Reg(bits.TrailingZeros32(uint32(g.free &^ g.locked)))
	g.locked |= 1 << r
	g.used |= 1 << r
	return r
}

// evict frees the register whose next use is furthest off. The distance counts
// double if the value needs no store, as it then costs one access and not two.
func (g *generator) evict() {
	var victim *place
	var furthest int64
	for r, p := range g.holder[:g.pool] {
		if g.locked&(1<<r) != 0 {
			continue
		}
		distance := int64(p.next - g.current)
		if !p.dirty {
			distance *= 2
		}
		if victim == nil || distance > furthest {
			victim, furthest = p, distance
		}
	}
	if victim.dirty {
		victim.slot, victim.dirty = g.frame.take(g.width), false
		g.asm.Store(g.lanes, slot(victim.slot), victim.reg)
	}
	victim.inReg = false
	g.free |= 1 << victim.reg
}

func (g *generator) bind(p *place, r isa.Reg) {
	p.reg, p.inReg = r, true
	g.holder[r] = p
	g.free &^= 1 << r
}

// define records that copy c of v has just been computed into r.
func (g *generator) define(v value, c int, r isa.Reg) {
	p := g.place(v, c)
	p.dirty, p.next = true, g.usage[v].first
	g.bind(p, r)
}

// consume moves past copy c's use of its operands from first to last.
func (g *generator) consume(v value, c, first, last int) {
	for i := first; i <= last; i++ {
		if a := g.nodes[v].args[i]; a != none {
			p := g.place(a, c)
			if p.next = g.nextUse(v, i, c); p.next == never {
				g.discard(p)
			}
		}
	}
	g.locked = 0
}

func (g *generator) discard(p *place) {
	if p.inReg {
		g.free |= 1 << p.reg
	}
	if p.slot != 0 {
		g.frame.release(p.slot, g.width)
	}
	*p = place{}
}
