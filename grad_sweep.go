package ad

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/internal/target"
)

// give adds d to the derivative of a node.
func (n *nestNode) give(d Var) {
	if n.known {
		d = n.d.Add(d)
	}
	n.d, n.known = d, true
}

// position returns where in its array a node of the kind nestTaken is.
func (n *nestNode) position() Var { return n.args[0].AddConst(float64(n.from[1])) }

// give adds d to the derivative of a whole array.
func (r *recorder) give(op string, a *nestArray, d Tensor) {
	if d = d.Reshape(d.Len()); !a.known {
		r.hold(op, d.heapBytes())
	} else {
		d = a.d.Add(d)
	}
	a.d, a.known = d, true
}

// seed adds to the adjoint of t, if that is of this level.
func (r *recorder) seed(op string, t, adjoint Tensor) {
	if i := r.index(op, t.v); i == outside || t.Len() == 0 {
		return
	} else if t.form == single {
		r.nest.node(i).give(adjoint.element(op, 0))
	} else {
		r.seedView(op, r.arrayOf(op, t), adjoint, t.at)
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
	for i := n.nodes.Len() - 1; i >= 0; i-- {
		switch node := n.nodes.At(i); {
		case node.kind == nestIsArray:
			r.sweepArrayBack(op, n.array(node))
		case !node.known:
		case node.kind == nestElem:
			a := n.array(node)
			if a.loose == outside {
				r.hold(op, appendFactor*varBytes*int64(a.value.Len()))
				a.loose, n.spare = len(n.spare), append(n.spare, make([]Var, a.value.Len())...)
			}
			cell := &n.spare[a.loose+int(node.from[1])]
			*cell = cell.Add(node.d)
		case node.kind == nestTaken:
			r.deferPart(op, n.array(node), node.d.Tensor(), node.position().Tensor())
		case node.kind == nestPrim:
			for k := range node.from {
				if from, rule := node.from[k], chainRules[node.op].by[k]; from != outside && rule != nil {
					n.node(from).give(rule.variable(node, node.d))
				}
			}
		}
	}
}

func (r *recorder) sweepArrayBack(op string, a *nestArray) {
	n := r.nest
	if a.loose != outside {
		r.give(op, a, TensorOf(n.spare[a.loose:][:a.value.Len()]))
	}
	r.giveParts(op, a)
	switch {
	case !a.known:
	case a.packed:
		for k := range a.value.Len() {
			if i := r.index(op, *n.elements.At(a.first + k)); i != outside {
				n.node(i).give(a.d.element(op, k))
			}
		}
	case a.plan != nil:
		var short [2][10]Tensor
		operands := n.operands.Read(short[0][:0], a.first, len(a.plan.Inputs))
		active := r.active(operands) & a.plan.Differentiable
		if active == 0 || r.deferSelection(op, a.plan, operands, a.d) {
			return
		}
		all, at := applyPlan(a.plan.Transposed(active), append(r.unwrapTensors(op, short[1][:0], operands), a.value, a.d)), 0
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
	for i := range n.nodes.Len() {
		switch node := n.nodes.At(i); node.kind {
		case nestIsArray:
			r.sweepArrayForward(op, n.array(node))
		case nestElem:
			if a := n.array(node); a.known {
				node.give(a.d.element(op, int(node.from[1])))
			}
		case nestTaken:
			if a := n.array(node); a.known {
				node.give(a.d.take(op, node.position()))
			}
		case nestPrim:
			for k := range node.from {
				if from, rule := node.from[k], chainRules[node.op].by[k]; from != outside && rule != nil && n.node(from).known {
					node.give(rule.variable(node, n.node(from).d))
				}
			}
		}
	}
}

func (r *recorder) sweepArrayForward(op string, a *nestArray) {
	n := r.nest
	if a.packed {
		n.unwrapped = n.unwrapped[:0]
		for k := range a.value.Len() {
			d := r.derivative(op, n.elements.At(a.first+k).Tensor())
			n.unwrapped = append(n.unwrapped, d.v)
		}
		r.give(op, a, TensorOf(n.unwrapped))
	}
	if a.plan == nil {
		return
	}
	var short [3][12]Tensor
	operands := n.operands.Read(short[2][:0], a.first, len(a.plan.Inputs))
	active := r.active(operands) & a.plan.Differentiable
	if active == 0 {
		return
	}
	if a.plan.Selects && operands[0].form != single {
		// The plan is its own tangent, which a nest outside can then see to select.
		if whole := r.arrayOf(op, operands[0]); whole.known {
			r.give(op, a, r.selectFrom(op, a.plan, whole.d, operands))
		}
		return
	}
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
	r.give(op, a, applyPlan(tangent, append(r.unwrapTensors(op, short[1][:0], operands), a.value, a.value, joined, joined)))
}

// derivative returns the adjoint or tangent that t has been given, or zeros.
func (r *recorder) derivative(op string, t Tensor) Tensor {
	i := r.index(op, t.v)
	if t.form == single {
		if t.v = (Var{}); i != outside {
			t.v = r.nest.node(i).d
		}
		return t
	}
	if a := r.arrayOf(op, t); a != nil && a.known {
		return a.d.view(t.at, t.shape)
	}
	return apply(array.Like, nil, r.unwrapTensor(op, t), Tensor{})
}

// A nest cannot add to part of an adjoint in place, as a tape does, because
// tensors are immutable. Padding the part to the whole array would make a loop
// over the rows quadratic. So small parts wait in a list, and one scatter adds
// them all when the sweep reaches the array.

// A nestPart is the adjoint of some elements of an array.
type nestPart struct {
	d         Tensor
	positions Tensor // in the array, one for each element of d
	next      int    // the array's part before this one, or outside
}

var nestPartBytes = sizeOf[nestPart]() + 2*appendFactor*tensorBytes // with the lists of giveParts

// defers decides whether the adjoint of n of the elements of a waits. A large part
// is padded, and so are the first few, which costs at most a constant factor.
func (a *nestArray) defers(n int) bool {
	t := target.Current()
	if n >= a.value.Len()/t.MaxPadding {
		return false
	}
	a.smallParts++
	return a.smallParts > t.MaxPaddedParts
}

// seedView adds d to the adjoint of the elements of a from first on.
func (r *recorder) seedView(op string, a *nestArray, d Tensor, first int) {
	if a.defers(d.Len()) {
		r.deferPart(op, a, d, r.positions(op, a).view(first, d.shape))
		return
	}
	if d.Len() != a.value.Len() {
		d = d.Reshape(d.Len()).Pad(0, first, a.value.Len())
	}
	r.give(op, a, d)
}

// deferSelection takes d, the adjoint of a plan that selects from its first
// operand, and reports whether it has made that a part of the operand's.
func (r *recorder) deferSelection(op string, p *plan.Plan, operands []Tensor, d Tensor) bool {
	if !p.Selects || operands[0].form == single {
		return false
	}
	a := r.arrayOf(op, operands[0])
	if !a.defers(d.Len()) {
		return false
	}
	// The same selection from the positions says where each element came from.
	r.deferPart(op, a, d, r.selectFrom(op, p, r.positions(op, a), operands))
	return true
}

// selectFrom applies a plan that selects to whole, in place of the array that
// its first operand is a view of.
func (r *recorder) selectFrom(op string, p *plan.Plan, whole Tensor, operands []Tensor) Tensor {
	short := [2]Tensor{whole.view(operands[0].at, operands[0].shape)}
	return applyPlan(p, r.unwrapTensors(op, short[:1], operands[1:]))
}

// positions returns the vector 0, 1, 2 and so on, at least as long as a.
func (r *recorder) positions(op string, a *nestArray) Tensor {
	if n := r.nest; n.positions.form == single || n.positions.Len() < a.value.Len() {
		var cells []float64
		n.positions, cells = r.outermost().newInert(op, a.value.Len())
		r.hold(op, n.positions.heapBytes())
		for i := range cells {
			cells[i] = float64(i)
		}
	}
	return r.nest.positions
}

func (r *recorder) deferPart(op string, a *nestArray, d, positions Tensor) {
	if n := d.Len(); n > 0 {
		r.hold(op, nestPartBytes+d.heapBytes()+positions.heapBytes())
		a.lastPart = r.nest.parts.Append(nestPart{d.Reshape(n), positions.Reshape(n), a.lastPart})
	}
}

// giveParts adds the parts that have waited to the adjoint of a.
func (r *recorder) giveParts(op string, a *nestArray) {
	if a.lastPart == outside {
		return
	}
	n := r.nest
	ds, positions := &n.partDs, &n.partPositions
	for i := a.lastPart; i != outside; i = n.parts.At(i).next {
		part := n.parts.At(i)
		scalar := part.d.form == single && part.positions.form == single
		ds.add(part.d, scalar)
		positions.add(part.positions, scalar)
	}
	d, at := ds.join(), positions.join()
	if at.v.r != nil {
		r.give(op, a, apply(array.ScatterAdd, []int{a.value.Len()}, d, at))
		return
	}
	// Positions that are known let the compiler see runs, and sparsity.
	rows := make([]int, at.Len())
	for i, position := range at.cells(op) {
		rows[i] = int(position)
	}
	r.give(op, a, d.ScatterAdd(rows, a.value.Len()))
}

// A joiner collects vectors to be concatenated, with the scalars last.
type joiner struct {
	vectors []Tensor
	scalars []Var
}

func (j *joiner) add(t Tensor, scalar bool) {
	if scalar {
		j.scalars = append(j.scalars, t.v)
	} else {
		j.vectors = append(j.vectors, t)
	}
}

// join returns all that has been added, and empties j.
func (j *joiner) join() Tensor {
	defer j.reset()
	if len(j.scalars) > 0 {
		j.vectors = append(j.vectors, TensorOf(j.scalars))
	}
	return Concat(0, j.vectors...)
}

func (j *joiner) reset() { j.vectors, j.scalars = emptied(j.vectors), emptied(j.scalars) }
