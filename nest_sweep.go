package ad

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/prims"
)

var errNestFull = fault.New("Grad", ErrTapeFull, "an inner function has more than %d operations", maxNestNodes)

// give adds d to the derivative of a node.
func (n *nestNode) give(d Var) {
	if n.known {
		d = n.d.Add(d)
	}
	n.d, n.known = d, true
}

// give adds d to the derivative of the elements from first on.
func (a *nestArray) give(d Tensor, first int) {
	if d = d.Reshape(d.Len()); d.Len() != a.value.Len() {
		d = d.Pad(0, first, a.value.Len())
	}
	if a.known {
		d = a.d.Add(d)
	}
	a.d, a.known = d, true
}

// seed adds to the adjoint of t, if that is of this level.
func (r *recorder) seed(op string, t, adjoint Tensor) {
	if i := r.index(op, t.v); i == outside || t.Len() == 0 {
		return
	} else if t.form == single {
		r.nest.nodes[i].give(adjoint.element(op, 0))
	} else {
		r.arrayOf(op, t).give(adjoint, t.at)
	}
}

// active returns the set of operands that are of this level.
func (r *recorder) active(operands []Tensor) (set uint64) {
	for i := range operands {
		if operands[i].v.r == r && operands[i].Len() > 0 {
			set |= 1 << i
		}
	}
	return set
}

// sweepBack turns the seeds into the adjoints of all nodes.
func (r *recorder) sweepBack(op string) {
	n := r.nest
	for i := len(n.nodes) - 1; i >= 0; i-- {
		switch node := &n.nodes[i]; {
		case node.kind == nestIsArray:
			r.sweepArrayBack(op, &n.arrays[node.from[0]])
		case !node.known:
		case node.kind == nestElem:
			a := &n.arrays[node.from[0]]
			if a.loose == outside {
				a.loose, n.spare = len(n.spare), append(n.spare, make([]Var, a.value.Len())...)
			}
			cell := &n.spare[a.loose+int(node.from[1])]
			*cell = cell.Add(node.d)
		case node.kind == nestPrim:
			for k, from := range node.from[:node.op.Arity()] {
				if from != outside && node.op.Differentiable(k) {
					n.nodes[from].give(prims.Chain(variables{}, node.op, k, node.args, node.value, node.d))
				}
			}
		}
	}
}

func (r *recorder) sweepArrayBack(op string, a *nestArray) {
	n := r.nest
	if a.loose != outside {
		a.give(TensorOf(n.spare[a.loose:][:a.value.Len()]), 0)
	}
	switch {
	case !a.known:
	case a.packed:
		for k, element := range n.elements[a.first:][:a.value.Len()] {
			if i := r.index(op, element); i != outside {
				n.nodes[i].give(a.d.element(op, k))
			}
		}
	case a.plan != nil:
		operands := n.operands[a.first:][:len(a.plan.Inputs)]
		active := r.active(operands) & a.plan.Differentiable
		if active == 0 {
			return
		}
		var short [10]Tensor
		all, at := applyPlan(a.plan.Transposed(active), append(r.lowerTensors(op, short[:0], operands), a.value, a.d)), 0
		for i, t := range operands {
			if active>>i&1 != 0 {
				r.seed(op, t, all.view(at, t.shape))
				at += t.Len()
			}
		}
	}
}

// sweepForward turns the tangents of the inputs into those of all nodes.
func (r *recorder) sweepForward(op string) {
	n := r.nest
	for i := range n.nodes {
		switch node := &n.nodes[i]; node.kind {
		case nestIsArray:
			r.sweepArrayForward(op, &n.arrays[node.from[0]])
		case nestElem:
			if a := &n.arrays[node.from[0]]; a.known {
				node.give(a.d.element(op, int(node.from[1])))
			}
		case nestPrim:
			for k, from := range node.from[:node.op.Arity()] {
				if from != outside && n.nodes[from].known && node.op.Differentiable(k) {
					node.give(prims.Chain(variables{}, node.op, k, node.args, node.value, n.nodes[from].d))
				}
			}
		}
	}
}

func (r *recorder) sweepArrayForward(op string, a *nestArray) {
	n := r.nest
	if a.packed {
		n.lowered = n.lowered[:0]
		for _, element := range n.elements[a.first:][:a.value.Len()] {
			d := r.derivative(op, element.Tensor())
			n.lowered = append(n.lowered, d.v)
		}
		a.give(TensorOf(n.lowered), 0)
	}
	if a.plan == nil {
		return
	}
	operands := n.operands[a.first:][:len(a.plan.Inputs)]
	active := r.active(operands) & a.plan.Differentiable
	if active == 0 {
		return
	}
	var short [2][12]Tensor
	tangents := short[0][:0]
	for i, t := range operands {
		if active>>i&1 != 0 {
			tangents = append(tangents, r.derivative(op, t).Reshape(t.Len()))
		}
	}
	joined := tangents[0]
	if len(tangents) > 1 {
		joined = Concat(0, tangents...)
	}
	// The reverse is linear in the adjoint, and its own reverse by that is the
	// tangent. That reads neither the adjoint nor the reverse's result, so
	// anything of the right size can stand for them.
	tangent := a.plan.Transposed(active).Transposed(1 << (len(operands) + 1))
	a.give(applyPlan(tangent, append(r.lowerTensors(op, short[1][:0], operands), a.value, a.value, joined, joined)), 0)
}

// derivative returns the adjoint or tangent that t has been given, or zeros.
func (r *recorder) derivative(op string, t Tensor) Tensor {
	i := r.index(op, t.v)
	if t.form == single {
		if t.v = (Var{}); i != outside {
			t.v = r.nest.nodes[i].d
		}
		return t
	}
	if a := r.arrayOf(op, t); a != nil && a.known {
		return a.d.view(t.at, t.shape)
	}
	return apply(array.Like, nil, r.lowerTensor(op, t), Tensor{})
}
