package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// Random matrices with zeros in them need every pattern of exchanges.
func TestInlineAgreesWithLAPACK(t *testing.T) {
	defer func() { inlineOrder = maxInline }()
	tape, rng := ad.NewTape(), rand.New(rand.NewPCG(1, 2))
	defer tape.Close()
	for n := 1; n <= maxInline; n++ {
		if testing.Short() && n > 4 {
			break
		}
		fs, x, _ := objectives(n)
		for range 30 {
			for i := range x {
				x[i] = float64(rng.IntN(4)) * rng.NormFloat64()
			}
			for name, f := range fs {
				var results [2]floats
				var errs [2]error
				for k, order := range []int{0, maxInline} {
					inlineOrder, results[k] = order, make(floats, len(x)+1)
					results[k][0], errs[k] = tape.TensorGradient(results[k][1:], f, x)
				}
				require.Equal(t, errs[0] == nil, errs[1] == nil, "%s of %v: %v", name, x, errs)
				if errs[0] == nil && results[0][0] < 1e4 {
					requireClose(t, results[0], results[1], 1e-7)
				}
			}
		}
	}
}

func TestSolvesAgreeWithSolve(t *testing.T) {
	inEveryMode(t, func(t *testing.T, prepare mode) {
		const n = 3
		_, x, _ := objectives(n)
		for name, pair := range map[string][2]func(a, b ad.Tensor) ad.Tensor{
			"SolveLower": {SolveLower, func(a, b ad.Tensor) ad.Tensor { return Solve(tril(a), b) }},
			"SolveUpper": {SolveUpper, func(a, b ad.Tensor) ad.Tensor { return Solve(transpose(tril(transpose(a))), b) }},
			"SolveCholesky": {
				func(a, b ad.Tensor) ad.Tensor { return SolveCholesky(Cholesky(a), b) },
				func(a, b ad.Tensor) ad.Tensor { return Solve(a.Add(transpose(a)).MulConst(0.5), b) },
			},
			"LogDetDefinite": {
				func(a, _ ad.Tensor) ad.Tensor { return LogDetDefinite(a) },
				func(a, _ ad.Tensor) ad.Tensor { return LogDet(a.Add(transpose(a)).MulConst(0.5)) },
			},
			"in MapRows": {
				func(a, b ad.Tensor) ad.Tensor {
					return ad.MapRows(func(rows []ad.Tensor) ad.Tensor { return Solve(a, rows[0]) }, transpose(b))
				},
				func(a, b ad.Tensor) ad.Tensor { return transpose(Solve(a, b)) },
			},
		} {
			t.Run(name, func(t *testing.T) {
				var results [2]floats
				for k, op := range pair {
					results[k] = evaluate(t, prepare(func(x ad.Tensor) ad.Tensor {
						return op(x.Slice(0, n*n).Reshape(n, n), x.Slice(n*n, x.Len()).Reshape(n, 2)).Exp().Sum()
					}, scaled(x, 2)), x)
				}
				requireClose(t, results[1], results[0], 1e-13)
			})
		}
	})
}

func TestDomainsOfTheSolves(t *testing.T) {
	nan, b := math.NaN(), ad.ConstTensor(floats{2, 4})
	inEveryMode(t, func(t *testing.T, prepare mode) {
		for i, c := range []struct {
			f    ad.TensorFunc
			a    floats
			want float64 // 0 for ErrDomain
		}{
			{func(a ad.Tensor) ad.Tensor { return SolveLower(a, b) }, floats{2, nan, 1, 3}, 2},
			{func(a ad.Tensor) ad.Tensor { return SolveUpper(a, b) }, floats{1, 1, nan, 4}, 2},
			{func(a ad.Tensor) ad.Tensor { return SolveLower(a, b) }, floats{2, 0, 1, 0}, 0},
			{func(a ad.Tensor) ad.Tensor { return SolveUpper(a, b) }, floats{0, 1, 1, 1}, 0},
			{func(a ad.Tensor) ad.Tensor { return SolveLower(a, b) }, floats{math.Inf(1), 0, 1, 0}, nan},
			{LogDetDefinite, floats{-1, 0, 0, -1}, 0},
		} {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				got, err := prepare(func(x ad.Tensor) ad.Tensor { return c.f(x.Reshape(2, 2)).Sum() }, floats{1, 0, 0, 1})(make(floats, 4), c.a)
				if c.want == 0 {
					assert.ErrorIs(t, err, ad.ErrDomain)
				} else if assert.NoError(t, err) {
					assert.InDelta(t, c.want, got, 1e-15)
				}
			})
		}
	})
}

