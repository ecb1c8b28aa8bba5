package adtest_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// Each function is given the same numbers as a and as b, and is then exactly 0.
func TestEqualProductsCancel(t *testing.T) {
	leg, err := ad.NewCompound("leg", 2, 1, func(y, x []ad.Var) { y[0] = x[0].Square().Sub(x[1].Square()).Sqrt() })
	require.NoError(t, err)
	each := func(f func(a, b ad.Var) ad.Var) func(a, b ad.Tensor) ad.Tensor {
		return func(a, b ad.Tensor) ad.Tensor {
			y := b.Vars(nil)
			for i, v := range a.Vars(nil) {
				y[i] = f(v, y[i])
			}
			return ad.TensorOf(y)
		}
	}
	r := 0.7
	for name, f := range map[string]func(a, b ad.Tensor) ad.Tensor{
		"√(a² − b²)":     each(func(a, b ad.Var) ad.Var { return a.Square().Sub(b.Square()).Sqrt() }),
		"a·a − b·a":      each(func(a, b ad.Var) ad.Var { return a.Mul(a).Sub(b.Mul(a)) }),
		"a·a + b·(−b)":   each(func(a, b ad.Var) ad.Var { return ad.Dot([]ad.Var{a, b}, []ad.Var{a, b.Neg()}) }),
		"a constant r²":  each(func(a, _ ad.Var) ad.Var { return a.Square().AddConst(-float64(r * r)) }),
		"one used twice": each(func(a, b ad.Var) ad.Var { return a.Square().Sub(b.Square()).Div(a.Square()) }),
		"a compound":     each(func(a, b ad.Var) ad.Var { return leg.Call(a, b) }),
		"tensors":        func(a, b ad.Tensor) ad.Tensor { return a.Square().Sub(b.Square()).Sqrt() },
		"a scalar a²":    func(a, b ad.Tensor) ad.Tensor { return a.At(0).Square().Tensor().Sub(b.Square()).Sqrt() },
		"sums":           func(a, b ad.Tensor) ad.Tensor { return a.Square().Sum().Sub(b.Square().Sum()).Sqrt() },
		"sums of products": func(a, b ad.Tensor) ad.Tensor {
			return a.MulConst(0.3).Sum().Sub(b.MulConst(0.3).Sum()).Sqrt()
		},
	} {
		for _, n := range []int{1, 2, 3, 50} {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				x := slices.Repeat([]float64{r}, 2*n)
				total := func(x ad.Tensor) ad.Tensor { return f(x.Slice(0, n), x.Slice(n, 2*n)).Abs().Sum() }
				tape, grad := ad.NewTape(), make([]float64, len(x))
				defer func() { assert.NoError(t, tape.Close()) }()
				value, err := tape.TensorGradient(grad, total, x)
				require.NoError(t, err)
				assert.Zero(t, value, "tape")
				for _, opts := range [][]ad.Option{nil, {ad.WithInterpreter()}} {
					p, err := ad.CompileTensor(total, x, opts...)
					require.NoError(t, err)
					value, err = p.Value(x)
					require.NoError(t, err)
					assert.Zero(t, value, "Value")
					value, err = p.Gradient(grad, x)
					require.NoError(t, err)
					assert.Zero(t, value, "Gradient")
					require.NoError(t, p.Close())
				}
			})
		}
	}
}
