package replay

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/cpu"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/loop/looptest"
	"github.com/ad/ad/internal/target"
)

// everyStep returns a program that comes to rows, parts, a product and a repeat of one.
func everyStep(to target.Target) *loop.Program {
	p := looptest.Parse(`
		in x 12
		temp t 12, u 12, w 4
		out y 1
		vector 12: t[i] = sin(x[i*i%12])`, to)
	square := func(buf loop.BufferID) loop.Matrices {
		return loop.Matrices{Buf: buf, Layout: loop.Layout{Dims: [3]int{1, 2, 2}, Strides: [3]int{4, 2, 1}}}
	}
	one := looptest.Parse("in a 4\nout b 4", to)
	one.Append(loop.NewProduct(square(1), square(0), square(0)))
	p.Embed(one, 3, map[loop.BufferID]loop.Binding{0: {Buf: 1, Step: 4}, 1: {Buf: 2, Step: 4}})
	p.Embed(one, 1, map[loop.BufferID]loop.Binding{0: {Buf: 2, Offset: 8}, 1: {Buf: 3}})
	sum := looptest.Parse("in u 12, w 4\nout y 1\nvector 12: y[0] += u[i] * w[i%4]", to)
	p.Embed(sum, 1, map[loop.BufferID]loop.Binding{0: {Buf: 2}, 1: {Buf: 3}, 2: {Buf: 4}})
	return p
}

func TestAScheduleRunsAsItsProgramDoes(t *testing.T) {
	for _, c := range []struct {
		workers, maxNative int
		interpret          bool
		why                string
	}{
		{workers: 1, maxNative: 1000},
		{workers: 2, maxNative: 1000},
		{workers: 1, maxNative: 5, why: "after the most code"},
		{workers: 2, maxNative: 1000, interpret: true, why: "was asked for"},
	} {
		to := target.Shrunk()
		to.Workers, to.MaxNative = c.workers, c.maxNative
		p := everyStep(to)
		want := looptest.NewMemory(p, loop.Pure).Run(p)

		s, err := New(loop.Optimise(p), 1<<20, c.interpret)
		require.NoError(t, err)
		work, r := slices.Repeat([]float64{math.NaN()}, s.Stats().WorkCells), s.NewRunner()
		copy(work[s.Offset(0):], want[0])
		r.Bind(0, work)
		r.Run()
		assert.InEpsilon(t, want.Outputs(p)[0], work[s.Offset(4)], 1e-14)
		if cpu.SIMD() {
			assert.Contains(t, s.Stats().Interpreted, c.why)
			assert.Equal(t, c.why == "", s.Stats().Interpreted == "")
		}
		require.NoError(t, s.Close())
	}
}
