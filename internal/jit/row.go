package jit

import (
	"math"

	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/internal/vm"
)

// A generator compiles kernels into one piece of code. Most of its state
// describes the current kernel, and the next reuses the memory.
type generator struct {
	asm     isa.Assembler
	masks   isa.MaskAssembler // asm, if the machine has mask registers
	machine isa.Machine
	frame   layout
	leaf    bool // see Leaf
	stubs

	rows survey
	lowerer
	usage          []usage
	prologue, body []value

	plan
	accumulators, invariants []value

	addressing
	registers
	shape
	guards
	detours []detour
	ends    []isa.Jump // out of the lanes of a While kernel
}

func newGenerator(asm isa.Assembler, frame layout) *generator {
	masks, _ := asm.(isa.MaskAssembler)
	g := &generator{asm: asm, masks: masks, machine: asm.Machine(), frame: frame, rows: anyRows}
	g.cursorOf = make(map[lockstep]int32)
	return g
}

func (g *generator) here() int       { return len(g.asm.Code()) }
func (g *generator) land(j isa.Jump) { g.asm.Link(j, g.here()) }

// startKernel runs the passes that come before any code is emitted.
func (g *generator) startKernel(k *vm.Kernel) {
	g.lower(k)
	if g.masks != nil {
		g.attachGuards()
	}
	g.analyse()
	g.makePlan()
	g.places = zeroed(g.places, len(g.nodes)*g.unroll)
	g.free = 1<<g.pool - 1
	g.used = (1<<g.machine.Regs - 1) &^ g.free
}

// emitKernel emits the code that runs one row and goes on to the next.
func (g *generator) emitKernel(k *vm.Kernel) {
	g.startKernel(k)
	g.setUpAddresses()
	for _, v := range g.invariants {
		if home := g.usage[v].home; g.isConstant(v) && !home.InMemory {
			g.asm.Move(g.width, home.Reg, g.constant(g.nodes[v].bits))
		}
	}
	g.emitBlock(g.prologue, shape{lanes: 1, copies: 1})
	if len(g.body) > 0 {
		g.emitLanes()
	}

	g.increase(isa.Row, int(offsetField(int32(len(k.Streams)))))
	const rowCost = 20
	g.asm.Link(g.burn(rowCost+len(g.prologue)+len(g.body)*(g.unroll+2)), g.pause)
	g.emitDispatch()
	g.emitDetours()
}

// emitLanes emits the main loop, and then a step of half as many lanes, and so
// on down to one, or to a partial vector. Each of those runs at most once, so a
// short row pays for few iterations, and which lanes run together depends only
// on the count.
func (g *generator) emitLanes() {
	for i, c := range g.kernel.Carries {
		first := g.rowStart(source{stream: c.Init}).Operand()
		if g.width > 1 {
			g.asm.Broadcast(g.width, temp, first)
			first = temp.Operand()
		}
		g.copyTo(g.width, g.usage[g.carried[i]].home, first)
	}
	g.clearAccumulators(0, 1)
	g.asm.LoadInt(isa.Left, isa.At(isa.Row, countField))

	step := g.width * g.unroll
	if g.loops {
		g.emitLoop()
	} else {
		g.emitStep(step, shape{lanes: g.width, copies: g.unroll})
	}
	for step /= 2; step >= g.width; step /= 2 {
		g.emitStep(step, shape{lanes: g.width, copies: step / g.width})
	}
	if g.partialTail {
		g.emitPartialStep()
	}
	for ; step > 0; step /= 2 {
		g.narrowCarries(step)
		if g.narrowAccumulators(step); !g.partialTail {
			g.emitStep(step, shape{lanes: step, copies: 1})
		}
	}

	for _, j := range g.ends {
		g.land(j)
	}
	g.held, g.ends = 0, g.ends[:0]
	g.flushAccumulators()
	for i, c := range g.kernel.Carries {
		if c.Final != vm.None {
			g.copyTo(1, g.rowStart(source{stream: c.Final}).Operand(), g.usage[g.carried[i]].home)
		}
	}
}

// emitStep runs the body once if so many lanes are left, which is a power of two.
// Fewer than twice as many are, so that bit of the count decides.
func (g *generator) emitStep(lanes int, s shape) {
	bit := int32(lanes)
	if g.rows.someSet&bit == 0 {
		return
	}
	if g.rows.everySet&bit == 0 {
		skip := g.asm.JumpIfLess(isa.Left, uint8(lanes))
		defer g.land(skip)
	}
	s.inLoop, s.sums = true, 1
	g.emitWhile()
	g.emitBlock(g.body, s)
	if g.rows.someSet&(bit-1) != 0 {
		g.advance(lanes)
	}
}

