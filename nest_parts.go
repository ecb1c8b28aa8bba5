package ad

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/internal/target"
)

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
