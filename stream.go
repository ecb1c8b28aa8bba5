package ad

import (
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
)

// A Stream is a sequence of elements that have yet to be computed. Each is a
// tuple of one or more scalars. Start one with [Over] or [Range], optionally
// map it, and end it with Collect, Reduce, Scan, Scatter or Histogram. All that
// is one record on a tape, and runs as a compiled loop in both directions.
//
// The functions that a stream is given are traced once each, with variables that
// stand for every element. They may compare those as in a [Branch], but must not read
// their values, which fails with [ErrTrace]. They may capture variables and
// tensors, which get their derivatives, and index tensors with [Tensor.Take].
//
// A result whose elements have several components has a new first axis for them.
type Stream struct {
	operands []Tensor // or none for a range
	shape    array.Shape
	width    int // the components of an element

	// An array, so that neither it nor the user's closures go to the heap.
	stages [maxStages]stage
	depth  int
}

// maxStages is how many maps in a row are fused.
const maxStages = 8

// A stage is a map. One of its functions is set.
type stage struct {
	scalar  Func
	tuple   VectorFunc
	results int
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
func (s Stream) Map(f Func) Stream { return s.then(stage{scalar: f, results: 1}) }

// MapTuple is Map for a function with the given number of results.
func (s Stream) MapTuple(results int, f VectorFunc) Stream {
	if results < 1 || results > maxBodyNodes {
		panic(fault.New("MapTuple", ErrShape, "%d results are not in [1, %d]", results, maxBodyNodes))
	}
	return s.then(stage{tuple: f, results: results})
}

func (s Stream) then(next stage) Stream {
	needFunction("Map", next.scalar != nil || next.tuple != nil)
	if s.depth == maxStages {
		s = Over(s.appendComponents(nil, s.Collect())...)
	}
	s.stages[s.depth] = next
	s.depth, s.width = s.depth+1, next.results
	return s
}

// appendComponents appends the parts of what the stream has been collected into.
func (s *Stream) appendComponents(dst []Tensor, collected Tensor) []Tensor {
	for k := range s.width {
		dst = append(dst, collected.view(k*s.shape.Size(), s.shape))
	}
	return dst
}

// checkMade panics if s is the zero Stream, or a map of that.
func (s *Stream) checkMade(op string) {
	if s.operands == nil && s.shape.Rank() == 0 {
		panic(fault.New(op, ErrShape, "the stream must come from Over or Range"))
	}
}

// trace runs the maps. It returns the components of an element, and room for more.
func (s *Stream) trace(r *recorder, more int) (element, room []Var) {
	t, n := r.trace, max(len(s.operands), 1)
	s.checkMade(t.op)
	size := 2*n + more
	for i := range s.depth {
		size += s.stages[i].results
	}
	r.inputs = resize(r.inputs, size)
	clear(r.inputs)
	first, stages, room := r.inputs[:n:n], r.inputs[n:size-more], r.inputs[size-more:size:size]
	for k := range s.operands {
		first[k] = r.mapped(s.operands[k], array.Shape{}).Scalar()
	}
	if s.operands == nil {
		t.index = t.newInput(1)
		first[0] = r.traced(t.op, t.Elem(t.index, 0), 0)
	}
	if s.depth == 0 {
		return first, room
	}
	element = slices.Clip(stages[len(stages)-s.width:])
	branching(t.op, r, frame{vars: element}, func() {
		clear(stages)
		x, rest := stages[:n:n], stages[n:]
		copy(x, first)
		for i := range s.depth {
			f := &s.stages[i]
			y := rest[:f.results:f.results]
			if s.depth == 1 {
				f.call(y, x)
			} else { // so that the paths of the maps add up
				branching(t.op, nil, frame{vars: y}, func() {
					given := frame{vars: x}.borrowCopy()
					defer given.release()
					f.call(y, slices.Clip(given.vars))
				})
			}
			x, rest = y, rest[f.results:]
		}
	})
	return element, room
}

func (f *stage) call(y, x []Var) {
	if f.tuple != nil {
		f.tuple(y, x)
	} else {
		y[0] = f.scalar(x)
	}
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
	r := openBody("Collect")
	defer r.closeBody()
	element, _ := s.trace(r, 0)
	return s.collect(r, element)
}

// collect runs the body r, which has traced an element.
func (s *Stream) collect(r *recorder, element []Var) Tensor {
	op := r.trace.op
	for _, y := range element {
		r.trace.refs = append(r.trace.refs, r.output(op, y.Tensor()))
	}
	z := r.runMap(s.shape, array.Shape{}).view(0, s.stacked(op, s.shape))
	if needsScalars(&z) {
		return s.collectInScalars(z)
	}
	return z
}

// runMap runs a body for each index of a shape. Its outputs, in refs, have one shape.
func (r *recorder) runMap(runs, output array.Shape) Tensor {
	t := r.trace
	var short [2*array.MaxRank + 1]int
	attrs := output.AppendDims(runs.AppendDims(append(short[:0], runs.Rank())))
	return r.runBody(r.finishOperands(), attrs, func(shapes []array.Shape, maxCells int64) *array.Routine {
		body := r.recoverBody(t.blocks, t.refs, slices.Repeat([]array.Shape{output}, len(t.refs)))
		return array.Map(t.op, body, shapes, t.stepped, runs.Dims(), maxCells)
	})
}

// MapRows returns f of each row of the tensors, stacked along a new first axis.
// The tensors must have as many rows each. As with a [Stream], f is traced once
// and may capture; it may use any tensor operation, and further maps.
func MapRows(f func(rows []Tensor) Tensor, tensors ...Tensor) Tensor {
	const op = "MapRows"
	needFunction(op, f != nil)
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
	var result [1]Tensor
	branching(op, r, frame{tensors: result[:]}, func() {
		given := frame{tensors: t.rows}.borrowCopy()
		defer given.release()
		result[0] = f(slices.Clip(given.tensors))
	})
	y := result[0]
	t.refs = append(t.refs, r.output(op, y))
	z := r.runMap(array.NewShape(op, n), y.shape).view(0, y.shape.Stacked(op, n))
	if needsScalars(&z) {
		return mapRowsInScalars(z, f, tensors)
	}
	return z
}
