package ad

import (
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
)

// A Stream is a sequence of elements that have yet to be computed. Each is a
// tuple of one or more scalars. Start one with [Over] or [Range], optionally
// map it, and end it with Collect, Reduce, Scan, Scatter or Histogram. All that
// is one record on a tape, and runs as a compiled loop in both directions.
//
// The functions that a stream is given are called once each, with variables that
// stand for every element. So they must not compare those or read their values,
// which fails with [ErrTrace]; use [Where]. They may capture variables and
// tensors, which get their derivatives, and index tensors with [Tensor.Take].
//
// A result whose elements have several components has a new first axis for them.
type Stream struct {
	operands []Tensor // or none for a range
	shape    array.Shape
	width    int // the components of an element
	scalar   Func
	tuple    VectorFunc
}

// Over returns the stream of tuples that have one element from each tensor.
// These must have one shape. Where order matters it is that of the first axis,
// and each position in the other axes is a stream of its own.
func Over(tensors ...Tensor) Stream {
	checkShapes(tensors)
	return Stream{operands: tensors, shape: tensors[0].shape, width: len(tensors)}
}

func checkShapes(tensors []Tensor) {
	if len(tensors) == 0 {
		panic(fault.New("Over", ErrShape, "it needs a tensor"))
	}
	for i := range tensors {
		if tensors[i].shape != tensors[0].shape {
			panic(fault.New("Over", ErrShape, "the shapes %v and %v differ", tensors[0].shape, tensors[i].shape))
		}
	}
}

// Range returns the stream of the numbers from 0 to n−1.
func Range(n int) Stream { return Stream{shape: array.NewShape("Range", n), width: 1} }

// Map returns the stream of f of each element, whose components are its argument.
func (s Stream) Map(f Func) Stream {
	s = s.unmapped()
	s.scalar, s.width = f, 1
	return s
}

// MapTuple is Map for a function with the given number of results.
func (s Stream) MapTuple(results int, f VectorFunc) Stream {
	if results < 1 || results > maxBodyNodes {
		panic(fault.New("MapTuple", ErrShape, "%d results are not in [1, %d]", results, maxBodyNodes))
	}
	s = s.unmapped()
	s.tuple, s.width = f, results
	return s
}

// unmapped returns s with its map, if it has one, carried out.
func (s Stream) unmapped() Stream {
	if s.scalar == nil && s.tuple == nil {
		return s
	}
	all := s.Collect()
	operands := make([]Tensor, s.width)
	for k := range operands {
		operands[k] = all.view(k*s.shape.Size(), s.shape)
	}
	return Over(operands...)
}

// trace returns the components of an element, in r.inputs, followed by room for more.
func (s *Stream) trace(r *recorder, more int) (element, room []Var) {
	t, n := r.trace, max(len(s.operands), 1)
	r.inputs = resize(r.inputs, n+s.width+more)
	clear(r.inputs)
	x, y := r.inputs[:n:n], r.inputs[n:n+s.width:n+s.width]
	for i := range s.operands {
		x[i] = r.mapped(s.operands[i], array.Shape{}).Scalar()
	}
	if s.operands == nil {
		t.index = t.newInput(1)
		x[0] = r.traced(t.op, t.Elem(t.index, 0), 0)
	}
	switch {
	case s.scalar != nil:
		y[0] = s.scalar(x)
	case s.tuple != nil:
		s.tuple(y, x)
	default:
		copy(y, x)
	}
	return y, r.inputs[n+s.width:]
}

// stacked returns the shape of a result with the given shape for each component.
func (s *Stream) stacked(op string, shape array.Shape) array.Shape {
	if s.width == 1 {
		return shape
	}
	return shape.Stacked(op, s.width)
}

// Collect returns the elements, in the shape of the stream.
func (s Stream) Collect() Tensor {
	const op = "Collect"
	r := openBody(op)
	defer r.closeBody()
	element, _ := s.trace(r, 0)
	for _, y := range element {
		r.trace.refs = append(r.trace.refs, r.output(op, y.Tensor()))
	}
	return r.runMap(s.shape, array.Shape{}).view(0, s.stacked(op, s.shape))
}

