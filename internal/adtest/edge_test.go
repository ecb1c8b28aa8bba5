package adtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func ofOne(f func(x Var) Var) Func    { return func(x []Var) Var { return f(x[0]) } }
func ofTwo(f func(x, y Var) Var) Func { return func(x []Var) Var { return f(x[0], x[1]) } }

func powConst(p float64) Func { return ofOne(func(x Var) Var { return x.PowConst(p) }) }

func product(x []Var) Var {
	p := Const(1)
	for _, xi := range x {
		p = p.Mul(xi)
	}
	return p
}

type floats = []float64

// edgeCases want the value, then the gradient.
var edgeCases = []struct {
	name    string
	f       Func
	x, want floats
}{
	{"0^b", ofOne(func(b Var) Var { return Const(0).Pow(b) }), floats{1}, floats{0, 0}},
	{"x^2 at 0", powConst(2), floats{0}, floats{0, 0}},
	{"x^1 at 0", powConst(1), floats{0}, floats{0, 1}},
	{"x^0.5 at 0", powConst(0.5), floats{0}, floats{0, inf}},
	{"x^0 at 0", powConst(0), floats{0}, floats{1, 0}},
	{"x^p at 0", ofTwo(Var.Pow), floats{0, 0.5}, floats{0, inf, 0}},
	{"x^2 at -2", ofOne(func(x Var) Var { return x.Pow(Const(2)) }), floats{-2}, floats{4, -4}},
	{"sqrt of a tiny number", ofOne(Var.Sqrt), floats{1e-20}, floats{1e-10, 5e9}},
	{"sqrt at -0", ofOne(Var.Sqrt), floats{math.Copysign(0, -1)}, floats{0, inf}},
	{"squared sqrt at 0", ofOne(func(x Var) Var { return x.Sqrt().Square() }), floats{0}, floats{0, 0}},
	{"untaken NaN", ofOne(func(x Var) Var { return Where(x.Step(Var{}), x, x.Neg().Sqrt()) }), floats{1}, floats{1, 1}},
	{"taken constant", ofOne(func(x Var) Var { return Where(Var{}.Step(x), Var{}, x.Sqrt()) }), floats{-1}, floats{0, 0}},
	{"NaN mask", func(x []Var) Var { return Where(x[0], x[1], x[2]) }, floats{nan, 1, 2}, floats{1, 0, 1, 0}},
	{"unused sqrt", ofOne(func(x Var) Var { x.Sqrt(); return x }), floats{0}, floats{0, 1}},
	{"abs at 0", ofOne(Var.Abs), floats{0}, floats{0, 0}},
	{"norm at 0", Norm, floats{0, 0}, floats{0, 0, 0}},
	{"squared norm at 0", func(x []Var) Var { return Norm(x).Square() }, floats{0, 0}, floats{0, 0, 0}},
	{"huge norm", func(x []Var) Var { return Norm(x) }, floats{3e300, -4e300}, floats{5e300, 0.6, -0.8}},
	{"tiny norm", Norm, floats{3 * 0x1p-1070, 4 * 0x1p-1070}, floats{5 * 0x1p-1070, 0.6, 0.8}},
	{"norm of nothing", Norm, nil, floats{0}},
	{"hypot", ofTwo(Var.Hypot), floats{1, 1}, floats{math.Sqrt2, 1 / math.Sqrt2, 1 / math.Sqrt2}},
	{"hypot at 0", ofTwo(Var.Hypot), floats{0, 0}, floats{0, 0, 0}},
	{"hypot past overflow", ofTwo(Var.Hypot), floats{1.5e308, 1.5e308}, floats{inf, 1 / math.Sqrt2, 1 / math.Sqrt2}},
	{"max(x, x)", ofOne(func(x Var) Var { return x.Max(x) }), floats{2}, floats{2, 1}},
	{"max of a tie", func(x []Var) Var { return x[0].Max(x[1]).Max(x[2]) }, floats{2, 2, 1}, floats{2, 1, 0, 0}},
	{"min of a tie", ofTwo(Var.Min), floats{2, 2}, floats{2, 1, 0}},
	{"max of NaN on the right", ofTwo(Var.Max), floats{1, nan}, floats{nan, 0, 1}},
	{"min of NaN on the left", ofTwo(Var.Min), floats{nan, 1}, floats{nan, 1, 0}},
	{"sqrt of max", ofOne(func(x Var) Var { return x.Max(Var{}).Sqrt() }), floats{-1}, floats{0, 0}},
	{"softplus at 0", ofOne(Var.Softplus), floats{0}, floats{math.Ln2, 0.5}},
	{"tanh at 800", ofOne(Var.Tanh), floats{800}, floats{1, 0}},
	{"exp just short of overflow", ofOne(Var.Exp), floats{709.75}, floats{1.7398368732641605e308, 1.7398368732641605e308}},
	{"log of a subnormal", ofOne(Var.Log), floats{0x1p-1070}, floats{-1070 * math.Ln2, inf}},
	{"neg", ofOne(Var.Neg), floats{3}, floats{-3, -1}},
	{"atan2", ofOne(func(x Var) Var { return Const(1).Atan2(x) }), floats{1}, floats{math.Pi / 4, -0.5}},
	{"log-sum-exp of -Inf", LogSumExp, floats{-inf, -inf}, floats{-inf, 0, 0}},
	{"log-sum-exp of some -Inf", LogSumExp, floats{-inf, 2}, floats{2, 0, 1}},
	{"log-sum-exp of nothing", LogSumExp, nil, floats{-inf}},
	{"huge log-sum-exp", LogSumExp, floats{1e300, 1e300}, floats{1e300, 0.5, 0.5}},
	{"log-add-exp of -Inf", ofTwo(Var.LogAddExp), floats{-inf, -inf}, floats{-inf, 0, 0}},
	{"product with a zero", product, floats{0, 2, 3}, floats{0, 6, 0, 0}},
	{"running products", func(x []Var) Var { return Sum([]Var{x[0], product(x[:2]), product(x)}) }, floats{2, 3, 0}, floats{8, 4, 2, 6}},
	{"gather", func(x []Var) Var { return DotConst([]Var{x[0], x[1], x[1]}, floats{10, 20, 30}) }, floats{1, 2}, floats{110, 10, 50}},
	{"dot with itself", func(x []Var) Var { return Dot(x, x) }, floats{1, 2}, floats{5, 2, 4}},
	{"dot with constants", func(x []Var) Var { return Dot([]Var{Const(2), x[0]}, []Var{x[1], Const(5)}) }, floats{1, 2}, floats{9, 5, 2}},
	{"unused input", ofOne(Var.Square), floats{3, 4}, floats{9, 6, 0}},
	{"constant result", func([]Var) Var { return Const(7) }, floats{1}, floats{7, 0}},
	{"NaN propagates", ofTwo(Var.Mul), floats{nan, 2}, floats{nan, 2, nan}},
	{"step", ofTwo(func(x, y Var) Var { return x.Step(y).Mul(x) }), floats{2, 2}, floats{2, 1, 0}},
	{"stop-gradient", ofOne(func(x Var) Var { return x.StopGradient().Mul(x) }), floats{3}, floats{9, 3}},
	{"multiply-add", func(x []Var) Var { return x[0].MulAdd(x[1], x[2]).MulConst(0x1p60) },
		floats{1 + 0x1p-30, 1 - 0x1p-30, -1}, floats{-1, 0x1p60 - 0x1p30, 0x1p60 + 0x1p30, 0x1p60}},
}

func TestEdgeCases(t *testing.T) {
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for _, c := range edgeCases {
			t.Run(c.name, func(t *testing.T) {
				got := gradient(t, c.f, c.x)
				RequireClose(t, c.want, got, 1e-15)
				for i, w := range c.want {
					require.Equal(t, w == 0, got[i] == 0, "zeros are exact")
				}
			})
		}
	})
}

func TestSquaredNormAtExtremeScales(t *testing.T) {
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for _, s := range []float64{1e-150, 1e150} {
			got := gradient(t, func(x []Var) Var { return Norm(x).Square() }, floats{3 * s, 4 * s})
			require.InEpsilonSlice(t, floats{25 * s * s, 6 * s, 8 * s}, got, 1e-14)
		}
	})
}

func TestInfiniteElementDoesNotLookStationary(t *testing.T) {
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for _, f := range []Func{LogSumExp, Norm} {
			got := gradient(t, f, floats{1, inf})
			require.Equal(t, inf, got[0])
			require.False(t, finite(got[2]))
		}
	})
}
