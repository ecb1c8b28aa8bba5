package adtest_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func TestStreamShapeErrors(t *testing.T) {
	x, identity := vector(1, 2, 3), func(r []Tensor) Tensor { return r[0] }
	for name, f := range map[string]func(){
		"no tensors":       func() { Over() },
		"lengths":          func() { Over(x, vector(1, 2)) },
		"negative range":   func() { Range(-1) },
		"zero stream":      func() { Stream{}.Collect() },
		"mapped zero":      func() { Stream{}.Map(Sum).Collect() },
		"no results":       func() { Over(x).MapTuple(0, func(_, _ []Var) {}) },
		"scalar":           func() { Over(Tensor{}).Scan(Var.Add) },
		"neutral":          func() { Over(x, x).ReduceTuple(LinearOperator, 1) },
		"indices":          func() { Over(x).Scatter(x, []int{0}) },
		"destination":      func() { Over(x).Histogram(Var.Add, x.Reshape(1, 3), []int{0, 0, 0}) },
		"tuple bins":       func() { Over(x, x).Histogram(Var.Add, x, []int{0, 0, 0}) },
		"rows":             func() { MapRows(identity, x, vector(1)) },
		"no rows":          func() { MapRows(identity) },
		"rows of a scalar": func() { MapRows(identity, Tensor{}) },
		"too many":         func() { Over(slices.Repeat([]Tensor{x}, 41)...).Collect() },
	} {
		_ = RequirePanicsWith(t, ErrShape, f, name)
	}
}

func TestValueInBody(t *testing.T) {
	var line int
	here := func() Var { _, _, line, _ = runtime.Caller(1); return Const(1) }
	mapping := func(f func(e Var)) TensorFunc {
		return func(x Tensor) Tensor {
			return Over(x).Map(func(e []Var) Var { f(e[0]); return e[0] }).Reduce(Var.Add, 0)
		}
	}
	for name, f := range map[string]TensorFunc{
		"Value":   mapping(func(e Var) { e.Add(here()).Value() }),
		"Values":  mapping(func(e Var) { e.Add(here()).Tensor().Values(nil) }),
		"in Grad": mapping(func(e Var) { Grad(func(z []Var) Var { z[0].Add(here()).Value(); return z[0] }, []Var{e}) }),
		"operator": func(x Tensor) Tensor {
			return Over(x).Reduce(func(a, b Var) Var { a.Add(here()).Value(); return b }, 0)
		},
		"rows": func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor { r[0].Sum().Scalar().Add(here()).Value(); return r[0] }, x).Sum()
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, eager := NewTestTape(t).TensorGradient(make([]float64, 2), f, floats{1, -1})
			_, compiled := CompileTensor(f, floats{1, -1})
			for _, err := range []error{eager, compiled} {
				require.ErrorIs(t, err, ErrTrace)
				require.ErrorContains(t, err, fmt.Sprintf("stream_misuse_test.go:%d; use Where", line))
			}
		})
	}
}

// A body may branch on what it captures, which is the same for every element.
func TestBranchOnCaptured(t *testing.T) {
	f := func(x Tensor) Tensor {
		return Over(x).Map(func(e []Var) Var {
			if x.At(0).Less(Var{}) {
				return e[0].Square()
			}
			return e[0]
		}).Reduce(Var.Add, 0)
	}
	p, err := CompileTensor(f, floats{1, 2})
	require.NoError(t, err)
	defer func() { require.NoError(t, p.Close()) }()
	require.Equal(t, []float64{3, 1, 1}, ProgramGradient(t, p, floats{1, 2}))
	require.Equal(t, []float64{5, -2, 4}, ProgramGradient(t, p, floats{-1, 2}))
}

