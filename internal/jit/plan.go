package jit

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/vm"
)

const (
	maxCopies = 4
	// maxUnrolled keeps a loop inside the instruction cache.
	maxUnrolled = 1024
	// maxOverlapped is the depth of a body up to which the processor overlaps its
	// steps unaided, so that there are only as many copies as fit the registers.
	// For a deeper one, interleaving the copies gains more than their spills cost.
	maxOverlapped = 24
	// minPool is the most registers that one node holds at once.
	minPool = 4
	// For every nodesPerReserved nodes of a body, the allocator keeps a register
	// that no carry or accumulator may take.
	nodesPerReserved = 16
	// sumLatency is roughly how many nodes run while one addition completes.
	sumLatency = 24
	// gatherCost is roughly how many nodes a gather or a scatter is worth. Where
	// those are most of the work, vectors beyond maxGatherWidth only add shuffles.
	gatherCost     = 8
	maxGatherWidth = 4
	// maskedStoreCost is the same for a store under a mask, which delays the next
	// load of its cells.
	maskedStoreCost = 16
)

// A plan is the shape of a kernel's main loop.
type plan struct {
	width    int // lanes in a vector
	unroll   int // copies of the body, interleaved
	partials int // copies of each accumulator, in consecutive registers
	pool     int // registers from 0 on that are left to the allocator

	loops       bool // a row may take the longest step more than once
	partialTail bool // the last lanes of a row run as one vector, under a mask
}

// makePlan chooses the plan, and gives a home to each value that lasts a whole
// row: constants, what the prologue hands to the body, carries and accumulators.
func (g *generator) makePlan() {
	g.plan = plan{width: 1, unroll: 1, partials: 1, pool: g.machine.Regs}
	g.accumulators = g.accumulators[:0]
	for _, v := range g.body {
		if g.nodes[v].kind == accumulate {
			g.accumulators = append(g.accumulators, v)
		}
	}
	if g.kernel.Form == vm.Vector {
		g.planVectors()
	}
	g.loops = int(g.rows.longest) >= 2*g.width*g.unroll
	g.frame.startKernel(g.width)

	// A carry in memory delays every lane, and an accumulator the end of every
	// row, so they may cause spills, unless the body is long enough to hide the
	// delay. An invariant there costs less than a spill.
	needed := max(minPool, g.unroll*g.pressure()+1)
	reserved := min(needed, len(g.body)/nodesPerReserved)
	for _, v := range g.carried {
		g.settle(v, 1, max(reserved, minPool+2))
	}
	for g.loops && g.partials < g.unroll && g.partials*len(g.body) < sumLatency && g.pool-2*g.partials*len(g.accumulators) >= needed {
		g.partials *= 2
	}
	for _, v := range g.accumulators {
		g.settle(v, g.partials, max(reserved, min(needed, 2*g.machine.Regs/3)))
	}
	g.settleInvariants(needed)
}

// planVectors chooses vectors and steps that are no longer than the rows need.
func (g *generator) planVectors() {
	var apart, writes int
	for _, v := range g.body {
		n := &g.nodes[v]
		if g.laneByLane(n) {
			apart++
		}
		if n.kind == store || n.kind == update {
			writes++
		}
	}
	widest, copies := g.machine.Lanes, maxCopies
	gathers, shallow := apart*gatherCost > len(g.body), g.depth() <= maxOverlapped
	if gathers {
		widest = min(widest, maxGatherWidth)
	}
	if shallow && gathers {
		copies = 1 // more would only take turns at more cache lines
	} else if shallow {
		copies = min(copies, g.machine.Regs/max(g.pressure(), 1))
	}
	// A mask cannot keep an access that is made lane by lane inside the row. And
	// lanes that fill one narrower vector are quicker in that.
	g.partialTail = g.masks != nil && apart == 0 && len(g.carried) == 0 && len(g.body) >= (1+writes)*maskedStoreCost &&
		bits.OnesCount(uint(int(g.rows.someSet)%widest)) > 1

	longest := int(g.rows.longest)
	for g.width < widest && (2*g.width <= longest || g.partialTail && g.width < longest) {
		g.width *= 2
	}
	for 2*g.unroll <= copies && 2*g.unroll*len(g.body) <= maxUnrolled && 2*g.unroll*g.width <= longest {
		g.unroll *= 2
	}
}

// laneByLane reports whether n is an access that takes an instruction for each lane.
func (g *generator) laneByLane(n *node) bool {
	return (n.kind == load || n.kind == integer || n.kind == store || n.kind == update) && !g.contiguous(n)
}

// settleInvariants offers the spare registers to the most used first.
func (g *generator) settleInvariants(needed int) {
	g.invariants = g.invariants[:0]
	for v := value(1); int(v) < len(g.nodes); v++ {
		switch n, u := &g.nodes[v], &g.usage[v]; {
		case n.level == uniform && u.loopUses > 0:
			g.invariants = append(g.invariants, v)
		case n.kind == constant && u.live:
			u.home = g.frame.constant(n.bits, 1).Operand()
		}
	}
	slices.SortFunc(g.invariants, func(a, b value) int {
		return cmp.Or(cmp.Compare(g.usage[b].loopUses, g.usage[a].loopUses), cmp.Compare(a, b))
	})
	for _, v := range g.invariants {
		g.settle(v, 1, needed)
	}
}

// settle gives v registers if that leaves the allocator what it needs, and
// otherwise a place in the frame.
func (g *generator) settle(v value, regs, needed int) {
	switch n, home := &g.nodes[v], &g.usage[v].home; {
	case n.kind == constant && !g.loops && g.machine.FoldsLoads: // too few uses to repay a load
		*home = g.constant(n.bits)
	case g.pool-regs >= needed:
		g.pool -= regs
		*home = isa.Reg(g.pool).Operand()
	case n.kind == constant:
		*home = g.constant(n.bits)
	case n.level == uniform && g.machine.Repeats:
		*home = slot(g.frame.take(1)).Repeated().Operand()
	default:
		*home = slot(g.frame.take(g.width)).Operand()
	}
}

// constant returns memory that gives every lane of the current kernel the same bits.
func (g *generator) constant(c uint64) isa.Operand {
	if g.machine.Repeats {
		return g.frame.constant(c, 1).Repeated().Operand()
	}
	return g.frame.constant(c, g.width).Operand()
}
