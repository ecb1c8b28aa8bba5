package ad

import (
	"cmp"

	"github.com/ad/ad/internal/fault"
)

// Values stores the function's results at x in y.
func (p *Program) Values(y, x []float64) error {
	const op = "Values"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&request{op: op, kind: valuePlan, x: x, y: y}, checkLen(op, "y", len(y), p.outputs))
}

// JacobianVec stores in dst the product of the Jacobian at x with v: the
// derivative of each result along v. Like every kind of derivative but the
// gradient, it is compiled by its first call.
func (p *Program) JacobianVec(dst, x, v []float64) error {
	const op = "JacobianVec"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&request{op: op, kind: jacobianVecPlan, x: x, seed: v, dst: dst},
		checkLen(op, "dst", len(dst), p.outputs), checkLen(op, "v", len(v), p.inputs))
}

// TransposeVec stores in dst the product of the transposed Jacobian at x with w:
// the gradient of the sum of the results weighted by w.
func (p *Program) TransposeVec(dst, x, w []float64) error {
	const op = "TransposeVec"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&request{op: op, kind: transposeVecPlan, x: x, seed: w, dst: dst},
		checkLen(op, "dst", len(dst), p.inputs), checkLen(op, "w", len(w), p.outputs))
}

// Jacobian stores the results at x in y, unless that is nil, and ∂y[i]/∂x[j] in
// jac[i*len(x)+j]. Its cost grows with the smaller of the two dimensions. A
// matrix larger than the limit of [WithMaxBytes] is refused with [ErrTapeFull].
func (p *Program) Jacobian(jac, y, x []float64) error {
	const op = "Jacobian"
	if err := p.checkUsable(op); err != nil {
		return err
	}
	return p.answer(&request{op: op, kind: jacobianPlan, x: x, y: y, dst: jac},
		p.checkDense(op, "jac", len(jac), p.outputs), p.checkOptionalValues(op, y))
}

// HessianVec stores in dst the product of the Hessian at x with v, at the cost
// of a few gradients. The function must have one result.
func (p *Program) HessianVec(dst, x, v []float64) error {
	const op = "HessianVec"
	if err := p.checkScalar(op); err != nil {
		return err
	}
	return p.answer(&request{op: op, kind: hessianVecPlan, x: x, seed: v, dst: dst},
		checkLen(op, "dst", len(dst), p.inputs), checkLen(op, "v", len(v), p.inputs))
}

// Hessian stores ∂²f/∂x[i]∂x[j] in hess[i*len(x)+j], which is symmetric to
// rounding. The function must have one result. A matrix larger than the limit of
// [WithMaxBytes] is refused with [ErrTapeFull].
func (p *Program) Hessian(hess, x []float64) error {
	const op = "Hessian"
	if err := p.checkScalar(op); err != nil {
		return err
	}
	return p.answer(&request{op: op, kind: hessianPlan, x: x, dst: hess}, p.checkDense(op, "hess", len(hess), p.inputs))
}

// answer answers a request unless one of the checks of its arguments has failed.
func (p *Program) answer(q *request, checks ...error) error {
	if err := cmp.Or(checks...); err != nil {
		return err
	}
	_, err := p.call(q)
	return err
}

func (p *Program) checkOptionalValues(op string, y []float64) error {
	if y == nil {
		return nil
	}
	return checkLen(op, "y", len(y), p.outputs)
}

// checkDense checks the length of a dense matrix with a column for each input.
func (p *Program) checkDense(op, name string, got, rows int) error {
	switch cells := int64(rows) * int64(p.inputs); {
	case cells > p.config.maxBytes/8:
		return fault.New(op, ErrTapeFull, "a dense %d×%d matrix passes the limit of %d bytes; use Sparse%s or %[4]sVec",
			rows, p.inputs, p.config.maxBytes, op)
	case cells != int64(got):
		return fault.New(op, ErrShape, "%s has length %d, want %d×%d", name, got, rows, p.inputs)
	}
	return nil
}
