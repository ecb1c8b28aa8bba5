package ad

import (
	"cmp"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/program"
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
	switch cells := int64(rows) * int64(p.compiled.Inputs); {
	case cells > p.compiled.MaxBytes/8:
		return fault.New(op, ErrTapeFull, "a dense %d×%d matrix passes the limit of %d bytes; use Sparse%s or %[4]sVec",
			rows, p.compiled.Inputs, p.compiled.MaxBytes, op)
	case cells != int64(got):
		return fault.New(op, ErrShape, "%s has length %d, want %d×%d", name, got, rows, p.compiled.Inputs)
	}
	return nil
}
