package linalg

import (
	"github.com/ad/ad"
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
)

// Eye returns the [n n] identity matrix, which is a constant.
func Eye(n int) ad.Tensor {
	array.NewShape("Eye", n, n) // refuses a size before it is allocated
	return triangle(n, 1, 0)
}

// Diag returns the diagonal of a square matrix as a vector, or the square matrix
// that has a vector as its diagonal.
func Diag(a ad.Tensor) ad.Tensor {
	if a.Rank() != 1 {
		return diagonal("Diag", a)
	}
	n := a.Len()
	if n == 0 {
		return a.Reshape(0, 0)
	}
	// Rows of length n + 1 put one more zero before each element than before the last.
	return a.Reshape(n, 1).Pad(1, 0, n+1).Reshape(n*(n+1)).Slice(0, n*n).Reshape(n, n)
}

// Trace returns the sum of the diagonal of a square matrix, as a scalar.
func Trace(a ad.Tensor) ad.Tensor { return diagonal("Trace", a).Sum() }

func mustBeSquare(op string, a ad.Tensor) {
	if a.Rank() != 2 || a.Dim(0) != a.Dim(1) {
		panic(fault.New(op, ad.ErrShape, "it needs a square matrix, not the shape %v", a.Shape()))
	}
}

func diagonal(op string, a ad.Tensor) ad.Tensor {
	mustBeSquare(op, a)
	n := a.Dim(0)
	if n == 0 {
		return a.Reshape(0)
	}
	return a.Reshape(n*n).Unfold(0, 1, n+1, 1).Reshape(n)
}
