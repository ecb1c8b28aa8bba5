package adtest_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

type interpolator = func(knots, values Tensor, x Var) Var

var interpolators = map[string]interpolator{"linear": InterpolateLinear, "cubic": InterpolateCubic}

// textbook interpolates by a search in Go, and the Hermite basis with a slope for each knot.
func textbook(cubic bool, k, y []Var, x Var) Var {
	n := len(y)
	if ends := k; len(k) != n {
		k = make([]Var, n)
		for i := range k {
			k[i] = ends[1].Sub(ends[0]).MulConst(float64(i) / float64(n-1)).Add(ends[0])
		}
	}
	i := 0
	for i < n-2 && x.GreaterEq(k[i+1]) {
		i++
	}
	secant := func(i int) Var { return y[i+1].Sub(y[i]).Div(k[i+1].Sub(k[i])) }
	slope := func(j int) Var {
		if !cubic || n == 2 {
			return secant(i)
		}
		m := min(max(j, 1), n-2)
		curvature := secant(m).Sub(secant(m - 1)).Div(k[m+1].Sub(k[m-1]))
		return secant(m - 1).Add(curvature.Mul(k[j].MulConst(2).Sub(k[m-1]).Sub(k[m])))
	}
	for j, outside := range map[int]bool{0: x.Less(k[0]), n - 1: x.Greater(k[n-1])} {
		if outside {
			return y[j].Add(slope(j).Mul(x.Sub(k[j])))
		}
	}
	h := k[i+1].Sub(k[i])
	half := func(j int, t, step Var) Var {
		return Const(1).Sub(t).Square().Mul(y[j].Mul(t.MulConst(2).AddConst(1)).Add(slope(j).Mul(step).Mul(t)))
	}
	return half(i, x.Sub(k[i]).Div(h), h).Add(half(i+1, k[i+1].Sub(x).Div(h), h.Neg()))
}

func TestInterpolationMatchesTheTextbook(t *testing.T) {
	at := floats{-3, -0.9, -0.2, 0.31, 0.77, 1.3, 2.2, 2.9, 4.1, 9}
	for name, interpolate := range interpolators {
		for _, knots := range []floats{{-1, 3}, {-1, 0.5, 3}, {-1, -0.5, 0.4, 0.5, 2, 2.5, 4.5}} {
			for _, n := range slices.Compact([]int{len(knots), 7}) {
				if n != len(knots) && len(knots) != 2 {
					continue
				}
				point := slices.Concat(at, knots, floats{0.3, -1, 2, 1.5, 0.25, 4, -2}[:n])
				parts := func(x []Var) (at, k, y []Var) { return x[:10], x[10 : len(x)-n], x[len(x)-n:] }
				want := func(x []Var) (sum Var) {
					at, k, y := parts(x)
					for _, a := range at {
						sum = sum.Add(textbook(name == "cubic", k, y, a).Sin())
					}
					return sum
				}
				scalar := func(x []Var) (sum Var) {
					at, k, y := parts(x)
					knots, values := TensorOf(k), TensorOf(y)
					for _, a := range at {
						sum = sum.Add(interpolate(knots, values, a).Sin())
					}
					return sum
				}
				mapped := func(x []Var) Var {
					at, k, y := parts(x)
					knots, values := TensorOf(k), TensorOf(y)
					return Over(TensorOf(at)).Map(func(e []Var) Var { return interpolate(knots, values, e[0]).Sin() }).Collect().Sum().Scalar()
				}
				t.Run(fmt.Sprint(name, knots, n), func(t *testing.T) { requireSameToSecondOrder(t, point, want, scalar, mapped) })
			}
		}
	}
}

// requireSameToSecondOrder compares functions in every mode with one on a tape.
func requireSameToSecondOrder(t *testing.T, x floats, want Func, others ...Func) {
	slopes := func(f Func) Func {
		return func(x []Var) Var { return DotConst(Grad(f, x), Ramp(len(x), 0.5, 0.1)) }
	}
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for _, f := range others {
			RequireClose(t, EagerGradient(t, want, x), gradient(t, f, x), 1e-11)
			RequireClose(t, EagerGradient(t, slopes(want), x), gradient(t, slopes(f), x), 1e-10)
		}
	})
}

func TestInterpolationAtSpecialPoints(t *testing.T) {
	nan, inf, squares := math.NaN(), math.Inf(1), ConstTensor(floats{1, 4, 9, 16})
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for _, c := range []struct {
			x             float64
			linear, cubic floats
		}{
			{1, floats{1, 3}, floats{1, 2}},
			{2, floats{4, 5}, floats{4, 4}},
			{2.5, floats{6.5, 5}, floats{6.25, 5}},
			{4, floats{16, 7}, floats{16, 8}},
			{0, floats{-2, 3}, floats{-1, 2}},
			{1e300, floats{7e300, 7}, floats{8e300, 8}},
			{-inf, floats{-inf, 3}, floats{-inf, 2}},
		} {
			for _, knots := range []floats{{1, 4}, {1, 2, 3, 4}} {
				for name, want := range map[string]floats{"linear": c.linear, "cubic": c.cubic} {
					f := ofOne(func(x Var) Var { return interpolators[name](ConstTensor(knots), squares, x) })
					RequireClose(t, want, gradient(t, f, floats{c.x}), 1e-15)
				}
			}
		}
		for name, interpolate := range interpolators {
			for _, c := range []struct {
				knots floats
				x     float64
			}{{floats{1, 4}, nan}, {floats{1, 2, 3, 4}, nan}, {floats{4, 1}, 2}, {floats{1, 1}, 2}, {floats{4, 3, 2, 1}, 2.5}, {floats{nan, 4}, 2}} {
				f := ofOne(func(x Var) Var { return interpolate(ConstTensor(c.knots), squares, x) })
				require.True(t, math.IsNaN(gradient(t, f, floats{c.x})[0]), "%s %v", name, c)
			}
		}
	})
}

func TestInterpolationChecksShapes(t *testing.T) {
	of := func(shape ...int) Tensor { return Const(1).Tensor().Broadcast(shape...) }
	for _, interpolate := range interpolators {
		for _, c := range [][2]Tensor{{of(3), of(4)}, {of(1), of(1)}, {of(2), of(0)}, {of(2), of(2, 2)}, {of(), of(2)}} {
			_ = RequirePanicsWith(t, ErrShape, func() { interpolate(c[0], c[1], Const(0)) })
		}
	}
}

func TestCheckSmoothOfTables(t *testing.T) {
	squares := ConstTensor(floats{1, 4, 9, 16})
	for _, knots := range []Tensor{ConstTensor(floats{1, 4}), ConstTensor(floats{1, 2, 3, 4})} {
		f := ofOne(func(x Var) Var { return blamed(InterpolateLinear(knots, squares, x)) })
		requireSingular(t, "InterpolateLinear", CheckSmooth(f, floats{2}))
		require.Error(t, CheckSmooth(func(x []Var) Var { return Grad(f, x)[0] }, floats{3}))
		for _, x := range []float64{-1, 1, 1.5, 2.25, 4, 5} {
			require.NoError(t, CheckSmooth(f, floats{x}), x)
		}
	}
}
