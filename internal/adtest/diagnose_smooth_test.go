package adtest_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// The place of the latest call of blamed.
var (
	blamedFile string
	blamedLine int
)

func blamed[T any](v T) T {
	_, blamedFile, blamedLine, _ = runtime.Caller(1)
	return v
}

func requireSingular(t *testing.T, op string, err error) {
	t.Helper()
	var e *SingularError
	require.ErrorAs(t, err, &e)
	assert.Equal(t, op, e.Op)
	assert.Equal(t, blamedFile, e.File)
	assert.Equal(t, blamedLine, e.Line)
}

func TestCheckSmoothOfScalars(t *testing.T) {
	kinked, err := NewCompound("kinked", 1, 1, func(y, x []Var) { y[0] = x[0].Abs() })
	require.NoError(t, err)
	for _, c := range []struct {
		op string
		x  float64
		f  func(x Var) Var
	}{
		{"Sqrt", 0, func(x Var) Var { return blamed(x.Mul(x).Sqrt()).Cos() }},
		{"Abs", 0, func(x Var) Var { return blamed(x.Abs()).Cos() }},
		{"Max", 2, func(x Var) Var { return blamed(x.Max(Const(2))) }},
		{"Min", 1, func(x Var) Var { return blamed(x.Min(x.Square())) }},
		{"Hypot", 0, func(x Var) Var { return blamed(x.Hypot(Var{})) }},
		{"Norm", 0, func(x Var) Var { return blamed(Norm([]Var{x, x.Sin()})).Cos() }},
		{"PowConst", 0, func(x Var) Var { return blamed(x.PowConst(1.5)) }},
		{"Div", 0, func(x Var) Var { return blamed(Const(-1).Div(x.Square())).Exp() }},
		{"Log", 0, func(x Var) Var { return blamed(x.Log()).Exp() }},
		{"Log1p", -1, func(x Var) Var { return blamed(x.Log1p()).Exp() }},
		{"Acos", 0, func(x Var) Var { return blamed(x.Cos().Acos()).Square() }},
		{"Atan2", 0, func(x Var) Var { return blamed(x.Atan2(Const(-1))) }},
		{"Lgamma", -2, func(x Var) Var { return blamed(x.Lgamma()) }},
		{"Step", 1, func(x Var) Var { return Where(blamed(x.Step(Const(1))), Const(1), x) }},
		{"Where", 0, func(x Var) Var { return blamed(Where(x, x.Sin().Div(x), Const(1))) }},
		{"Equal", 0, func(x Var) Var {
			if blamed(x.Equal(Var{})) {
				return Const(1)
			}
			return x.Expm1().Div(x)
		}},
		{"Call", 0, func(x Var) Var { return blamed(kinked.Call(x)) }},
		{"Grad", 0, func(x Var) Var { return blamed(Grad(ofOne(Var.Abs), []Var{x}))[0] }},
	} {
		t.Run(c.op, func(t *testing.T) {
			requireSingular(t, c.op, CheckSmooth(ofOne(c.f), floats{c.x}))
			require.NoError(t, CheckSmooth(ofOne(c.f), floats{c.x + 0.25}))
		})
	}
}

func TestCheckSmoothPassesOverWhatDoesNoHarm(t *testing.T) {
	one := Const(1)
	for name, f := range map[string]func(x Var) Var{
		"unused":           func(x Var) Var { x.Abs(); return x },
		"untaken":          func(x Var) Var { return Where(x.Step(one), x.Sqrt(), x) },
		"a losing tie":     func(x Var) Var { return x.Max(Var{}).Max(one) },
		"a clamped root":   func(x Var) Var { return x.Sub(one).Max(Var{}).Sqrt() },
		"a tie with self":  func(x Var) Var { return x.Max(x) },
		"a kink in a mask": func(x Var) Var { return Where(x.Abs().Step(one), x.Abs(), x.Square()) },
		"a weight of zero": func(x Var) Var { return x.Abs().MulConst(0).Add(x.MulConst(0).Abs()) },
		"no derivative":    func(x Var) Var { return x.Abs().StopGradient().Add(x.StopGradient().Sqrt()) },
		"whole powers":     func(x Var) Var { return x.PowConst(0).Add(x.PowConst(1)).Add(x.PowConst(5)) },
		"a value":          func(x Var) Var { return x.AddConst(x.Value()) },
		"stable sums":      func(x Var) Var { return LogSumExp([]Var{x, x.Neg()}).Add(Norm([]Var{x, x.Cos(), x.Exp()})) },
		"inner rules": func(x Var) Var {
			return Grad(ofOne(func(x Var) Var { return x.Atan().Add(x.Exp().Atan()).Add(x.PowConst(3)).Max(Const(-1)) }), []Var{x})[0]
		},
		"tensors": func(x Var) Var {
			v := TensorOf([]Var{x, x.Neg(), one})
			return AddAll(v.Slice(0, 2).LogSoftmax().Sum(), v.LogSumExp(), v.Norm(), v.Greatest(), v.Abs().Row(2)).Scalar()
		},
	} {
		assert.NoError(t, CheckSmooth(ofOne(f), floats{0}), name)
	}
}

