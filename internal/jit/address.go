package jit

import (
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/vm"
)

// Outside a loop, an address is computed on demand from the base of a space and
// an offset in the row. A loop keeps a cursor for each stream, or one for several
// that keep their distance.

// A pointer is an address in a register, or else in the frame.
type pointer struct {
	reg  isa.GPR // at least isa.FirstPointer, or 0
	slot int32
}

// A source is a stream as a walk over cells or over the table. One stream may
// serve as both.
type source struct {
	stream int32
	ints   bool
}

func (s source) id() int32 {
	if s.ints {
		return 2*s.stream + 1
	}
	return 2 * s.stream
}

func (s source) size() uint8 {
	if s.ints {
		return 4
	}
	return 8
}

// A cursor points at a source's element for the first lane of a step.
type cursor struct {
	source
	pointer
	stride int32
	// counted is set if the pointer stays at the row's first lane, and the
	// counter has to be added.
	counted bool
}

// A lockstep is what the sources of one cursor have in common.
type lockstep struct {
	lead, base, stride int32
	neighbourhood      int32 // the distance from the lead, in units of the machine's reach
}

// A follower is a source as it is found from a cursor.
type follower struct {
	cursor int32 // 1 + its position in cursors, or 0
	bytes  int32 // from the cursor's own source
}

type addressing struct {
	cursors   []cursor
	cursorOf  map[lockstep]int32 // as in a follower
	followers []follower         // by source id
	bases     []pointer          // of the table, then of each space
	spare     isa.GPR            // the next register that is free
	held      int32              // the slot whose contents are in isa.Base, or 0

	// Advancing a pointer in the frame takes three instructions. So the cursors
	// that get no register share one that counts lane·stride, if they can.
	counter       isa.GPR
	counterStride int32
}

// sources calls f for each source that a node reads or writes.
func (n *node) sources(f func(source)) {
	switch n.kind {
	case load, integer, store, update, accumulate:
		f(source{n.stream, n.kind == integer})
		if n.table != vm.None {
			f(source{n.table, true})
		}
	}
}

// setUpAddresses assigns the general registers and emits the code that fills them.
func (g *generator) setUpAddresses() {
	g.spare, g.held, g.counter = isa.FirstPointer, 0, 0
	g.findCursors()
	g.placeCursors()

	g.bases = zeroed(g.bases, 1+g.frame.spaces)
	loadBase := func(s source) {
		if b := g.base(s); b.slot == 0 {
			b.slot = tableAt + 8*g.baseNumber(s)
			if b.reg = g.takeGPR(); b.reg != 0 {
				g.asm.LoadWord(b.reg, slot(b.slot))
			}
		}
	}
	for _, block := range [...][]value{g.prologue, g.body} {
		for _, v := range block {
			g.nodes[v].sources(loadBase)
		}
	}
	for _, c := range g.kernel.Carries {
		loadBase(source{stream: c.Init})
		if c.Final != vm.None {
			loadBase(source{stream: c.Final})
		}
	}

	for _, c := range g.cursors {
		g.setPointer(c.pointer, g.rowStart(c.source))
	}
	if g.counter != 0 {
		g.asm.Set(g.counter, 0)
	}
}

func (g *generator) findCursors() {
	g.cursors = g.cursors[:0]
	g.followers = zeroed(g.followers, 2*len(g.kernel.Streams))
	clear(g.cursorOf)
	for _, v := range g.body {
		if n := &g.nodes[v]; n.kind != accumulate {
			n.sources(g.follow)
		}
	}
}

// follow gives a source a cursor, which is new if no other will do.
func (g *generator) follow(s source) {
	lead, distance := g.rows.follows(s.stream)
	stride, size := g.kernel.Streams[s.stream].Stride, int32(s.size())
	key := lockstep{lead, g.baseNumber(s), stride, distance * size / g.machine.Reach}
	if g.cursorOf[key] == 0 {
		g.cursors = append(g.cursors, cursor{source: s, stride: stride})
		g.cursorOf[key] = int32(len(g.cursors))
	}
	cursor := g.cursorOf[key]
	_, origin := g.rows.follows(g.cursors[cursor-1].stream)
	g.followers[s.id()] = follower{cursor, (distance - origin) * size}
}

// placeCursors gives registers first to the cursors that cannot use the counter.
func (g *generator) placeCursors() {
	g.counterStride = 0
	if len(g.cursors) > g.machine.Pointers {
		g.counterStride = commonStride(g.cursors)
	}
	if g.counterStride != 0 {
		g.counter = g.takeGPR()
	}
	for _, countable := range [...]bool{false, true} {
		for i := range g.cursors {
			if c := &g.cursors[i]; countable == (g.counter != 0 && c.stride == g.counterStride) {
				if c.reg = g.takeGPR(); c.reg == 0 {
					c.slot, c.counted = g.frame.take(1), countable
				}
			}
		}
	}
}

