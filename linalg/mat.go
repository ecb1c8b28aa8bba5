package linalg

import (
	"gonum.org/v1/gonum/mat"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
)

// FromMatrix returns a copy of m as a tensor of rank 2: a new input on t, or a
// constant if t is nil.
func FromMatrix(t *ad.Tape, m mat.Matrix) ad.Tensor {
	values := elements("FromMatrix", m)
	rows, cols := m.Dims()
	return tensor(t, values, rows, cols)
}

// FromVector is [FromMatrix] for a tensor of rank 1.
func FromVector(t *ad.Tape, v mat.Vector) ad.Tensor { return tensor(t, elements("FromVector", v)) }

func tensor(t *ad.Tape, values []float64, shape ...int) ad.Tensor {
	if t == nil {
		return ad.ConstTensor(values, shape...)
	}
	return t.Tensor(values, shape...)
}

func elements(op string, m mat.Matrix) []float64 {
	if m == nil {
		panic(fault.New(op, ad.ErrNil, "the matrix is nil"))
	}
	rows, cols := m.Dims()
	shape := array.NewShape(op, rows, cols) // a band matrix can be far larger than its storage
	values := make([]float64, shape.Size())
	if len(values) > 0 {
		mat.NewDense(rows, cols, values).Copy(m)
	}
	return values
}

// Dense returns the values of a tensor of rank 2 in a new matrix. As gonum has
// only one empty matrix, an empty tensor loses its shape.
func Dense(a ad.Tensor) *mat.Dense { return dense("Dense", a, a.Values) }

// DenseAdjoint is [Dense] for the adjoints of a.
func DenseAdjoint(a ad.Tensor) *mat.Dense { return dense("DenseAdjoint", a, a.Adjoints) }

// VecDense returns the values of a tensor of rank 1 in a new vector.
func VecDense(x ad.Tensor) *mat.VecDense { return vecDense("VecDense", x, x.Values) }

// VecDenseAdjoint is [VecDense] for the adjoints of x.
func VecDenseAdjoint(x ad.Tensor) *mat.VecDense { return vecDense("VecDenseAdjoint", x, x.Adjoints) }

func dense(op string, a ad.Tensor, read func([]float64) []float64) *mat.Dense {
	if checkRank(op, a, 2); a.Len() == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(a.Dim(0), a.Dim(1), read(nil))
}

func vecDense(op string, x ad.Tensor, read func([]float64) []float64) *mat.VecDense {
	if checkRank(op, x, 1); x.Len() == 0 {
		return new(mat.VecDense)
	}
	return mat.NewVecDense(x.Len(), read(nil))
}

func checkRank(op string, t ad.Tensor, rank int) {
	if t.Rank() != rank {
		panic(fault.New(op, ad.ErrShape, "it needs rank %d, not the shape %v", rank, t.Shape()))
	}
}