func TestCheckSmoothOfTensorsAndStreams(t *testing.T) {
	abs := func(e []Var) Var { return blamed(e[0].Abs()) }
	larger := func(a, b Var) Var { return blamed(a.Max(b)) }
	for name, c := range map[string]struct {
		op string
		f  TensorFunc
	}{
		"elementwise": {"Abs", func(x Tensor) Tensor { return blamed(x.Abs()).Sum() }},
		"of a product": {"Sqrt", func(x Tensor) Tensor {
			return blamed(ConstTensor(floats{0, 0, 1, -1}, 1, 4).MatVec(x).Sqrt()).Sum()
		}},
		"norms":    {"Norm", func(x Tensor) Tensor { return blamed(x.Reshape(2, 2).AddConst(-2).Norm(1)).Sum() }},
		"greatest": {"Greatest", func(x Tensor) Tensor { return blamed(x.Greatest()) }},
		"pooling":  {"MaxPool", func(x Tensor) Tensor { return blamed(x.Reshape(1, 1, 2, 2).MaxPool(2, 1)) }},
		"map":      {"Abs", func(x Tensor) Tensor { return Over(x).Map(abs).Collect().Sum() }},
		"map and reduce": {"Abs", func(x Tensor) Tensor {
			return Range(4).Map(func(i []Var) Var { return x.Take(i[0]) }).Map(abs).Reduce(Var.Add, 0)
		}},
		"reduce":    {"Max", func(x Tensor) Tensor { return Over(x).Reduce(larger, -inf) }},
		"scan":      {"Max", func(x Tensor) Tensor { return Over(x).Scan(larger).Sum() }},
		"histogram": {"Max", func(x Tensor) Tensor { return Over(x).Histogram(larger, x.Neg(), []int{9, 1, 3, 3}).Sum() }},
		"rows": {"Abs", func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor { return Over(r[0]).Map(abs).Collect() }, x.Reshape(2, 2)).Sum()
		}},
		"inner": {"Abs", func(x Tensor) Tensor {
			y, _ := TensorTangent(func(x Tensor) Tensor { return Over(x).Map(abs).Collect() }, x, x)
			return y.Sum()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			requireSingular(t, c.op, CheckTensorSmooth(c.f, floats{0, 1, 2, 2}))
			require.NoError(t, CheckTensorSmooth(c.f, floats{0.5, 1, 3, 2}))
		})
	}
}

// What CheckSmooth computes again in scalars must be the function that the user wrote.
func TestOperationsInScalarsKeepTheirValues(t *testing.T) {
	x := make(floats, 24)
	for i := range x {
		x[i] = math.Sin(float64(7 * i))
	}
	affine := func(y, a, b []Var) { y[0], y[1] = a[0].Mul(b[0]), a[1].MulAdd(b[0], b[1]) }
	pairs := func(x Tensor) Stream { return Over(x.Reshape(6, 4), x.Cos().Reshape(6, 4)) }
	rows := []int{2, 0, -1, 2, 3, 0}
	for name, f := range map[string]TensorFunc{
		"elementwise": func(x Tensor) Tensor { return x.Step(Tensor{}).Where(x.PowConst(3), x.At(1).Tensor()) },
		"norm":        func(x Tensor) Tensor { return x.Reshape(2, 3, 4).Norm(1) },
		"least":       func(x Tensor) Tensor { return x.Reshape(2, 3, 4).Least(0) },
		"pooling":     func(x Tensor) Tensor { return x.Reshape(1, 2, 3, 4).MaxPool(2, 1) },
		"collect":     func(x Tensor) Tensor { return pairs(x).MapTuple(2, func(y, e []Var) { affine(y, e, e) }).Collect() },
		"reduce":      func(x Tensor) Tensor { return pairs(x).ReduceTuple(affine, 1, 0) },
		"scan":        func(x Tensor) Tensor { return pairs(x).ScanTuple(affine) },
		"histogram":   func(x Tensor) Tensor { return pairs(x).HistogramTuple(affine, x.Reshape(2, 3, 4), rows) },
		"scatter":     func(x Tensor) Tensor { return pairs(x).Scatter(x.Reshape(2, 3, 4), rows) },
		"rows": func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor { return r[0].Norm(0) }, x.Reshape(2, 3, 4))
		},
		"nothing": func(x Tensor) Tensor { return Over(x.Slice(0, 0).Abs()).Reduce(Var.Mul, 1) },
	} {
		want := f(ConstTensor(x))
		require.NoError(t, CheckTensorSmooth(func(x Tensor) Tensor {
			got := f(x)
			require.Equal(t, want.Shape(), got.Shape(), name)
			RequireClose(t, want.Values(nil), got.Values(nil), 1e-14)
			return Tensor{}
		}, x))
	}
}

