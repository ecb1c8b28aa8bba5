package graph

import (
	"math"
	"slices"

	"github.com/ad/ad/prims"
)

// A nodeSet finds equal nodes.
//
// Most nodes are the only user of their latest operand, which is still in the
// cache. Those are filed under that operand, and only the others are hashed.
type nodeSet struct {
	// By node, the first one whose latest operand it is, or 0 for none.
	firstUser []Ref
	// Open addressing. An entry is a node's hash above its Ref plus 1, or 0.
	table  []uint64
	hashed int
	// The table before it last grew, so that a graph that is reset and built again,
	// as the body of a map is on every call, comes to allocate nothing.
	spare []uint64
}

const (
	minTable     = 32
	maxKeptTable = 1 << 15
)

func (s *nodeSet) reset() {
	if s.hashed > 0 {
		s.table = s.table[:minTable]
		clear(s.table)
	}
	s.firstUser, s.hashed = s.firstUser[:0], 0
}

// Intern returns a node equal to n, up to the order of the operands of a sum
// or product, and adds n if there is none. The order given is kept, because
// loop recovery goes by the shape of the source.
func (g *Graph) Intern(n Node) Ref {
	s := &g.known
	if n.N > 0 {
		latest := n.Args[0]
		for _, a := range n.Args[1:n.N] {
			latest = max(latest, a)
		}
		if int(latest) >= len(s.firstUser) {
			s.cover(g.n)
		}
		user := &s.firstUser[latest]
		if *user == 0 {
			*user = g.Append(n)
			return *user
		} else if g.At(*user).equal(&n) {
			return *user
		}
	}
	if 2*s.hashed >= len(s.table) {
		s.grow()
	}
	hash, mask := n.hash(), uint64(len(s.table)-1)
	for i := hash; ; i++ {
		switch entry := &s.table[i&mask]; {
		case *entry == 0:
			s.hashed++
			*entry = hash<<32 | uint64(g.Append(n)+1)
			return g.n - 1
		case *entry>>32 == hash && g.At(Ref(*entry)-1).equal(&n):
			return Ref(*entry) - 1
		}
	}
}

// cover extends firstUser past the first n nodes.
func (s *nodeSet) cover(n Ref) {
	old, size := len(s.firstUser), int(n+n/2+16)
	s.firstUser = slices.Grow(s.firstUser, size-old)[:size]
	clear(s.firstUser[old:])
}

func (s *nodeSet) grow() {
	old, size := s.table, max(minTable, 2*len(s.table))
	if size <= maxKeptTable {
		s.table, s.spare = slices.Grow(s.spare[:0], size)[:size], old
		clear(s.table)
	} else {
		s.table = make([]uint64, size)
	}
	mask := uint64(len(s.table) - 1)
	for _, entry := range old {
		if entry == 0 {
			continue
		}
		i := entry >> 32
		for s.table[i&mask] != 0 {
			i++
		}
		s.table[i&mask] = entry
	}
}

// Const returns the constant c. Constants are told apart by their bits.
func (g *Graph) Const(c float64) Ref {
	u := math.Float64bits(c)
	return g.Intern(Node{Kind: Const, Args: [3]Ref{0, Ref(u >> 32), Ref(u)}})
}

// Seal frees what interning needs, for a graph that will grow no more.
func (g *Graph) Seal() { g.known = nodeSet{} }

func (n *Node) commutes() bool { return n.Is(prims.Add) || n.Is(prims.Mul) }

func (n *Node) equal(m *Node) bool {
	return *n == *m || n.commutes() && m.Is(n.Op) && n.Args[0] == m.Args[1] && n.Args[1] == m.Args[0]
}

// hash returns 32 bits that equal nodes share.
func (n *Node) hash() uint64 {
	const odd = 0x9e3779b97f4a7c15
	a, b := n.Args[0], n.Args[1]
	if a > b && n.commutes() {
		a, b = b, a
	}
	h := (uint64(uint32(a))<<32 | uint64(uint32(b))) * odd
	h = (h ^ h>>32 ^ uint64(uint32(n.Args[2]))<<16 ^ uint64(n.Kind)<<8 ^ uint64(n.Op)) * odd
	return h >> 32
}
