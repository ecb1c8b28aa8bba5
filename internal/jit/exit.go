package jit

import (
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
	resume int      // a position in the code
	lanes  int      // how many to patch; 0 if the fuel ran out
	prim   prims.Op // what to patch them with
}

// stubs holds the positions of the code that all kernels share.
type stubs struct {
	exits   []exit
	finish  int // ends the schedule
	suspend int // saves the registers and returns the exit in isa.Index
	restore int // the entry that undoes suspend
	pause   int // an exit between rows
}

// A detour is a rare path through an exit. It is emitted after its kernel, out
// of the way of the common one.
type detour struct {
	from          isa.Jump
	back          int
	prim          prims.Op
	lanes, copies int
	temp          isa.Reg
	operands      [maxCopies][maxArgs]isa.Operand // as in a patch, with the result first
}

func (g *generator) emitStubs() {
	g.exits = []exit{finished: {}}
	g.finish = g.here()
	g.asm.Set(isa.Index, finished)
	g.asm.Return()

	lanes := g.machine.Lanes
	g.suspend = g.here()
	for r := range int32(g.machine.Regs) {
		g.asm.Store(lanes, slot(vectorsAt+8*maxWidth*r), isa.Reg(r))
	}
	g.eachSavedGPR(func(r isa.GPR, m isa.Mem) { g.asm.StoreWord(m, r) })
	g.asm.Return()

	g.restore = g.here()
	for r := range int32(g.machine.Regs) {
		g.asm.Move(lanes, isa.Reg(r), slot(vectorsAt+8*maxWidth*r).Operand())
	}
	g.eachSavedGPR(g.asm.LoadWord)
	g.asm.JumpVia(slot(resumeAt))

	g.pause = g.here()
	g.emitExit(exit{})
	g.emitDispatch()
}

// eachSavedGPR leaves out the temporaries and what the trampoline sets afresh.
func (g *generator) eachSavedGPR(f func(isa.GPR, isa.Mem)) {
	for r := isa.Row; r < isa.FirstPointer+isa.GPR(g.machine.Pointers); r++ {
		if r != isa.Fuel {
			f(r, slot(gprsAt+8*int32(r)))
		}
	}
}

// emitDispatch jumps to the kernel of the current row. Each kernel has its own
// copy, which helps the processor to predict it.
func (g *generator) emitDispatch() {
	g.asm.LoadInt(isa.Index, isa.At(isa.Row, 0))
	g.asm.Link(g.asm.JumpIfLess(isa.Index, 0), g.finish) // cheaper than an indirect jump
	g.asm.JumpVia(isa.Mem{Base: isa.Frame, Index: isa.Index, Scale: 8, Disp: g.frame.jumpsAt})
}

// burn pays for some work, and returns the jump that is taken if the fuel runs out.
func (g *generator) burn(cost int) isa.Jump {
	g.increase(isa.Fuel, -cost)
	return g.asm.JumpIfLess(isa.Fuel, 0)
}

// emitExit returns to Go, which resumes at the next instruction.
func (g *generator) emitExit(e exit) {
	g.asm.Set(isa.Index, int64(len(g.exits)))
	g.asm.Link(g.asm.Jump(), g.suspend)
	e.resume = g.here()
	g.exits = append(g.exits, e)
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

	d := detour{prim: n.prim, lanes: g.lanes, copies: g.copies, temp: g.allocate()}
	g.asm.Move(g.lanes, d.temp, g.operand(mask, 0))
	for c := 1; c < g.copies; c++ {
		g.asm.Op(vmath.Or, g.lanes, d.temp, d.temp.Operand(), g.operand(mask, c), isa.Operand{})
	}
	d.from = g.asm.JumpIfAny(g.lanes, d.temp)
	d.back, g.held = g.here(), 0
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
	for i := range g.detours {
		d := &g.detours[i]
		g.land(d.from)
		g.free = 1 << d.temp // for copyTo
		exchange := func(c, arg int) isa.Operand {
			return slot(int32(exchangeAt + 8*(arg*maxStep+c*d.lanes))).Operand()
		}
		for c := range d.copies {
			for arg := range 2 + d.prim.Arity() {
				g.copyTo(d.lanes, exchange(c, arg), d.operands[c][arg])
			}
		}
		g.emitExit(exit{lanes: d.copies * d.lanes, prim: d.prim})
		for c := range d.copies {
			g.copyTo(d.lanes, d.operands[c][0], exchange(c, 0))
		}
		g.asm.Link(g.asm.Jump(), d.back)
	}
	g.detours = g.detours[:0]
}
