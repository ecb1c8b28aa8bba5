package ad_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/plan"
)

// These tests look at what is recorded and compiled, through export_test.go.

type floats = []float64

// partLoops read a tensor of 2n elements a little at a time.
func partLoops(t *testing.T, n int) map[string]TensorFunc {
	pairs := make([]*Indices, n)
	for i := range pairs {
		var err error
		pairs[i], err = NewIndices([]int{Scramble(i) % (2 * n), i}, 2*n)
		require.NoError(t, err)
	}
	each := func(part func(x Tensor, i int) Tensor) TensorFunc {
		return func(x Tensor) (y Tensor) {
			for i := range n {
				y = y.Add(part(x, i).Sin().Sum().MulConst(1 + float64(i%5)))
			}
			return y
		}
	}
	return map[string]TensorFunc{
		"Row":    each(func(x Tensor, i int) Tensor { return x.Reshape(n, 2).Row(i) }),
		"Slice":  each(func(x Tensor, i int) Tensor { return x.Slice(i, i+i%3) }),
		"At":     each(func(x Tensor, i int) Tensor { return x.At(i).Tensor() }),
		"Narrow": each(func(x Tensor, i int) Tensor { return x.Reshape(2, n).Narrow(1, i, 1) }),
		"Gather": each(func(x Tensor, i int) Tensor { return x.Slice(2, 2*n).Reshape(n-1, 2).Gather([]int{i / 2, i / 3}) }),
		"Take": each(func(x Tensor, i int) Tensor {
			position := x.At(0).Step(Const(-9)).AddConst(float64(i - 1))
			return x.Slice(1, 2*n).Take(position).Tensor()
		}),
		"Indices.TensorGather": each(func(x Tensor, i int) Tensor { return pairs[i].TensorGather(x, x) }),
		"Indices.Gather": func(x Tensor) Tensor {
			table, pair := x.Vars(nil), make([]Var, 2)
			var sum Var
			for i := range n {
				pairs[i].Gather(pair, table, table)
				sum = sum.Add(pair[0].Mul(pair[1]).Sin())
			}
			return sum.Tensor()
		},
	}
}

// slopes are the ways to differentiate f inside a function, each giving Σ ∂f/∂x[i].
var slopes = map[string]func(f TensorFunc) TensorFunc{
	"reverse": func(f TensorFunc) TensorFunc { return func(x Tensor) Tensor { return TensorGrad(f, x).Sum() } },
	"forward": func(f TensorFunc) TensorFunc {
		return func(x Tensor) Tensor { _, dy := TensorTangent(f, x, x.OnesLike()); return dy }
	},
}

func TestLoopsOverPartsAreRightInNests(t *testing.T) {
	const n = 40
	x := Ramp(2*n, 0.2, 0.01)
	for name, f := range partLoops(t, n) {
		t.Run(name, func(t *testing.T) {
			first, second := EagerTensorGradient(t, f, x), make(floats, len(x))
			require.NoError(t, NewTestTensorProgram(t, f, x).HessianVec(second, x, Ramp(len(x), 1, 0)))
			InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
				RequireClose(t, first, gradient(t, f, x), 1e-12)
				for _, slope := range slopes {
					RequireClose(t, second, gradient(t, slope(f), x)[1:], 1e-12)
				}
			})
		})
	}
}

func TestLoopsOverPartsAreLinear(t *testing.T) {
	sizes := [2]int{300, 1200}
	if testing.Short() {
		sizes = [2]int{100, 400}
	}
	loops := [2]map[string]TensorFunc{partLoops(t, sizes[0]), partLoops(t, sizes[1])}
	nests := map[string]func(TensorFunc) TensorFunc{
		"plain":                func(f TensorFunc) TensorFunc { return f },
		"reverse":              slopes["reverse"],
		"forward":              slopes["forward"],
		"reverse over forward": func(f TensorFunc) TensorFunc { return slopes["reverse"](slopes["forward"](f)) },
	}
	for name := range loops[0] {
		for how, nested := range nests {
			var tape, cells [2]int64
			for k, n := range sizes {
				f, x, tp := nested(loops[k][name]), Ramp(2*n, 0.2, 1e-4), NewTestTape(t)
				_, err := tp.TensorGradient(make(floats, len(x)), f, x)
				require.NoError(t, err)
				tape[k], cells[k] = tp.Stats().PeakBytes, TracedCells(f, x)
			}
			assert.Less(t, tape[1], 5*tape[0], "%s, %s", name, how)
			assert.Less(t, cells[1], 5*cells[0], "%s, %s", name, how)
		}
	}
}