func TestModesDifferAtASingularPoint(t *testing.T) {
	rootOfSquare, squareOfRoot := ofOne(func(x Var) Var { return x.Square().Sqrt() }), ofOne(func(x Var) Var { return x.Sqrt().Square() })
	zero := []Var{{}}
	got := valuesOf([]Var{along(rootOfSquare, 0)(zero), partial(rootOfSquare, 0)(zero), along(squareOfRoot, 0)(zero), partial(squareOfRoot, 0)(zero)})
	RequireClose(t, floats{0, nan, nan, 0}, got, 0)
}

func TestCheckHessian(t *testing.T) {
	require.NoError(t, CheckHessian(Rosenbrock, Ramp(5, -1, 0.7), 1e-6))
	require.NoError(t, CheckHessian(Sum, nil, 1e-6))

	// The derivative by x is y, which has no derivative of its own.
	var e *HessianError
	require.ErrorAs(t, CheckHessian(ofTwo(func(x, y Var) Var { return x.Mul(y.StopGradient()).Add(y.Square()) }), floats{2, 3}, 1e-6), &e)
	assert.Equal(t, [2]int{0, 1}, [2]int{e.Row, e.Column})
	assert.Zero(t, e.Hessian)
	assert.InDelta(t, 1, e.Estimate, 1e-9)

	require.ErrorAs(t, CheckHessian(func(x []Var) Var { return Dot(x, x).Sqrt().Cos() }, floats{0, 0}, 1e-6), &e)
	assert.InDelta(t, -1, e.Estimate, 1e-6)

	firstOnly, err := NewOp("first only", 1, 1, func(y, jac, x []float64) { y[0], jac[0] = x[0]*x[0], 2*x[0] })
	require.NoError(t, err)
	require.ErrorIs(t, CheckHessian(func(x []Var) Var { return firstOnly.Call(x...) }, floats{1}, 1e-6), ErrDerivative)
	require.ErrorIs(t, CheckHessian(nil, nil, 1e-6), ErrNil)
}

// scalarRule returns a tensor operation on scalars. It fails where value gives NaN.
func scalarRule(value func(x float64) float64, reverse func(adjoint, x Tensor) Tensor) func(x Var) Var {
	rule := TensorRule{
		Name:  "rule",
		Shape: func([][]int) ([]int, error) { return nil, nil },
		Eval: func(out []float64, in [][]float64, _ [][]int) error {
			if out[0] = value(in[0][0]); math.IsNaN(out[0]) {
				return ErrDomain
			}
			return nil
		},
	}
	if reverse != nil {
		rule.Reverse = func(adjoints []Tensor, adjoint, _ Tensor, x []Tensor) { adjoints[0] = reverse(adjoint, x[0]) }
	}
	op := NewTensorOp(rule)
	return func(x Var) Var { return op.Apply(x.Tensor()).Scalar() }
}

func TestChecksNeedOnlyTheRulesThatAGradientDoes(t *testing.T) {
	twice := func(x float64) float64 { return 2 * x }
	noRule := scalarRule(twice, nil)
	stopped := ofOne(func(x Var) Var { return noRule(x.StopGradient()).Abs().Mul(x) })
	require.NoError(t, CheckFinite(stopped, floats{0}))
	require.NoError(t, CheckSmooth(stopped, floats{0}))
	require.ErrorIs(t, CheckFinite(ofOne(noRule), floats{0}), ErrDerivative)

	// The checks mark elements with NaN, which the operation in this rule refuses.
	firstOrder := scalarRule(twice, func(adjoint, _ Tensor) Tensor { return noRule(adjoint.Scalar()).Tensor() })
	kinked := ofOne(func(x Var) Var { return blamed(firstOrder(x).Abs()) })
	require.NoError(t, CheckSmooth(kinked, floats{1}))
	requireSingular(t, "Abs", CheckSmooth(kinked, floats{0}))
}

func TestDifferencesPassOverStepsThatLeaveTheDomain(t *testing.T) {
	log := ofOne(scalarRule(math.Log, Tensor.Div))
	require.NoError(t, CheckGradient(log, floats{1e-6}, 1e-6))
	require.NoError(t, CheckHessian(log, floats{1e-6}, 1e-6))
	require.ErrorIs(t, CheckGradient(log, floats{0}, 1e-6), ErrDomain)

	var e *GradientError
	require.ErrorAs(t, CheckGradient(ofOne(scalarRule(math.Log, Tensor.Mul)), floats{1e-6}, 1e-6), &e)
}
