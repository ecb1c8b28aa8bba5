package ad

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallsOfARuleOpAreBatched(t *testing.T) {
	polar, err := NewRuleOp("polar", 2, 2, func(y, x []float64) { y[0], y[1] = x[0]*math.Cos(x[1]), x[0]*math.Sin(x[1]) },
		func(jac, y, x []Var) { jac[0], jac[1], jac[2], jac[3] = x[1].Cos(), y[1].Neg(), x[1].Sin(), y[0] })
	require.NoError(t, err)
	spelt := func(y, x []Var) { y[0], y[1] = x[0].Mul(x[1].Cos()), x[0].Mul(x[1].Sin()) }
	sum := func(apply VectorFunc) Func {
		return func(x []Var) Var {
			return sumOf(len(x)-1, func(i int) Var {
				y := []Var{x[scramble(i)%len(x)], x[i+1].Square()}
				apply(y, y)
				if i%3 == 0 {
					apply(y, y)
				}
				return y[0].Mul(y[1].Exp())
			})
		}
	}
	for _, n := range []int{2, 3, 40} {
		x := ramp(n, 0.3, 0.02)
		inEveryMode(t, func(t *testing.T, gradient mode) {
			requireClose(t, eagerGradient(t, sum(spelt), x), gradient(t, sum(polar.Apply), x), 1e-12)
		})
		want, got := make(floats, n*n), make(floats, n*n)
		require.NoError(t, newTestProgram(t, sum(spelt), x).Hessian(want, x))
		require.NoError(t, newTestProgram(t, sum(polar.Apply), x).Hessian(got, x))
		requireClose(t, want, got, 1e-11)
	}
	assert.Less(t, newTestProgram(t, sum(polar.Apply), ramp(10_000, 0.3, 1e-5)).Stats().Loops, 50)
}
