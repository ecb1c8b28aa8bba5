package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// springs returns a system of n masses, each tied to the ground and to a random
// other, with the values of its entries and then k right-hand sides.
func springs(t testing.TB, n, k int) (s *SparseSystem, x floats) {
	rng := rand.New(rand.NewPCG(1, 2))
	var rows, cols []int
	for i := range n {
		j := rng.IntN(n)
		rows, cols = append(rows, i, i, j, j), append(cols, i, j, i, j)
		x = append(x, 3+rng.Float64(), -rng.Float64(), -rng.Float64(), 1)
	}
	for range n * k {
		x = append(x, rng.NormFloat64())
	}
	s, err := NewSparseSystem(n, rows, cols)
	require.NoError(t, err)
	return s, x
}

// sparseAndDense returns one function of what springs gives, written two ways.
func sparseAndDense(s *SparseSystem, shape ...int) (sparse, dense ad.TensorFunc) {
	places := make([]int, len(s.rows))
	for k := range places {
		places[k] = s.rows[k]*s.n + s.cols[k]
	}
	with := func(solve func(values, b ad.Tensor) ad.Tensor) ad.TensorFunc {
		return func(x ad.Tensor) ad.Tensor {
			return solve(x.Slice(0, len(places)), x.Slice(len(places), x.Len()).Reshape(shape...)).Exp().Sum()
		}
	}
	return with(s.Solve), with(func(values, b ad.Tensor) ad.Tensor {
		a := values.ScatterAdd(places, s.n*s.n).Reshape(s.n, s.n)
		return Solve(a.Add(transpose(a)).MulConst(0.5), b)
	})
}

func TestSparseSolveAgreesWithDense(t *testing.T) {
	inEachEngine(t, func(t *testing.T, prepare mode) {
		for _, shape := range [][]int{{1}, {12, 2}, {40}, {3, 0}, {0}} {
			s, x := springs(t, shape[0], append(shape, 1)[1])
			sparse, dense := sparseAndDense(s, shape...)
			direction := ad.ConstTensor(x).Sin()
			for range 3 {
				requireClose(t, evaluate(t, prepare(dense, x), x), evaluate(t, prepare(sparse, scaled(x, 2)), x), 1e-11)
				if testing.Short() || len(x) == 0 {
					break
				}
				for _, f := range []*ad.TensorFunc{&sparse, &dense} {
					lower := *f
					*f = func(x ad.Tensor) ad.Tensor { return ad.TensorGrad(lower, x).Dot(direction) }
				}
			}
		}
	})
}

func TestSparseSolveInMatricesOfDerivatives(t *testing.T) {
	s, x := springs(t, 10, 1)
	sparse, dense := sparseAndDense(s, 10)
	var results [2]floats
	for k, f := range []ad.TensorFunc{sparse, dense} {
		p, err := ad.CompileTensor(f, x)
		require.NoError(t, err)
		defer p.Close()
		results[k] = make(floats, 1+len(x)*len(x))
		require.NoError(t, p.JacobianVec(results[k][:1], x, x))
		require.NoError(t, p.Hessian(results[k][1:], x))
		_, tangent := ad.TensorTangent(f, ad.ConstTensor(x), ad.ConstTensor(x))
		results[k] = tangent.Values(results[k])
	}
	requireClose(t, results[1], results[0], 1e-12)
}

func TestSparseSolveOutsideTheDomain(t *testing.T) {
	s, x := springs(t, 10, 1)
	f, _ := sparseAndDense(s, 10)
	inEachEngine(t, func(t *testing.T, prepare mode) {
		gradient := prepare(f, x)
		want := evaluate(t, gradient, x)
		_, err := gradient(make(floats, len(x)), scaled(x, -1))
		assert.ErrorIs(t, err, ad.ErrDomain)
		assert.True(t, math.IsNaN(evaluate(t, gradient, append(floats{math.Inf(1)}, x[1:]...))[0]))
		assert.Equal(t, want, evaluate(t, gradient, x))
	})
}

func TestBadSparsePatterns(t *testing.T) {
	for want, c := range map[string][2][]int{
		"2 rows and 1 columns":      {{0, 1}, {0}},
		"entry 1, at (1, 2)":        {{0, 1}, {0, 2}},
		"lacks (1, 1)":              {{0, 0}, {0, 0}},
		"has (1, 0) but not (0, 1)": {{0, 1, 1}, {0, 1, 0}},
	} {
		_, err := NewSparseSystem(2, c[0], c[1])
		assert.ErrorContains(t, err, want)
	}
	s, x := springs(t, 2, 0)
	_, err := ad.CompileTensor(func(x ad.Tensor) ad.Tensor { return s.Solve(x, x) }, x)
	assert.ErrorContains(t, err, "needs shapes [8], and [2] or [2 k]")
	_, err = ad.CompileTensor(func(x ad.Tensor) ad.Tensor { return new(SparseSystem).Solve(x, x) }, x)
	assert.ErrorIs(t, err, ad.ErrNil)
}
