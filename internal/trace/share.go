package trace

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// To merge the paths of a function, it is run once for each, and the runs have
// much in common. Most nodes are always merged with their equals. While a trace
// is sharing, the rest are too: blocks, guards and the sums that Record keeps apart.
type sharing struct {
	on     bool
	sums   map[sumKey]graph.Ref
	blocks map[uint64]graph.Ref // by hash
	guards map[guardKey]int     // their numbers
	joins  map[[3]graph.Ref]graph.Ref
}

type sumKey struct {
	op   prims.Op
	a, b graph.Ref
}

type guardKey struct {
	cond    graph.Ref
	outcome bool
}

// Share starts or ends the sharing of all that is recorded meanwhile.
func (t *Trace) Share(on bool) {
	s := &t.sharing
	if s.on = on; on && s.sums == nil {
		s.sums, s.blocks, s.guards = make(map[sumKey]graph.Ref), make(map[uint64]graph.Ref), make(map[guardKey]int)
		s.joins = make(map[[3]graph.Ref]graph.Ref)
	}
	clear(s.sums)
	clear(s.blocks)
	clear(s.guards)
	clear(s.joins)
}

// Sharing reports whether the trace is sharing.
func (t *Trace) Sharing() bool { return t.sharing.on }

// shared returns what m has for key if the trace is sharing, and else what add gives.
func shared[K comparable, V any](t *Trace, m map[K]V, key K, add func() V) V {
	if !t.sharing.on {
		return add()
	}
	v, ok := m[key]
	if !ok {
		v = add()
		m[key] = v
	}
	return v
}

// sharedBlock returns an earlier block that has the given number and is made of the
// same things, as same confirms, or else what add gives.
func (t *Trace) sharedBlock(id uint64, operands []graph.Ref, offsets []int32, same func(*Block) bool, add func() graph.Ref) graph.Ref {
	if !t.sharing.on {
		return add()
	}
	for _, a := range operands {
		id = Mix(id, uint64(a))
	}
	for _, at := range offsets {
		id = Mix(id, uint64(at))
	}
	if r := shared(t, t.sharing.blocks, id, add); same(t.Block(r)) && slices.Equal(t.Block(r).Offsets, offsets) {
		return r
	}
	return add()
}

// Mix returns a hash that has taken in one more number.
func Mix(hash, n uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash = (hash*odd + n + 1) * odd
	hash = (hash ^ hash>>32) * odd
	return hash ^ hash>>29
}

// Join returns a where cond is not 0, and b elsewhere. The two come from paths that
// part at cond, and what those go on to do alike is done once, after the choice:
// f(p) and f(q) give f(cond ? p : q). Nodes before first are left as they are.
func (t *Trace) Join(cond, a, b, first graph.Ref) graph.Ref {
	if a == b {
		return a
	}
	return shared(t, t.sharing.joins, [3]graph.Ref{cond, a, b}, func() graph.Ref {
		m, n := *t.At(a), *t.At(b)
		if min(a, b) < first || m.Kind != graph.Prim || n.Kind != graph.Prim || m.Op != n.Op || !t.alike(m, n, first) {
			return t.Intern(graph.PrimNode(prims.Where, [3]graph.Ref{cond, a, b}))
		}
		for i := range m.N {
			m.Args[i] = t.Join(cond, m.Args[i], n.Args[i], first)
		}
		return t.Intern(m)
	})
}

// alike reports whether two nodes of one primitive are worth joining operand by
// operand, which may take a choice for each. Powers are not, since the compiler
// makes use of a known exponent.
func (t *Trace) alike(m, n graph.Node, first graph.Ref) bool {
	choices := 0
	for i, a := range m.Operands() {
		switch b := n.Args[i]; {
		case a == b:
		case m.Op == prims.Pow && i == 1:
			return false
		case min(a, b) < first || t.At(a).Kind != graph.Prim || t.At(b).Kind != graph.Prim || t.At(a).Op != t.At(b).Op:
			choices++
		}
	}
	return choices <= max(1, m.Cost()/2)
}
