package adtest_test

import (
	"flag"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/oracle"
)

var specialFile = flag.String("special", "../../testdata/special.jsonl", "the reference values of the special functions")

// specialMethod returns the method of T that the case names, as a function of its
// variable operands, and the number of those. An order is taken from the case.
func specialMethod[T any](t *testing.T, c oracle.Scalar) (func(x []T) T, int) {
	for m := range reflect.TypeFor[T]().Methods() {
		if !strings.EqualFold(m.Name, strings.ReplaceAll(c.Op, "_", "")) {
			continue
		}
		switch f := m.Func.Interface().(type) {
		case func(T) T:
			return func(x []T) T { return f(x[0]) }, 1
		case func(T, int) T:
			return func(x []T) T { return f(x[0], int(c.Args[1])) }, 1
		case func(T, T) T:
			return func(x []T) T { return f(x[0], x[1]) }, 2
		case func(T, T, T) T:
			return func(x []T) T { return f(x[0], x[1], x[2]) }, 3
		}
	}
	require.Failf(t, "unknown op", "%q", c.Op)
	return nil, 0
}

// specialForms has the ways to apply a function: to variables, to tensors that fill
// some lanes, and in the body of a map. The last two return the first lane.
var specialForms = map[string]func(t *testing.T, c oracle.Scalar) (Func, int){
	"variables": specialMethod[Var],
	"tensors": func(t *testing.T, c oracle.Scalar) (Func, int) {
		f, n := specialMethod[Tensor](t, c)
		return func(x []Var) Var { return f(inLanes(x)).At(0) }, n
	},
	"map": func(t *testing.T, c oracle.Scalar) (Func, int) {
		f, n := specialMethod[Var](t, c)
		return func(x []Var) Var { return Over(inLanes(x)...).Map(f).Collect().At(0) }, n
	},
}

func inLanes(x []Var) (columns []Tensor) {
	for _, a := range x {
		columns = append(columns, TensorOf([]Var{a, Const(0.3), Const(0.6)}))
	}
	return columns
}

// specialCases returns the cases by function. Under -short it keeps one in eight.
func specialCases(t *testing.T) map[string][]oracle.Scalar {
	cases, err := oracle.ReadFile[oracle.Scalar](*specialFile)
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	byOp := make(map[string][]oracle.Scalar)
	for i, c := range cases {
		if !testing.Short() || i%8 == 0 {
			byOp[c.Op] = append(byOp[c.Op], c)
		}
	}
	return byOp
}

// worstErrors keeps the largest relative error of each function, for the log.
type worstErrors map[string]float64

func (w worstErrors) check(t *testing.T, c oracle.Scalar, want []*oracle.Number, got floats, tol float64) {
	t.Helper()
	for i, g := range got {
		if want[i] != nil {
			off := math.Abs(g/float64(*want[i]) - 1)
			assert.True(t, off <= tol, "%s%v: result %d is %v, want %v", c.Op, c.Args, i, g, *want[i])
			w[c.Op] = max(w[c.Op], off)
		}
	}
}

func (w worstErrors) log(t *testing.T) {
	for _, op := range slices.Sorted(maps.Keys(w)) {
		t.Logf("%s: %.2g", op, w[op])
	}
}

func TestSpecialFunctionsAgainstMpmath(t *testing.T) {
	byOp, worst := specialCases(t), worstErrors{}
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for name, form := range specialForms {
			t.Run(name, func(t *testing.T) {
				for _, c := range slices.Concat(slices.Collect(maps.Values(byOp))...) {
					f, n := form(t, c)
					worst.check(t, c, append([]*oracle.Number{c.Value}, c.Grad...), gradient(t, f, oracle.Floats(c.Args[:n])), 1e-11)
				}
			})
		}
	})
	worst.log(t)
}

func TestSpecialHessiansAgainstMpmath(t *testing.T) {
	byOp, worst := specialCases(t), worstErrors{}
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		for _, cases := range byOp {
			var hessian func(floats) floats
			for _, c := range cases {
				f, n := specialMethod[Var](t, c)
				if hessian == nil || n < len(c.Args) {
					hessian = prepare(t, f, n)
				}
				if !c.Hard {
					worst.check(t, c, c.Hess, hessian(oracle.Floats(c.Args[:n])), 1e-9)
				}
			}
		}
	})
	worst.log(t)
}

