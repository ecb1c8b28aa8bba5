package sparse

import "slices"

// A Set is a set of columns in a [Sets]. The zero Set is empty.
type Set int32

// Sets holds sets that are built by union. A union takes amortised constant
// time, because large ones are put off: a sum of n terms does not cost n².
type Sets struct {
	cols    int
	nodes   []node
	members []int32 // of the listed sets

	// Scratch for list.
	visit   int32
	colSeen []int32
	stack   []Set
}

// A node is a listed set, members[a:b], or else the union of the sets a and b.
type node struct {
	a, b  int32
	depth int32 // of the unions under it; 0 if it is listed
	least int32 // it has at least so many members
	seen  int32
}

const smallSet = 8

// NewSets returns a store for sets of columns below cols.
func NewSets(cols int) *Sets {
	s := &Sets{cols: cols, nodes: make([]node, 1, 1+2*cols), colSeen: make([]int32, cols)}
	for j := range int32(cols) {
		s.members = append(s.members, j)
		s.nodes = append(s.nodes, s.listedFrom(int(j)))
	}
	return s
}

// Only returns the set whose one member is j.
func (s *Sets) Only(j int) Set { return Set(1 + j) }

// Bytes returns the memory in use.
func (s *Sets) Bytes() int64 { return 20*int64(len(s.nodes)) + 4*int64(len(s.members)) }

func (s *Sets) listedFrom(first int) node {
	return node{a: int32(first), b: int32(len(s.members)), least: int32(len(s.members) - first)}
}

// Union returns the union of a and b.
func (s *Sets) Union(a, b Set) Set {
	if a == b || a == 0 || b == 0 {
		return max(a, b)
	}
	x, y := s.shallow(a), s.shallow(b)
	if x.least < y.least {
		a, b, x, y = b, a, y, x
	}
	union := node{a: int32(a), b: int32(b), depth: max(x.depth, y.depth) + 1, least: x.least}
	if union.depth == 1 && x.least <= smallSet {
		first := len(s.members)
		s.members = merge(s.members, s.members[x.a:x.b], s.members[y.a:y.b])
		if union = s.listedFrom(first); union.least == x.least {
			s.members = s.members[:first]
			return a
		}
	} else if int(x.least) == s.cols {
		return a
	}
	s.nodes = append(s.nodes, union)
	return Set(len(s.nodes) - 1)
}

// shallow returns the node of a, which it lists first if its unions have paid
// for that. Otherwise every step of a recurrence would have to search all before it.
func (s *Sets) shallow(a Set) node {
	if n := &s.nodes[a]; n.depth/2 > n.least {
		s.list(a)
	}
	return s.nodes[a]
}

// list returns the members of a in order, and keeps them.
func (s *Sets) list(a Set) []int32 {
	if s.nodes[a].depth > 0 {
		first := len(s.members)
		s.visit++
		for s.stack = append(s.stack, a); len(s.stack) > 0; {
			n := &s.nodes[s.stack[len(s.stack)-1]]
			if s.stack = s.stack[:len(s.stack)-1]; n.seen == s.visit {
				continue
			}
			if n.seen = s.visit; n.depth > 0 {
				s.stack = append(s.stack, Set(n.a), Set(n.b))
				continue
			}
			for _, j := range s.members[n.a:n.b] {
				if s.colSeen[j] != s.visit {
					s.colSeen[j], s.members = s.visit, append(s.members, j)
				}
			}
		}
		slices.Sort(s.members[first:])
		s.nodes[a] = s.listedFrom(first)
	}
	return s.members[s.nodes[a].a:s.nodes[a].b]
}

// Len returns the number of members of a.
func (s *Sets) Len(a Set) int { return len(s.list(a)) }

// Equal reports whether a and b have the same members.
func (s *Sets) Equal(a, b Set) bool { return a == b || slices.Equal(s.list(a), s.list(b)) }

// Pattern returns the pattern with the given rows, or nil if that would have
// more than most entries.
func (s *Sets) Pattern(rows []Set, most int) *Pattern {
	p := &Pattern{Cols: s.cols, Start: make([]int32, 1, len(rows)+1)}
	entries := 0
	for _, row := range rows {
		if entries += int(s.nodes[row].least); entries > most {
			return nil
		}
	}
	p.Index = make([]int32, 0, entries)
	for _, row := range rows {
		members := s.list(row)
		if len(members) > most-len(p.Index) {
			return nil
		}
		p.Index = append(p.Index, members...)
		p.Start = append(p.Start, int32(len(p.Index)))
	}
	return p
}
