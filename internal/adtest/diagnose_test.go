package adtest_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

func TestCheckFiniteBlamesAnArrayWithNoRoutine(t *testing.T) {
	for op, err := range map[string]error{
		"TensorOf": ad.CheckFinite(func(x []ad.Var) ad.Var {
			return ad.TensorOf([]ad.Var{x[0], x[0]}).MulConst(1e308).Sum().Scalar()
		}, []float64{0}),
		"At": ad.CheckTensorFinite(func(x ad.Tensor) ad.Tensor {
			y := x.Neg()
			return y.At(0).MulConst(1e308).Tensor().Add(y.MulConst(1e308))
		}, []float64{0}),
		"input": ad.CheckTensorFinite(func(x ad.Tensor) ad.Tensor { return x }, []float64{math.NaN()}),
	} {
		var e *ad.NonFiniteError
		require.ErrorAs(t, err, &e, op)
		assert.Equal(t, op, e.Op)
		assert.Contains(t, e.File, "diagnose_test.go", op)
	}
}

func TestCheckFinite(t *testing.T) {
	var site string
	blamed := func(v ad.Var) ad.Var {
		_, file, line, _ := runtime.Caller(1)
		site = fmt.Sprintf("ad: %s:%d: ", file, line)
		return v
	}
	steep, err := ad.NewOp("steep", 1, 1, func(y, jac, x []float64) { y[0], jac[0] = x[0], math.Inf(-1) })
	require.NoError(t, err)
	zero := ad.Const(0)
	for want, f := range map[string]func(x ad.Var) ad.Var{
		"log(-2) is NaN": func(x ad.Var) ad.Var {
			harmless := ad.Where(zero, x.Neg().Sqrt(), x)
			y := blamed(harmless.Neg().Log())
			return y.Exp().Add(x.Div(zero))
		},
		"mul(2, +Inf) is +Inf": func(x ad.Var) ad.Var {
			return blamed(ad.DotConst([]ad.Var{x}, []float64{math.Inf(1)}))
		},
		"sqrt(0) passes back the derivative +Inf": func(x ad.Var) ad.Var {
			y := blamed(x.AddConst(-2).Sqrt())
			return y.Add(x.Neg().Max(zero).Sqrt())
		},
		"steep(4) passes back the derivative -Inf": func(x ad.Var) ad.Var {
			return blamed(steep.Call(x.Square())).Exp()
		},
	} {
		err := ad.CheckFinite(func(x []ad.Var) ad.Var { return f(x[0]) }, []float64{2})
		assert.ErrorAs(t, err, new(*ad.NonFiniteError))
		assert.EqualError(t, err, site+want)
	}
	assert.NoError(t, ad.CheckFinite(func(x []ad.Var) ad.Var {
		if x[0].Less(zero) {
			return x[0].Max(zero).Sqrt().Add(ad.LogSumExp([]ad.Var{x[0], zero.Log()}))
		}
		return zero.Log()
	}, []float64{-1}))
}