func TestSpecialFunctionsAtTheEnds(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for _, c := range []struct {
			op         string
			args, want floats // the value, and the gradient if that is to be checked
		}{
			{"Log1mExp", floats{0}, floats{-inf, -inf}},
			{"Log1mExp", floats{-inf}, floats{0, 0}},
			{"Log1mExp", floats{1}, floats{nan}},
			{"Erfcx", floats{inf}, floats{0, 0}},
			{"Erfcx", floats{-30}, floats{inf, -inf}},
			{"Erfinv", floats{-1}, floats{-inf, inf}},
			{"Erfcinv", floats{0}, floats{inf, -inf}},
			{"Erfcinv", floats{-1e-300}, floats{nan, nan}},
			{"NormalQuantile", floats{0.5}, floats{0, math.Sqrt(2 * math.Pi)}},
			{"NormalQuantile", floats{1}, floats{inf, inf}},
			{"NormalQuantile", floats{1.5}, floats{nan, nan}},
			{"NormalCDF", floats{-inf}, floats{0, 0}},
			{"NormalLogCDF", floats{-inf}, floats{-inf, inf}},
			{"NormalLogCDF", floats{inf}, floats{0, 0}},
			{"XLogY", floats{0, 0}, floats{0, -inf, 0}},
			{"XLogY", floats{0, 2}, floats{0, math.Ln2, 0}},
			{"XLogY", floats{2, 0}, floats{-inf, -inf, inf}},
			{"Lbeta", floats{0, 2}, floats{inf, -inf}},
			{"Lbeta", floats{-0.5, 2}, floats{nan, nan, nan}},
			{"GammaIncReg", floats{2, 0}, floats{0, 0, 0}},
			{"GammaIncReg", floats{1, 0}, floats{0, 0, 1}},
			{"GammaIncReg", floats{0.5, 0}, floats{0, 0, inf}},
			{"GammaIncReg", floats{2, inf}, floats{1, 0, 0}},
			{"GammaIncReg", floats{2, 1e300}, floats{1, 0, 0}},
			{"GammaIncReg", floats{0, 1}, floats{nan, nan, nan}},
			{"GammaIncReg", floats{1, -1}, floats{nan, nan, nan}},
			{"GammaIncReg", floats{2e10, 2e10}, floats{nan, nan, nan}},
			{"GammaIncRegComp", floats{1, 0}, floats{1, 0, -1}},
			{"GammaIncRegComp", floats{2, inf}, floats{0, 0, 0}},
			{"RegIncBeta", floats{1, 3, 0}, floats{0, 0, 0, 3}},
			{"RegIncBeta", floats{2, 0.5, 1}, floats{1, 0, 0, inf}},
			{"RegIncBeta", floats{2, 3, 1.5}, floats{nan, nan, nan, nan}},
			{"RegIncBeta", floats{nan, 3, 0.5}, floats{nan, nan, nan, nan}},
			{"J1", floats{-1e-9}, floats{-5e-10, 0.5}},
			{"Dim", floats{5, 3}, floats{2, 1, -1}},
			{"Dim", floats{3, 3}, floats{0, 0, 0}},
			{"Dim", floats{inf, inf}, floats{nan}},
			{"FMA", floats{2, 3, 4}, floats{10, 3, 2, 1}},
		} {
			t.Run(c.op, func(t *testing.T) {
				f, _ := specialMethod[Var](t, oracle.Scalar{Op: c.op})
				RequireClose(t, c.want, gradient(t, f, c.args)[:len(c.want)], 1e-12)
			})
		}
	})
}

