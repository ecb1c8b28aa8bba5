// Package linalg has differentiable factorisations and solves, dense and sparse,
// and converts between tensors and gonum's matrices. Dense matrices go to gonum's
// LAPACK, except that those of order up to 8 are written out in scalars, which a
// compiled program runs in line.
//
// Its operations work wherever those of [ad.Tensor] do, and have derivatives of
// every order. Like them, they panic on bad input, with an error that calls
// such as [ad.Tape.TensorGradient] return. It wraps [ad.ErrShape] if a matrix is
// not square, and [ad.ErrDomain] if it is singular or not positive definite.
//
// A matrix counts as such if a pivot is no larger than the rounding error in
// it. The condition number is not estimated, so bad scaling is no error. A
// matrix that holds a NaN or an infinity gives a result of NaNs.
package linalg

import (
	"fmt"

	"github.com/ad/ad"
)

// Cholesky returns the lower triangular L with L·Lᵀ = (a + aᵀ)/2, which must be
// positive definite. The gradient by a is thus symmetric.
func Cholesky(a ad.Tensor) ad.Tensor {
	if inline(a) {
		return inlineCholesky(a)
	}
	return choleskyOp.Apply(a)
}

// Solve returns a⁻¹·b for an [n n] matrix a, and b of the shape [n] or [n k].
func Solve(a, b ad.Tensor) ad.Tensor {
	if inlineSystem(a, b) {
		return inlineSolve(a, b)
	}
	return solvers[system{}].Apply(a, b)
}

// SolveLower is [Solve] for a lower triangular matrix, such as one from
// [Cholesky]. It does not read what is above the diagonal.
func SolveLower(l, b ad.Tensor) ad.Tensor {
	if inlineSystem(l, b) {
		return inlineTriangular(l, b, true)
	}
	return solvers[system{lower: true}].Apply(l, b)
}

// SolveUpper is [Solve] for an upper triangular matrix. It does not read what is
// below the diagonal.
func SolveUpper(u, b ad.Tensor) ad.Tensor {
	if inlineSystem(u, b) {
		return inlineTriangular(u, b, false)
	}
	mustBeSquare("SolveUpper", u)
	return solvers[system{lower: true, transposed: true}].Apply(transpose(u), b)
}

// SolveCholesky returns a⁻¹·b, given l = Cholesky(a).
func SolveCholesky(l, b ad.Tensor) ad.Tensor {
	y := SolveLower(l, b)
	return SolveUpper(transpose(l), y)
}

// LogDetDefinite is [LogDet] of (a + aᵀ)/2, which must be positive definite, as a
// covariance must. LogDet would give a finite value for an indefinite matrix,
// and so let an optimiser wander there.
func LogDetDefinite(a ad.Tensor) ad.Tensor { return Diag(Cholesky(a)).Log().Sum().MulConst(2) }

// LogDet returns log |det a| as a scalar. That of an empty matrix is 0.
func LogDet(a ad.Tensor) ad.Tensor {
	if inline(a) {
		return inlineLogDet(a)
	}
	return logDetOp.Apply(a)
}

// A system says how to read the matrix of a linear system.
type system struct {
	lower      bool // only its lower triangle counts
	transposed bool
}

const triangularSolve = "triangular solve"

var (
	choleskyOp, logDetOp *ad.TensorOp
	solvers              = make(map[system]*ad.TensorOp)
)

// The rules refer to the operations, which therefore cannot have initialisers.
func init() {
	choleskyOp = ad.NewTensorOp(ad.TensorRule{
		Name:    "Cholesky",
		Shape:   func(in [][]int) ([]int, error) { return in[0], checkSquare(in[0]) },
		Eval:    evalCholesky,
		Reverse: reverseCholesky,
	})
	logDetOp = ad.NewTensorOp(ad.TensorRule{
		Name:    "LogDet",
		Shape:   func(in [][]int) ([]int, error) { return nil, checkSquare(in[0]) },
		Eval:    evalLogDet,
		Reverse: reverseLogDet,
	})
	for _, s := range []system{{false, false}, {false, true}, {true, false}, {true, true}} {
		name := "Solve"
		if s.lower {
			name = triangularSolve
		}
		solvers[s] = ad.NewTensorOp(ad.TensorRule{Name: name, Shape: solutionShape, Eval: s.eval, Reverse: s.reverse})
	}
}

func checkSquare(shape []int) error {
	if len(shape) != 2 || shape[0] != shape[1] {
		return fmt.Errorf("%w: it needs a square matrix", ad.ErrShape)
	}
	return nil
}

func solutionShape(in [][]int) ([]int, error) {
	a, b := in[0], in[1]
	if checkSquare(a) != nil || len(b) < 1 || len(b) > 2 || b[0] != a[0] {
		return nil, fmt.Errorf("%w: it needs shapes [n n], and [n] or [n k]", ad.ErrShape)
	}
	return b, nil
}

// reverseCholesky gives the symmetric part of L⁻ᵀ·Φ(Lᵀ·L̄)·L⁻¹, where Φ takes the
// lower triangle and halves its diagonal.
func reverseCholesky(adjoints []ad.Tensor, adjoint, l ad.Tensor, _ []ad.Tensor) {
	n, solver := l.Dim(0), solvers[system{lower: true, transposed: true}]
	phi := tril(transpose(l).MatMul(tril(adjoint))).Mul(triangle(n, 0.5, 1))
	s := solver.Apply(l, transpose(solver.Apply(l, phi)))
	adjoints[0] = s.Add(transpose(s)).MulConst(0.5)
}

func reverseLogDet(adjoints []ad.Tensor, adjoint, _ ad.Tensor, operands []ad.Tensor) {
	a := operands[0]
	adjoints[0] = solvers[system{transposed: true}].Apply(a, triangle(a.Dim(0), 1, 0).Where(adjoint, ad.Tensor{}))
}

// reverse differentiates a·x = b implicitly.
func (s system) reverse(adjoints []ad.Tensor, adjoint, x ad.Tensor, operands []ad.Tensor) {
	a, n := operands[0], x.Dim(0)
	adjoints[1] = solvers[system{s.lower, !s.transposed}].Apply(a, adjoint)
	weights, x := adjoints[1].Neg().Reshape(n, x.Len()/n), x.Reshape(n, x.Len()/n)
	// This is weights·xᵀ. As a gradient, it passes over an unused column of x that is not finite.
	adjoints[0] = ad.TensorGrad(func(a ad.Tensor) ad.Tensor { return a.MatMul(x).Mul(weights).Sum() }, a)
	if s.transposed {
		adjoints[0] = transpose(adjoints[0])
	}
	if s.lower {
		adjoints[0] = tril(adjoints[0])
	}
}

func transpose(a ad.Tensor) ad.Tensor { return a.Permute(1, 0) }

// tril returns a with zeros above the diagonal.
func tril(a ad.Tensor) ad.Tensor { return triangle(a.Dim(0), 1, 1).Where(a, ad.Tensor{}) }

// triangle returns a constant lower triangular matrix.
func triangle(n int, diagonal, below float64) ad.Tensor {
	values := make([]float64, n*n)
	for i := range n {
		fill(values[i*n:][:i], below)
		values[i*n+i] = diagonal
	}
	return ad.ConstTensor(values, n, n)
}
