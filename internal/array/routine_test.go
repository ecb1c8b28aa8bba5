package array

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/loop/looptest"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/tape"
)

func shapes(dims ...[]int) (list []Shape) {
	for _, d := range dims {
		list = append(list, NewShape("test", d...))
	}
	return list
}

func TestOperationsAreLoopsThatCanBeDifferentiated(t *testing.T) {
	defer target.Set(target.Shrunk())()
	for _, c := range []struct {
		op       *Op
		attrs    []int
		operands []Shape
		x, want  []float64
		form     string
	}{
		{Dot, nil, shapes([]int{2}, []int{2}), []float64{1, 2, 3, 4}, []float64{11}, "vector loop, 2 lanes"},
		{MatVec, nil, shapes([]int{2, 2}, []int{2}), []float64{1, 2, 3, 4, 5, 6}, []float64{17, 39}, "in 2 rows"},
		{MatMul, nil, shapes([]int{2, 2}, []int{2, 2}), []float64{1, 2, 3, 4, 5, 6, 7, 8}, []float64{19, 22, 43, 50}, "matrix product"},
		{Gather, []int{2, 0, 0}, shapes([]int{3}), []float64{1, 2, 3}, []float64{3, 1, 1}, "table[i]"},
		{ScatterAdd, []int{3, 2, 0, 0}, shapes([]int{3}), []float64{1, 2, 3}, []float64{5, 0, 1}, "table[i]"},
	} {
		t.Run(c.op.Name, func(t *testing.T) {
			p := joined(c.op.Routine(c.attrs, c.operands, MaxSize)).Program
			assert.Contains(t, looptest.Show(p), c.form)
			assert.Equal(t, c.want, run(t, p, 1, c.x, nil, loop.NoBuffer))
			checkPullback(t, p, 1)
		})
	}
}

func TestARoutineIsRefusedForItsShapesOrItsSize(t *testing.T) {
	build := func(maxCells int64, operands []Shape) (err error) {
		defer fault.Catch(&err)
		MatMul.Routine(nil, operands, maxCells)
		return nil
	}
	err := build(MaxSize, shapes([]int{2, 3}, []int{2, 3}))
	require.ErrorIs(t, err, fault.ErrShape)
	assert.ErrorContains(t, err, "MatMul of [2 3] and [2 3]")
	assert.ErrorIs(t, build(1000, shapes([]int{100, 2}, []int{2, 100})), tape.ErrFull)
}