// emitWhile ends the row of a While kernel if its first carry is 0.
func (g *generator) emitWhile() {
	if g.kernel.While {
		g.asm.Move(1, temp, g.usage[g.carried[0]].home)
		g.asm.Op(vmath.Equal, 1, temp, temp.Operand(), g.constant(0), isa.Operand{})
		g.ends = append(g.ends, g.asm.JumpIfAny(1, temp))
	}
}

// emitPartialStep runs the lanes that are left, fewer than a vector, under a mask.
func (g *generator) emitPartialStep() {
	skip := g.asm.JumpIfLess(isa.Left, 1)
	g.masks.SetTail()
	g.emitBlock(g.body, shape{inLoop: true, lanes: g.width, copies: 1, sums: 1, partial: true})
	g.land(skip)
}

func (g *generator) emitLoop() {
	step := g.width * g.unroll
	skip := g.asm.JumpIfLess(isa.Left, uint8(step))
	g.clearAccumulators(1, g.partials)
	top := g.here()
	g.emitWhile()
	g.emitBlock(g.body, shape{inLoop: true, lanes: g.width, copies: g.unroll, sums: g.partials})
	g.advance(step)
	const loopCost = 4
	g.detours = append(g.detours, detour{from: g.burn(loopCost + len(g.body)*g.unroll), back: g.here()})
	g.asm.Link(g.asm.JumpIfAtLeast(isa.Left, uint8(step)), top)
	g.mergePartials()
	g.land(skip)
}

// merger returns the operation that merges two parts of an accumulator, and the
// bits of the value that it ignores.
func merger(op vmath.Op) (merge vmath.Op, neutral uint64) {
	switch op {
	case vmath.Smaller:
		return op, math.Float64bits(math.Inf(1))
	case vmath.Larger:
		return op, math.Float64bits(math.Inf(-1))
	}
	return vmath.Add, signBit
}

// Between blocks the allocator's registers are free, and this one is a temporary.
const temp isa.Reg = 0

// clearAccumulators clears the partials from first up to end.
func (g *generator) clearAccumulators(first, end int) {
	for _, v := range g.accumulators {
		_, neutral := merger(g.nodes[v].op)
		for i := first; i < end; i++ {
			home := g.usage[v].home
			home.Reg += isa.Reg(i)
			g.copyTo(g.width, home, g.constant(neutral))
		}
	}
}

func (g *generator) mergePartials() {
	for half := isa.Reg(g.partials / 2); half > 0; half /= 2 {
		for _, v := range g.accumulators {
			merge, _ := merger(g.nodes[v].op)
			for i := range half {
				r := g.usage[v].home.Reg + i
				g.asm.Op(merge, g.width, r, (r + half).Operand(), r.Operand(), isa.Operand{})
			}
		}
	}
}

// narrowCarries keeps the upper half of each carry, which has the given number of lanes.
func (g *generator) narrowCarries(lanes int) {
	for _, v := range g.carried {
		if home := g.usage[v].home; home.InMemory {
			g.copyTo(lanes, home, slot(home.Mem.Disp+int32(8*lanes)).Operand())
		} else {
			g.asm.Extract(home.Reg, home.Reg, lanes)
		}
	}
}

// narrowAccumulators merges the upper half of each accumulator into the lower,
// which has the given number of lanes.
func (g *generator) narrowAccumulators(lanes int) {
	for _, v := range g.accumulators {
		merge, _ := merger(g.nodes[v].op)
		home := g.usage[v].home
		if !home.InMemory {
			g.asm.Extract(temp, home.Reg, lanes)
			g.asm.Op(merge, lanes, home.Reg, temp.Operand(), home, isa.Operand{})
			continue
		}
		g.asm.Move(lanes, temp, slot(home.Mem.Disp+int32(8*lanes)).Operand())
		g.asm.Op(merge, lanes, temp, temp.Operand(), home, isa.Operand{})
		g.asm.Store(lanes, home.Mem, temp)
	}
}

func (g *generator) flushAccumulators() {
	for _, v := range g.accumulators {
		merge, _ := merger(g.nodes[v].op)
		total := g.usage[v].home
		if total.InMemory {
			g.asm.Move(1, temp, total)
			total = temp.Operand()
		}
		if scale := g.nodes[v].scale(); scale != 0 {
			g.asm.Op(vmath.Mul, 1, temp, total, g.frame.constant(scale, 1).Operand(), isa.Operand{})
			total = temp.Operand()
		}
		cell := g.rowStart(source{stream: g.nodes[v].stream})
		g.asm.Op(merge, 1, temp, total, cell.Operand(), isa.Operand{})
		g.asm.Store(1, cell, temp)
	}
}
