package optim_test

import (
	"errors"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

func rosenbrock(x []ad.Var) ad.Var {
	return x[1].Sub(x[0].Square()).Square().MulConst(100).Add(x[0].AddConst(-1).Square())
}

func newTape(t *testing.T, opts ...ad.Option) *ad.Tape {
	tape := ad.NewTape(opts...)
	t.Cleanup(func() { assert.NoError(t, tape.Close()) })
	return tape
}

func TestMinimizeEvaluatesEachPointOnce(t *testing.T) {
	for name, method := range map[string]optimize.Method{
		"LBFGS":      &optimize.LBFGS{},
		"BFGS":       &optimize.BFGS{},
		"CG":         &optimize.CG{},
		"NelderMead": &optimize.NelderMead{},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			p := optim.Problem(newTape(t), func(x []ad.Var) ad.Var {
				calls++
				return rosenbrock(x)
			})
			result, err := optimize.Minimize(p, []float64{-1.2, 1}, &optimize.Settings{GradientThreshold: 1e-8}, method)
			require.NoError(t, err)
			assert.InDeltaSlice(t, []float64{1, 1}, result.X, 1e-6)
			assert.Equal(t, result.FuncEvaluations, calls)
		})
	}
}

func TestGradientMayComeFirst(t *testing.T) {
	calls := 0
	p := optim.Problem(newTape(t), func(x []ad.Var) ad.Var {
		calls++
		return x[0].Square()
	})
	x, grad := []float64{3}, []float64{0}
	p.Grad(grad, x)
	assert.Equal(t, []float64{6}, grad)
	assert.Equal(t, 9.0, p.Func(x))
	assert.Equal(t, 1, calls)
}

func TestResultsAreNeverStale(t *testing.T) {
	scale := 1.0
	p := optim.Problem(newTape(t), func(x []ad.Var) ad.Var { return ad.Sum(x).Recip().MulConst(scale) })
	x, grad := []float64{2}, []float64{0}

	p.Func(x)
	x[0] = 4
	p.Grad(grad, x)
	assert.Equal(t, []float64{-1.0 / 16}, grad, "point changed in place")

	p.Func(x)
	scale = 8
	assert.Equal(t, 2.0, p.Func(x), "data changed")
	assert.Equal(t, 1.0, p.Func([]float64{4, 4}), "dimension changed")

	p = optim.Problem(newTape(t), func(x []ad.Var) ad.Var { return x[0].Recip() })
	p.Grad(grad, []float64{0})
	assert.Equal(t, math.Inf(-1), p.Func([]float64{math.Copysign(0, -1)}), "sign of zero changed")
}

func TestNoAllocationOnceWarm(t *testing.T) {
	p := optim.Problem(newTape(t), rosenbrock)
	x, grad := []float64{-1.2, 1}, make([]float64, 2)
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		x[0] += 0.01
		p.Func(x)
		p.Grad(grad, x)
	}))
}

func TestErrorsStopTheRun(t *testing.T) {
	errOwn := errors.New("own")
	foreign := newTape(t).Var(1)
	for name, c := range map[string]struct {
		fail ad.Func
		want error
	}{
		"mixed tapes": {func(x []ad.Var) ad.Var { return x[0].Add(foreign) }, ad.ErrMixedTapes},
		"shape":       {func(x []ad.Var) ad.Var { return ad.Dot(x, x[1:]) }, ad.ErrShape},
		"own panic":   {func([]ad.Var) ad.Var { panic(errOwn) }, errOwn},
		"full tape": {func(x []ad.Var) ad.Var {
			for {
				x[0] = x[0].Add(x[1])
			}
		}, ad.ErrTapeFull},
	} {
		t.Run(name, func(t *testing.T) {
			tape := newTape(t, ad.WithMaxBytes(1<<20))
			for _, failAt := range []int{1, 5} {
				calls := 0
				p := optim.Problem(tape, func(x []ad.Var) ad.Var {
					if calls++; calls == failAt {
						return c.fail(x)
					}
					return rosenbrock(x)
				})
				result, err := optimize.Minimize(p, []float64{-1.2, 1}, nil, nil)
				require.ErrorIs(t, err, c.want)
				assert.Equal(t, optimize.Failure, result.Status)
				assert.True(t, math.IsNaN(p.Func([]float64{0, 0})), "a failed problem stays failed")
				assert.Equal(t, failAt, calls)
			}
			assert.Equal(t, 1.0, optim.Problem(tape, rosenbrock).Func([]float64{0, 0}), "the tape still works")
		})
	}
}

func TestPanicKeepsItsStack(t *testing.T) {
	p := optim.Problem(newTape(t), func([]ad.Var) ad.Var { panic("no data") })
	_, err := optimize.Minimize(p, []float64{1}, nil, nil)
	assert.ErrorContains(t, err, "no data")
	assert.ErrorContains(t, err, "gonum_test.go")
}

func TestWrongGradientLength(t *testing.T) {
	p := optim.Problem(newTape(t), rosenbrock)
	grad := []float64{0}
	p.Grad(grad, []float64{1, 2})
	assert.True(t, math.IsNaN(grad[0]))
	_, err := p.Status()
	assert.ErrorIs(t, err, ad.ErrShape)
}

func TestClosedTape(t *testing.T) {
	tape := ad.NewTape()
	require.NoError(t, tape.Close())
	_, err := optimize.Minimize(optim.Problem(tape, rosenbrock), []float64{0, 0}, nil, nil)
	assert.ErrorIs(t, err, ad.ErrClosed)
}

func TestConcurrentEvaluations(t *testing.T) {
	p := optim.Problem(newTape(t), func(x []ad.Var) ad.Var { return x[0].Square() })
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			grad := []float64{0}
			for i := range 200 {
				x := float64(1000*worker + i)
				assert.Equal(t, x*x, p.Func([]float64{x}))
				p.Grad(grad, []float64{x})
				assert.Equal(t, 2*x, grad[0])
				_, err := p.Status()
				assert.NoError(t, err)
			}
		})
	}
	wg.Wait()
}

func TestCompiledProblem(t *testing.T) {
	start := []float64{-1.2, 1}
	program, err := ad.Compile(rosenbrock, start)
	require.NoError(t, err)
	p := optim.CompiledProblem(program)

	result, err := optimize.Minimize(p, start, &optimize.Settings{GradientThreshold: 1e-8}, nil)
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{1, 1}, result.X, 1e-6)

	grad := make([]float64, 2)
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		p.Func(start)
		p.Grad(grad, start)
	}))

	_, err = optimize.Minimize(optim.CompiledProblem(program), []float64{1, 2, 3}, nil, nil)
	assert.ErrorIs(t, err, ad.ErrShape)

	require.NoError(t, program.Close())
	_, err = optimize.Minimize(p, start, nil, nil)
	assert.ErrorIs(t, err, ad.ErrClosed)
}
