package adtest_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// lead is so far above 0 that 1 + exp(−lead) rounds to 1.
const lead = 37.42994775023705

func TestLogSoftmaxKeepsTinyTerms(t *testing.T) {
	tiny := math.Exp(-lead)
	element := func(i int) TensorFunc { return func(x Tensor) Tensor { return x.LogSoftmax().Row(i) } }
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		for name, c := range map[string]struct {
			f       TensorFunc
			x, want floats
		}{
			"the leader": {element(0), floats{lead, 0}, floats{-tiny, tiny, -tiny}},
			"the other":  {element(1), floats{lead, 0}, floats{-lead, -1, 1}},
			"of three":   {element(1), floats{0, lead, 0}, floats{-2 * tiny, -tiny, 2 * tiny, -tiny}},
			"a tie":      {element(0), floats{lead, lead, 0}, floats{-math.Ln2, 0.5, -0.5, -tiny / 2}},
			"cross-entropy by rows": {func(x Tensor) Tensor {
				return x.Reshape(2, 2).LogSoftmax(1).Mul(ConstTensor(floats{-1, 0, 0, -1}, 2, 2)).Sum()
			}, floats{lead, 0, -lead, 0}, floats{2 * tiny, -tiny, tiny, tiny, -tiny}},
			"softmax":     {func(x Tensor) Tensor { return x.LogSoftmax().Exp().Row(0) }, floats{lead, 0}, floats{1, tiny, -tiny}},
			"log-sum-exp": {func(x Tensor) Tensor { return x.LogSumExp() }, floats{0, -lead}, floats{tiny, 1, tiny}},
		} {
			require.InEpsilonSlice(t, c.want, gradient(t, c.f, c.x), 1e-14, name)
		}
		RequireClose(t, floats{0, 0, 0}, gradient(t, element(0), floats{1, -inf}), 0)
	})
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		require.InEpsilonSlice(t, floats{tiny, 1, tiny}, gradient(t, LogSumExp, floats{0, -lead}), 1e-14)
	})
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		hessian := prepare(t, func(x []Var) Var { return TensorOf(x).LogSoftmax().At(0) }, 2)
		require.InEpsilonSlice(t, floats{-tiny, tiny, tiny, -tiny}, hessian(floats{lead, 0}), 1e-14)
		RequireClose(t, floats{-0.25, 0.25, 0.25, -0.25}, hessian(floats{3, 3}), 1e-15)
	})
}

func TestBatchNormFarFromZero(t *testing.T) {
	const n, level = 100, 1e10 / 3
	result := func(k int) TensorFunc {
		return func(x Tensor) Tensor {
			y, mean, variance := x.Reshape(n, 1).BatchNorm(ConstTensor(floats{1}), ConstTensor(floats{0}), 1e-5)
			return []Tensor{y.Row(0), mean, variance}[k]
		}
	}
	x, ulp := slices.Repeat(floats{level}, n), math.Nextafter(level, inf)-level
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		for k, want := range (floats{0, level, 0}) {
			require.Equal(t, want, gradient(t, result(k), x)[0])
		}
		// No float64 is the mean of these, and the result does not depend on their level.
		high, low := slices.Clone(x), make(floats, n)
		high[0], low[0] = level+ulp, ulp
		for _, k := range []int{0, 2} {
			require.InEpsilonSlice(t, gradient(t, result(k), low), gradient(t, result(k), high), 1e-12)
		}
		high[0] = inf
		require.Equal(t, inf, gradient(t, result(1), high)[0])
	})
}