func TestWindowsAreCompiledOnceForAllStarts(t *testing.T) {
	const n = 300
	for name, c := range map[string]struct {
		window func(x Tensor, i int) Tensor
		most   int
	}{
		"Narrow":          {func(x Tensor, i int) Tensor { return x.Narrow(1, i, 1) }, 1},
		"Pad":             {func(x Tensor, i int) Tensor { return x.Pad(1, i, 2*n) }, 1},
		"Pad of a vector": {func(x Tensor, i int) Tensor { return x.Row(0).Slice(0, 1).Pad(0, i, n) }, 8},
	} {
		tp, plans := NewTestTape(t), map[uint64]bool{}
		x := tp.Tensor(Ramp(8*n, 0, 1), 8, n)
		for i := range n {
			c.window(x, i)
			plans[tp.LastPlan().ID] = true
		}
		assert.LessOrEqual(t, len(plans), c.most, name)
	}
}

func TestCapturedValuesChange(t *testing.T) {
	tp, grad := NewTestTape(t), make([]float64, 3)
	var first *plan.Plan
	for _, c := range []float64{0.5, 0, 1, -1, 2, 7} {
		table := ConstTensor(floats{c, 2 * c})
		value, err := tp.TensorGradient(grad, func(x Tensor) Tensor {
			scale := x.At(0).MulConst(c)
			return Over(x).Map(func(e []Var) Var {
				return e[0].MulConst(c).AddConst(c).Add(scale).Add(table.Take(e[0].Step(Const(2))))
			}).Reduce(Var.Add, c)
		}, floats{1, 2, 3})
		require.NoError(t, err)
		RequireClose(t, floats{17 * c, 4 * c, c, c}, append(floats{value}, grad...), 1e-15)
		if first == nil {
			first = tp.LastPlan()
		}
		require.Same(t, first, tp.LastPlan())
	}
}

func TestBodyCacheIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles thousands of bodies")
	}
	const many = 2100
	tp, values := NewTestTape(t), Ramp(many, 0, 1)
	planFor := func(n int) *plan.Plan {
		tp.Reset()
		Over(tp.Tensor(values[:n])).Reduce(Var.Add, 0)
		return tp.LastPlan()
	}
	first := planFor(1)
	require.Same(t, first, planFor(1))
	for n := 2; n <= many; n++ {
		planFor(n)
	}
	require.NotSame(t, first, planFor(1))
}

func TestTensorOperationIsOneRecord(t *testing.T) {
	tape := NewTestTape(t)
	x := tape.Tensor(Ramp(600, 0, 1), 20, 30)
	before := tape.Stats()
	views := []Tensor{x.Row(3), x.Slice(2, 9).Row(1).Slice(0, 30), x.Narrow(0, 3, 1).Reshape(30)}
	for _, view := range views {
		assert.Equal(t, 94.0, view.At(4).Value())
	}
	assert.Equal(t, before, tape.Stats())
	tape.Backward(views[1].At(4))
	assert.Equal(t, 1.0, x.At(3, 4).Adjoint())
	assert.Equal(t, before.Bytes, tape.Stats().Bytes)

	images := x.Reshape(2, 3, 10, 10)
	for i, op := range []func() Tensor{
		x.Tanh,
		func() Tensor { return x.Mul(x.At(0, 1).Tensor()) },
		func() Tensor { return AddAll(x, x, x) },
		func() Tensor { return x.MatMul(x.Reshape(30, 20)) },
		func() Tensor { return x.LogSoftmax(1) },
		func() Tensor { return images.Conv2D(images, 1, 1) },
		func() Tensor { return images.MaxPool(2, 2) },
	} {
		before, records := tape.Stats(), tape.Records()
		y := op()
		assert.Equal(t, records+1, tape.Records(), i)
		assert.Equal(t, before.Nodes+y.Len(), tape.Stats().Nodes, i)
		assert.Zero(t, tape.Stats().Edges, i)
	}
}
