package adtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// bell is exp(−x²/2), which at 27 is 5e-159: its square is subnormal, and the inverse of that infinite.
func bell(x Var) Var { return x.Square().MulConst(-0.5).Exp() }

// Each function passes through a number whose square is out of range, and has a modest second derivative.
var throughExtremes = map[string]struct {
	f       func(x Var) Var
	x, want float64
}{
	"log":            {func(x Var) Var { return bell(x).Log() }, 27, -1},
	"log of huge":    {func(x Var) Var { return x.Square().Exp().Log() }, 25, 2},
	"log of the CDF": {func(x Var) Var { return x.MulConst(-1 / math.Sqrt2).Erfc().MulConst(0.5).Log() }, -30, -0.9988962284881099},
	"log2":           {func(x Var) Var { return bell(x).Log2() }, 35, -math.Log2E},
	"log10":          {func(x Var) Var { return bell(x).Log10() }, 35, -math.Log10E},
	"log1p":          {func(x Var) Var { return x.Square().Exp().Log1p() }, 25, 2},
	"recip":          {func(x Var) Var { return bell(x).Recip().Log() }, 35, 1},
	"div":            {func(x Var) Var { return x.Div(bell(x)).Log() }, 35, 1 - 1.0/(35*35)},
	"ratio":          {func(x Var) Var { return bell(x).Mul(x.Square()).Div(bell(x)) }, 30, 2},
	"sqrt":           {func(x Var) Var { return bell(x).Sqrt().Log() }, 35, -0.5},
	"cbrt":           {func(x Var) Var { return bell(x).Cbrt().Log() }, 35, -1.0 / 3},
	"pow":            {func(x Var) Var { return bell(x).PowConst(0.25).Log() }, 35, -0.25},
	"inverse pow":    {func(x Var) Var { return bell(x).PowConst(-0.75).Log() }, 35, 0.75},
	"whole pow":      {func(x Var) Var { return bell(x).PowConst(-1).Log() }, 35, 1},
	"pow of huge":    {func(x Var) Var { return x.Square().Exp().PowConst(0.25).Log() }, 25, 0.5},
	"atan":           {func(x Var) Var { return x.Atan().MulConst(1e300) }, 1e100, -2},
	"atan of huge":   {func(x Var) Var { return x.Exp().Atan().MulConst(math.Exp(400)) }, 400, -1},
	"atan2":          {func(x Var) Var { return bell(x).Mul(x).Atan2(bell(x)) }, 30, -60.0 / (901 * 901)},
	"small atan2":    {func(x Var) Var { return Const(1).Atan2(x.Square().Exp()).Log() }, 25, -2},
	"hypot":          {func(x Var) Var { return bell(x).Hypot(bell(x).MulConst(2)).Log() }, 35, -1},
	"flat hypot":     {func(x Var) Var { return x.Hypot(Const(1e-300)).MulConst(1e300) }, 1e-100, 1},
	"norm":           {func(x Var) Var { return Norm([]Var{bell(x), bell(x).MulConst(2)}).Log() }, 30, -1},
	"asinh":          {func(x Var) Var { return x.Square().Exp().Asinh() }, 25, 2},
	"acosh":          {func(x Var) Var { return x.Square().Exp().Acosh() }, 25, 2},
	"lgamma":         {func(x Var) Var { return bell(x).Lgamma() }, 35, 1},
	"digamma":        {func(x Var) Var { return x.Square().Exp().Digamma() }, 25, 2},
	"tiny digamma":   {func(x Var) Var { return bell(x).Digamma().Neg().Log() }, 35, 1},
	"tensor":         {func(x Var) Var { return TensorOf([]Var{bell(x), bell(x)}).Recip().Log().Sum().Scalar() }, 35, 2},
	"stream": {func(x Var) Var {
		return Over(TensorOf([]Var{x, x})).Map(func(e []Var) Var { return bell(e[0]).Log() }).Reduce(Var.Add, 0).Scalar()
	}, 35, -2},
}

func TestSecondDerivativesThroughExtremes(t *testing.T) {
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		for name, c := range throughExtremes {
			assert.InEpsilon(t, c.want, prepare(t, ofOne(c.f), 1)(floats{c.x})[0], 1e-7, name)
		}
	})
}

func TestThirdDerivativeThroughAnExtreme(t *testing.T) {
	f := ofOne(func(x Var) Var { return x.PowConst(3).Neg().Exp().Log() })
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		for _, derivative := range []Func{along(f, 0), partial(f, 0)} {
			assert.InEpsilon(t, -6, prepare(t, derivative, 1)(floats{8})[0], 1e-7)
		}
	})
}

// Whatever the untaken side computes, each function is sin x + x³ near 0.
func TestUntakenSideAtHigherOrders(t *testing.T) {
	sides := map[string]func(x Var) Var{
		"root":            func(x Var) Var { return x.AddConst(-1).Sqrt() },
		"stationary root": func(x Var) Var { return x.Square().AddConst(-1).Sqrt() },
		"root of a root":  func(x Var) Var { return x.Square().AddConst(-1).Sqrt().Sqrt().Mul(x) },
		"pole":            func(x Var) Var { return x.Square().Recip().Log() },
		"quotient":        func(x Var) Var { return x.Sin().Div(x) },
		"power":           func(x Var) Var { return x.Cos().Neg().Pow(x.AddConst(0.5)) },
	}
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		for name, side := range sides {
			scalar := ofOne(func(x Var) Var { return Where(x.Step(Const(2)), side(x), x.Sin().Add(x.PowConst(3))) })
			stream := func(x []Var) Var { return Over(TensorOf(x)).Map(scalar).Collect().Sum().Scalar() }
			for _, f := range []Func{scalar, stream} {
				for _, derivative := range []func(Func, int) Func{along, partial} {
					g := func(x []Var) Var { return x[0].Mul(derivative(f, 0)(x)) }
					assert.Equal(t, floats{0}, prepare(t, g, 1)(floats{0}), name)
					assert.InDelta(t, 15, prepare(t, derivative(g, 0), 1)(floats{0})[0], 1e-12, name)
				}
			}
		}
	})
}

func TestGuardOnAValueIsExact(t *testing.T) {
	logOfExp := ofOne(func(x Var) Var {
		if p := x.Exp(); p.Value() > 0 {
			return p.Log()
		}
		return Const(-inf)
	})
	points := floats{0, math.Copysign(0, -1), 5e-324, -5e-324, 1e-310, 1, math.Nextafter(1, 2), inf, -inf, nan}
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		require.InDelta(t, -720, ProgramGradient(t, NewTestProgram(t, logOfExp, floats{-800}, opts...), floats{-720})[0], 1e-9)
		for _, traced := range points {
			for _, x := range points {
				p := NewTestProgram(t, ofOne(func(x Var) Var { return Const(x.Value()) }), floats{traced}, opts...)
				require.Equal(t, math.Float64bits(x), math.Float64bits(ProgramGradient(t, p, floats{x})[0]), "traced at %v, called at %v", traced, x)
			}
		}
	})
}
