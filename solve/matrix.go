package solve

import (
	"cmp"
	"math"
	"slices"

	"github.com/ad/ad"
)

// maxInline is the largest order for which a Jacobian and its inverse are written
// out in scalars, which a compiled program runs in line. Tests lower it.
var maxInline = 6

// evaluate returns f(z), which is as long as z. A solver calls the user's function
// several times in one body, so each call is a Branch, or their paths would multiply.
func evaluate(f ad.VectorFunc, z []ad.Var) []ad.Var {
	y := make([]ad.Var, len(z))
	ad.BranchTuple(y, func(y []ad.Var) { f(y, slices.Clone(z)) })
	return y
}

// branched returns f as a Branch, for the same reason.
func branched[T any](f func(T) ad.Var) func(T) ad.Var {
	return func(x T) ad.Var { return ad.Branch(func() ad.Var { return f(x) }) }
}

// jacobian returns the square matrix of the derivatives of f at z.
func jacobian(f ad.VectorFunc, z []ad.Var) ad.Tensor {
	n := len(z)
	if n > maxInline {
		return ad.Iterate(nil, n, n, nil, func(_, row, _ []ad.Var, i ad.Var) {
			copy(row, ad.Grad(func(z []ad.Var) ad.Var { return ad.TensorOf(evaluate(f, z)).Take(i) }, z))
		})
	}
	cells := make([]ad.Var, 0, n*n)
	for i := range n {
		cells = append(cells, ad.Grad(func(z []ad.Var) ad.Var { return evaluate(f, z)[i] }, z)...)
	}
	return ad.TensorOf(cells, n, n)
}

// product returns that of a matrix and a vector.
func product(a ad.Tensor, x []ad.Var) []ad.Var { return a.MatVec(ad.TensorOf(x)).Vars(nil) }

// traceOfProduct returns the trace of a·b.
func traceOfProduct(a, b ad.Tensor) ad.Var { return a.Mul(b.Permute(1, 0)).Sum().Scalar() }

// regular is the mask of a matrix that is finite and not singular to within
// rounding. Its measure is how far the determinant moves, relatively, when each
// element does, and so is the same however rows and columns are scaled.
func regular(a, inverse ad.Tensor) ad.Var {
	return within(traceOfProduct(a.Abs(), inverse.Abs()), 0x1p44)
}

// A pivoting is a way to choose the pivots of an elimination.
type pivoting int

const (
	// largest takes the largest element of each column.
	largest pivoting = iota
	// positive takes the size of each diagonal element, or 1 for a zero. That adds
	// to the diagonal of a symmetric matrix just if it is not positive definite,
	// and makes it so.
	positive
)

// invert returns the inverse of a, by Gauss-Jordan elimination. It never fails:
// the inverse of a singular matrix is huge or not finite.
func invert(a ad.Tensor, p pivoting) ad.Tensor {
	n := a.Dim(0)
	if n > maxInline {
		return inversions[p].Apply(a)
	}
	cells := a.Vars(nil)
	invertVars(slices.Collect(slices.Chunk(cells, n)), p)
	return ad.TensorOf(cells, n, n)
}

// invertVars is invertNumbers with no branch.
func invertVars(rows [][]ad.Var, p pivoting) {
	type exchange struct {
		k, i int
		keep ad.Var
	}
	swap := func(keep ad.Var, a, b *ad.Var) { *a, *b = ad.Where(keep, *a, *b), ad.Where(keep, *b, *a) }
	var exchanges []exchange
	for k, row := range rows {
		for i := k + 1; i < len(rows) && p == largest; i++ {
			keep := atMost(rows[i][k].Abs(), row[k].Abs())
			for j := range row {
				swap(keep, &row[j], &rows[i][j])
			}
			exchanges = append(exchanges, exchange{k, i, keep})
		}
		if p == positive {
			row[k] = ad.Where(row[k], row[k].Abs(), ad.Const(1))
		}
		scale := row[k].Recip()
		for j := range row {
			row[j] = row[j].Mul(scale)
		}
		row[k] = scale
		for i, other := range rows {
			if i == k {
				continue
			}
			factor := other[k].Neg()
			for j := range other {
				other[j] = factor.MulAdd(row[j], other[j])
			}
			other[k] = factor.Mul(scale)
		}
	}
	for _, e := range slices.Backward(exchanges) {
		for _, row := range rows {
			swap(e.keep, &row[e.k], &row[e.i])
		}
	}
}

// invertNumbers inverts the first n rows of cells in place. One more row is scratch.
func invertNumbers(cells []float64, n int, p pivoting) {
	rowOf := func(i int) []float64 { return cells[i*n:][:n] }
	exchanged := rowOf(n)
	for k := range n {
		row, best := rowOf(k), k
		for i := k + 1; i < n && p == largest; i++ {
			if math.Abs(cells[i*n+k]) > math.Abs(cells[best*n+k]) {
				best = i
			}
		}
		exchanged[k] = float64(best)
		for j, x := range rowOf(best) {
			row[j], cells[best*n+j] = x, row[j]
		}
		if p == positive {
			row[k] = cmp.Or(math.Abs(row[k]), 1)
		}
		scale := 1 / row[k]
		row[k] = 1
		for j := range row {
			row[j] *= scale
		}
		for i := range n {
			if other, factor := rowOf(i), cells[i*n+k]; i != k && factor != 0 {
				other[k] = 0
				for j, x := range row {
					other[j] -= factor * x
				}
			}
		}
	}
	for k, best := range slices.Backward(exchanged) {
		for i := range n {
			row := rowOf(i)
			row[k], row[int(best)] = row[int(best)], row[k]
		}
	}
}

var inversions = [...]*ad.TensorOp{largest: newInversion(largest), positive: newInversion(positive)}

func newInversion(p pivoting) *ad.TensorOp {
	return ad.NewTensorOp(ad.TensorRule{
		Name:  "inverse",
		Shape: func(operands [][]int) ([]int, error) { return operands[0], nil },
		State: func(operands [][]int) int { return operands[0][0] }, // only as scratch
		Eval: func(out []float64, operands [][]float64, shapes [][]int) error {
			copy(out, operands[0])
			invertNumbers(out, shapes[0][0], p)
			return nil
		},
		Reverse: func(adjoints []ad.Tensor, adjoint, inverse ad.Tensor, _ []ad.Tensor) {
			transposed := inverse.Permute(1, 0)
			adjoints[0] = transposed.MatMul(adjoint).MatMul(transposed).Neg()
		},
	})
}
