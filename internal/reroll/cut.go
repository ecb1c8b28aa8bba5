package reroll

import (
	"maps"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A cutter decides which nodes are the roots of trees.
//
// A tree takes in every node that no other tree uses, so typically all the work
// for one row of data, and is then strictly a small DAG. Where that gives a
// tree that is huge or one of a kind, it is cut again at each shared node.
type cutter struct {
	t     *trace.Trace
	to    *target.Target
	marks []mark
	owner []graph.Ref // the root whose tree has the node
	count []int32     // by turns the node's chain length, size of tree, hash, and size again once trees are cut

	terms      []term // of all reductions, the last first
	operations int
}

type mark uint16

const (
	used      mark = 1 << iota
	operation      // it is used, and is no leaf
	reused         // by more than one operand
	compared       // by an operation that needs its exact value
	shared         // by more than one tree
	root           // its value is stored
	summand        // the root of a tree that goes straight into a reduction or block
	reduced        // a reduction
	chained        // inside a long chain
	absorbed       // inside a chain whose place a reduction has taken
	hasShare       // a root with a reused node in its tree
	recut          // a root whose tree is to be cut again
)

// A term is an operand of a flattened reduction.
type term struct {
	of, node graph.Ref
	negated  bool
}

// operand returns the term that operand i of n is, where n is the node of t.
func (t term) operand(n *graph.Node, i int) term {
	return term{t.of, n.Args[i], t.negated != (i == 1 && n.Is(prims.Sub))}
}

func cut(t *trace.Trace, results []graph.Ref) *cutter {
	c := &cutter{t: t, to: t.Program.For(), marks: make([]mark, t.Len()), owner: graph.Absent(t.Len()), count: make([]int32, t.Len())}
	c.countUses(results)
	c.measureChains()
	c.assignOwners()
	c.findRare()
	c.cutAgain()
	return c
}

func (c *cutter) has(r graph.Ref, m mark) bool { return c.marks[r]&m != 0 }

// computed reports whether n is an operation, as opposed to a leaf of any tree.
func computed(n *graph.Node) bool {
	return n.Kind == graph.Prim || n.Kind == graph.Take || n.Kind == graph.Guard
}

func (c *cutter) countUses(results []graph.Ref) {
	use := func(r graph.Ref, m mark) {
		if c.has(r, used) {
			m |= reused
		}
		c.marks[r] |= used | m
	}
	for _, r := range results {
		use(r, 0)
	}
	for r := c.t.Len() - 1; r >= 0; r-- {
		if !c.has(r, used) {
			continue
		}
		n := c.t.At(r)
		operands, m := n.Operands(), mark(0)
		switch {
		case n.Kind == graph.Block:
			operands = c.t.Block(r).Operands
		case n.Is(prims.Mul) && n.Args[0] == n.Args[1]:
			operands = operands[:1]
		case n.Is(prims.Min), n.Is(prims.Max), n.Is(prims.Step), n.Is(prims.Less), n.Is(prims.Equal):
			m = compared
		}
		if computed(n) {
			c.operations++
			c.marks[r] |= operation
		}
		for _, a := range operands {
			use(a, m)
		}
	}
}

// link reports whether a continues the chain of associative operations that n is in.
func (c *cutter) link(n *graph.Node, a graph.Ref) bool {
	return c.marks[a]&(operation|reused) == operation && continues(n, c.t.At(a))
}

// continues reports whether n and its operand m are the same associative operation.
func continues(n, m *graph.Node) bool {
	switch {
	case trace.IsSum(n):
		return trace.IsSum(m)
	case n.Kind == graph.Guard:
		return m.Kind == graph.Guard
	case n.Is(prims.Min), n.Is(prims.Max), n.Is(prims.LogAddExp), n.Is(prims.Mul) && n.Args[0] != n.Args[1]:
		return m.Is(n.Op)
	}
	return false
}

// length returns the number of terms that operand i brings to the chain of n.
func (c *cutter) length(n *graph.Node, i int) int32 {
	if c.link(n, n.Args[i]) {
		return c.count[n.Args[i]]
	}
	return 1
}

func (c *cutter) measureChains() {
	for r := range c.t.Len() {
		if !c.has(r, operation) {
			continue
		} else if n := c.t.At(r); n.N == 2 {
			c.count[r] = c.length(n, 0) + c.length(n, 1)
		}
	}
}

// chainTerms appends the terms of the chain that ends at r, and marks its links with m. It follows the
// spine to its end, but enters a side branch only if that is long too, so that
// a term such as a + b stays whole.
func (c *cutter) chainTerms(r graph.Ref, m mark) {
	if most := int(c.count[r]); cap(c.terms)-len(c.terms) < most {
		c.terms = slices.Grow(c.terms, len(c.terms)+most) // append would grow by only a quarter
	}
	for todo := append(make([]term, 0, 8), term{of: r, node: r}); len(todo) > 0; {
		at := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		n, spine := c.t.At(at.node), 0
		if c.length(n, 1) > c.length(n, 0) {
			spine = 1
		}
		for more := true; more; n = c.t.At(at.node) {
			c.marks[at.node] |= m
			side := at.operand(n, 1-spine)
			if int(c.length(n, 1-spine)) >= c.to.MinChain {
				todo = append(todo, side)
			} else {
				c.terms = append(c.terms, side)
			}
			at = at.operand(n, spine)
			more = c.link(n, at.node)
			if !more {
				c.terms = append(c.terms, at)
			}
		}
	}
}

func (c *cutter) assignOwners() {
	for r := c.t.Len() - 1; r >= 0; r-- {
		if !c.has(r, used) || c.has(r, absorbed) {
			continue
		}
		n := c.t.At(r)
		if n.Kind == graph.Block {
			for _, a := range c.t.Block(r).Operands {
				c.feed(a)
			}
		}
		if !c.has(r, operation) {
			continue
		}
		if first := len(c.terms); int(c.count[r]) >= c.to.MinChain && !c.has(r, chained) {
			if c.reducible(n) {
				c.chainTerms(r, chained|absorbed)
				c.marks[r] = c.marks[r]&^summand | root | reduced
				for _, t := range c.terms[first:] {
					c.feed(t.node)
				}
				continue
			}
			// The chain stays as it is, but its terms can be computed together.
			c.chainTerms(r, chained)
			for _, t := range c.terms[first:] {
				c.marks[t.node] |= root
			}
			c.terms = c.terms[:first]
		}
		c.own(r, n)
	}
}

// reducible reports whether the terms of a chain that ends in n may be taken in any order.
func (c *cutter) reducible(n *graph.Node) bool {
	return trace.IsSum(n) && !c.to.Strict || n.Kind == graph.Guard
}

// feed notes that a reduction or a block takes r.
func (c *cutter) feed(r graph.Ref) {
	if c.has(r, reused) {
		c.marks[r] |= shared
	} else {
		c.marks[r] |= summand
	}
}

// own puts r, whose users all have owners, in a tree.
func (c *cutter) own(r graph.Ref, n *graph.Node) {
	if c.has(r, shared) && !c.has(r, root) && c.share(r, n) {
		return
	}
	if c.has(r, root|summand) {
		c.owner[r], c.count[r] = r, 0
	}
	owner := c.owner[r]
	c.count[owner]++
	if int(c.count[owner]) > c.to.MaxSharingTree {
		c.marks[owner] |= recut
	}
	if owner != r && c.has(r, reused) {
		c.marks[owner] |= hasShare
	}
	for _, a := range n.Operands() {
		if c.owner[a] != graph.None && c.owner[a] != owner {
			c.marks[a] |= shared
		}
		c.owner[a] = owner
	}
}

// share makes a node that several trees use a root, or has each of them repeat
// it, and reports the latter. Hash-consing merges w·1 across the rows of a data
// set; if that were a root, each row would gather it.
func (c *cutter) share(r graph.Ref, n *graph.Node) bool {
	// Repeated, a product may be fused into one sum and rounded for another.
	if (trace.IsSum(n) || n.Is(prims.Mul)) && !c.has(r, compared) {
		for i, a := range n.Operands() {
			if c.t.At(n.Args[1-i]).Kind == graph.Const && (c.has(a, reused) || !computed(c.t.At(a))) {
				c.marks[a] |= root
				c.owner[r] = graph.None
				return true
			}
		}
	}
	c.marks[r] |= root
	return false
}

// inTree reports whether r is an operation with an owner.
func (c *cutter) inTree(r graph.Ref) bool {
	return c.marks[r]&(operation|reduced) == operation && c.owner[r] != graph.None
}

// findRare marks the trees with shared nodes whose form few others have.
func (c *cutter) findRare() {
	alike := make(map[int32]int32)
	for r := range c.t.Len() {
		if !c.inTree(r) || !c.has(c.owner[r], hasShare) {
			continue
		}
		n := c.t.At(r)
		hash := uint32(n.Op) + 2
		for _, a := range n.Operands() {
			if hash *= 0x9e3779b1; c.inTree(a) && !c.has(a, root) {
				hash += uint32(c.count[a])
			}
			hash ^= hash >> 15
		}
		c.count[r] = int32(hash)
		if c.has(r, hasShare) {
			alike[c.count[r]]++
		}
	}
	maps.DeleteFunc(alike, func(_, trees int32) bool { return int(trees) >= c.to.MinAlike })
	for r := graph.Ref(0); r < c.t.Len() && len(alike) > 0; r++ {
		if c.has(r, hasShare) && alike[c.count[r]] > 0 {
			c.marks[r] |= recut
		}
	}
}

func (c *cutter) cutAgain() {
	for r := range c.t.Len() {
		if !c.inTree(r) || !c.has(c.owner[r], recut) || c.owner[r] == r {
			continue
		}
		n := c.t.At(r)
		c.count[r] = 1
		for _, a := range n.Operands() {
			if c.inTree(a) && !c.has(a, root) {
				c.count[r] += c.count[a]
			}
		}
		if c.has(r, reused) {
			c.share(r, n)
		} else if int(c.count[r]) >= c.to.MaxCutTree {
			c.marks[r] |= root
		}
	}
}

// termsOf removes and returns the terms of r, which must be the earliest
// reduction left, in the order that they were traced.
func (c *cutter) termsOf(r graph.Ref) []term {
	first := len(c.terms)
	for first > 0 && c.terms[first-1].of == r {
		first--
	}
	terms := c.terms[first:]
	c.terms = c.terms[:first]
	slices.Reverse(terms)
	return terms
}
