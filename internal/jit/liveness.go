package jit

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/vm"
)

// never is the next use of a value that has no more.
const never value = math.MaxInt32

// A usage is what the passes learn about a node. Uses count only within one
// block, the prologue or the body.
type usage struct {
	next     [maxArgs]value // for each operand, the next node that uses it
	first    value          // the first node that uses this one
	loopUses int32          // how often the body uses it
	horizon  int32          // writes that follow its last use
	depth    int32          // the nodes in the longest chain of the body that ends with it
	live     bool
	lazy     bool        // it is a load that its users make for themselves
	home     isa.Operand // where it stays for a whole row; see plan
}

// analyse drops dead nodes and splits the rest into a prologue, which runs once
// for a row, and a body, which runs for each lane.
func (g *generator) analyse() {
	g.usage = zeroed(g.usage, len(g.nodes))
	g.body = g.collect(slices.Grow(g.body[:0], len(g.nodes)), true)
	g.prologue = g.collect(slices.Grow(g.prologue[:0], len(g.nodes)), false)
}

// collect appends the live nodes of one block, and links each use to the next.
func (g *generator) collect(block []value, loop bool) []value {
	for v := range g.usage {
		if loop || g.nodes[v].level == uniform {
			g.usage[v].first = never
		}
	}
	var writes int32
	for v := value(len(g.nodes) - 1); v != none; v-- {
		n, u := &g.nodes[v], &g.usage[v]
		if (n.level != uniform) != loop || !u.live && !n.kind.hasEffect() || n.kind == constant || n.kind == carried {
			continue
		}
		block = append(block, v)
		u.lazy = n.kind == load && n.table == vm.None && n.args[0] == none && g.contiguous(n) &&
			(u.first == never || u.horizon == writes)
		if n.kind == store || n.kind == update {
			writes++
		}
		for i, a := range n.args {
			u.next[i] = g.usage[a].first
		}
		for _, a := range n.args {
			arg := &g.usage[a]
			if arg.first == never {
				arg.horizon = writes
			}
			if n.kind == patch { // its way to Go reads only registers and the frame
				arg.horizon = -1
			}
			if loop {
				arg.loopUses++
			}
			arg.first, arg.live = v, true
		}
	}
	slices.Reverse(block)
	return block
}

// pressure returns how many registers one copy of the body needs for its
// own values.
func (g *generator) pressure() int {
	needsRegister := func(v value) bool {
		n := &g.nodes[v]
		return n.level != uniform && n.kind != carried && !n.kind.hasEffect() && !g.usage[v].lazy
	}
	var live, most int
	for _, v := range g.body {
		args := &g.nodes[v].args
		for i, a := range args {
			if g.usage[v].next[i] == never && needsRegister(a) && !slices.Contains(args[:i], a) {
				live--
			}
		}
		if needsRegister(v) {
			live++
		}
		most = max(most, live)
	}
	return most
}

// depth returns the length of the longest chain of dependent nodes in the body.
func (g *generator) depth() int {
	var most int32
	for _, v := range g.body {
		u := &g.usage[v]
		for _, a := range g.nodes[v].args {
			u.depth = max(u.depth, 1+g.usage[a].depth)
		}
		most = max(most, u.depth)
	}
	return int(most)
}
