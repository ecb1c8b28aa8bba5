package jit

import (
	"math/bits"
	"slices"

	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/prims"
)

// Generated code cannot call Go or be preempted. It returns the number of an
// exit instead, with its registers in the frame, and Go enters it again.

// fuel is about how many nodes run between returns to Go: a fraction of a millisecond.
const fuel = 1 << 19 //nolint:unused // enter reads it from go_asm.h

// finished is the number of the exit at the end of a schedule.
const finished = 0

// An exit says what Go has to do, and where the code goes on.
type exit struct {
	restore int // the position of the code that loads the saved registers,
	resume  int // and of the code that it jumps to

	lanes    int      // how many to patch; 0 if the fuel ran out
	partial  bool     // only the first isa.Left of them count
	prim     prims.Op // what to patch them with
	exchange int      // the offset in the frame of a row of lanes for each operand of the patch
}

// stubs holds the positions of the code that all kernels share.
type stubs struct {
	exits  []exit
	finish int // ends the schedule
	pause  int // an exit between rows
}

// A detour is a rare path through an exit. It is emitted after its kernel, out
// of the way of the common one.
type detour struct {
	from isa.Jump
	back int
	prim prims.Op
	shape
	temp     isa.Reg
	operands [maxCopies][maxArgs]isa.Operand // as in a patch, with the result first
}

func (g *generator) emitStubs() {
	g.exits = []exit{finished: {}}
	g.finish = g.here()
	g.asm.Set(isa.Index, finished)
	g.asm.Return()

	g.pause = g.here()
	g.asm.StoreWord(slot(rowAt), isa.Row)
	g.asm.Set(isa.Index, int64(len(g.exits)))
	g.asm.Return()
	g.exits = append(g.exits, exit{restore: g.here()})
	g.asm.LoadWord(isa.Row, slot(rowAt))
	g.emitDispatch()
}

// emitSuspension emits the code that saves the current kernel's registers at an
// offset of the frame and returns the exit in isa.Index, and the code that loads
// them again. It leaves out the temporaries and what the trampoline sets afresh.
func (g *generator) emitSuspension(at int32) (suspend, restore int) {
	each := func(vector func(isa.Mem, isa.Reg), general func(isa.Mem, isa.GPR)) {
		offset := at
		for r := range isa.Reg(g.machine.Regs) {
			if g.used&(1<<r) != 0 {
				vector(slot(offset), r)
				offset += 8 * int32(g.width)
			}
		}
		for r := isa.FirstPointer; r < g.spare; r++ {
			general(slot(offset), r)
			offset += 8
		}
		general(slot(rowAt), isa.Row)
		general(slot(leftAt), isa.Left)
	}
	suspend = g.here()
	each(func(m isa.Mem, r isa.Reg) { g.asm.Store(g.width, m, r) }, g.asm.StoreWord)
	g.asm.Return()

	restore = g.here()
	each(func(m isa.Mem, r isa.Reg) { g.asm.Move(g.width, r, m.Operand()) }, func(m isa.Mem, r isa.GPR) { g.asm.LoadWord(r, m) })
	g.asm.JumpVia(slot(resumeAt))
	return suspend, restore
}

// emitDispatch jumps to the kernel of the current row. Each kernel has its own
// copy, which helps the processor to predict it.
func (g *generator) emitDispatch() {
	g.asm.LoadInt(isa.Index, isa.At(isa.Row, 0))
	g.asm.Link(g.asm.JumpIfLess(isa.Index, 0), g.finish) // cheaper than an indirect jump
	g.asm.JumpVia(isa.At(isa.Frame, g.frame.jumpsAt).Indexed(isa.Index, 8))
}

// burn pays for some work, and returns the jump that is taken if the fuel runs out.
func (g *generator) burn(cost int) isa.Jump {
	g.increase(isa.Fuel, -cost)
	return g.asm.JumpIfLess(isa.Fuel, 0)
}

// emitPatch emits all copies of a patch, with one exit between them.
func (g *generator) emitPatch(v value) {
	n := &g.nodes[v]
	fast, mask := n.args[0], n.args[1]
	for c := range g.copies {
		// If fast is also a later operand, it has to outlive the copy.
		last := 0
		if slices.Contains(n.args[1:], fast) {
			last = -1
		}
		r := g.reuse(v, c, 0, last)
		g.asm.Move(g.lanes, r, g.operand(fast, c))
		g.consume(v, c, 0, last)
		g.define(v, c, r)
	}

	d := detour{prim: n.prim, shape: g.shape, temp: g.allocate()}
	g.asm.Move(g.lanes, d.temp, g.operand(mask, 0))
	for c := 1; c < g.copies; c++ {
		g.asm.Op(vmath.Or, g.lanes, d.temp, d.temp.Operand(), g.operand(mask, c), isa.Operand{})
	}
	if g.partial {
		g.masks.Blend(g.lanes, d.temp, isa.Tail, d.temp.Operand(), g.constant(0))
	}
	d.from = g.asm.JumpIfAny(g.lanes, d.temp)
	d.back, g.held = g.here(), 0
	g.forgetGuards()
	for c := range g.copies {
		d.operands[c][0] = g.operand(v, c)
		for i := 1; i < maxArgs; i++ {
			d.operands[c][i] = g.operand(n.args[i], c)
		}
		g.consume(v, c, 1, maxArgs-1)
	}
	g.detours = append(g.detours, d)
}

func (g *generator) emitDetours() {
	if len(g.detours) == 0 {
		return
	}
	exchangeWords := 0
	if slices.ContainsFunc(g.detours, func(d detour) bool { return d.copies > 0 }) {
		exchangeWords = maxArgs * g.width * g.unroll
	}
	area := g.frame.exitArea(exchangeWords + g.width*bits.OnesCount32(uint32(g.used)) + int(g.spare-isa.FirstPointer))
	suspend, restore := g.emitSuspension(area + 8*int32(exchangeWords))
	for i := range g.detours {
		d := &g.detours[i]
		e := exit{restore: restore, lanes: d.copies * d.lanes, partial: d.partial, prim: d.prim, exchange: int(area)}
		exchange := func(c, arg int) isa.Operand { return slot(area + int32(8*(arg*e.lanes+c*d.lanes))).Operand() }
		g.land(d.from)
		g.free = 1 << d.temp // for copyTo
		for c := range d.copies {
			for arg := range 2 + d.prim.Arity() {
				g.copyTo(d.lanes, exchange(c, arg), d.operands[c][arg])
			}
		}
		g.asm.Set(isa.Index, int64(len(g.exits)))
		g.asm.Link(g.asm.Jump(), suspend)
		e.resume = g.here()
		g.exits = append(g.exits, e)
		if d.partial {
			g.masks.SetTail()
		}
		for c := range d.copies {
			g.copyTo(d.lanes, d.operands[c][0], exchange(c, 0))
		}
		g.asm.Link(g.asm.Jump(), d.back)
	}
	g.detours = g.detours[:0]
}
