package array

import (
	"fmt"

	"github.com/ad/ad/internal/fault"
)

// The operations between an array and a window along one of its axes. Both see
// the array as a matrix whose rows start at that axis. Where the window starts is
// left to the caller's views, so that one routine serves many starts.
var (
	// Narrow takes the window from a vector that starts with it. It has the
	// attributes rows, width and pitch, the distance between rows of the array.
	Narrow = NewOp("Narrow", func(b *Builder, attrs []int) {
		b.r.Selects = true
		b.gathered(pitched(b.In[0], attrs[0], attrs[1], attrs[2]))
	})

	// Pad places a matrix in a vector of zeros. It has the attributes pitch, the
	// position of the first element, and the length of the vector.
	Pad = NewOp("Pad", func(b *Builder, attrs []int) {
		x := b.In[0]
		b.copy(pitched(b.Result(attrs[2]).narrow(0, attrs[1], 0), x.Dims[0], x.Dims[1], attrs[0]), x)
	})
)

// pitched returns the matrix that starts where v does, with rows pitch apart.
func pitched(v Value, rows, width, pitch int) Value {
	return v.splice(0, len(v.Dims), []int{rows, width}, []int{pitch, 1})
}

// A Window says how to apply Narrow or Pad.
type Window struct {
	Attrs           [3]int
	Operand, Result Shape // of the views to give the routine, and to take of what it returns
	First           int   // where the view starts: of the operand for Narrow, of the result for Pad
}

// Narrowing returns the window that takes length positions of an axis, from start.
func Narrowing(s Shape, axis, start, length int) Window {
	rows, inner := s.around(Narrow.Name, axis)
	s.checkWindow(Narrow.Name, start, length, s.Dim(axis))
	width, pitch, span := length*inner, s.Dim(axis)*inner, 0
	if rows*width > 0 {
		span = (rows-1)*pitch + width
	}
	return Window{[3]int{rows, width, pitch}, NewShape(Narrow.Name, span), s.with(Narrow.Name, axis, length), start * inner}
}

// Pad makes spare zeros, at most 1/padShare as many as its result has elements, so that
// about padShare routines serve all the starts along an axis.
const padShare = 8

// Padding returns the window that places an array at start, in an axis of the
// given extent. The routine places it up to slack positions later, and the view
// of its result skips the difference.
func Padding(s Shape, axis, start, extent int) Window {
	rows, inner := s.around(Pad.Name, axis)
	result := s.with(Pad.Name, axis, extent)
	s.checkWindow(Pad.Name, start, s.Dim(axis), extent)
	last := extent - s.Dim(axis)
	slack := min(last, rows*extent/padShare, (MaxSize-result.Size())/max(inner, 1))
	placed := min(start-start%(slack+1)+slack, last)
	attrs := [3]int{extent * inner, placed * inner, result.Size() + slack*inner}
	return Window{attrs, NewShape(Pad.Name, rows, s.Dim(axis)*inner), result, (placed - start) * inner}
}

// around returns the products of the extents before and after an axis.
func (s *Shape) around(op string, axis int) (before, after int) {
	if axis < 0 || axis >= s.Rank() {
		panic(s.refuse(op, "axis %d is not in [0, %d)", axis, s.Rank()))
	}
	var short [MaxRank]int
	dims := s.AppendDims(short[:0])
	return product(dims[:axis]), product(dims[axis+1:])
}

// with returns the shape with another extent for one axis.
func (s *Shape) with(op string, axis, extent int) Shape {
	var short [MaxRank]int
	dims := s.AppendDims(short[:0])
	dims[axis] = extent
	return NewShape(op, dims...)
}

func (s *Shape) checkWindow(op string, start, length, extent int) {
	if start < 0 || length < 0 || length > extent-start {
		panic(s.refuse(op, "%d elements from %d do not fit an extent of %d", length, start, extent))
	}
}

func (s *Shape) refuse(op, format string, args ...any) error {
	return fault.New(fmt.Sprint(op, " of ", s.String()), fault.ErrShape, format, args...)
}
