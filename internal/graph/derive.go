package graph

import "github.com/ad/ad/prims"

// Activate marks each node through which a derivative flows from one that is
// already marked. It looks at the first len(active) nodes.
func (g *Graph) Activate(active []bool) {
	for r := range active {
		n := g.At(Ref(r))
		for i, a := range n.Operands() {
			active[r] = active[r] || active[a] && n.Differentiable(i)
		}
	}
}

// Accumulate adds the derivative d to *sum, where None stands for zero.
func (g *Graph) Accumulate(sum *Ref, d Ref) {
	if c, ok := g.Constant(d); ok && c == 0 {
		return
	}
	if *sum != None {
		d = g.Do(prims.Add, *sum, d)
	}
	*sum = d
}

// Reverse sweeps the first len(adjoints) nodes backwards, adding the nodes that
// compute their adjoints. On entry adjoints holds the seeds, and None elsewhere.
func (g *Graph) Reverse(adjoints []Ref, active []bool) {
	for r := Ref(len(adjoints)) - 1; r >= 0; r-- {
		if adjoints[r] == None {
			continue
		}
		n := *g.At(r)
		for i, a := range n.Operands() {
			if active[a] && n.Differentiable(i) {
				g.Accumulate(&adjoints[a], prims.Chain(chainRule{g}, n.Op, i, n.Args, r, adjoints[r]))
			}
		}
	}
}

// A chainRule is a [prims.Builder] whose masked products are [Node.InChain].
type chainRule struct{ *Graph }

func (c chainRule) Apply(op prims.Op, args [prims.MaxArity]Ref) Ref {
	if op == prims.MulZero {
		return c.apply(op, args, chainMark)
	}
	return c.Graph.Apply(op, args)
}

// Reached returns, for each active node, one that is 1 where a derivative of
// result is routed to it at all and 0 elsewhere, or None if none ever is.
func (g *Graph) Reached(result Ref, active []bool) []Ref {
	reached, always := Absent(len(active)), g.Const(1)
	reached[result] = always
	for r := result; r >= 0; r-- {
		n := *g.At(r)
		for i, a := range n.Operands() {
			if reached[r] == None || !active[a] || !n.Differentiable(i) || reached[a] == always {
				continue
			}
			by := reached[r]
			if n.Op.Routes() {
				by = prims.Chain(g, n.Op, i, n.Args, r, by)
			}
			if reached[a] != None && by != always {
				by = g.Do(prims.Max, reached[a], by)
			}
			reached[a] = by
		}
	}
	return reached
}

// Absent returns n times None.
func Absent[N ~int | ~int32](n N) []Ref {
	refs := make([]Ref, n)
	for i := range refs {
		refs[i] = None
	}
	return refs
}
