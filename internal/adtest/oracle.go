package adtest

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/oracle"
)

// UnaryOps has the methods of one operand, by their names in the reference data.
var UnaryOps = map[string]func(ad.Var) ad.Var{
	"neg": ad.Var.Neg, "abs": ad.Var.Abs, "square": ad.Var.Square, "recip": ad.Var.Recip,
	"sqrt": ad.Var.Sqrt, "cbrt": ad.Var.Cbrt, "exp": ad.Var.Exp, "exp2": ad.Var.Exp2,
	"expm1": ad.Var.Expm1, "log": ad.Var.Log, "log2": ad.Var.Log2, "log10": ad.Var.Log10,
	"log1p": ad.Var.Log1p, "sin": ad.Var.Sin, "cos": ad.Var.Cos, "tan": ad.Var.Tan,
	"asin": ad.Var.Asin, "acos": ad.Var.Acos, "atan": ad.Var.Atan, "sinh": ad.Var.Sinh,
	"cosh": ad.Var.Cosh, "tanh": ad.Var.Tanh, "asinh": ad.Var.Asinh, "acosh": ad.Var.Acosh,
	"atanh": ad.Var.Atanh, "erf": ad.Var.Erf, "erfc": ad.Var.Erfc, "erf_derivative": ad.Var.ErfDerivative,
	"sigmoid": ad.Var.Sigmoid, "softplus": ad.Var.Softplus, "lgamma": ad.Var.Lgamma, "digamma": ad.Var.Digamma,
}

// BinaryOps is UnaryOps for two operands.
var BinaryOps = map[string]func(ad.Var, ad.Var) ad.Var{
	"add": ad.Var.Add, "sub": ad.Var.Sub, "mul": ad.Var.Mul, "div": ad.Var.Div,
	"pow": ad.Var.Pow, "atan2": ad.Var.Atan2, "hypot": ad.Var.Hypot, "logaddexp": ad.Var.LogAddExp,
	"min": ad.Var.Min, "max": ad.Var.Max,
}

// OracleFunc returns the named primitive as a function.
func OracleFunc(t *testing.T, op string) ad.Func {
	if f, ok := UnaryOps[op]; ok {
		return func(x []ad.Var) ad.Var { return f(x[0]) }
	}
	f, ok := BinaryOps[op]
	require.True(t, ok, "unknown op %q", op)
	return func(x []ad.Var) ad.Var { return f(x[0], x[1]) }
}

