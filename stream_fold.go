package ad

import (
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
)

// An operator is a user's associative operator. One of the two functions is set.
type operator struct {
	each    func(a, b Var) Var
	tuple   func(y, a, b []Var)
	neutral []float64 // one for all components, or one for each; none for a histogram
}

// apply stores in y the combination of the elements a and b.
func (o *operator) apply(y, a, b []Var) {
	if o.tuple != nil {
		o.tuple(y, a, b)
		return
	}
	for k := range y {
		if len(y) == 1 {
			y[k] = o.each(a[k], b[k])
		} else { // so that the paths of the components add up
			y[k] = Branch(func() Var { return o.each(a[k], b[k]) })
		}
	}
}

// Reduce combines the elements from first to last with an associative operator,
// each component apart. The result lacks the first axis, and is neutral if there
// are no elements. The operator need not be commutative. It may use scalar
// primitives, compound operations and Take. One that amounts to Var.Add, Var.Min
// or Var.Max is recognised, and gets faster code.
func (s Stream) Reduce(op func(a, b Var) Var, neutral float64) Tensor {
	return s.fold("Reduce", operator{each: op, neutral: []float64{neutral}}, Tensor{}, nil)
}

// ReduceTuple is Reduce for an operator that stores in y the combination of two
// whole elements. The neutral element has a number for each component.
func (s Stream) ReduceTuple(op func(y, a, b []Var), neutral ...float64) Tensor {
	must(checkLen("Reduce", "the neutral element", len(neutral), s.width))
	return s.fold("Reduce", operator{tuple: op, neutral: neutral}, Tensor{}, nil)
}

// Scan is like Reduce, but returns the result up to and including each element.
func (s Stream) Scan(op func(a, b Var) Var) Tensor {
	return s.fold("Scan", operator{each: op}, Tensor{}, nil)
}

// ScanTuple is Scan for an operator on whole elements, as in ReduceTuple.
func (s Stream) ScanTuple(op func(y, a, b []Var)) Tensor {
	return s.fold("Scan", operator{tuple: op}, Tensor{}, nil)
}

// Histogram returns dest with element j combined into row indices[j], as the
// right operand, for each j in turn. An index out of range is ignored.
func (s Stream) Histogram(op func(a, b Var) Var, dest Tensor, indices []int) Tensor {
	return s.fold("Histogram", operator{each: op}, dest, indices)
}

// HistogramTuple is Histogram for an operator on whole elements, as in ReduceTuple.
func (s Stream) HistogramTuple(op func(y, a, b []Var), dest Tensor, indices []int) Tensor {
	return s.fold("Histogram", operator{tuple: op}, dest, indices)
}

// Scatter returns dest with row indices[j] replaced by element j. Of several
// elements for one row the last wins. An index out of range is ignored.
func (s Stream) Scatter(dest Tensor, indices []int) Tensor {
	return s.fold("Scatter", operator{each: func(_, b Var) Var { return b }}, dest, indices)
}

// fold is every combinator that has an operator.
func (s *Stream) fold(op string, combine operator, dest Tensor, indices []int) Tensor {
	s.checkMade(op)
	needFunction(op, combine.each != nil || combine.tuple != nil)
	if s.shape.Rank() == 0 {
		panic(fault.New(op, ErrShape, "a scalar has no rows"))
	}
	r := openBody(op)
	defer r.closeBody()
	t, k := r.trace, s.width
	element, room := s.trace(r, 2*k)
	if t.hasLoops {
		// The body has loops of its own, so it cannot go into that of the operator.
		t.rows = s.appendComponents(t.rows, s.collect(r, element))
		rest := Over(t.rows...)
		return rest.fold(op, combine, dest, indices)
	}
	mapFailure := t.failureOrNone()
	r.traceOperator(&combine, element, room[:k:k], room[k:])

	row := s.shape.Row()
	o := array.Operator{
		Graph: &t.Graph, Stepped: t.stepped, N: s.shape.Dim(0), MapFailure: mapFailure, Failure: t.failureOrNone(),
		Mapped: t.refs[:k], Left: t.refs[k : 2*k], Combined: t.refs[2*k : 3*k], Neutral: t.refs[3*k:],
	}
	var outer *recorder
	result, bins := s.stacked(op, s.shape), 0
	switch op {
	case "Reduce":
		outer, result = r.finishOperands(), s.stacked(op, row)
	case "Scan":
		outer = r.finishOperands()
	default:
		bins = s.checkBins(op, dest, indices)
		outer, result = r.finishOperands(dest), dest.shape
		how := o.Binning()
		table, cells := outer.newInert(op, how.TableLen(o.N, bins))
		how.Fill(cells, indices, bins)
		t.operands = append(t.operands, table)
	}
	var short [array.MaxRank + 2]int
	z := r.runBody(outer, s.shape.AppendDims(append(short[:0], bins, int(mapFailure))), func(shapes []array.Shape, maxCells int64) *array.Routine {
		return t.foldRoutine(array.NewBuilder(op, shapes, maxCells), o, row.Dims(), bins)
	}).view(0, result)
	if needsScalars(&z) {
		return s.foldInScalars(z, op, &combine, dest, indices)
	}
	return z
}

func (t *tracer) failureOrNone() graph.Ref {
	if !t.Guarded() {
		return graph.None
	}
	return t.Failure()
}

// traceOperator lists in refs the components of the element, of the left
// operand, of their combination and of the neutral element.
func (r *recorder) traceOperator(combine *operator, element, left, combined []Var) {
	t := r.trace
	t.left = t.newInput(len(left))
	for k := range element {
		t.refs = append(t.refs, r.ref(t.op, element[k]))
		element[k] = r.traced(t.op, t.refs[k], 0)
	}
	for k := range left {
		t.refs = append(t.refs, t.Elem(t.left, k))
		left[k] = r.traced(t.op, t.refs[len(left)+k], 0)
	}
	r.kind = operatorTrace
	branching(t.op, r, frame{vars: combined}, func() {
		given := frame{vars: left}.borrowCopy()
		defer given.release()
		given.vars = append(given.vars, element...)
		combine.apply(combined, given.vars[:len(left):len(left)], slices.Clip(given.vars[len(left):]))
	})
	r.kind = bodyTrace
	for k := range combined {
		t.refs = append(t.refs, r.ref(t.op, combined[k]))
	}
	for k := 0; k < len(left) && combine.neutral != nil; k++ {
		t.refs = append(t.refs, r.ref(t.op, Const(combine.neutral[k%len(combine.neutral)])))
	}
}

// checkBins returns the number of rows of a destination.
func (s *Stream) checkBins(op string, dest Tensor, indices []int) int {
	must(checkLen(op, "indices", len(indices), s.shape.Dim(0)))
	axis := min(s.width-1, 1)
	if dest.Rank() > axis {
		if bins := dest.Dim(axis); dest.shape == s.stacked(op, s.shape.Row().Stacked(op, bins)) {
			return bins
		}
	}
	panic(fault.New(op, ErrShape, "a destination of shape %v does not fit elements of shape %v", dest.shape, s.stacked(op, s.shape)))
}

func (t *tracer) foldRoutine(b *array.Builder, o array.Operator, columns []int, bins int) *array.Routine {
	o.Columns = columns
	o.Source = func(block graph.Ref) int {
		switch block {
		case t.index:
			return array.FromIndex
		case t.left:
			return array.FromLeft
		}
		return slices.Index(t.blocks, block)
	}
	switch t.op {
	case "Reduce":
		return array.Reduce(b, &o)
	case "Scan":
		return array.Scan(b, &o)
	}
	return array.Histogram(b, &o, bins)
}