func TestPartsOfAFloatAreThoseOfPackageMath(t *testing.T) {
	for _, e := range []int{0, -3, 1023, 1024, 2090, -1074, -1075, -2090, math.MaxInt32, math.MinInt32} {
		requireAsInMath(t, func(x, _ float64) float64 { return math.Ldexp(x, e) },
			func(x, _ Var) Var { return x.Ldexp(e) }, func(x, _ Tensor) Tensor { return x.Ldexp(e) })
	}
	for _, x := range append(floats{-12.5, math.NaN()}, roundingPoints...) {
		a := NewTestTape(t).Tensor(floats{x}).At(0)
		wantWhole, wantPart := math.Modf(x)
		wantFraction, wantE := math.Frexp(x)
		whole, part := a.Modf()
		fraction, e := a.Frexp()
		sin, cos := a.Sincos()
		RequireClose(t, floats{wantWhole, wantPart, wantFraction, float64(wantE), a.Sin().Value(), a.Cos().Value()},
			floats{whole.Value(), part.Value(), fraction.Value(), float64(e), sin.Value(), cos.Value()}, 0)
	}
	p := NewTestProgram(t, ofOne(func(x Var) Var { fraction, _ := x.Frexp(); return fraction }), floats{3})
	assert.Equal(t, floats{0.625, 0.25}, ProgramGradient(t, p, floats{2.5}))
	assert.Zero(t, p.Stats().Fallbacks)
	assert.Equal(t, floats{0.625, 0.125}, ProgramGradient(t, p, floats{5}))
}

func TestOrdersOfTheIncompleteFunctions(t *testing.T) {
	// byFirst differentiates f n times by the first input.
	byFirst := func(f Func, n int) Func {
		for range n {
			f = partial(f, 0)
		}
		return f
	}
	x := floats{2.5, 0.4, 1.5}
	for name, f := range map[string]Func{
		"GammaIncReg": func(x []Var) Var { return x[0].GammaIncRegComp(x[1]) },
		"RegIncBeta":  func(x []Var) Var { return x[2].RegIncBeta(x[0], x[1]) },
	} {
		require.NoError(t, CheckGradient(byFirst(f, 3), x, 1e-6))
		RequireClose(t, EagerGradient(t, byFirst(f, 3), x), ProgramGradient(t, NewTestProgram(t, byFirst(f, 3), x), x), 1e-13)

		_, err := NewTestTape(t).Gradient(make(floats, 3), byFirst(f, 4), x)
		require.ErrorIs(t, err, ErrDerivative)
		require.ErrorContains(t, err, name)
		p := NewTestProgram(t, byFirst(f, 3), x)
		require.ErrorIs(t, p.Hessian(make(floats, 9), x), ErrDerivative)
		ProgramGradient(t, p, x)
	}
	// By x alone there is every order. For a = 1, the function is 1 − exp(−x).
	sixth := byFirst(ofOne(func(x Var) Var { return Const(1).GammaIncReg(x) }), 6)
	RequireClose(t, floats{-math.Exp(-2), math.Exp(-2)}, EagerGradient(t, sixth, floats{2}), 1e-14)
}

func TestCheckSmoothOfSpecialFunctions(t *testing.T) {
	two := Const(2)
	for _, c := range []struct {
		op string
		x  float64
		f  func(x Var) Var
	}{
		{"Gamma", -1, func(x Var) Var { return blamed(x.Gamma()) }},
		{"Erfinv", -1, func(x Var) Var { return blamed(x.Erfinv()) }},
		{"NormalQuantile", 0, func(x Var) Var { return blamed(x.NormalQuantile()) }},
		{"Log1mExp", 0, func(x Var) Var { return blamed(x.Neg().Log1mExp()) }},
		{"Yn", 0, func(x Var) Var { return blamed(x.Yn(2)) }},
		{"Lbeta", 0, func(x Var) Var { return blamed(two.Lbeta(x)) }},
		{"XLogY", 0, func(x Var) Var { return blamed(x.XLogY(x)) }},
		{"Dim", 2, func(x Var) Var { return blamed(x.Dim(two)) }},
		{"GammaIncRegComp", 0, func(x Var) Var { return blamed(two.GammaIncRegComp(x)) }},
		{"RegIncBeta", 0, func(x Var) Var { return blamed(two.RegIncBeta(two, x.Cos())) }},
	} {
		requireSingular(t, c.op, CheckSmooth(ofOne(c.f), floats{c.x}))
		require.NoError(t, CheckSmooth(ofOne(c.f), floats{c.x + 0.25}), c.op)
	}
	require.NoError(t, CheckSmooth(ofOne(func(x Var) Var { return Const(0).XLogY(x).Add(x.NormalLogCDF()) }), floats{0}))
}
