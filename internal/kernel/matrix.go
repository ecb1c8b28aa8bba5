package kernel

import "math/bits"

// A Matrix is a strided view: element (i, j) is Data[i*RowStride+j*ColStride].
// Strides are not negative. A stride of 0 repeats a row or a column.
type Matrix struct {
	Data                 []float64
	RowStride, ColStride int
}

// Views are passed by pointer. A Matrix is too large for Go to keep in registers,
// and copying one that was just written stalls the processor for longer than a
// small product takes.

// from returns the view whose first element is (i, j).
func (x *Matrix) from(i, j int) *Matrix {
	return &Matrix{x.Data[i*x.RowStride+j*x.ColStride:], x.RowStride, x.ColStride}
}

func (x *Matrix) transposed() *Matrix {
	return &Matrix{x.Data, x.ColStride, x.RowStride}
}

// holds reports whether Data has every element of a rows×cols matrix that is
// not empty. Overflow cannot fool it.
func (x *Matrix) holds(rows, cols int) bool {
	over1, down := bits.Mul(uint(rows-1), uint(x.RowStride))
	over2, across := bits.Mul(uint(cols-1), uint(x.ColStride))
	last, over3 := bits.Add(down, across, 0)
	return x.RowStride >= 0 && x.ColStride >= 0 && over1|over2|over3 == 0 && last < uint(len(x.Data))
}
