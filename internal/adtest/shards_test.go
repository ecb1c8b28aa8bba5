package adtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func shard(i int, x []Var) Var { return restless(x[i%5:]).MulConst(float64(i + 1)) }

func TestShardsEqualTheirSum(t *testing.T) {
	x := Ramp(20, -1, 0.11)
	for _, n := range []int{0, 1, 7} {
		want := EagerGradient(t, func(x []Var) Var { return sumOf(n, func(i int) Var { return shard(i, x) }) }, x)
		for _, workers := range []int{1, 3, 16} {
			s := NewShards(n, shard, WithWorkers(workers))
			got, again := make([]float64, 21), make([]float64, 21)
			var err error
			got[0], err = s.Gradient(got[1:], x)
			require.NoError(t, err)
			RequireClose(t, want, got, 1e-14)
			for range 10 {
				again[0], err = s.Gradient(again[1:], x)
				require.NoError(t, err)
				require.Equal(t, got, again)
			}
			require.NoError(t, s.Close())
			_, err = s.Gradient(got[1:], x)
			assert.ErrorIs(t, err, ErrClosed)
		}
	}
}

func TestShardFailureReachesTheCaller(t *testing.T) {
	var fail func()
	s := NewShards(4, func(i int, x []Var) Var {
		if i == 3 {
			fail()
		}
		return x[0]
	}, WithWorkers(2))
	grad := floats{7}

	fail = func() { Dot(make([]Var, 1), nil) }
	_, err := s.Gradient(grad, floats{1})
	assert.ErrorIs(t, err, ErrShape)
	fail = func() { panic("own") }
	assert.PanicsWithValue(t, "own", func() { _, _ = s.Gradient(grad, floats{1}) })
	assert.Equal(t, floats{7}, grad)

	fail = func() {}
	value, err := s.Gradient(grad, floats{1})
	require.NoError(t, err)
	assert.Equal(t, floats{4, 4}, floats{value, grad[0]})
	assert.NoError(t, s.Close())
}
