package array

import (
	"slices"

	"github.com/ad/ad/internal/loop"
)

// A Value is a strided view of a buffer. Making one computes nothing.
type Value struct {
	loop.View
	Dims []int
}

// Dense returns the row-major view with the given extents.
func Dense(buf loop.BufferID, offset int, dims ...int) Value {
	strides, stride := make([]int, len(dims)), 1
	for axis, d := range slices.Backward(dims) {
		strides[axis] = stride
		stride *= d
	}
	return Value{loop.View{Buf: buf, Offset: offset, Strides: strides}, dims}
}

// Size returns the number of elements.
func (v Value) Size() int { return product(v.Dims) }

func product(dims []int) int {
	n := 1
	for _, d := range dims {
		n *= d
	}
	return n
}

// reshape applies to a dense view.
func (v Value) reshape(dims ...int) Value { return Dense(v.Buf, v.Offset, dims...) }

// splice replaces the axes [from, to).
func (v Value) splice(from, to int, dims, strides []int) Value {
	v.Dims = slices.Concat(v.Dims[:from], dims, v.Dims[to:])
	v.Strides = slices.Concat(v.Strides[:from], strides, v.Strides[to:])
	return v
}

// repeat inserts an axis along which nothing changes.
func (v Value) repeat(axis, extent int) Value { return v.splice(axis, axis, []int{extent}, []int{0}) }

// spread repeats a view along new leading axes, up to the given extents.
func (v Value) spread(dims []int) Value {
	n := len(dims) - len(v.Dims)
	return v.splice(0, 0, dims[:n], make([]int, n))
}

func (v Value) narrow(axis, start, length int) Value {
	v.Offset += start * v.Strides[axis]
	return v.splice(axis, axis+1, []int{length}, v.Strides[axis:axis+1])
}

// row drops the first axis, at the given index.
func (v Value) row(i int) Value { return v.narrow(0, i, 1).splice(0, 1, nil, nil) }

func (v Value) permute(order ...int) Value {
	dims, strides := make([]int, len(order)), make([]int, len(order))
	for i, axis := range order {
		dims[i], strides[i] = v.Dims[axis], v.Strides[axis]
	}
	v.Dims, v.Strides = dims, strides
	return v
}

// windows turns an axis into two: count windows, and the size places in each.
func (v Value) windows(axis, count, size, step, dilation int) Value {
	stride := v.Strides[axis]
	// A step or dilation that is never taken may be too large to multiply.
	return v.splice(axis, axis+1, []int{count, size}, []int{min(count-1, 1) * step * stride, min(size-1, 1) * dilation * stride})
}

// positions returns the view that gives the number of each element's cell.
func (v Value) positions() Value {
	v.Buf = loop.NoBuffer
	return v
}

// cells returns the run of cells of a dense view.
func (v Value) cells() loop.Access {
	return loop.Access{Buf: v.Buf, Pattern: loop.Run(int32(v.Offset), int32(v.Size()))}
}
