package ad

import (
	"slices"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/program"
	"github.com/ad/ad/internal/sparse"
)

// A Sparse is a matrix in compressed-row form. The entries of row i are those
// from RowStart[i] up to RowStart[i+1], in ascending order of column.
//
// Start with the zero Sparse and pass it to each call, which reuses its slices.
// The caller may change the values between calls, but not the pattern.
type Sparse struct {
	Rows, Cols int
	RowStart   []int
	ColIndex   []int // the column of each entry
	Values     []float64

	batches *sparse.Batches // whose pattern it has
	changed bool            // by the call in progress
}

// At returns the element in row i and column j, which is 0 outside the pattern.
func (s *Sparse) At(i, j int) float64 {
	if i < 0 || i >= s.Rows || j < 0 || j >= s.Cols {
		panic(fault.New("At", ErrIndex, "(%d, %d) is not in a %d×%d matrix", i, j, s.Rows, s.Cols))
	}
	if k, ok := slices.BinarySearch(s.ColIndex[s.RowStart[i]:s.RowStart[i+1]], j); ok {
		return s.Values[s.RowStart[i]+k]
	}
	return 0
}

// SparseJacobian is [Program.Jacobian] for a matrix that is mostly zeros. The
// first call finds the pattern: the entries that any input or [Data] could make
// nonzero, on either side of [Where], Min and Max, while every comparison has the
// outcome that it has at x. So the pattern can change only with those outcomes.
// The call reports whether it differs from the one that jac had.
func (p *Program) SparseJacobian(jac *Sparse, y, x []float64) (changed bool, err error) {
	const op = "SparseJacobian"
	if err := p.checkUsable(op); err != nil {
		return false, err
	}
	if err := p.checkOptionalValues(op, y); err != nil {
		return false, err
	}
	return p.answerSparse(&program.Request{Op: op, Kind: program.SparseJacobian, X: x, Y: y}, jac)
}

// SparseHessian is [Program.SparseJacobian] for the Hessian of a function with
// one result. It stores both triangles.
func (p *Program) SparseHessian(hess *Sparse, x []float64) (changed bool, err error) {
	const op = "SparseHessian"
	if err := p.checkScalar(op); err != nil {
		return false, err
	}
	return p.answerSparse(&program.Request{Op: op, Kind: program.SparseHessian, X: x}, hess)
}

func (p *Program) answerSparse(q *program.Request, dst *Sparse) (changed bool, err error) {
	if dst == nil {
		return false, fault.New(q.Op, ErrShape, "the matrix is nil")
	}
	q.Sparse, dst.changed = (*sparseResult)(dst), false
	err = p.answer(q)
	return dst.changed, err
}

// A sparseResult is a Sparse as a [program.Matrix], whose method users should not see.
type sparseResult Sparse

func (s *sparseResult) Adopt(m *sparse.Batches) []float64 {
	p := m.Pattern
	same := s.Rows == p.Rows() && s.Cols == p.Cols && len(s.RowStart) == len(p.Start) && len(s.ColIndex) == len(p.Index)
	if !same || s.batches != m {
		equal := func(a int, b int32) bool { return a == int(b) }
		if !same || !slices.EqualFunc(s.RowStart, p.Start, equal) || !slices.EqualFunc(s.ColIndex, p.Index, equal) {
			s.Rows, s.Cols, s.changed = p.Rows(), p.Cols, true
			s.RowStart, s.ColIndex = widened(s.RowStart, p.Start), widened(s.ColIndex, p.Index)
		}
		s.batches = m
	}
	s.Values = resize(s.Values, len(p.Index))
	return s.Values
}

func widened(dst []int, src []int32) []int {
	dst = resize(dst, len(src))
	for i, v := range src {
		dst[i] = int(v)
	}
	return dst
}