func TestWildIndexInBody(t *testing.T) {
	table := vector(10, 20, 30)
	lookUp := func(x Tensor) Stream { return Over(x).Map(func(e []Var) Var { return table.Take(e[0]) }) }
	ignoring := []int{0, -1, 0}
	for name, f := range map[string]TensorFunc{
		"Collect": func(x Tensor) Tensor { return lookUp(x).Collect() },
		"sum":     func(x Tensor) Tensor { return lookUp(x).Reduce(Var.Add, 0) },
		"Scan":    func(x Tensor) Tensor { return lookUp(x).Scan(Var.Mul) },
		"columns": func(x Tensor) Tensor { return lookUp(x.BroadcastAlong(1, 32)).Scan(Var.Mul) },
		"unused": func(x Tensor) Tensor {
			return Over(x).Map(func(e []Var) Var { table.Take(e[0]); return e[0] }).Reduce(Var.Max, -inf)
		},
		"Scatter":      func(x Tensor) Tensor { return lookUp(x).Scatter(table, ignoring) },
		"no bins":      func(x Tensor) Tensor { return lookUp(x).Scatter(vector(), ignoring) },
		"bin sums":     func(x Tensor) Tensor { return lookUp(x).Histogram(Var.Add, table, ignoring) },
		"bin maxima":   func(x Tensor) Tensor { return lookUp(x).Histogram(Var.Max, table, ignoring) },
		"bin products": func(x Tensor) Tensor { return lookUp(x).Histogram(Var.Mul, table, ignoring) },
		"operator": func(x Tensor) Tensor {
			return Over(x).Reduce(func(a, b Var) Var { table.Take(b); return a.Add(b) }, 0)
		},
		"nested": func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor { return lookUp(r[0]).Collect() }, x.Reshape(3, 1))
		},
		"under Grad": func(x Tensor) Tensor {
			return TensorGrad(func(z Tensor) Tensor { return lookUp(z).Collect().Dot(z) }, x)
		},
	} {
		t.Run(name, func(t *testing.T) {
			objective := func(x Tensor) Tensor { return f(x).Sum().Add(x.Sum()) }
			good, grad, tp := floats{0, 1, 2}, make([]float64, 3), NewTestTape(t)
			OnEveryBackend(t, func(t *testing.T, opts []Option) {
				p, err := CompileTensor(objective, good, opts...)
				require.NoError(t, err)
				defer func() { require.NoError(t, p.Close()) }()
				for _, wild := range []float64{3, -1, 0.5, 1e300, -inf, nan} {
					_, err = tp.TensorGradient(grad, objective, floats{0, wild, 2})
					require.ErrorIs(t, err, ErrIndex, wild)
					_, err = p.Gradient(grad, floats{0, wild, 2})
					require.ErrorIs(t, err, ErrIndex, wild)
				}
				require.Equal(t, EagerTensorGradient(t, objective, good), ProgramGradient(t, p, good))
			})
		})
	}
}

// An index that the operator would compute for operands that it is never given is no error.
func TestOperatorChecksOnlyWhereApplied(t *testing.T) {
	table := vector(0, 1, 2, 3)
	add := func(a, b Var) Var { return table.Take(a.Add(b)) }
	require.Equal(t, []float64{2, 3}, Over(vector(2, 1)).Scan(add).Values(nil))
	require.Equal(t, []float64{3}, Over(vector(1, 50, 2)).Histogram(add, vector(0), []int{0, 9, 0}).Values(nil))
}

func TestLeakedBodyVariables(t *testing.T) {
	tp := NewTestTape(t)
	x := tp.Tensor(floats{1, 2})
	var element Var
	var row Tensor
	Over(x).Map(func(e []Var) Var { element = e[0]; return e[0] }).Collect()
	MapRows(func(r []Tensor) Tensor { row = r[0]; return row }, x.Reshape(1, 2))
	for name, f := range map[string]func(){
		"alone":           func() { element.Exp() },
		"with a tape":     func() { x.At(0).Add(element) },
		"with a constant": func() { Const(1).Sub(element) },
		"with a tensor":   func() { x.Add(row) },
		"Value":           func() { element.Value() },
		"Backward":        func() { tp.Backward(element) },
		"row":             func() { row.Sum() },
		"mapped":          func() { Over(row).Scan(Var.Add) },
		"destination":     func() { Over(x).Scatter(row, []int{0, 1}) },
		"in a body":       func() { Over(x).Map(func(e []Var) Var { return e[0].Add(element) }).Collect() },
		"as a result":     func() { Over(x).Map(func([]Var) Var { return element }).Reduce(Var.Add, 0) },
		"row in a map":    func() { Over(x).Map(func(e []Var) Var { return row.Take(e[0]) }).Collect() },
	} {
		t.Run(name, func(t *testing.T) { _ = RequirePanicsWith(t, ErrStale, f) })
	}
	require.Equal(t, []float64{1, 3}, Over(x).Scan(Var.Add).Values(nil))
}

func TestStreamMisuse(t *testing.T) {
	tp := NewTestTape(t)
	x, other := tp.Tensor(floats{1, 2}), NewTestTape(t).Tensor(floats{3, 4})
	_ = RequirePanicsWith(t, ErrMixedTapes, func() { Over(x, other).Collect() })
	_ = RequirePanicsWith(t, ErrMixedTapes, func() { Over(x).Scatter(other, []int{0, 1}) })
	_ = RequirePanicsWith(t, ErrMixedTapes, func() { Over(x).Map(func(e []Var) Var { return e[0].Mul(other.At(0)) }).Collect() })
	_ = RequirePanicsWith(t, ErrTrace, func() {
		Over(x).Scan(func(a, b Var) Var { return TensorOf([]Var{a, b}).Sum().Scalar() })
	})
	require.PanicsWithValue(t, "mine", func() { Over(x).Map(func([]Var) Var { panic("mine") }).Collect() })
	s := Over(x)
	tp.Reset()
	_ = RequirePanicsWith(t, ErrStale, func() { s.Reduce(Var.Add, 0) })
}