// ScalarCases returns the reference values of the primitives.
func ScalarCases(t *testing.T) []oracle.Scalar {
	cases, err := oracle.Read[oracle.Scalar](testdata(t), "scalar.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	return cases
}

// CheckScalar checks a value followed by its gradient.
func CheckScalar(t *testing.T, c oracle.Scalar, got []float64) {
	t.Helper()
	for i, want := range append([]*oracle.Number{c.Value}, c.Grad...) {
		if want == nil {
			continue
		}
		w := float64(*want)
		tol := 1e-11 * math.Abs(w)
		if c.Op == "lgamma" || c.Op == "digamma" && i == 0 {
			tol = max(tol, 1e-13) // beside their roots
		}
		assert.True(t, got[i] == w || math.Abs(got[i]-w) <= tol, "%s%v: result %d is %v, want %v", c.Op, c.Args, i, got[i], w)
	}
}

var oracleOperators = map[string]struct {
	combine func(a, b ad.Var) ad.Var
	neutral float64
}{
	"add": {ad.Var.Add, 0}, "mul": {ad.Var.Mul, 1}, "min": {ad.Var.Min, math.Inf(1)}, "max": {ad.Var.Max, math.Inf(-1)},
	"general": {func(a, b ad.Var) ad.Var { return a.Add(b).Add(a.Mul(b)) }, 0},
}

// LinearOperator composes the maps x ↦ a[0]·x + a[1] and x ↦ b[0]·x + b[1].
func LinearOperator(y, a, b []ad.Var) { y[0], y[1] = a[0].Mul(b[0]), a[1].Mul(b[0]).Add(b[1]) }

// oracleArrayOp applies the operation of a case.
func oracleArrayOp(t TestingT, c *oracle.ArrayCase, in []ad.Tensor) ad.Tensor {
	a, x := &c.Attrs, in[0]
	operator := oracleOperators[a.Operator]
	f, ok := map[string]func() ad.Tensor{
		"dot":             func() ad.Tensor { return x.Dot(in[1]) },
		"matvec":          func() ad.Tensor { return x.MatVec(in[1]) },
		"matmul":          func() ad.Tensor { return x.MatMul(in[1]) },
		"sum":             func() ad.Tensor { return x.Sum() },
		"sum_along":       func() ad.Tensor { return x.Sum(a.Axis) },
		"logsumexp":       func() ad.Tensor { return x.LogSumExp(a.Axis) },
		"log_softmax":     func() ad.Tensor { return x.LogSoftmax(a.Axis) },
		"broadcast":       func() ad.Tensor { return x.Broadcast(a.Shape...) },
		"broadcast_along": func() ad.Tensor { return x.BroadcastAlong(a.Axis, a.Extent) },
		"reshape":         func() ad.Tensor { return x.Reshape(a.Shape...) },
		"permute":         func() ad.Tensor { return x.Permute(a.Order...) },
		"narrow":          func() ad.Tensor { return x.Narrow(a.Axis, a.Start, a.Length) },
		"pad":             func() ad.Tensor { return x.Pad(a.Axis, a.Start, a.FullExtent) },
		"unfold":          func() ad.Tensor { return x.Unfold(a.Axis, a.Size, a.Step, a.Dilation) },
		"fold":            func() ad.Tensor { return x.Fold(a.Axis, a.Step, a.Dilation, a.Extent) },
		"gather":          func() ad.Tensor { return x.Gather(a.Indices) },
		"scatter_add":     func() ad.Tensor { return x.ScatterAdd(a.Indices, a.Rows) },
		"conv2d":          func() ad.Tensor { return x.Conv2D(in[1], a.Stride, a.Padding) },
		"batch_norm":      func() ad.Tensor { y, _, _ := x.BatchNorm(in[1], in[2], a.Epsilon); return y },
		"max_pool":        func() ad.Tensor { return x.MaxPool(a.Size, a.Stride) },
		"reduce":          func() ad.Tensor { return ad.Over(x).Reduce(operator.combine, operator.neutral) },
		"scatter":         func() ad.Tensor { return ad.Over(in[1]).Scatter(x, a.Indices) },
		"histogram":       func() ad.Tensor { return ad.Over(in[1]).Histogram(operator.combine, x, a.Indices) },
		"scan": func() ad.Tensor {
			if a.Operator == "linear" {
				return ad.Over(in...).ScanTuple(LinearOperator)
			}
			return ad.Over(x).Scan(operator.combine)
		},
	}[c.Op]
	require.True(t, ok, "unknown op %q", c.Op)
	return f()
}

// ArrayCases returns the cases but those of package linalg.
func ArrayCases(t *testing.T) []oracle.ArrayCase {
	cases, err := oracle.Read[oracle.ArrayCase](testdata(t), "array.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	return slices.DeleteFunc(cases, func(c oracle.ArrayCase) bool { return c.Op == "cholesky" || c.Op == "solve" || c.Op == "logdet" })
}

// OracleTensorFunc returns the operation of a case as a function of one vector, and that.
func OracleTensorFunc(t TestingT, c *oracle.ArrayCase) (ad.TensorFunc, []float64) {
	var params ad.Params
	var inputs []ad.Param
	var x []float64
	for i, in := range c.Inputs {
		inputs, x = append(inputs, params.Add(fmt.Sprint(i), in.Shape...)), append(x, oracle.Floats(in.Data)...)
	}
	return func(x ad.Tensor) ad.Tensor {
		var in []ad.Tensor
		for _, p := range inputs {
			in = append(in, p.In(x))
		}
		return oracleArrayOp(t, c, in)
	}, x
}

// testdata returns the folder of the reference data, for a test of the root or of this package.
func testdata(t *testing.T) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	return filepath.Join(strings.TrimSuffix(dir, filepath.Join("internal", "adtest")), "testdata")
}
