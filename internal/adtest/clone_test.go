package adtest_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/revision"
)

func cloneOf(t *testing.T, p *Program) *Program {
	c, err := p.Clone()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

func TestClonesShareCodeAndNotData(t *testing.T) {
	scale := NewData(floats{1})
	// There is a path for each whole number, so that variants come and go under the calls.
	p := NewTestProgram(t, func(x []Var) Var { return x[0].Square().Mul(scale.Vars(x)[0]).AddConst(x[1].Value()) }, floats{1, 0})
	var group sync.WaitGroup
	for k := range 6 {
		c := cloneOf(t, p)
		group.Go(func() {
			grad, hess := make([]float64, 2), new(Sparse)
			for i := range 300 {
				s, path := float64(1000*k+i), float64(i/20%7)
				assert.NoError(t, c.SetData(scale, floats{s}))
				value, err := c.Gradient(grad, floats{3, path})
				assert.NoError(t, err)
				assert.Equal(t, floats{9*s + path, 6 * s}, floats{value, grad[0]})
				if i%50 == 0 {
					_, err = c.SparseHessian(hess, floats{3, path})
					assert.NoError(t, err)
					assert.Equal(t, 2*s, hess.At(0, 0))
				}
			}
			assert.NoError(t, c.Close())
		})
	}
	group.Wait()
	assert.Equal(t, floats{9, 6, 0}, ProgramGradient(t, p, floats{3, 0}))
}

func TestOwnDataOutlastSet(t *testing.T) {
	d, other := NewData(floats{1}), NewData(floats{1})
	ix, err := NewIndices([]int{0}, 2)
	require.NoError(t, err)
	p := NewTestProgram(t, func(x []Var) Var {
		picked := make([]Var, 1)
		ix.Gather(picked, x, x)
		return picked[0].Mul(d.Vars(x)[0])
	}, floats{1, 1}, WithCheck(0))
	x, before := floats{5, 7}, revision.Current()
	first := cloneOf(t, p)
	require.NoError(t, p.SetData(d, floats{2}))
	require.NotEqual(t, before, revision.Current())
	second := cloneOf(t, p)
	require.NoError(t, p.SetIndices(ix, []int{1}))
	require.NoError(t, d.Set(floats{3}))

	require.ErrorIs(t, p.SetData(d, floats{1, 2}), ErrShape)
	require.ErrorIs(t, p.SetData(nil, nil), ErrNil)
	require.ErrorIs(t, p.SetData(other, floats{1}), ErrUnread)
	require.ErrorIs(t, p.SetPointData(other, [][]float64{{1}}), ErrUnread)
	require.ErrorIs(t, p.SetIndices(ix, []int{2}), ErrIndex)
	assert.Equal(t, floats{14, 0, 2}, ProgramGradient(t, p, x))
	assert.Equal(t, floats{15, 3, 0}, ProgramGradient(t, first, x))
	assert.Equal(t, floats{10, 2, 0}, ProgramGradient(t, second, x))
}

func TestOwnDataThatAPathDoesNotRead(t *testing.T) {
	left, right := NewData(floats{2}), NewData(floats{3})
	p := NewTestProgram(t, func(x []Var) Var {
		if x[0].Less(Const(0)) {
			return x[0].Mul(left.Vars(x)[0])
		}
		return x[0].Mul(right.Vars(x)[0]).AddConst(0.5)
	}, floats{-1})
	require.NoError(t, p.SetData(left, floats{20}))
	require.ErrorIs(t, p.SetData(right, floats{30}), ErrUnread)
	require.NoError(t, p.Prepare(floats{1}))
	require.NoError(t, p.SetData(right, floats{30}))
	assert.Equal(t, floats{30.5, 30}, ProgramGradient(t, p, floats{1}))
	assert.Equal(t, floats{-20, 20}, ProgramGradient(t, p, floats{-1}))
	assert.Zero(t, p.Stats().Fallbacks)
}

func TestClonesCloseInAnyOrder(t *testing.T) {
	x := floats{1, 2}
	want := EagerGradient(t, Rosenbrock, x)
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		all := []*Program{NewTestProgram(t, Rosenbrock, x)}
		all = append(all, cloneOf(t, all[0]))
		all = append(all, cloneOf(t, all[1]))
		for i, k := range order {
			for _, open := range order[i:] {
				assert.Equal(t, want, ProgramGradient(t, all[open], x))
				requireBatchLikeTape(t, all[open], Rosenbrock, x)
			}
			require.NoError(t, all[k].Close())
			require.NoError(t, all[k].Close())
			_, callErr := all[k].Gradient(make([]float64, 2), x)
			_, cloneErr := all[k].Clone()
			_, batchErr := batchOf(all[k], x)
			for _, err := range []error{callErr, cloneErr, batchErr, all[k].Prepare(x), all[k].SetData(NewData(nil), nil)} {
				require.ErrorIs(t, err, ErrClosed)
			}
			assert.Zero(t, all[k].Stats().Operations)
		}
	}
}

func TestLengthVariesUpToACapacity(t *testing.T) {
	const capacity = 40
	neighbours, err := NewIndicesUpTo([]int{1}, 3, capacity)
	require.NoError(t, err)
	lengths, err := NewDataUpTo(floats{2}, capacity)
	require.NoError(t, err)
	f := func(x Tensor) Tensor {
		terms := neighbours.TensorGather(x, x).Div(lengths.Tensor(x)) // the padding divides by 0
		return neighbours.TensorMask(x).Where(terms, Const(0).Tensor()).Sum().Add(lengths.TensorMask(x).Sum())
	}
	x := floats{1, 2, 4}
	p := NewTestTensorProgram(t, f, x, WithPreparedOnly())
	for _, n := range []int{0, 3, capacity, 17} {
		indices, want := make([]int, n), floats{float64(n), 0, 0, 0}
		for i := range indices {
			indices[i] = Scramble(i) % 3
			want[0] += x[indices[i]] / float64(1+i)
			want[1+indices[i]] += 1 / float64(1+i)
		}
		require.NoError(t, neighbours.Set(indices))
		require.NoError(t, lengths.Set(Ramp(n, 1, 1)))
		require.ErrorContains(t, neighbours.Set(make([]int, capacity+1)), "indices has length 41, which passes the capacity of 40")
		require.ErrorIs(t, lengths.Set(make([]float64, capacity+1)), ErrShape)
		require.ErrorIs(t, p.SetData(lengths, make([]float64, capacity+1)), ErrShape)
		RequireClose(t, want, ProgramGradient(t, p, x), 1e-14)
		RequireClose(t, want, EagerTensorGradient(t, f, x), 1e-14)
	}
	assert.Zero(t, p.Stats().Fallbacks)
}

func TestBadCapacitiesAreRefused(t *testing.T) {
	for _, capacity := range []int{-1, 1, 1 << 30} {
		_, err := NewDataUpTo(floats{1, 2}, capacity)
		require.ErrorIs(t, err, ErrShape)
		_, err = NewIndicesUpTo([]int{0, 0}, 1, capacity)
		require.ErrorIs(t, err, ErrShape)
	}
	_, err := NewIndicesUpTo(nil, 0, 1)
	require.ErrorIs(t, err, ErrIndex)
	_, err = Compile(func(x []Var) Var { return NewData(floats{1}).Mask(x)[0] }, floats{1})
	require.ErrorContains(t, err, "the length is fixed")
}
