package ad

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/loop"
)

func TestCallsOfARuleOpAreBatched(t *testing.T) {
	polar, err := NewRuleOp("polar", 2, 2, func(y, x []float64) { y[0], y[1] = x[0]*math.Cos(x[1]), x[0]*math.Sin(x[1]) },
		func(jac, y, x []Var) { jac[0], jac[1], jac[2], jac[3] = x[1].Cos(), y[1].Neg(), x[1].Sin(), y[0] })
	require.NoError(t, err)
	spelt := func(y, x []Var) { y[0], y[1] = x[0].Mul(x[1].Cos()), x[0].Mul(x[1].Sin()) }
	sum := func(apply VectorFunc) Func {
		return func(x []Var) Var {
			return sumOf(len(x)-1, func(i int) Var {
				y := []Var{x[scramble(i)%len(x)], x[i+1].Square()}
				apply(y, y)
				if i%3 == 0 {
					apply(y, y)
				}
				return y[0].Mul(y[1].Exp())
			})
		}
	}
	for _, n := range []int{2, 3, 40} {
		x := ramp(n, 0.3, 0.02)
		inEveryMode(t, func(t *testing.T, gradient mode) {
			requireClose(t, eagerGradient(t, sum(spelt), x), gradient(t, sum(polar.Apply), x), 1e-12)
		})
		want, got := make(floats, n*n), make(floats, n*n)
		require.NoError(t, newTestProgram(t, sum(spelt), x).Hessian(want, x))
		require.NoError(t, newTestProgram(t, sum(polar.Apply), x).Hessian(got, x))
		requireClose(t, want, got, 1e-11)
	}
	assert.Less(t, newTestProgram(t, sum(polar.Apply), ramp(10_000, 0.3, 1e-5)).Stats().Loops, 50)
}

// partLoops read a tensor of 2n elements a little at a time.
func partLoops(t *testing.T, n int) map[string]TensorFunc {
	pairs := make([]*Indices, n)
	for i := range pairs {
		var err error
		pairs[i], err = NewIndices([]int{scramble(i) % (2 * n), i}, 2*n)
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
			return sumOf(n, func(i int) Var {
				pairs[i].Gather(pair, table, table)
				return pair[0].Mul(pair[1]).Sin()
			}).Tensor()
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
	x := ramp(2*n, 0.2, 0.01)
	for name, f := range partLoops(t, n) {
		t.Run(name, func(t *testing.T) {
			first, second := eagerTensorGradient(t, f, x), make(floats, len(x))
			require.NoError(t, newTestTensorProgram(t, f, x).HessianVec(second, x, ramp(len(x), 1, 0)))
			inEveryTensorMode(t, func(t *testing.T, gradient tensorMode) {
				requireClose(t, first, gradient(t, f, x), 1e-12)
				for _, slope := range slopes {
					requireClose(t, second, gradient(t, slope(f), x)[1:], 1e-12)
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
				f, x, tp := nested(loops[k][name]), ramp(2*n, 0.2, 1e-4), newTestTape(t)
				_, err := tp.TensorGradient(make(floats, len(x)), f, x)
				require.NoError(t, err)
				tape[k], cells[k] = tp.Stats().PeakBytes, tracedCells(f, x)
			}
			assert.Less(t, tape[1], 5*tape[0], "%s, %s", name, how)
			assert.Less(t, cells[1], 5*cells[0], "%s, %s", name, how)
		}
	}
}

// tracedCells returns the size of the trace of f, with all its arrays.
func tracedCells(f TensorFunc, x floats) int64 {
	r := newTracer(defaultMaxBytes)
	defer r.trace.end()
	f(r.traceInput("test", loop.Buffer{}, array.NewShape("test", len(x)), x))
	cells := r.trace.Size()
	for _, b := range r.trace.Program.Buffers {
		cells += int64(b.Len)
	}
	return cells
}

func TestGatherSeesChangesToItsTable(t *testing.T) {
	ix, err := NewIndices([]int{2, 0}, 3)
	require.NoError(t, err)
	inEveryMode(t, func(t *testing.T, gradient mode) {
		assert.Equal(t, floats{40, 20, 0, 18}, gradient(t, func(x []Var) Var {
			table, pair := slices.Clone(x), make([]Var, 2)
			ix.Gather(pair, table, x)
			table[2] = pair[0].Square()
			ix.Gather(table[:2], table, x)
			return table[0].Mul(table[1]).Add(pair[0].Mul(pair[1]))
		}, floats{2, 3, 4}))
	})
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
		tp, plans := newTestTape(t), map[uint64]bool{}
		x := tp.Tensor(ramp(8*n, 0, 1), 8, n)
		for i := range n {
			c.window(x, i)
			plans[tp.r.records.At(tp.r.records.Len()-1).plan.ID] = true
		}
		assert.LessOrEqual(t, len(plans), c.most, name)
	}
}

func TestPadAndNarrowAtEveryStart(t *testing.T) {
	const length, extent = 2, 21
	for _, rows := range []int{1, 3, 9} {
		x, weights := ramp(rows*length*2, 1, 1), ramp(rows*extent*2, 1, 1)
		for start := range extent - length + 1 {
			want := make(floats, 1+len(x))
			for i := range x {
				want[1+i] = weights[i/(2*length)*2*extent+2*start+i%(2*length)]
				want[0] += x[i] * want[1+i]
			}
			w := ConstTensor(weights, rows, extent, 2)
			require.Equal(t, want[1:], w.Narrow(1, start, length).Values(nil))
			f := func(x Tensor) Tensor { return x.Reshape(rows, length, 2).Pad(1, start, extent).Mul(w).Sum() }
			require.Equal(t, want, eagerTensorGradient(t, f, x))
			require.Equal(t, want[1:], TensorGrad(f, ConstTensor(x)).Values(nil))
			require.Equal(t, want, programGradient(t, newTestTensorProgram(t, f, x), x))
		}
	}
}

func TestOverlappingPoolsPickTheFirstOfEachWindow(t *testing.T) {
	const channels, height, width = 2, 9, 11
	x := make(floats, channels*height*width)
	for i := range x {
		x[i] = float64(scramble(i) % 4) // with many ties
	}
	x[14], x[23], x[25] = nan, nan, nan
	for _, c := range []struct{ size, stride int }{{3, 1}, {5, 2}, {8, 3}, {9, 1}} {
		weighted := func(y Tensor) Tensor { return y.Reshape(y.Len()).Dot(ConstTensor(ramp(y.Len(), 1, 1))) }
		want := eagerTensorGradient(t, func(x Tensor) Tensor {
			return weighted(x.Reshape(channels, 1, height, width).Patches(c.size, c.size, c.stride, 0).Greatest(1))
		}, x)
		inEveryTensorMode(t, func(t *testing.T, gradient tensorMode) {
			requireClose(t, want, gradient(t, func(x Tensor) Tensor {
				return weighted(x.Reshape(1, channels, height, width).MaxPool(c.size, c.stride))
			}, x), 0)
		})
	}
}
