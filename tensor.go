package ad

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
)

// A Tensor is a row-major array of variables: a vector has rank 1, and a scalar
// rank 0. Like a [Var], it is immutable, and is a constant or belongs to one
// tape or trace. The zero Tensor is the constant scalar 0.
//
// An operation on tensors is one record on the tape and runs as SIMD code. The
// rank is at most 15, and the number of elements just under 2³¹.
type Tensor struct {
	// The recorder of v is the tensor's. The form says what else v means.
	v      Var
	form   form
	shape  array.Shape
	values []float64 // the array that the elements are in, unless that is the tape's
	at     int       // where they start in it
}

// A form is a way in which a Tensor holds its elements.
type form uint8

const (
	single form = iota // the one element is v
	ranged             // v is the first slot on a tape, or the node of the whole array
	inert              // it has no derivative; on a tape, v only tells whether it is stale
)

// A TensorFunc is a function of all its inputs as one vector; see [Params] for
// cutting that up. An objective returns a tensor of one element.
type TensorFunc = func(x Tensor) Tensor

// ConstTensor returns a constant with a copy of values, in the given shape or
// else as a vector. It belongs to no tape, so make it once and use it many times.
func ConstTensor(values []float64, shape ...int) Tensor {
	return constant(slices.Clone(values), shapeFor("ConstTensor", len(values), shape))
}

// constant returns the tensor that owns values. Its v has no recorder, and holds
// the number by which a [budget] knows the array.
func constant(values []float64, shape array.Shape) Tensor {
	return Tensor{v: Var{id: array.NewID()}, form: inert, shape: shape, values: values}
}

// heapBytes returns the size of the elements of t if they are on the Go heap.
func (t *Tensor) heapBytes() int64 {
	if t.values == nil {
		return 0
	}
	return 8 * int64(t.Len())
}

// TensorOf returns the tensor with the given elements, in the given shape or
// else as a vector.
func TensorOf(elements []Var, shape ...int) Tensor {
	const op = "TensorOf"
	s := shapeFor(op, len(elements), shape)
	t := pack(op, elements)
	t.shape = s
	return t
}

func valuesOf(vars []Var) []float64 {
	values := make([]float64, len(vars))
	for i := range vars {
		values[i] = vars[i].v
	}
	return values
}

// shapeFor returns the shape for n elements that dims ask for.
func shapeFor(op string, n int, dims []int) array.Shape {
	if len(dims) == 0 {
		return array.NewShape(op, n)
	}
	s := array.NewShape(op, dims...)
	if s.Size() != n {
		panic(fault.New(op, ErrShape, "%d elements do not fill the shape %v", n, s))
	}
	return s
}

// Tensor returns a as a tensor of rank 0, which elementwise operations pair
// with every element of their other operands.
func (a Var) Tensor() Tensor { return Tensor{v: a} }

// Shape returns the extents of the axes in a new slice.
func (t Tensor) Shape() []int { return t.shape.Dims() }

// Rank returns the number of axes.
func (t Tensor) Rank() int { return t.shape.Rank() }

// Dim returns the extent of an axis.
func (t Tensor) Dim(axis int) int {
	if axis < 0 || axis >= t.Rank() {
		panic(fault.New("Dim", ErrShape, "the shape %v has no axis %d", t.shape, axis))
	}
	return t.shape.Dim(axis)
}

// Len returns the number of elements.
func (t Tensor) Len() int { return t.shape.Size() }

// At returns an element, given an index for each axis. It adds nothing to a tape.
func (t Tensor) At(index ...int) Var {
	if len(index) != t.Rank() {
		panic(fault.New("At", ErrShape, "the shape %v takes %d indices, not %d", t.shape, t.Rank(), len(index)))
	}
	i := 0
	for axis, k := range index {
		if k < 0 || k >= t.shape.Dim(axis) {
			panic(fault.New("At", ErrIndex, "%v is not in the shape %v", slices.Clone(index), t.shape))
		}
		i = i*t.shape.Dim(axis) + k
	}
	return t.element("At", i)
}

// Scalar returns the element of a tensor that has just one.
func (t Tensor) Scalar() Var { return t.scalar("Scalar") }

func (t *Tensor) scalar(op string) Var {
	if t.Len() != 1 {
		panic(fault.New(op, ErrShape, "it needs one element, not the shape %v", t.shape))
	}
	return t.element(op, 0)
}

// cells returns the values of a tensor that is not single or in a nest. On a
// tape, they are valid until it next grows.
func (t *Tensor) cells(op string) []float64 {
	values := t.values
	if r := t.v.r; r != nil && !r.isTrace() {
		if r.slot(op, t.v); values == nil {
			values = r.tape.Values()
		}
	}
	return values[t.at:][:t.Len()]
}

// Vars appends the elements to dst.
func (t Tensor) Vars(dst []Var) []Var {
	dst = slices.Grow(dst, t.Len())
	for i := range t.Len() {
		dst = append(dst, t.element("Vars", i))
	}
	return dst
}

