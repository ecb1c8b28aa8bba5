package adtest_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

var roundingPoints = floats{
	0, 5e-324, 0.1, 0.49999999999999994, 0.5, 1, 1.5, 2.5, 2 * math.Pi, 1<<52 - 0.5, 1<<52 + 1, 1e300, math.Inf(1),
}

// requireAsInMath checks an operation on variables and on tensors, for every pair
// of roundingPoints with either sign. The sign of a zero counts.
func requireAsInMath(t *testing.T, want func(x, y float64) float64, onVars func(x, y Var) Var, onTensors func(x, y Tensor) Tensor) {
	var left, right, results floats
	for i := range 4 * len(roundingPoints) * len(roundingPoints) {
		x := roundingPoints[i/4%len(roundingPoints)] * float64(1-i&1*2)
		y := roundingPoints[i/4/len(roundingPoints)] * float64(1-i&2)
		left, right, results = append(left, x), append(right, y), append(results, want(x, y))
	}
	n, x := len(left), append(left, right...)
	for _, f := range []VectorFunc{
		func(y, x []Var) {
			for i := range y {
				y[i] = onVars(x[i], x[n+i])
			}
		},
		func(y, x []Var) { onTensors(TensorOf(x[:n]), TensorOf(x[n:])).Vars(y[:0]) },
	} {
		y := make([]Var, n)
		f(y, NewTestTape(t).Tensor(x).Vars(nil))
		require.Equal(t, fmt.Sprint(results), fmt.Sprint(y))
		for _, opts := range Backends {
			p, err := CompileVector(f, n, Ramp(2*n, 0.4, 0.01), opts...)
			require.NoError(t, err)
			got := make(floats, n)
			require.NoError(t, p.Values(got, x))
			require.Equal(t, fmt.Sprint(results), fmt.Sprint(got))
			require.Zero(t, p.Stats().Fallbacks)
			require.NoError(t, p.Close())
		}
	}
}

func ofFirst[T any](f func(T) T) func(x, _ T) T { return func(x, _ T) T { return f(x) } }

func TestRoundingsAreThoseOfPackageMath(t *testing.T) {
	requireAsInMath(t, ofFirst(math.Floor), ofFirst(Var.Floor), ofFirst(Tensor.Floor))
	requireAsInMath(t, ofFirst(math.Ceil), ofFirst(Var.Ceil), ofFirst(Tensor.Ceil))
	requireAsInMath(t, ofFirst(math.Trunc), ofFirst(Var.Trunc), ofFirst(Tensor.Trunc))
	requireAsInMath(t, ofFirst(math.Round), ofFirst(Var.Round), ofFirst(Tensor.Round))
	requireAsInMath(t, ofFirst(math.RoundToEven), ofFirst(Var.RoundToEven), ofFirst(Tensor.RoundToEven))
	requireAsInMath(t, ofFirst(math.Logb), ofFirst(Var.Logb), ofFirst(Tensor.Logb))
	requireAsInMath(t, math.Mod, Var.Mod, Tensor.Mod)
	requireAsInMath(t, math.Remainder, Var.Remainder, Tensor.Remainder)
	requireAsInMath(t, math.Copysign, Var.Copysign, Tensor.Copysign)
}

func TestLookupAndWrappingNeedNoGuard(t *testing.T) {
	f := func(x []Var) Var { return TensorOf(x[1:]).Take(x[0].Floor().ModConst(3)).Mul(x[0].Remainder(x[1])) }
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		RequireClose(t, floats{-5 * 0.5, 5, -5 * 2, -0.5, 0}, gradient(t, f, floats{7.5, 4, 5, 6}), 0)
	})
}

func TestCopysignGivesItsSignNoDerivative(t *testing.T) {
	f := func(x []Var) Var { return x[0].Copysign(x[1]).MulConst(math.Inf(1)) }
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		RequireClose(t, floats{math.Inf(-1), math.Inf(-1), 0}, gradient(t, f, floats{2, -3}), 0)
	})
}

func TestCheckSmoothOfRoundings(t *testing.T) {
	table := ConstTensor(floats{1, 4, 9})
	for _, c := range []struct {
		op             string
		singular, fine float64
		f              func(x Var) Var
	}{
		{"Floor", 0, 0.5, func(x Var) Var { return blamed(x.Floor()) }},
		{"Floor", 1, 1.5, func(x Var) Var { return table.Take(blamed(x.Floor())) }},
		{"Ceil", -2, 0.5, func(x Var) Var { return blamed(x.Tensor().Broadcast(3).Ceil()).Sum().Scalar() }},
		{"Trunc", 1, 0, func(x Var) Var { return blamed(x.Trunc()) }},
		{"Round", -0.5, 1, func(x Var) Var { return blamed(x.Round()) }},
		{"RoundToEven", 2.5, 2, func(x Var) Var { return blamed(x.RoundToEven()) }},
		{"Logb", -0.25, 3, func(x Var) Var { return blamed(x.Logb()) }},
		{"ModConst", 6, 0, func(x Var) Var { return blamed(x.ModConst(3)) }},
		{"Mod", 3, 4, func(x Var) Var { return blamed(Const(6).Mod(x)) }},
		{"Remainder", 4.5, 3, func(x Var) Var { return blamed(x.Remainder(Const(3))) }},
		{"Copysign", 0, 1, func(x Var) Var { return blamed(x.Copysign(Const(1))) }},
		{"Copysign", 0, 1, func(x Var) Var { return blamed(Const(1).Copysign(x)) }},
	} {
		requireSingular(t, c.op, CheckSmooth(ofOne(c.f), floats{c.singular}))
		require.NoError(t, CheckSmooth(ofOne(c.f), floats{c.fine}), c.op)
	}
}
