package adtest_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func TestCallsOfARuleOpAreBatched(t *testing.T) {
	polar, err := NewRuleOp("polar", 2, 2, func(y, x []float64) { y[0], y[1] = x[0]*math.Cos(x[1]), x[0]*math.Sin(x[1]) },
		func(jac, y, x []Var) { jac[0], jac[1], jac[2], jac[3] = x[1].Cos(), y[1].Neg(), x[1].Sin(), y[0] })
	require.NoError(t, err)
	spelt := func(y, x []Var) { y[0], y[1] = x[0].Mul(x[1].Cos()), x[0].Mul(x[1].Sin()) }
	sum := func(apply VectorFunc) Func {
		return func(x []Var) Var {
			return sumOf(len(x)-1, func(i int) Var {
				y := []Var{x[Scramble(i)%len(x)], x[i+1].Square()}
				apply(y, y)
				if i%3 == 0 {
					apply(y, y)
				}
				return y[0].Mul(y[1].Exp())
			})
		}
	}
	for _, n := range []int{2, 3, 40} {
		x := Ramp(n, 0.3, 0.02)
		InEveryMode(t, func(t *testing.T, gradient Mode) {
			RequireClose(t, EagerGradient(t, sum(spelt), x), gradient(t, sum(polar.Apply), x), 1e-12)
		})
		want, got := make(floats, n*n), make(floats, n*n)
		require.NoError(t, NewTestProgram(t, sum(spelt), x).Hessian(want, x))
		require.NoError(t, NewTestProgram(t, sum(polar.Apply), x).Hessian(got, x))
		RequireClose(t, want, got, 1e-11)
	}
	assert.Less(t, NewTestProgram(t, sum(polar.Apply), Ramp(10_000, 0.3, 1e-5)).Stats().Loops, 50)
}

func TestGatherSeesChangesToItsTable(t *testing.T) {
	ix, err := NewIndices([]int{2, 0}, 3)
	require.NoError(t, err)
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		assert.Equal(t, floats{40, 20, 0, 18}, gradient(t, func(x []Var) Var {
			table, pair := slices.Clone(x), make([]Var, 2)
			ix.Gather(pair, table, x)
			table[2] = pair[0].Square()
			ix.Gather(table[:2], table, x)
			return table[0].Mul(table[1]).Add(pair[0].Mul(pair[1]))
		}, floats{2, 3, 4}))
	})
}

func TestPadAndNarrowAtEveryStart(t *testing.T) {
	const length, extent = 2, 21
	for _, rows := range []int{1, 3, 9} {
		x, weights := Ramp(rows*length*2, 1, 1), Ramp(rows*extent*2, 1, 1)
		for start := range extent - length + 1 {
			want := make(floats, 1+len(x))
			for i := range x {
				want[1+i] = weights[i/(2*length)*2*extent+2*start+i%(2*length)]
				want[0] += x[i] * want[1+i]
			}
			w := ConstTensor(weights, rows, extent, 2)
			require.Equal(t, want[1:], w.Narrow(1, start, length).Values(nil))
			f := func(x Tensor) Tensor { return x.Reshape(rows, length, 2).Pad(1, start, extent).Mul(w).Sum() }
			require.Equal(t, want, EagerTensorGradient(t, f, x))
			require.Equal(t, want[1:], TensorGrad(f, ConstTensor(x)).Values(nil))
			require.Equal(t, want, ProgramGradient(t, NewTestTensorProgram(t, f, x), x))
		}
	}
}

func TestOverlappingPoolsPickTheFirstOfEachWindow(t *testing.T) {
	const channels, height, width = 2, 9, 11
	x := make(floats, channels*height*width)
	for i := range x {
		x[i] = float64(Scramble(i) % 4) // with many ties
	}
	x[14], x[23], x[25] = nan, nan, nan
	for _, c := range []struct{ size, stride int }{{3, 1}, {5, 2}, {8, 3}, {9, 1}} {
		weighted := func(y Tensor) Tensor { return y.Reshape(y.Len()).Dot(ConstTensor(Ramp(y.Len(), 1, 1))) }
		want := EagerTensorGradient(t, func(x Tensor) Tensor {
			return weighted(x.Reshape(channels, 1, height, width).Patches(c.size, c.size, c.stride, 0).Greatest(1))
		}, x)
		InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
			RequireClose(t, want, gradient(t, func(x Tensor) Tensor {
				return weighted(x.Reshape(1, channels, height, width).MaxPool(c.size, c.stride))
			}, x), 0)
		})
	}
}

func TestWarmLoopOverPartsDoesNotAllocate(t *testing.T) {
	SkipUnderRace(t)
	const n = 100
	parts := func(x Tensor) (y Tensor) {
		for i := range n {
			column := x.Reshape(2, n).Narrow(1, i, 1).Pad(1, i, n)
			y = AddAll(y, column.Sum(), x.Slice(i, i+2).Sum(), x.Take(Const(float64(i))).Tensor()).Sin()
		}
		return y
	}
	f := func(x Tensor) Tensor { return TensorGrad(parts, x).Sum() }
	tp, x, grad := NewTestTape(t), Ramp(2*n, 0.2, 0.01), make([]float64, 2*n)
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		_, err := tp.TensorGradient(grad, f, x)
		require.NoError(t, err)
	}))
}
