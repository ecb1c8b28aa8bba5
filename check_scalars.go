package ad

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/prims"
)

// CheckSmooth looks only at scalar primitives. So in its trace, each array operation
// that can be singular is followed by the same computation in scalars, whose result
// replaces its own. The operation has by then checked the shapes. The functions here
// take its result as like, and return a tensor of that shape.

// needsScalars reports whether t, the result of an array operation, is to be computed
// again in scalars.
func needsScalars(t *Tensor) bool {
	r := t.v.r
	if r.isNest() {
		unwrapped := r.unwrapTensor("CheckSmooth", *t)
		return needsScalars(&unwrapped)
	}
	return r.traits().inScalars
}

// tabulate returns the tensor in the shape of like whose element i is f(i).
func tabulate(like Tensor, f func(i int) Var) Tensor {
	elements := make([]Var, like.Len())
	for i := range elements {
		elements[i] = f(i)
	}
	return TensorOf(elements).view(0, like.shape)
}

func elementwiseInScalars(like Tensor, op prims.Op, operands []Tensor) Tensor {
	return tabulate(like, func(i int) Var {
		var args [3]Var
		for k := range operands {
			args[k] = operands[k].paired(op.String(), i)
		}
		return variables{}.Apply(op, args)
	})
}

// reductionInScalars returns a reduction of t, along an axis if one is given.
func reductionInScalars(like Tensor, op *array.Op, t Tensor, axis []int) Tensor {
	var combine func(a, b Var) Var
	switch {
	case t.Len() == 0:
		return like
	case op == array.Max:
		combine = Var.Max
	case op == array.Min:
		combine = Var.Min
	case op != array.Norm:
		return like
	}
	run, stride := make([]Var, t.Len()/like.Len()), 1
	if len(axis) > 0 {
		for _, d := range t.Shape()[axis[0]+1:] {
			stride *= d
		}
	}
	return tabulate(like, func(i int) Var {
		for k := range run {
			run[k] = t.element(op.Name, (i/stride*len(run)+k)*stride+i%stride)
		}
		if op == array.Norm {
			return Norm(run)
		}
		best := run[0]
		for _, a := range run[1:] {
			best = combine(best, a)
		}
		return best
	})
}

func maxPoolInScalars(t Tensor, size, stride int) Tensor {
	return t.Unfold(3, size, stride, 1).Greatest(4).Unfold(2, size, stride, 1).Greatest(3)
}

func mapRowsInScalars(like Tensor, f func(rows []Tensor) Tensor, tensors []Tensor) Tensor {
	var elements []Var
	for i := range like.Dim(0) {
		rows := make([]Tensor, len(tensors))
		for k := range rows {
			rows[k] = tensors[k].Row(i)
		}
		elements = f(rows).Vars(elements)
	}
	return TensorOf(elements).view(0, like.shape)
}

// elementInScalars returns the components of element i.
func (s *Stream) elementInScalars(i int) []Var {
	element := make([]Var, max(len(s.operands), 1))
	element[0] = Const(float64(i))
	for k := range s.operands {
		element[k] = s.operands[k].element("Over", i)
	}
	for k := range s.depth {
		f, x := &s.stages[k], element
		element = make([]Var, f.results)
		f.call(element, x)
	}
	return element
}

func (s *Stream) collectInScalars(like Tensor) Tensor {
	n, elements := s.shape.Size(), make([]Var, like.Len())
	for i := range n {
		for k, component := range s.elementInScalars(i) {
			elements[k*n+i] = component
		}
	}
	return TensorOf(elements).view(0, like.shape)
}

// foldInScalars is [Stream.fold], one element at a time.
func (s *Stream) foldInScalars(like Tensor, op string, combine *operator, dest Tensor, indices []int) Tensor {
	if s.shape.Size() == 0 || like.Len() == 0 {
		return like
	}
	columns, size := s.shape.Size()/s.shape.Dim(0), like.Len()/s.width
	result := make([]Var, like.Len())
	if indices != nil {
		result = dest.Vars(result[:0])
	}
	for i := range s.shape.Size() {
		// The element is combined with the cell from, if there is one, into the cell to.
		row, column := i/columns, i%columns
		from, to := i-columns, i
		switch {
		case indices != nil && uint(indices[row]) >= uint(size/columns):
			continue
		case indices != nil:
			to = indices[row]*columns + column
			from = to
		case op == "Reduce":
			from, to = min(from, column), column
		}
		right := s.elementInScalars(i)
		combined := right
		if from >= 0 {
			left := make([]Var, s.width)
			for k := range left {
				left[k] = result[k*size+from]
			}
			combined = make([]Var, s.width)
			combine.apply(combined, left, right)
		}
		for k, component := range combined {
			result[k*size+to] = component
		}
	}
	return TensorOf(result).view(0, like.shape)
}

// notePosition tells a diagnosis that a position chooses an element, so that a jump
// in the position is a jump in the function.
func notePosition(op string, position Var) {
	for position.r.isNest() {
		position = position.r.unwrap(op, position)
	}
	if r := position.r; r.family() == inTrace && r.trace.log != nil {
		r.trace.log.NoteBranch(r.ref(op, position))
	}
}
