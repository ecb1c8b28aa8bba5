package ad

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/oracle"
)

var oracleOperators = map[string]struct {
	combine func(a, b Var) Var
	neutral float64
}{
	"add": {Var.Add, 0}, "mul": {Var.Mul, 1}, "min": {Var.Min, inf}, "max": {Var.Max, -inf},
	"general": {func(a, b Var) Var { return a.Add(b).Add(a.Mul(b)) }, 0},
}

func linearOperator(y, a, b []Var) { y[0], y[1] = a[0].Mul(b[0]), a[1].Mul(b[0]).Add(b[1]) }

// oracleArrayOp applies the operation of a case.
func oracleArrayOp(t testingT, c *oracle.ArrayCase, in []Tensor) Tensor {
	a, x := &c.Attrs, in[0]
	operator := oracleOperators[a.Operator]
	f, ok := map[string]func() Tensor{
		"dot":             func() Tensor { return x.Dot(in[1]) },
		"matvec":          func() Tensor { return x.MatVec(in[1]) },
		"matmul":          func() Tensor { return x.MatMul(in[1]) },
		"sum":             func() Tensor { return x.Sum() },
		"sum_along":       func() Tensor { return x.Sum(a.Axis) },
		"logsumexp":       func() Tensor { return x.LogSumExp(a.Axis) },
		"log_softmax":     func() Tensor { return x.LogSoftmax(a.Axis) },
		"broadcast":       func() Tensor { return x.Broadcast(a.Shape...) },
		"broadcast_along": func() Tensor { return x.BroadcastAlong(a.Axis, a.Extent) },
		"reshape":         func() Tensor { return x.Reshape(a.Shape...) },
		"permute":         func() Tensor { return x.Permute(a.Order...) },
		"narrow":          func() Tensor { return x.Narrow(a.Axis, a.Start, a.Length) },
		"pad":             func() Tensor { return x.Pad(a.Axis, a.Start, a.FullExtent) },
		"unfold":          func() Tensor { return x.Unfold(a.Axis, a.Size, a.Step, a.Dilation) },
		"fold":            func() Tensor { return x.Fold(a.Axis, a.Step, a.Dilation, a.Extent) },
		"gather":          func() Tensor { return x.Gather(a.Indices) },
		"scatter_add":     func() Tensor { return x.ScatterAdd(a.Indices, a.Rows) },
		"conv2d":          func() Tensor { return x.Conv2D(in[1], a.Stride, a.Padding) },
		"batch_norm":      func() Tensor { y, _, _ := x.BatchNorm(in[1], in[2], a.Epsilon); return y },
		"max_pool":        func() Tensor { return x.MaxPool(a.Size, a.Stride) },
		"reduce":          func() Tensor { return Over(x).Reduce(operator.combine, operator.neutral) },
		"scatter":         func() Tensor { return Over(in[1]).Scatter(x, a.Indices) },
		"histogram":       func() Tensor { return Over(in[1]).Histogram(operator.combine, x, a.Indices) },
		"scan": func() Tensor {
			if a.Operator == "linear" {
				return Over(in...).ScanTuple(linearOperator)
			}
			return Over(x).Scan(operator.combine)
		},
	}[c.Op]
	require.True(t, ok, "unknown op %q", c.Op)
	return f()
}

// arrayCases returns the cases but those of package linalg.
func arrayCases(t *testing.T) []oracle.ArrayCase {
	cases, err := oracle.Read[oracle.ArrayCase]("testdata", "array.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	return slices.DeleteFunc(cases, func(c oracle.ArrayCase) bool { return c.Op == "cholesky" || c.Op == "solve" || c.Op == "logdet" })
}

// oracleTensorFunc returns the operation of a case as a function of one vector, and that.
func oracleTensorFunc(t testingT, c *oracle.ArrayCase) (TensorFunc, []float64) {
	var params Params
	var inputs []Param
	var x []float64
	for i, in := range c.Inputs {
		inputs, x = append(inputs, params.Add(fmt.Sprint(i), in.Shape...)), append(x, oracle.Floats(in.Data)...)
	}
	return func(x Tensor) Tensor {
		var in []Tensor
		for _, p := range inputs {
			in = append(in, p.In(x))
		}
		return oracleArrayOp(t, c, in)
	}, x
}

func TestOracleArray(t *testing.T) {
	cases := arrayCases(t)
	inEveryTensorMode(t, func(t *testing.T, gradient tensorMode) {
		for i, c := range cases {
			t.Run(fmt.Sprint(c.Op, i), func(t *testing.T) {
				f, x := oracleTensorFunc(t, &c)
				output, cotangent := oracle.Floats(c.Output.Data), oracle.Floats(c.Cotangent.Data)
				y := f(ConstTensor(x))
				require.Equal(t, c.Output.Shape, y.Shape())
				requireClose(t, output, y.Values(nil), 1e-11)

				// The value is checked in each mode through the finite part of the weighted sum.
				want := floats{0}
				for i, v := range output {
					if finite(v) {
						want[0] += v * cotangent[i]
					}
				}
				for _, grad := range c.Grads {
					want = append(want, oracle.Floats(grad.Data)...)
				}
				got := gradient(t, func(x Tensor) Tensor { return f(x).Reshape(len(output)).Dot(ConstTensor(cotangent)) }, x)
				if slices.ContainsFunc(output, func(v float64) bool { return !finite(v) }) {
					require.False(t, finite(got[0]))
					got[0] = want[0]
				}
				requireClose(t, want, got, 1e-11)
			})
		}
	})
}
