package ad_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/oracle"
)

func TestOracleScalar(t *testing.T) {
	cases := adtest.ScalarCases(t)
	adtest.InEveryMode(t, func(t *testing.T, gradient adtest.Mode) {
		for _, c := range cases {
			adtest.CheckScalar(t, c, gradient(t, adtest.OracleFunc(t, c.Op), oracle.Floats(c.Args)))
		}
	})
}

func TestOracleScalarWithAConstantOperand(t *testing.T) {
	cases := adtest.ScalarCases(t)
	adtest.InEveryMode(t, func(t *testing.T, gradient adtest.Mode) {
		for _, c := range cases {
			if len(c.Args) != 2 {
				continue
			}
			f, args := adtest.OracleFunc(t, c.Op), oracle.Floats(c.Args)
			left := gradient(t, func(x []ad.Var) ad.Var { return f([]ad.Var{x[0], ad.Const(args[1])}) }, args[:1])
			right := gradient(t, func(x []ad.Var) ad.Var { return f([]ad.Var{ad.Const(args[0]), x[0]}) }, args[1:])
			adtest.CheckScalar(t, c, append(left, right[1]))
		}
	})
}

func TestOracleArray(t *testing.T) {
	cases := adtest.ArrayCases(t)
	adtest.InEveryTensorMode(t, func(t *testing.T, gradient adtest.TensorMode) {
		for i, c := range cases {
			t.Run(fmt.Sprint(c.Op, i), func(t *testing.T) {
				f, x := adtest.OracleTensorFunc(t, &c)
				output, cotangent := oracle.Floats(c.Output.Data), oracle.Floats(c.Cotangent.Data)
				y := f(ad.ConstTensor(x))
				require.Equal(t, c.Output.Shape, y.Shape())
				adtest.RequireClose(t, output, y.Values(nil), 1e-11)

				// The value is checked in each mode through the finite part of the weighted sum.
				want := []float64{0}
				for i, v := range output {
					if finite(v) {
						want[0] += v * cotangent[i]
					}
				}
				for _, grad := range c.Grads {
					want = append(want, oracle.Floats(grad.Data)...)
				}
				got := gradient(t, func(x ad.Tensor) ad.Tensor { return f(x).Reshape(len(output)).Dot(ad.ConstTensor(cotangent)) }, x)
				if slices.ContainsFunc(output, func(v float64) bool { return !finite(v) }) {
					require.False(t, finite(got[0]))
					got[0] = want[0]
				}
				adtest.RequireClose(t, want, got, 1e-11)
			})
		}
	})
}

func finite(x float64) bool { return !math.IsNaN(x - x) }
