package ad

import (
	"cmp"
	"slices"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/program"
	"github.com/ad/ad/internal/sparse"
)

// Values stores the function's results at x in y.
func (p *Program) Values(y, x []float64) error {
	const op = "Values"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&program.Request{Op: op, Kind: program.Values, X: x, Y: y}, checkLen(op, "y", len(y), p.compiled.Outputs))
}

// JacobianVec stores in dst the product of the Jacobian at x with v: the
// derivative of each result along v. Like every kind of derivative but the
// gradient, it is compiled by its first call.
func (p *Program) JacobianVec(dst, x, v []float64) error {
	const op = "JacobianVec"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&program.Request{Op: op, Kind: program.JacobianVec, X: x, Seed: v, Dst: dst},
		checkLen(op, "dst", len(dst), p.compiled.Outputs), checkLen(op, "v", len(v), p.compiled.Inputs))
}

// TransposeVec stores in dst the product of the transposed Jacobian at x with w:
// the gradient of the sum of the results weighted by w.
func (p *Program) TransposeVec(dst, x, w []float64) error {
	const op = "TransposeVec"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&program.Request{Op: op, Kind: program.TransposeVec, X: x, Seed: w, Dst: dst},
		checkLen(op, "dst", len(dst), p.compiled.Inputs), checkLen(op, "w", len(w), p.compiled.Outputs))
}

// Jacobian stores the results at x in y, unless that is nil, and ∂y[i]/∂x[j] in
// jac[i*len(x)+j]. Its cost grows with the smaller of the two dimensions. A
// matrix larger than the limit of [WithMaxBytes] is refused with [ErrTapeFull].
func (p *Program) Jacobian(jac, y, x []float64) error {
	const op = "Jacobian"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&program.Request{Op: op, Kind: program.Jacobian, X: x, Y: y, Dst: jac},
		p.checkDense(op, "jac", len(jac), p.compiled.Outputs), p.checkOptionalValues(op, y))
}

// HessianVec stores in dst the product of the Hessian at x with v, at the cost
// of a few gradients. The function must have one result.
func (p *Program) HessianVec(dst, x, v []float64) error {
	const op = "HessianVec"
	if err := p.checkScalar(op); err != nil {
		return err
	}
	return p.answer(&program.Request{Op: op, Kind: program.HessianVec, X: x, Seed: v, Dst: dst},
		checkLen(op, "dst", len(dst), p.compiled.Inputs), checkLen(op, "v", len(v), p.compiled.Inputs))
}

// Hessian stores ∂²f/∂x[i]∂x[j] in hess[i*len(x)+j], which is symmetric to
// rounding. The function must have one result. A matrix larger than the limit of
// [WithMaxBytes] is refused with [ErrTapeFull].
func (p *Program) Hessian(hess, x []float64) error {
	const op = "Hessian"
	if err := p.checkScalar(op); err != nil {
		return err
	}
	return p.answer(&program.Request{Op: op, Kind: program.Hessian, X: x, Dst: hess}, p.checkDense(op, "hess", len(hess), p.compiled.Inputs))
}

// WeightedHessian is [Program.Hessian] for the sum of any number of results, each
// times its weight in w. With an objective and constraints as the results, that
// is the Lagrangian. A result whose weight is 0 adds nothing, even if it is not finite.
func (p *Program) WeightedHessian(hess, x, w []float64) error {
	const op = "WeightedHessian"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&program.Request{Op: op, Kind: program.WeightedHessian, X: x, Weights: w, Dst: hess},
		p.checkDense(op, "hess", len(hess), p.compiled.Inputs), checkLen(op, "w", len(w), p.compiled.Outputs))
}

// answer answers a request unless one of the checks of its arguments has failed.
func (p *Program) answer(q *program.Request, checks ...error) error {
	_, err := p.call(q, cmp.Or(checks...))
	return err
}

func (p *Program) checkOptionalValues(op string, y []float64) error {
	if y == nil {
		return nil
	}
	return checkLen(op, "y", len(y), p.compiled.Outputs)
}

// checkDense checks the length of a dense matrix with a column for each input.
func (p *Program) checkDense(op, name string, got, rows int) error {
	if err := p.checkDenseLimit(op, rows); err != nil {
		return err
	} else if int64(rows)*int64(p.compiled.Inputs) != int64(got) {
		return fault.New(op, ErrShape, "%s has length %d, want %d×%d", name, got, rows, p.compiled.Inputs)
	}
	return nil
}

// checkDenseLimit returns an error if such a matrix is too large.
func (p *Program) checkDenseLimit(op string, rows int) error {
	if int64(rows)*int64(p.compiled.Inputs) > p.compiled.MaxBytes/8 {
		instead := "Sparse" + op
		if op != "WeightedHessian" {
			instead += " or " + op + "Vec"
		}
		return fault.New(op, ErrTapeFull, "a dense %d×%d matrix passes the limit of %d bytes; use %s",
			rows, p.compiled.Inputs, p.compiled.MaxBytes, instead)
	}
	return nil
}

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

	pattern *sparse.Pattern // that it was last given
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
// outcome that it has at x. So the pattern can change only with those outcomes,
// or by entries that are always 0 when a path that the tape has answered is
// compiled. The call reports whether it differs from the one that jac had.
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

// SparseWeightedHessian is [Program.SparseHessian] for the matrix of
// [Program.WeightedHessian]. The pattern does not depend on the weights.
func (p *Program) SparseWeightedHessian(hess *Sparse, x, w []float64) (changed bool, err error) {
	const op = "SparseWeightedHessian"
	if err := p.checkUsable(op); err != nil {
		return false, err
	}
	if err := checkLen(op, "w", len(w), p.compiled.Outputs); err != nil {
		return false, err
	}
	return p.answerSparse(&program.Request{Op: op, Kind: program.SparseWeightedHessian, X: x, Weights: w}, hess)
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

func (s *sparseResult) Adopt(p *sparse.Pattern) []float64 {
	same := s.Rows == p.Rows() && s.Cols == p.Cols && len(s.RowStart) == len(p.Start) && len(s.ColIndex) == len(p.Index)
	if !same || s.pattern != p {
		equal := func(a int, b int32) bool { return a == int(b) }
		if !same || !slices.EqualFunc(s.RowStart, p.Start, equal) || !slices.EqualFunc(s.ColIndex, p.Index, equal) {
			s.Rows, s.Cols, s.changed = p.Rows(), p.Cols, true
			s.RowStart, s.ColIndex = widened(s.RowStart, p.Start), widened(s.ColIndex, p.Index)
		}
		s.pattern = p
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
