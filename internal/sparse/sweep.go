package sparse

import "slices"

// A Graph is a computation with its partial derivatives, as a tape holds it.
type Graph struct {
	// The first nodes are the columns, and their counts are ignored. Each other
	// has so many edges, which follow those of the node before it.
	Cols     int
	Counts   []uint32
	Sources  []uint32
	Partials []float64

	// Idle has the edges that carry no derivative at this point but would at
	// another, such as that to the smaller operand of a maximum, in order of node.
	Idle []Edge
	// Whole is set if there are no other such edges.
	Whole bool

	Results []int64 // the node of each row, or −1 for a constant
}

// An Edge leads from a node to one of its operands.
type Edge struct{ Node, Source uint32 }

// A Sweeper finds the Jacobian of a graph, and its pattern. For each row, it visits
// only the nodes which that depends on. It reuses its memory.
type Sweeper struct {
	Pattern
	Values []float64

	g     *Graph
	nodes []sweptNode // with one more, where the edges end
	stack []uint32
}

type sweptNode struct {
	adjoint     float64
	edges, idle uint32 // the first of each
	pending     uint32 // edges to it, from the nodes of the row in hand, that are still to be swept
}

// Sweep sets the pattern and the values. It gives up, and returns false, once it
// has met each node and edge so many times on average, or has too many entries.
func (s *Sweeper) Sweep(g *Graph, passes, maxEntries int) bool {
	s.start(g)
	defer func() { s.g = nil }()
	work := int64(passes) * int64(len(g.Counts)+len(g.Sources)+len(g.Results))
	for _, result := range g.Results {
		if result >= 0 {
			work -= s.reach(uint32(result))
			s.sweepRow(uint32(result))
		}
		if s.Start = append(s.Start, int32(len(s.Index))); work < 0 || len(s.Index) > maxEntries {
			return false
		}
	}
	return true
}

func (s *Sweeper) start(g *Graph) {
	s.g, s.Pattern, s.Values = g, Pattern{g.Cols, append(s.Start[:0], 0), s.Index[:0]}, s.Values[:0]
	s.nodes = slices.Grow(s.nodes[:0], len(g.Counts)+1)
	var next sweptNode
	for n, count := range g.Counts {
		if s.nodes = append(s.nodes, next); n >= g.Cols {
			next.edges += count
		}
		for int(next.idle) < len(g.Idle) && int(g.Idle[next.idle].Node) == n {
			next.idle++
		}
	}
	s.nodes = append(s.nodes, next)
}

// reach counts the edges to each node that a result depends on, and returns its work.
func (s *Sweeper) reach(result uint32) (work int64) {
	nodes, stack := s.nodes, append(s.stack[:0], result)
	meet := func(source uint32) {
		if nodes[source].pending++; nodes[source].pending == 1 {
			stack = append(stack, source)
		}
	}
	for len(stack) > 0 {
		n := stack[len(stack)-1]
		node, next := &nodes[n], &nodes[n+1]
		stack, work = stack[:len(stack)-1], work+1+int64(next.edges-node.edges)
		for _, source := range s.g.Sources[node.edges:next.edges] {
			meet(source)
		}
		for _, e := range s.g.Idle[node.idle:next.idle] {
			meet(e.Source)
		}
	}
	s.stack = stack
	return work
}

// sweepRow appends the entries of a result that has been reached. It sweeps each
// node once its adjoint is complete, and leaves all as they were before reach.
func (s *Sweeper) sweepRow(result uint32) {
	nodes, stack, first := s.nodes, append(s.stack[:0], result), len(s.Index)
	leave := func(source uint32) {
		if nodes[source].pending--; nodes[source].pending == 0 {
			stack = append(stack, source)
		}
	}
	for nodes[result].adjoint = 1; len(stack) > 0; {
		n := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; int(n) < s.Cols {
			s.Index = append(s.Index, int32(n))
			continue
		}
		node, next := &nodes[n], &nodes[n+1]
		for e := node.edges; e < next.edges; e++ {
			if node.adjoint != 0 {
				nodes[s.g.Sources[e]].adjoint += node.adjoint * s.g.Partials[e]
			}
			leave(s.g.Sources[e])
		}
		for _, e := range s.g.Idle[node.idle:next.idle] {
			leave(e.Source)
		}
		node.adjoint = 0
	}
	slices.Sort(s.Index[first:])
	for _, j := range s.Index[first:] {
		s.Values, nodes[j].adjoint = append(s.Values, nodes[j].adjoint), 0
	}
	s.stack = stack
}

// Arrange stores the matrix in dst, as the entries of another pattern of its shape.
// An entry that the sweep did not find is 0.
func (s *Sweeper) Arrange(dst []float64, p *Pattern) {
	for i := range p.Rows() {
		at, end := s.Start[i], s.Start[i+1]
		for k := p.Start[i]; k < p.Start[i+1]; k++ {
			for at < end && s.Index[at] < p.Index[k] {
				at++
			}
			if dst[k] = 0; at < end && s.Index[at] == p.Index[k] {
				dst[k] = s.Values[at]
			}
		}
	}
}