func TestDiagonals(t *testing.T) {
	assert.Equal(t, floats{1, 0, 0, 1}, Eye(2).Values(nil))
	assert.Equal(t, floats{1, 0, 0, 0, 2, 0, 0, 0, 3}, Diag(ad.ConstTensor(floats{1, 2, 3})).Values(nil))
	assert.Equal(t, []int{0, 0}, Diag(Diag(Eye(0))).Shape())
	assert.Equal(t, floats{1}, Diag(Diag(Eye(1))).Values(nil))
	inEachEngine(t, func(t *testing.T, prepare mode) {
		x := floats{1, 2, 3, 4}
		f := func(x ad.Tensor) ad.Tensor { a := x.Reshape(2, 2); return Trace(Diag(Diag(a)).MatMul(a)) }
		assert.Equal(t, floats{17, 2, 0, 0, 8}, evaluate(t, prepare(f, x), x))
	})
	for _, f := range []ad.TensorFunc{
		Trace, func(x ad.Tensor) ad.Tensor { return Diag(x.Reshape(1, 2)) }, func(ad.Tensor) ad.Tensor { return Eye(-1) },
		func(x ad.Tensor) ad.Tensor { return SolveUpper(x, x) }, func(x ad.Tensor) ad.Tensor { return SolveCholesky(x, x) },
	} {
		_, err := ad.CompileTensor(f, floats{1, 2})
		assert.ErrorIs(t, err, ad.ErrShape)
	}
}

// A rule cannot have a guard, so there a small matrix goes to LAPACK, even in a body.
func TestSolveInARule(t *testing.T) {
	logDet := ad.NewTensorOp(ad.TensorRule{
		Name: "logDet", Shape: func([][]int) ([]int, error) { return nil, nil }, Eval: evalLogDet,
		Reverse: func(adjoints []ad.Tensor, adjoint, _ ad.Tensor, operands []ad.Tensor) {
			adjoints[0] = ad.MapRows(func(rows []ad.Tensor) ad.Tensor { return Solve(operands[0], rows[0]) }, Eye(2)).Mul(adjoint)
		},
	})
	inEachEngine(t, func(t *testing.T, prepare mode) {
		x := floats{3, 1, 4, 2}
		got := evaluate(t, prepare(func(x ad.Tensor) ad.Tensor { return logDet.Apply(x.Reshape(2, 2)) }, x), x)
		requireClose(t, floats{math.Ln2, 1, -2, -0.5, 1.5}, got, 1e-14)
	})
}

// Pivoting takes magnitudes and compares them, but the results are smooth.
func TestZerosAndTiesAreNoKinks(t *testing.T) {
	for _, x := range []floats{{1, 0, 0, 1}, {1, 1, 1, 3}} {
		for _, op := range []ad.TensorFunc{Cholesky, LogDet, func(a ad.Tensor) ad.Tensor { return Solve(a, Eye(2)) }} {
			f := func(x ad.Tensor) ad.Tensor { return op(x.Reshape(2, 2)).Sum() }
			assert.NoError(t, ad.CheckTensorSmooth(f, x))
			assert.NoError(t, ad.CheckTensorFinite(f, x))
		}
	}
}
