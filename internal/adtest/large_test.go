package adtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// Only loops of thousands of lanes are packed, jammed and tiled.

const layerIn, layerOut = 18, 17

// layer returns the loss of a small network on n rows, in scalars and in tensors.
func layer(n int) (Func, TensorFunc) {
	data := make([]float64, n*layerIn)
	for i := range data {
		data[i] = math.Sin(float64(i))
	}
	scalars := func(w []Var) Var {
		hidden := make([]Var, layerOut)
		return sumOf(n, func(i int) Var {
			for u := range hidden {
				hidden[u] = sumOf(layerIn, func(j int) Var { return w[u*layerIn+j].AddConst(-data[i*layerIn+j]).Square() }).Sin()
			}
			return LogSumExp(hidden).Mul(Sum(hidden))
		})
	}
	rows := ConstTensor(data, n, layerIn)
	return scalars, func(w Tensor) Tensor {
		return MapRows(func(row []Tensor) Tensor {
			hidden := w.Reshape(layerOut, layerIn).Sub(row[0].BroadcastAlong(0, layerOut)).Square().Sum(1).Sin()
			return hidden.LogSumExp().Mul(hidden.Sum())
		}, rows).Sum()
	}
}

func TestLargeLoopsAgreeWithTheTape(t *testing.T) {
	n := 1003
	if testing.Short() {
		n = 301
	}
	scalars, tensors := layer(n)
	x := Ramp(layerOut*layerIn, -0.5, 0.003)
	want := EagerGradient(t, scalars, x)
	RequireClose(t, want, ProgramGradient(t, NewTestProgram(t, scalars, Ramp(len(x), 0, 1)), x), 1e-10)
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) { RequireClose(t, want, gradient(t, tensors, x), 1e-10) })
}

func TestWorkspaceDoesNotFollowTheRows(t *testing.T) {
	var bytes []int64
	for _, n := range []int{2000, 20_000} {
		_, f := layer(n)
		p, err := CompileTensor(f, Ramp(layerOut*layerIn, 0, 0.01))
		require.NoError(t, err)
		bytes = append(bytes, p.Stats().WorkspaceBytes)
		require.NoError(t, p.Close())
	}
	assert.Less(t, bytes[1], 2*bytes[0])
}

func TestConstantGatherBecomesRows(t *testing.T) {
	const n = 2000
	groups, others := make([]int, n), make([]int, n)
	for i := range groups {
		groups[i], others[i] = Scramble(i)%20, Scramble(i+7)%13
	}
	y := ConstTensor(Ramp(n, -1, 1e-3))
	f := func(x Tensor) Tensor {
		return y.Sub(x.Gather(groups)).Mul(x.Slice(20, 40).Gather(groups)).Add(x.Gather(others)).Square().Sum()
	}
	x := Ramp(40, 0.1, 0.03)
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		p := NewTestTensorProgram(t, f, x, opts...)
		RequireClose(t, EagerTensorGradient(t, f, x), ProgramGradient(t, p, x), 1e-12)
		assert.Contains(t, p.Listing(), "2000 lanes in 20 rows")
	})
}
