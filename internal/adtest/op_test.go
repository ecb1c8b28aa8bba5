package adtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// polarOp turns a radius and an angle into x and y.
func polarOp(t TestingT) *Op {
	op, err := NewOp("polar", 2, 2, func(y, jac, x []float64) {
		sin, cos := math.Sincos(x[1])
		y[0], y[1] = x[0]*cos, x[0]*sin
		copy(jac, floats{cos, -y[1], sin, y[0]})
	})
	require.NoError(t, err)
	return op
}

func TestOp(t *testing.T) {
	polar := polarOp(t)
	using := func(apply VectorFunc) Func {
		return func(x []Var) (sum Var) {
			for i, xi := range x {
				for _, v := range [][]Var{{xi, x[0]}, {Const(2), xi}, {Const(1), Const(float64(i))}} {
					apply(v, v)
					apply(v, v)
					sum = sum.Add(v[0].Mul(v[1].Exp()))
				}
			}
			return sum
		}
	}
	x := Ramp(20, 0.5, 0.1)
	want := EagerGradient(t, using(func(y, x []Var) { y[0], y[1] = x[0].Mul(x[1].Cos()), x[0].Mul(x[1].Sin()) }), x)
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		RequireClose(t, want, gradient(t, using(polar.Apply), x), 1e-13)
	})
}

func TestOpChecksItsShape(t *testing.T) {
	for _, size := range [][2]int{{0, 1}, {1, 0}, {-1, -1}, {1 << 20, 1 << 20}} {
		_, err := NewOp("bad", size[0], size[1], nil)
		assert.ErrorIs(t, err, ErrShape)
	}
	err := RequirePanicsWith(t, ErrShape, func() { polarOp(t).Call(Var{}, Var{}) })
	assert.EqualError(t, err, "ad: polar: wrong shape: called with 2 inputs and 1 outputs, want 2 and 2")
}

func TestCheckGradient(t *testing.T) {
	assert.NoError(t, CheckGradient(Rosenbrock, Ramp(10, -1.2, 0.3), 1e-6))
	assert.NoError(t, CheckGradient(ofOne(Var.Log), floats{1e-9}, 1e-6), "a tiny input needs a tiny step")
	assert.ErrorIs(t, CheckGradient(func(x []Var) Var { return Dot(x, nil) }, floats{1}, 1e-6), ErrShape)

	for _, wrong := range []float64{3, nan} {
		op, err := NewOp("product", 2, 1, func(y, jac, x []float64) { y[0], jac[0], jac[1] = x[0]*x[1], x[1], wrong })
		require.NoError(t, err)
		var mismatch *GradientError
		require.ErrorAs(t, CheckGradient(func(x []Var) Var { return op.Call(x...) }, floats{2, 5}, 1e-6), &mismatch)
		assert.Equal(t, 1, mismatch.Input)
		assert.InDelta(t, 2, mismatch.Estimate, 1e-6)
	}
}