// Values appends the values of the elements to dst. In a trace it has the cost
// of [Var.Value] on each.
func (t Tensor) Values(dst []float64) []float64 {
	const op = "Values"
	if r := t.v.r; t.form != single && (r == nil || r.isTape() && !r.traits().mirrorsTrace) {
		defer runtime.KeepAlive(r)
		return append(dst, t.cells(op)...)
	}
	for i := range t.Len() {
		a := t.element(op, i)
		observe(a)
		dst = append(dst, a.v)
	}
	return dst
}

// unobserved is [Tensor.Values] for the library's own use, which steers nothing.
func unobserved(dst []float64, op string, t Tensor) []float64 {
	if t.form == single {
		return append(dst, t.v.v)
	}
	defer runtime.KeepAlive(t.v.r)
	return append(dst, t.cells(op)...)
}

// Adjoints appends the [Var.Adjoint] of each element to dst.
func (t Tensor) Adjoints(dst []float64) []float64 {
	if r := t.v.r; t.form == ranged && r.isTape() {
		if slot := int(r.slot("Adjoints", t.v)); slot+t.Len() <= r.swept {
			defer runtime.KeepAlive(r)
			return append(dst, r.tape.Adjoints()[slot:][:t.Len()]...)
		}
	}
	for i := range t.Len() {
		dst = append(dst, t.element("Adjoints", i).Adjoint())
	}
	return dst
}

// view returns the elements from first on, in a shape that they fill.
func (t Tensor) view(first int, shape array.Shape) Tensor {
	if t.shape = shape; shape.Size() == 0 {
		if t.form == single {
			return Tensor{form: inert, shape: shape}
		}
		return t
	}
	if t.at += first; t.form == ranged && t.v.r.isTape() {
		t.v.id += uint64(first)
	}
	return t
}

// Reshape returns the same elements in another shape, in constant time. With no
// extents, that is a scalar.
func (t Tensor) Reshape(shape ...int) Tensor {
	s := array.NewShape("Reshape", shape...)
	if s.Size() != t.Len() {
		panic(fault.New("Reshape", ErrShape, "%v and %v differ in size", t.shape, s))
	}
	return t.view(0, s)
}

// Slice returns the positions [from, to) of the first axis, in constant time.
func (t Tensor) Slice(from, to int) Tensor {
	const op = "Slice"
	if n := t.rows(op); from < 0 || from > to || to > n {
		panic(fault.New(op, ErrIndex, "[%d:%d] is not in the shape %v", from, to, t.shape))
	}
	row := t.shape.Row()
	return t.view(from*row.Size(), row.Stacked(op, to-from))
}

// Row returns position i of the first axis, without that axis, in constant time.
func (t Tensor) Row(i int) Tensor {
	if n := t.rows("Row"); i < 0 || i >= n {
		panic(fault.New("Row", ErrIndex, "row %d is not in the shape %v", i, t.shape))
	}
	row := t.shape.Row()
	return t.view(i*row.Size(), row)
}

func (t *Tensor) rows(op string) int {
	if t.Rank() == 0 {
		panic(fault.New(op, ErrShape, "a scalar has no rows"))
	}
	return t.shape.Dim(0)
}

// String formats the values in nested brackets, with the middle of each long
// axis left out. A compiled program does not notice that it was called.
func (t Tensor) String() (text string) {
	var err error
	defer func() {
		if err != nil {
			text = fmt.Sprintf("tensor%v(%v)", t.shape, err)
		}
	}()
	defer fault.Catch(&err)
	for t.form != single && t.v.r.isNest() {
		t = t.v.r.unwrapTensor("String", t)
	}
	if t.form == single {
		return formatArray([]float64{t.v.v}, t.Shape(), "\n ")
	} else if t.v.r.isTrace() && t.values == nil {
		return fmt.Sprintf("tensor%v", t.shape)
	}
	defer runtime.KeepAlive(t.v.r)
	return formatArray(t.cells("String"), t.Shape(), "\n ")
}

func formatArray(values []float64, dims []int, newline string) string {
	const shown = 4 // at each end
	if len(dims) == 0 {
		return Const(values[0]).String()
	}
	var parts []string
	for i := 0; i < dims[0]; i++ {
		if i == shown && dims[0] > 3*shown {
			parts, i = append(parts, "…"), dims[0]-shown
		}
		size := len(values) / dims[0]
		parts = append(parts, formatArray(values[i*size:][:size], dims[1:], newline+" "))
	}
	if len(dims) == 1 {
		newline = " "
	}
	return "[" + strings.Join(parts, newline) + "]"
}

// Take returns the element at a computed position in row-major order, which
// must be a whole number in range. Unlike At, it leaves a compiled program no
// value to guard, and works in the body of a map.
func (t Tensor) Take(position Var) Var { return t.checkedTake("Take", position) }

func checkIndex(op string, i float64, n int) error {
	if i >= 0 && i < float64(n) && i == math.Floor(i) {
		return nil
	}
	return fault.New(op, ErrIndex, "%v is not a whole number in [0, %d)", i, n)
}
