package graph

import (
	"math"
	"slices"

	"github.com/ad/ad/prims"
)

// A nodeSet finds equal nodes.
//
// Most nodes are among the few users of their latest operand, which are still in
// the cache. Those are listed under that operand, and only the others are hashed.
type nodeSet struct {
	links pages[link]
	// Open addressing. An entry is a node's hash above its Ref plus 1, or 0.
	table  []uint64
	hashed int
	// The table before it last grew, so that a graph that is reset and built again,
	// as the body of a map is on every call, comes to allocate nothing.
	spare []uint64
}

// A link is a node's part in the lists of users. Node 0 uses none, so 0 ends a list.
type link struct {
	users Ref // the head of the list of nodes whose latest operand it is, or crowded
	next  Ref // in the list that it is in
}

// crowded stands for a list that has passed maxListed nodes and been moved to the table.
const crowded Ref = -1

const (
	maxListed    = 16
	minTable     = 32
	maxKeptTable = 1 << 15
)

func (s *nodeSet) link(r Ref) *link { return &s.links.all[r>>pageBits][r&(pageLen-1)] }

func (s *nodeSet) reset() {
	if s.hashed > 0 {
		s.table = s.table[:minTable]
		clear(s.table)
	}
	s.links.reset()
	s.hashed = 0
}

// Intern returns a node equal to n, up to the order of the operands of a sum
// or product, and adds n if there is none. The order given is kept, because
// loop recovery goes by the shape of the source.
func (g *Graph) Intern(n Node) Ref { return g.intern(n.fields()) }

// Prim is Intern for the node that applies op, which is not simplified.
// Operands past its arity must be 0.
func (g *Graph) Prim(op prims.Op, a, b, c Ref) Ref { return g.intern(primFields(op, a, b, c)) }

// Const returns the constant c. Constants are told apart by their bits.
func (g *Graph) Const(c float64) Ref {
	u := math.Float64bits(c)
	return g.internHashed(fields{head: headOf(Const, 0, 0), b: Ref(u >> 32), c: Ref(u)})
}

func (g *Graph) intern(f fields) Ref {
	s, latest := &g.known, f.a
	switch f.operands() {
	case 0:
		return g.internHashed(f)
	case 2:
		latest = max(f.a, f.b)
	case 3:
		latest = max(f.a, f.b, f.c)
	}
	for g.n >= s.links.room {
		s.links.grow()
	}
	list, length := &s.link(latest).users, 0
	if *list == crowded {
		return g.internHashed(f)
	}
	for r := *list; r != 0; r, length = s.link(r).next, length+1 {
		if f.equal(g.At(r).fields()) {
			return r
		}
	}
	added := g.append(f)
	s.link(added).next, *list = *list, added
	if length == maxListed {
		for r := added; r != 0; r = s.link(r).next {
			s.makeRoom()
			s.insert(g.At(r).fields().hash()<<32 | uint64(r+1))
			s.hashed++
		}
		*list = crowded
	}
	return added
}

func (g *Graph) internHashed(f fields) Ref {
	s := &g.known
	s.makeRoom()
	hash, mask := f.hash(), uint64(len(s.table)-1)
	for i := hash; ; i++ {
		switch entry := &s.table[i&mask]; {
		case *entry == 0:
			s.hashed++
			*entry = hash<<32 | uint64(g.append(f)+1)
			return g.n - 1
		case *entry>>32 == hash && f.equal(g.At(Ref(*entry)-1).fields()):
			return Ref(*entry) - 1
		}
	}
}

// makeRoom makes sure that the table can take one more entry.
func (s *nodeSet) makeRoom() {
	if 2*s.hashed >= len(s.table) {
		s.grow()
	}
}

func (s *nodeSet) grow() {
	old, size := s.table, max(minTable, 4*len(s.table))
	if size <= maxKeptTable {
		s.table, s.spare = slices.Grow(s.spare[:0], size)[:size], old
		clear(s.table)
	} else {
		s.table = make([]uint64, 2*len(old))
	}
	// Which entries are in use cannot be predicted, so they are first gathered without a branch.
	n := 0
	for _, entry := range old {
		old[n] = entry
		n += int((entry | -entry) >> 63)
	}
	for _, entry := range old[:n] {
		s.insert(entry)
	}
}

// insert puts in the table an entry that it does not have.
func (s *nodeSet) insert(entry uint64) {
	i, mask := entry>>32, uint64(len(s.table)-1)
	for s.table[i&mask] != 0 {
		i++
	}
	s.table[i&mask] = entry
}

// Seal frees what interning needs, for a graph that will grow no more.
func (g *Graph) Seal() { g.known = nodeSet{} }

// fields is a Node in a form that Go keeps in registers, as it does no array. A Node
// that is built and then copied makes the processor wait for the stores of its parts.
type fields struct {
	head    uint32 // Kind, Op, N and Finite, a byte each from the lowest
	a, b, c Ref
}

func headOf(kind Kind, op prims.Op, operands uint8) uint32 {
	return uint32(kind) | uint32(op)<<8 | uint32(operands)<<16
}

func primFields(op prims.Op, a, b, c Ref) fields {
	return fields{headOf(Prim, op, uint8(op.Arity())), a, b, c}
}

func (n *Node) fields() fields {
	head := headOf(n.Kind, n.Op, n.N)
	if n.Finite {
		head |= 1 << 24
	}
	return fields{head, n.Args[0], n.Args[1], n.Args[2]}
}

func (n *Node) set(f fields) {
	n.Kind, n.Op, n.N, n.Finite = Kind(f.head), prims.Op(f.head>>8), f.operands(), f.head>>24 != 0
	n.Args[0], n.Args[1], n.Args[2] = f.a, f.b, f.c
}

func (f fields) operands() uint8 { return uint8(f.head >> 16) }

func (f fields) commutes() bool {
	const binary = uint32(Prim) | 2<<16
	return f.head == binary|uint32(prims.Add)<<8 || f.head == binary|uint32(prims.Mul)<<8
}

func (f fields) equal(e fields) bool {
	return f.head == e.head && f.c == e.c && (f.a == e.a && f.b == e.b || f.a == e.b && f.b == e.a && f.commutes())
}

// hash returns 32 bits that equal nodes share.
func (f fields) hash() uint64 {
	const odd = 0x9e3779b97f4a7c15
	if f.commutes() {
		f.a, f.b = min(f.a, f.b), max(f.a, f.b)
	}
	h := (uint64(uint32(f.a))<<32 | uint64(uint32(f.b))) * odd
	return (h ^ h>>32 ^ uint64(uint32(f.c))<<24 ^ uint64(f.head)) * odd >> 32
}
