package linalg

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/ad/ad"
)

var (
	errSingular   = fmt.Errorf("%w: the matrix is singular", ad.ErrDomain)
	errIndefinite = fmt.Errorf("%w: the matrix is not positive definite", ad.ErrDomain)
)

// lost reports whether pivot k, which is what is left of terms whose magnitudes
// sum to scale, could be nothing but their rounding error.
func lost(pivot, scale float64, k int) bool { return math.Abs(pivot) <= float64(k)*0x1p-52*scale }

func evalCholesky(l []float64, in [][]float64, shapes [][]int) error {
	a, n := in[0], shapes[0][0]
	if !allFinite(a) {
		fill(l, math.NaN())
		return nil
	}
	for i := range n {
		for j := range i + 1 {
			if l[i*n+j] = a[i*n+j]; a[i*n+j] != a[j*n+i] {
				l[i*n+j] = a[i*n+j]/2 + a[j*n+i]/2
			}
		}
	}
	if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: n, Stride: n, Data: l}); !ok {
		return errIndefinite
	}
	for k := range n {
		if root := l[k*n+k]; lost(root*root, a[k*n+k], k+1) {
			return errIndefinite
		}
	}
	return nil
}

func evalLogDet(out []float64, in [][]float64, shapes [][]int) error {
	return withLU(out, in[0], shapes[0][0], func(factors blas64.General, _ []int) {
		for k := range factors.Rows {
			// Split, so that a subnormal pivot is as accurate as any other.
			fraction, exponent := math.Frexp(math.Abs(factors.Data[k*factors.Stride+k]))
			out[0] += math.Log(2*fraction) + float64(exponent-1)*math.Ln2
		}
	})
}

func (s system) eval(out []float64, in [][]float64, shapes [][]int) error {
	n, trans := shapes[0][0], blas.NoTrans
	if s.transposed {
		trans = blas.Trans
	}
	copy(out, in[1])
	x := general(out, n, len(out)/n)
	if s.lower {
		return solveTriangle(trans, in[0], x)
	}
	return withLU(out, in[0], n, func(factors blas64.General, pivots []int) { lapack64.Getrs(trans, factors, x, pivots) })
}

func solveTriangle(trans blas.Transpose, l []float64, x blas64.General) error {
	n, singular := x.Rows, false
	for i := range n {
		if !allFinite(l[i*n:][:i+1]) {
			fill(x.Data, math.NaN())
			return nil
		}
		singular = singular || l[i*n+i] == 0
	}
	if singular {
		return errSingular
	}
	blas64.Trsm(blas.Left, trans, 1, blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: n, Stride: n, Data: l}, x)
	return nil
}

// An lu is a matrix and its factors. A reverse rule meets the matrix that its
// operation did, so they are kept until another takes their place.
type lu struct {
	matrix, factors []float64
	pivots          []int
	singular        bool
}

var luPool = sync.Pool{New: func() any { return new(lu) }}

// withLU calls use with the factors of a, or fills out with NaNs if a is not finite.
func withLU(out, a []float64, n int, use func(factors blas64.General, pivots []int)) error {
	if !allFinite(a) {
		fill(out, math.NaN())
		return nil
	}
	f := luPool.Get().(*lu)
	defer luPool.Put(f)
	if !slices.EqualFunc(f.matrix, a, sameBits) {
		f.factorise(a, n)
	}
	if f.singular {
		return errSingular
	}
	use(general(f.factors, n, n), f.pivots)
	return nil
}

func (f *lu) factorise(a []float64, n int) {
	f.matrix, f.factors = append(f.matrix[:0], a...), append(f.factors[:0], a...)
	f.pivots = slices.Grow(f.pivots[:0], n)[:n]
	f.singular = !lapack64.Getrf(general(f.factors, n, n), f.pivots)
	for k := 0; k < n && !f.singular; k++ {
		var scale float64
		for j := range k {
			scale += math.Abs(f.factors[k*n+j] * f.factors[j*n+k])
		}
		f.singular = lost(f.factors[k*n+k], min(scale, math.MaxFloat64), k+1)
	}
}

func general(data []float64, rows, cols int) blas64.General {
	return blas64.General{Rows: rows, Cols: cols, Stride: max(cols, 1), Data: data}
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

func allFinite(x []float64) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return math.IsNaN(v - v) })
}

func fill(x []float64, v float64) {
	for i := range x {
		x[i] = v
	}
}