// runMap runs a body for each index of a shape. Its outputs, in refs, have one shape.
func (r *recorder) runMap(runs, output array.Shape) Tensor {
	t := r.trace
	var short [2*array.MaxRank + 1]int
	attrs := output.AppendDims(runs.AppendDims(append(short[:0], runs.Rank())))
	return r.runBody(r.host(), attrs, func(shapes []array.Shape, maxCells int64) *array.Routine {
		body := t.recoverBody(t.blocks, t.refs, slices.Repeat([]array.Shape{output}, len(t.refs)))
		return array.Map(t.op, body, shapes, t.stepped, runs.Dims(), maxCells)
	})
}

// MapRows returns f of each row of the tensors, stacked along a new first axis.
// The tensors must have as many rows each. As with a [Stream], f is called once
// and may capture; it may use any tensor operation, and further maps.
func MapRows(f func(rows []Tensor) Tensor, tensors ...Tensor) Tensor {
	const op = "MapRows"
	if len(tensors) == 0 {
		panic(fault.New(op, ErrShape, "it needs a tensor"))
	}
	r, n := openBody(op), tensors[0].rows(op)
	defer r.closeBody()
	t := r.trace
	for i := range tensors {
		if tensors[i].rows(op) != n {
			panic(fault.New(op, ErrShape, "%v and %v differ in their rows", tensors[0].shape, tensors[i].shape))
		}
		t.rows = append(t.rows, r.mapped(tensors[i], tensors[i].shape.Row()))
	}
	y := f(t.rows)
	t.refs = append(t.refs, r.output(op, y))
	return r.runMap(array.NewShape(op, n), y.shape).view(0, y.shape.Stacked(op, n))
}

// An operator is a user's associative operator. One of the two functions is set.
type operator struct {
	each    func(a, b Var) Var
	tuple   func(y, a, b []Var)
	neutral []float64 // one for all components, or one for each; none for a histogram
}

// Reduce combines the elements from first to last with an associative operator,
// each component apart. The result lacks the first axis, and is neutral if there
// are no elements. The operator need not be commutative. Var.Add, Var.Mul,
// Var.Min and Var.Max are recognised, however they are written.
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
	if s.shape.Rank() == 0 {
		panic(fault.New(op, ErrShape, "a scalar has no rows"))
	}
	r := openBody(op)
	defer r.closeBody()
	t, k := r.trace, s.width
	element, room := s.trace(r, 2*k)
	if !t.scalar {
		collected := s.unmapped()
		return collected.fold(op, combine, dest, indices)
	}
	r.traceOperator(&combine, element, room[:k:k], room[k:])

	row := s.shape.Row()
	o := array.Operator{
		Graph: &t.Graph, Stepped: t.stepped, N: s.shape.Dim(0), Failure: graph.None,
		Mapped: t.refs[:k], Left: t.refs[k : 2*k], Combined: t.refs[2*k : 3*k], Neutral: t.refs[3*k:],
	}
	var outer *recorder
	result, bins := s.stacked(op, s.shape), 0
	switch op {
	case "Reduce":
		outer, result = r.host(), s.stacked(op, row)
	case "Scan":
		outer = r.host()
	default:
		bins = s.checkBins(op, dest, indices)
		outer, result = r.host(dest), dest.shape
		table, cells := outer.newInert(op, o.Binning().TableLen(o.N, bins))
		o.Binning().Fill(cells, indices, bins)
		t.operands = append(t.operands, table)
	}
	var short [array.MaxRank + 1]int
	return r.runBody(outer, s.shape.AppendDims(append(short[:0], bins)), func(shapes []array.Shape, maxCells int64) *array.Routine {
		return t.foldRoutine(array.NewBuilder(op, shapes, maxCells), o, row.Dims(), bins)
	}).view(0, result)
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
	if combine.tuple != nil {
		combine.tuple(combined, left, element)
	}
	for k := range combined {
		if combine.each != nil {
			combined[k] = combine.each(left[k], element[k])
		}
		t.refs = append(t.refs, r.ref(t.op, combined[k]))
	}
	for k := 0; k < len(left) && combine.neutral != nil; k++ {
		t.refs = append(t.refs, r.ref(t.op, Const(combine.neutral[k%len(combine.neutral)])))
	}
	if !t.scalar {
		panic(fault.New(t.op, ErrTrace, "the operator may use only scalar primitives, compound operations and Take"))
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
	if o.Columns = columns; t.Guarded() {
		o.Failure = t.Failure()
	}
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
