package ad

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/oracle"
)

var unaryOps = map[string]func(Var) Var{
	"neg": Var.Neg, "abs": Var.Abs, "square": Var.Square, "recip": Var.Recip,
	"sqrt": Var.Sqrt, "cbrt": Var.Cbrt, "exp": Var.Exp, "exp2": Var.Exp2,
	"expm1": Var.Expm1, "log": Var.Log, "log2": Var.Log2, "log10": Var.Log10,
	"log1p": Var.Log1p, "sin": Var.Sin, "cos": Var.Cos, "tan": Var.Tan,
	"asin": Var.Asin, "acos": Var.Acos, "atan": Var.Atan, "sinh": Var.Sinh,
	"cosh": Var.Cosh, "tanh": Var.Tanh, "asinh": Var.Asinh, "acosh": Var.Acosh,
	"atanh": Var.Atanh, "erf": Var.Erf, "erfc": Var.Erfc, "erf_derivative": Var.ErfDerivative,
	"sigmoid": Var.Sigmoid, "softplus": Var.Softplus, "lgamma": Var.Lgamma, "digamma": Var.Digamma,
}

var binaryOps = map[string]func(Var, Var) Var{
	"add": Var.Add, "sub": Var.Sub, "mul": Var.Mul, "div": Var.Div,
	"pow": Var.Pow, "atan2": Var.Atan2, "hypot": Var.Hypot, "logaddexp": Var.LogAddExp,
	"min": Var.Min, "max": Var.Max,
}

func oracleFunc(t *testing.T, op string) Func {
	if f, ok := unaryOps[op]; ok {
		return func(x []Var) Var { return f(x[0]) }
	}
	f, ok := binaryOps[op]
	require.True(t, ok, "unknown op %q", op)
	return func(x []Var) Var { return f(x[0], x[1]) }
}

func scalarCases(t *testing.T) []oracle.Scalar {
	cases, err := oracle.Read[oracle.Scalar]("testdata", "scalar.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	return cases
}

// checkScalar checks a value followed by its gradient.
func checkScalar(t *testing.T, c oracle.Scalar, got []float64) {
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

func TestOracleScalar(t *testing.T) {
	cases := scalarCases(t)
	inEveryMode(t, func(t *testing.T, gradient mode) {
		for _, c := range cases {
			checkScalar(t, c, gradient(t, oracleFunc(t, c.Op), oracle.Floats(c.Args)))
		}
	})
}

func TestOracleScalarWithAConstantOperand(t *testing.T) {
	cases := scalarCases(t)
	inEveryMode(t, func(t *testing.T, gradient mode) {
		for _, c := range cases {
			if len(c.Args) != 2 {
				continue
			}
			f, args := oracleFunc(t, c.Op), oracle.Floats(c.Args)
			left := gradient(t, func(x []Var) Var { return f([]Var{x[0], Const(args[1])}) }, args[:1])
			right := gradient(t, func(x []Var) Var { return f([]Var{Const(args[0]), x[0]}) }, args[1:])
			checkScalar(t, c, append(left, right[1]))
		}
	})
}