// commonStride returns a stride that many cursors have, or 0. It is one whose
// steps fit a displacement.
func commonStride(cursors []cursor) int32 {
	const limit = 1 << 30 / (8 * maxStep)
	var best int32
	counts := make(map[int32]int)
	for _, c := range cursors {
		if c.stride != 0 && -limit < c.stride && c.stride < limit {
			if counts[c.stride]++; counts[c.stride] > counts[best] {
				best = c.stride
			}
		}
	}
	return best
}

// takeGPR returns a free register, or 0.
func (g *generator) takeGPR() isa.GPR {
	if int(g.spare-isa.FirstPointer) == g.machine.Pointers {
		return 0
	}
	g.spare++
	return g.spare - 1
}

func (g *generator) baseNumber(s source) int32 {
	if s.ints {
		return 0
	}
	return 1 + g.kernel.Streams[s.stream].Space
}

func (g *generator) base(s source) *pointer { return &g.bases[g.baseNumber(s)] }

// pointer returns a register that holds p.
func (g *generator) pointer(p pointer) isa.GPR {
	if p.reg != 0 {
		return p.reg
	}
	if g.held != p.slot {
		g.asm.LoadWord(isa.Base, slot(p.slot))
		g.held = p.slot
	}
	return isa.Base
}

func (g *generator) setPointer(p pointer, to isa.Mem) {
	if p.reg != 0 {
		g.asm.Address(p.reg, to)
		return
	}
	g.asm.Address(isa.Index, to)
	g.asm.StoreWord(slot(p.slot), isa.Index)
	if g.held == p.slot {
		g.held = 0
	}
}

// rowStart returns the address of a source's element for lane 0.
func (g *generator) rowStart(s source) isa.Mem {
	if g.leaf {
		return leafCell(s.stream)
	}
	lead, distance := g.rows.follows(s.stream)
	m := isa.At(g.pointer(*g.base(s)), distance*int32(s.size()))
	if lead != vm.None {
		g.asm.LoadInt(isa.Index, isa.At(isa.Row, offsetField(lead)))
		m = m.Indexed(isa.Index, s.size())
	}
	return m
}

// element returns the address of a source's element for a lane of this step.
func (g *generator) element(s source, lane int) isa.Mem {
	if !g.inLoop {
		return g.rowStart(s)
	}
	f := g.followers[s.id()]
	c := &g.cursors[f.cursor-1]
	base, distance := g.pointer(c.pointer), int64(lane)*int64(c.stride)
	bytes := distance*int64(s.size()) + int64(f.bytes)
	switch {
	case c.counted:
		return isa.At(base, int32(bytes)).Indexed(g.counter, s.size())
	case bytes != int64(int32(bytes)):
		g.asm.Set(isa.Index, distance)
		return isa.At(base, f.bytes).Indexed(isa.Index, s.size())
	}
	return isa.At(base, int32(bytes))
}

// cell returns the address that a lane of copy c of an access names. Computed
// indices must be in the frame already.
func (g *generator) cell(n *node, c, lane int) isa.Mem {
	s := source{n.stream, n.kind == integer}
	switch {
	case n.table != vm.None:
		g.asm.LoadInt(isa.Index, g.element(source{n.table, true}, c*g.lanes+lane))
	case n.args[0] != none:
		g.asm.LoadInt(isa.Index, slot(indicesAt+4*int32(lane)))
	default:
		m := g.element(s, c*g.lanes+lane)
		m.Partial = g.partial
		return m
	}
	if g.inLoop {
		return g.element(s, 0).Indexed(isa.Index, 8) // the stride is 0, so there is no other index
	}
	g.asm.LoadInt(isa.Base, isa.At(isa.Row, offsetField(n.stream)))
	g.asm.Address(isa.Index, isa.At(isa.Base, 0).Indexed(isa.Index, 1))
	g.held = 0
	return isa.At(g.pointer(*g.base(s)), 0).Indexed(isa.Index, 8)
}

// advance moves every cursor past the lanes of a step.
func (g *generator) advance(lanes int) {
	for _, c := range g.cursors {
		if c.stride != 0 && !c.counted {
			g.setPointer(c.pointer, g.element(c.source, lanes))
		}
	}
	if g.counter != 0 {
		g.increase(g.counter, lanes*int(g.counterStride))
	}
	g.increase(isa.Left, -lanes)
}

func (g *generator) increase(r isa.GPR, n int) { g.asm.Address(r, isa.At(r, int32(n))) }
