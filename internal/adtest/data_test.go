package adtest_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func TestReplacedDataNeedsNoRecompilation(t *testing.T) {
	const rows, groups = 50, 4
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		ys, group := make([]float64, rows), make([]int, rows)
		data := NewData(ys)
		indices, err := NewIndices(group, groups)
		require.NoError(t, err)
		f := func(x []Var) (loss Var) {
			means := make([]Var, rows)
			indices.Gather(means, []Var{x[0], x[1].Exp(), Const(2), x[0].Mul(x[2])}, x)
			for i, y := range data.Vars(x) {
				loss = loss.Add(means[i].Sub(y.Sin()).Square())
			}
			return loss
		}
		fixed := func(x []Var) (loss Var) {
			for i, y := range ys {
				loss = loss.Add([]Var{x[0], x[1].Exp(), Const(2), x[0].Mul(x[2])}[group[i]].Sub(Const(y).Sin()).Square())
			}
			return loss
		}
		x := floats{0.1, 0.2, 0.3}
		p := NewTestProgram(t, f, x, append(opts, WithCheck(1e-12))...)
		for round := range 4 {
			for i := range rows {
				ys[i], group[i] = float64(i*round), Scramble(i*round)%groups
			}
			require.NoError(t, data.Set(ys))
			require.NoError(t, indices.Set(group))
			want := EagerGradient(t, fixed, x)
			ys[0], group[0] = nan, 99 // Set has copied them
			RequireClose(t, want, ProgramGradient(t, p, x), 1e-13)
			RequireClose(t, want, EagerGradient(t, f, x), 1e-13)
		}
		assert.Zero(t, p.Stats().Fallbacks)
	})
}

func TestBranchOnReplacedData(t *testing.T) {
	weight := NewData(floats{1})
	p := NewTestProgram(t, func(x []Var) Var {
		if w := weight.Vars(x)[0]; w.Greater(Const(0)) {
			return x[0].Mul(w)
		}
		return x[0].Square()
	}, floats{3})
	require.NoError(t, weight.Set(floats{-1}))
	for range 5 {
		assert.Equal(t, floats{9, 6}, ProgramGradient(t, p, floats{3}))
	}
	assert.EqualValues(t, 2, p.Stats().Fallbacks)
	require.NoError(t, weight.Set(floats{2}))
	assert.Equal(t, floats{6, 2}, ProgramGradient(t, p, floats{3}))
}

func TestBadData(t *testing.T) {
	assert.ErrorIs(t, NewData(floats{1}).Set(nil), ErrShape)
	_ = RequirePanicsWith(t, ErrShape, func() { NewData(nil).Vars([]Var{Const(1)}) })
	_, err := NewIndices([]int{-1}, 2)
	assert.ErrorIs(t, err, ErrIndex)

	indices, err := NewIndices([]int{1, 0}, 2)
	require.NoError(t, err)
	assert.ErrorIs(t, indices.Set([]int{0}), ErrShape)
	assert.EqualError(t, indices.Set([]int{0, 2}), "ad: Indices.Set: index out of range: index 2, at position 1, is not in [0, 2)")
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		assert.Equal(t, floats{7, 0, 1}, gradient(t, func(x []Var) Var {
			_ = RequirePanicsWith(t, ErrShape, func() { indices.Gather(make([]Var, 2), x[:1], x) })
			_ = RequirePanicsWith(t, ErrShape, func() { indices.Gather(nil, x, x) })
			indices.Gather(x, x, x)
			return x[0].Add(x[1]).Sub(x[1])
		}, floats{5, 7}), "a failed Set changes nothing")
	})
}

func TestCallSeesOneVersionOfData(t *testing.T) {
	data := NewData(make([]float64, 200))
	f := func(x []Var) Var { return Sum(data.Vars(x)[:100]).Sub(Sum(data.Vars(x)[100:])) }
	p := NewTestProgram(t, f, floats{1})
	var setter sync.WaitGroup
	setter.Go(func() {
		for i := range 2000 {
			assert.NoError(t, data.Set(slices.Repeat(floats{float64(i)}, 200)))
		}
	})
	for range 300 {
		assert.Zero(t, ProgramGradient(t, p, floats{1})[0])
		assert.Zero(t, EagerGradient(t, f, floats{1})[0])
	}
	setter.Wait()
}
