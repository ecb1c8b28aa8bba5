// Package array defines the operations on arrays, each as a shape rule and the
// loops that compute it. Those loops are compiled for a tape or embedded in a
// trace, and their derivatives come from package loop, so no operation has a
// reverse rule of its own except those that Go code performs.
package array

import (
	"fmt"
	"math"
	"slices"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/tape"
)

// The limits of a shape.
const (
	MaxRank = 15
	MaxSize = math.MaxInt32 - 64 // in elements; the rest is for padding
)

// A Shape is the extents of a row-major array. It is comparable, and needs no
// allocation. The zero Shape is that of a scalar.
type Shape struct {
	rank int32
	dims [MaxRank]int32
}

// NewShape returns the shape with the given extents, or panics as the named operation.
func NewShape(op string, dims ...int) Shape {
	if len(dims) > MaxRank {
		panic(fault.New(op, fault.ErrShape, "rank %d is more than %d", len(dims), MaxRank))
	}
	s, size := Shape{rank: int32(len(dims))}, int64(1)
	for i, d := range dims {
		if d < 0 {
			panic(fault.New(op, fault.ErrShape, "%v has a negative extent", slices.Clone(dims)))
		}
		// An empty array counts as if it were not, so that its parts are within the limit too.
		if size *= int64(min(max(d, 1), math.MaxInt32)); size > MaxSize {
			panic(fault.New(op, tape.ErrFull, "%v has more than %d elements", slices.Clone(dims), MaxSize))
		}
		s.dims[i] = int32(d)
	}
	return s
}

// Rank returns the number of axes.
func (s *Shape) Rank() int { return int(s.rank) }

// Dim returns the extent of an axis.
func (s *Shape) Dim(axis int) int { return int(s.dims[axis]) }

// Size returns the number of elements.
func (s *Shape) Size() int {
	size := 1
	for _, d := range s.dims[:s.rank] {
		size *= int(d)
	}
	return size
}

// Dims returns the extents in a new slice.
func (s Shape) Dims() []int { return s.AppendDims(make([]int, 0, s.rank)) }

// AppendDims appends the extents.
func (s *Shape) AppendDims(dims []int) []int {
	for _, d := range s.dims[:s.rank] {
		dims = append(dims, int(d))
	}
	return dims
}

// AppendKey appends bytes that no other shape has, nor starts with.
func (s *Shape) AppendKey(key []byte) []byte {
	key = append(key, byte(s.rank))
	for _, d := range s.dims[:s.rank] {
		key = append(key, byte(d), byte(d>>8), byte(d>>16), byte(d>>24))
	}
	return key
}

// Row returns the shape without its first axis.
func (s Shape) Row() Shape {
	row := Shape{rank: s.rank - 1}
	copy(row.dims[:], s.dims[1:])
	return row
}

// Stacked returns the shape with a new first axis.
func (s Shape) Stacked(op string, n int) Shape {
	var dims [MaxRank + 1]int
	return NewShape(op, s.AppendDims(append(dims[:0], n))...)
}

func (s Shape) String() string { return fmt.Sprint(s.Dims()) }
