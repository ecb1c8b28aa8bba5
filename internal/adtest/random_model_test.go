package adtest

import "slices"

// A model is a small reverse-mode differentiator on bounded numbers. Its partial
// derivatives are nodes too, so it has every order. A selection is simply the
// node selected, so the model needs no masks, and 0·∞ is unknown to it.
type model struct{ nodes []*node }

// A node is a number in a model. A constant has no operands and the id −1.
type node struct {
	bounded
	model    *model
	id       int
	operands []*node
	rule     rule
	partials []num // what the rule gave, once it has been needed
}

// A rule returns the partial derivatives of z by its operands x and y.
type rule func(z, x, y num) []num

func (m *model) constant(b bounded) num { return num{node: &node{bounded: b, model: m, id: -1}} }

func (m *model) variable(b bounded, r rule, operands ...*node) num {
	n := &node{bounded: b, model: m, id: len(m.nodes), operands: operands, rule: r}
	m.nodes = append(m.nodes, n)
	return num{node: n}
}

// operation returns the result b of an operation with the rule r.
func operation(b bounded, r rule, operands ...num) num {
	m, nodes := operands[0].node.model, mapped(operands, func(a num) *node { return a.node })
	if !slices.ContainsFunc(nodes, func(n *node) bool { return n.id >= 0 }) {
		return m.constant(b)
	}
	return m.variable(b, r, nodes...)
}

// rough returns the value b of a function whose derivatives are unknown, as at a kink.
func rough(b bounded, operands ...num) num {
	return operation(b, func(_, _, _ num) []num {
		return slices.Repeat([]num{rough(unknown, operands...)}, len(operands))
	}, operands...)
}

func (n *node) partial(k int) num {
	if n.partials == nil {
		n.partials = n.rule(num{node: n}, num{node: n.operands[0]}, num{node: n.operands[len(n.operands)-1]})
	}
	return n.partials[k]
}

// fresh returns copies of x that are the newest variables, to differentiate by.
func (m *model) fresh(x []num) []num {
	return mapped(x, func(a num) num {
		return m.variable(a.node.bounded, func(z, _, _ num) []num { return []num{z.like(1)} }, a.node)
	})
}

// sweep returns the derivative of Σ seeds[i]·y[i] by x, which came from fresh.
// Its arithmetic is on nodes, or on plain numbers if no higher order is needed.
func sweep[T any](y []num, seeds []T, x []num, zero T, plus func(a, b T) T, times func(a T, partial num) T) []T {
	if len(x) == 0 {
		return nil
	}
	first, last := x[0].node.id, x[len(x)-1].node.id
	for _, a := range y {
		last = max(last, a.node.id)
	}
	adjoints, reached := slices.Repeat([]T{zero}, last+1-first), make([]bool, last+1-first)
	add := func(to *node, term T) {
		i := to.id - first
		if reached[i] {
			term = plus(adjoints[i], term)
		}
		adjoints[i], reached[i] = term, true
	}
	for i, a := range y {
		if a.node.id >= first {
			add(a.node, seeds[i])
		}
	}
	for i := last - first; i >= len(x); i-- {
		n := x[0].node.model.nodes[first+i]
		for k, operand := range n.operands {
			if reached[i] && operand.id >= first {
				add(operand, times(adjoints[i], n.partial(k)))
			}
		}
	}
	return adjoints[:len(x)]
}

// pullback returns the derivative of Σ seeds[i]·y[i] by x, in nodes.
func (m *model) pullback(y, seeds, x []num) []num {
	return sweep(y, seeds, x, m.constant(bounded{}), num.add, num.mul)
}

// pushforward returns the derivative of y along v. A pullback is linear in its
// seeds, so this is the pullback of a pullback by those.
func (m *model) pushforward(y, x, v []num) []num {
	seeds := m.fresh(slices.Repeat([]num{m.constant(bounded{})}, len(y)))
	return m.pullback(m.pullback(y, seeds, x), v, seeds)
}

// jacobian returns the derivatives of y by x, row by row.
func jacobian(y, x []num) (entries []bounded) {
	times := func(a bounded, partial num) bounded { return a.times(partial.node.bounded) }
	for i := range y {
		entries = append(entries, sweep(y[i:i+1], []bounded{exactly(1)}, x, bounded{}, bounded.plus, times)...)
	}
	return entries
}

// blurred returns y with errors, in it and in all its derivatives, in proportion
// to x as a whole. That is all that a factorisation promises: it may leave
// rounding where the model's formula has an exact zero.
func blurred(y, x []num) []num { return blurredBy(unit, y, x) }

// blurredBy is blurred for a given relative error.
func blurredBy(err float64, y, x []num) []num {
	if len(x) == 0 || x[0].node == nil {
		return y
	}
	whole := sum(x[0], mapped(x, func(a num) num { return a.call("Asinh").call("Softplus") }))
	whole = whole.scale(1 / float64(len(x))).call("Exp").scale(float64(len(x)))
	return mapped(y, func(a num) num { return a.add(whole.mul(a.node.model.constant(bounded{err: err}))) })
}

func mapped[T, U any](s []T, f func(T) U) []U {
	out := make([]U, len(s))
	for i, a := range s {
		out[i] = f(a)
	}
	return out
}

func tabulate[T any](n int, f func(i int) T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = f(i)
	}
	return out
}
