package linalg

import (
	"fmt"
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/reentry"
)

// maxInline is the largest order, and the most right-hand sides, for which an
// operation is written out in scalars. A compiled program then runs it in line,
// where a call to LAPACK would cost many times the arithmetic.
const maxInline = 8

// inlineOrder is maxInline, but for tests of the other path.
var inlineOrder = maxInline

// inline reports whether to write out an operation on a: it is a small square
// matrix, and this is not a derivative rule, which can fail only through a call.
func inline(a ad.Tensor) bool {
	return a.Rank() == 2 && a.Dim(0) == a.Dim(1) && a.Dim(0) >= 1 && a.Dim(0) <= inlineOrder && !reentry.Rules.Inside()
}

// inlineSystem reports whether a·x = b is a small system.
func inlineSystem(a, b ad.Tensor) bool {
	return inline(a) && (b.Rank() == 1 || b.Rank() == 2) && b.Dim(0) == a.Dim(0) && b.Len() >= 1 && b.Len() <= maxInline*a.Dim(0)
}

// A small is a matrix of scalars, with no storage on the heap.
type small struct {
	rows, cols int
	cells      [maxInline * maxInline]ad.Var
}

func (m *small) load(t ad.Tensor) {
	m.rows, m.cols = t.Dim(0), t.Len()/t.Dim(0)
	t.Vars(m.cells[:0])
}

func (m *small) all() []ad.Var       { return m.cells[:m.rows*m.cols] }
func (m *small) row(i int) []ad.Var  { return m.cells[i*m.cols:][:m.cols] }
func (m *small) at(i, j int) *ad.Var { return &m.cells[i*m.cols+j] }

// tensor returns m times factor, with the given rank.
func (m *small) tensor(rank int, factor ad.Var) ad.Tensor {
	for i, v := range m.all() {
		m.cells[i] = v.Mul(factor)
	}
	if rank == 1 {
		return ad.TensorOf(m.all())
	}
	return ad.TensorOf(m.all(), m.rows, m.cols)
}

// subtract subtracts factor·b from a.
func subtract(a []ad.Var, factor ad.Var, b []ad.Var) {
	for j := range a {
		a[j] = a[j].Sub(factor.Mul(b[j]))
	}
}

// exchange swaps a and b where mask is not 0.
func exchange(mask ad.Var, a, b []ad.Var) {
	for j := range a {
		a[j], b[j] = ad.Where(mask, b[j], a[j]), ad.Where(mask, a[j], b[j])
	}
}

// A verdict collects, with no branch, whether a matrix can be factorised.
type verdict struct {
	notFinite ad.Var // NaN if an element is not finite, else 0
	lost      ad.Var // how many pivots were lost
}

func (v *verdict) inspect(elements []ad.Var) {
	for _, e := range elements {
		v.notFinite = v.notFinite.Add(e.Sub(e))
	}
}

// pivot is [lost] in variables, for a pivot that must be positive.
func (v *verdict) pivot(pivot, scale ad.Var, k int) {
	v.lost = v.lost.Add(scale.MulConst(float64(k) * 0x1p-52).Step(pivot))
}

// deliver fails with the refusal, as the named operation would for a matrix of order
// n. Otherwise it returns what to multiply the results by: 1, or NaN if the matrix
// is not finite. In a compiled program the test is a guard, which needs no call.
func (v *verdict) deliver(op string, n int, refusal error) ad.Var {
	count := v.lost.Add(v.notFinite) // NaN is no failure
	ad.BranchTuple(nil, func([]ad.Var) {
		if count.Greater(ad.Const(0.5)) {
			panic(fault.Wrap(fmt.Sprintf("%s of [%d %d]", op, n, n), refusal))
		}
	})
	return v.notFinite.StopGradient().AddConst(1)
}

func inlineCholesky(a ad.Tensor) ad.Tensor {
	var l small
	var v verdict
	l.load(a)
	v.inspect(l.all())
	for i := range l.rows {
		for j := range i + 1 {
			element := *l.at(i, j)
			if j < i {
				element, *l.at(j, i) = element.MulConst(0.5).Add(l.at(j, i).MulConst(0.5)), ad.Var{}
			}
			rest := element
			for k := range j {
				rest = rest.Sub(l.at(i, k).Mul(*l.at(j, k)))
			}
			if j < i {
				*l.at(i, j) = rest.Div(*l.at(j, j))
			} else {
				v.pivot(rest, element.Abs(), i+1)
				*l.at(i, i) = rest.Sqrt()
			}
		}
	}
	return l.tensor(2, v.deliver("Cholesky", l.rows, errIndefinite))
}

// eliminate reduces a to its upper triangular factor by Gaussian elimination with
// partial pivoting, and does the same to the rows of b.
func eliminate(a, b *small) (v verdict) {
	v.inspect(a.all())
	for k := range a.rows {
		for i := k + 1; i < a.rows; i++ {
			// The order of the rows has no derivative, and a tie is no kink.
			keep := a.at(k, k).StopGradient().Abs().Step(a.at(i, k).StopGradient().Abs())
			exchange(keep.AddConst(-1), a.row(k), a.row(i))
			exchange(keep.AddConst(-1), b.row(k), b.row(i))
		}
		var scale ad.Var
		for j := range k {
			scale = scale.Add(a.at(k, j).Mul(*a.at(j, k)).Abs())
		}
		v.pivot(a.at(k, k).Abs(), scale.Min(ad.Const(math.MaxFloat64)), k+1)
		for i := k + 1; i < a.rows; i++ {
			factor := a.at(i, k).Div(*a.at(k, k))
			*a.at(i, k) = factor
			subtract(a.row(i)[k+1:], factor, a.row(k)[k+1:])
			subtract(b.row(i), factor, b.row(k))
		}
	}
	return v
}

// substitute replaces b by the solution of a·x = b, reading one triangle of a.
func substitute(a, b *small, lower bool) {
	for step := range a.rows {
		i, known := step, 0
		if !lower {
			i, known = a.rows-1-step, a.rows-step
		}
		x := b.row(i)
		for k := known; k < known+step; k++ {
			subtract(x, *a.at(i, k), b.row(k))
		}
		for j := range x {
			x[j] = x[j].Div(*a.at(i, i))
		}
	}
}

func inlineTriangular(a, b ad.Tensor, lower bool) ad.Tensor {
	var t, x small
	var v verdict
	t.load(a)
	x.load(b)
	for i := range t.rows {
		if lower {
			v.inspect(t.row(i)[:i+1])
		} else {
			v.inspect(t.row(i)[i:])
		}
		v.pivot(t.at(i, i).Abs(), ad.Var{}, 0)
	}
	substitute(&t, &x, lower)
	return x.tensor(b.Rank(), v.deliver(triangularSolve, t.rows, errSingular))
}

func inlineSolve(a, b ad.Tensor) ad.Tensor {
	var u, x small
	u.load(a)
	x.load(b)
	v := eliminate(&u, &x)
	substitute(&u, &x, false)
	return x.tensor(b.Rank(), v.deliver("Solve", u.rows, errSingular))
}

func inlineLogDet(a ad.Tensor) ad.Tensor {
	var u, none small
	u.load(a)
	v := eliminate(&u, &none)
	var sum ad.Var
	for k := range u.rows {
		sum = sum.Add(u.at(k, k).Abs().Log())
	}
	return ad.TensorOf([]ad.Var{sum.Mul(v.deliver("LogDet", u.rows, errSingular))}).Reshape()
}
