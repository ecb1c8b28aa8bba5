package ipopt

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/linalg"
)

type floats = []float64

func newSolver(t *testing.T, f ad.VectorFunc, constraints int, x floats, opts ...ad.Option) *Solver {
	s, err := New(f, constraints, x, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// hs71 is Hock and Schittkowski's problem 71.
func hs71(y, x []ad.Var) {
	y[0] = x[0].Mul(x[3]).Mul(ad.Sum(x[:3])).Add(x[2])
	y[1] = x[0].Mul(x[1]).Mul(x[2]).Mul(x[3])
	y[2] = ad.Dot(x, x)
}

var (
	hs71Start  = floats{1, 5, 5, 1}
	hs71Bounds = Bounds{floats{1, 1, 1, 1}, floats{5, 5, 5, 5}, floats{25, 40}, floats{math.Inf(1), 40}}
)

func TestHockSchittkowski71(t *testing.T) {
	for _, opts := range [][]ad.Option{nil, {ad.WithInterpreter()}} {
		s := newSolver(t, hs71, 2, hs71Start, opts...)
		result, err := s.Solve(hs71Start, hs71Bounds)
		require.NoError(t, err)
		t.Logf("%+v", result)
		assert.InDelta(t, 17.0140172, result.F, 2e-7)
		assert.InDeltaSlice(t, floats{1, 4.7429996, 3.8211500, 1.3794083}, result.X, 1e-6)
		assert.InDeltaSlice(t, floats{25, 40}, result.Constraints, 1e-6)
		assert.LessOrEqual(t, result.Iterations, 10, "as with an exact Hessian")

		grad := make(floats, 4)
		require.NoError(t, s.program.TransposeVec(grad, result.X, append(floats{1}, result.Multipliers...)))
		for i, g := range grad {
			assert.InDelta(t, 0, g-result.LowerMultipliers[i]+result.UpperMultipliers[i], 1e-6)
		}
	}
}

func TestNewDataWithAWarmStart(t *testing.T) {
	target, traces := ad.NewData(floats{3, 4}), 0
	s := newSolver(t, func(y, x []ad.Var) {
		traces++
		d := target.Vars(x)
		y[0], y[1] = x[0].Sub(d[0]).Square().Add(x[1].Sub(d[1]).Square()), ad.Dot(x, x)
	}, 1, floats{0, 0})
	disc := Bounds{ConstraintUpper: floats{1}}
	first, err := s.Solve(floats{0, 0}, disc, WithWarmStart(nil))
	require.NoError(t, err)
	assert.InDeltaSlice(t, floats{0.6, 0.8}, first.X, 1e-7)

	traces = 0
	require.NoError(t, target.Set(floats{3.1, 4}))
	cold, err := s.Solve(first.X, disc)
	require.NoError(t, err)
	warm, err := s.Solve(first.X, disc, WithWarmStart(first))
	require.NoError(t, err)
	assert.InDelta(t, 3.1/math.Hypot(3.1, 4), warm.X[0], 1e-7)
	assert.Less(t, warm.Iterations, cold.Iterations)
	assert.Zero(t, traces)
}

func TestPatternsThatGrow(t *testing.T) {
	s := newSolver(t, func(y, x []ad.Var) {
		y[0], y[1] = x[0].AddConst(-4).Square().Add(x[1].Square()), ad.Const(0)
		if x[0].Greater(ad.Const(1)) {
			y[0] = y[0].Add(x[0].AddConst(-1).Square().Mul(x[1].Square()))
			y[1] = x[0].AddConst(-1).Square()
		}
	}, 1, floats{0, 0})
	result, err := s.Solve(floats{0, 1}, Bounds{ConstraintUpper: floats{4}})
	require.NoError(t, err)
	assert.InDeltaSlice(t, floats{3, 0}, result.X, 1e-6)
}

func TestDomains(t *testing.T) {
	for name, log := range map[string]func(ad.Var) ad.Var{
		"NaN":       ad.Var.Log,
		"ErrDomain": func(x ad.Var) ad.Var { return linalg.LogDetDefinite(ad.TensorOf([]ad.Var{x}, 1, 1)).Scalar() },
	} {
		s := newSolver(t, func(y, x []ad.Var) { y[0] = x[0].MulConst(20).Sub(log(x[0])) }, 0, floats{1})
		result, err := s.Solve(floats{-1}, Bounds{})
		assert.ErrorIs(t, err, ad.ErrDomain, name)
		assert.ErrorContains(t, err, "starting point")
		assert.Nil(t, result)
		for start, bounds := range map[float64]Bounds{-1: {Lower: floats{0}}, 0.3: {}} {
			result, err = s.Solve(floats{start}, bounds)
			require.NoError(t, err, name)
			assert.InDelta(t, 0.05, result.X[0], 1e-8)
		}
	}
}

// Ipopt widens the bounds, and x^1.5 has no value below 0 and no second derivative at it.
func TestAMinimumOnTheEdgeOfTheDomain(t *testing.T) {
	s := newSolver(t, func(y, x []ad.Var) { y[0] = x[0].PowConst(1.5).Add(x[0]).Add(x[1].AddConst(-1).Square()) }, 0, floats{5, 0})
	for _, upper := range []float64{9, 0} {
		result, err := s.Solve(floats{5, 0}, Bounds{Lower: floats{0, -9}, Upper: floats{upper, 9}})
		require.NoError(t, err)
		assert.InDeltaSlice(t, floats{0, 1}, result.X, 1e-7)
	}
}

func TestLimitedMemoryNeedsNoSecondDerivative(t *testing.T) {
	square, err := ad.NewOp("square", 1, 1, func(y, jac, x floats) {
		if y[0] = x[0] * x[0]; len(jac) > 0 {
			jac[0] = 2 * x[0]
		}
	})
	require.NoError(t, err)
	s := newSolver(t, func(y, x []ad.Var) { y[0] = square.Call(x[0]).Add(x[0]) }, 0, floats{3})
	_, err = s.Solve(floats{3}, Bounds{})
	require.ErrorIs(t, err, ad.ErrDerivative)
	calls := 0
	count := WithCallback(func(Iteration) error { calls++; return nil })
	result, err := s.Solve(floats{3}, Bounds{}, WithOption("hessian_approximation", "limited-memory"), count, count)
	require.NoError(t, err)
	assert.InDelta(t, -0.5, result.X[0], 1e-7)
	assert.Equal(t, 2*(result.Iterations+1), calls, "every callback is called")
}

func TestFailuresSayWhy(t *testing.T) {
	line := newSolver(t, func(y, x []ad.Var) { y[0], y[1] = x[0], x[1].Square() }, 1, floats{1, 1})
	for status, solve := range map[Status]func() (*Result, error){
		Infeasible: func() (*Result, error) {
			return line.Solve(floats{1, 1}, Bounds{Lower: floats{0, 2}, ConstraintUpper: floats{1}})
		},
		Diverging: func() (*Result, error) { return line.Solve(floats{1, 1}, Bounds{ConstraintUpper: floats{1}}) },
		IterationLimit: func() (*Result, error) {
			return line.Solve(floats{1, 1}, Bounds{Lower: floats{0, 0}}, WithOption("max_iter", 1), WithOption("tol", 1e-9), WithOption("mu_strategy", "monotone"))
		},
	} {
		result, err := solve()
		require.ErrorIs(t, err, ErrNotSolved)
		assert.ErrorContains(t, err, status.String())
		assert.Equal(t, status, result.Status)
		assert.Contains(t, result.String(), status.String()+": f = ")
		assert.Equal(t, result.X[0], result.F)
	}
}

func TestEveryVariableFixed(t *testing.T) {
	s, x := newSolver(t, hs71, 2, hs71Start), floats{1, 2, 3, 4}
	result, err := s.Solve(hs71Start, Bounds{Lower: x, Upper: x})
	require.NoError(t, err)
	assert.Equal(t, 27.0, result.F)
	_, err = s.Solve(hs71Start, Bounds{x, x, hs71Bounds.ConstraintLower, hs71Bounds.ConstraintUpper})
	assert.ErrorIs(t, err, ErrNotSolved)
}

func TestStopping(t *testing.T) {
	errOwn := errors.New("own")
	var inEval func() error
	hook := ad.NewTensorOp(ad.TensorRule{
		Name:  "hook",
		Shape: func(in [][]int) ([]int, error) { return in[0], nil },
		Eval: func(out floats, in []floats, _ [][]int) error {
			if copy(out, in[0]); inEval != nil {
				return inEval()
			}
			return nil
		},
		Reverse: func(adjoints []ad.Tensor, adjoint, _ ad.Tensor, _ []ad.Tensor) { adjoints[0] = adjoint },
	})
	s := newSolver(t, func(y, x []ad.Var) { hs71(y, hook.Apply(ad.TensorOf(x)).Vars(nil)) }, 2, hs71Start)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for i, c := range []struct {
		act  func() error
		want error
	}{
		{func() error { return errOwn }, errOwn},
		{func() error { return ad.ErrDomain }, ad.ErrDomain},
		{func() error { panic(errOwn) }, errOwn},
		{func() error { inEval = func() error { panic(errOwn) }; return nil }, errOwn},
		{func() error { inEval = func() error { return errOwn }; return nil }, errOwn},
		{func() error { _, err := s.Solve(hs71Start, hs71Bounds); return err }, ad.ErrBusy},
		{func() error { cancel(); return nil }, context.Canceled},
	} {
		result, err := s.Solve(hs71Start, hs71Bounds, WithContext(ctx), WithCallback(func(it Iteration) error {
			if it.Number == 2 {
				return c.act()
			}
			return nil
		}))
		inEval = nil
		require.ErrorIs(t, err, c.want, i)
		assert.Equal(t, Stopped, result.Status, i)
		assert.NotEqual(t, hs71Start, result.X, i)
		_, err = s.Solve(hs71Start, hs71Bounds)
		require.NoError(t, err, "after case %d", i)
	}
}

func TestBadInput(t *testing.T) {
	s := newSolver(t, hs71, 2, hs71Start)
	for want, c := range map[string]struct {
		start  floats
		bounds Bounds
		opts   []Option
	}{
		"start has length 1":             {start: floats{1}},
		"start is not finite":            {start: floats{1, 1, 1, math.NaN()}},
		"1 lower and 4 upper bounds":     {hs71Start, Bounds{Lower: floats{1}}, nil},
		"upper bound 0 of constraint 1":  {hs71Start, Bounds{ConstraintLower: floats{0, 1}, ConstraintUpper: floats{0, 0}}, nil},
		`"tolerance" is no option`:       {hs71Start, Bounds{}, []Option{WithOption("tolerance", 0.1)}},
		`takes the int 1`:                {hs71Start, Bounds{}, []Option{WithOption("tol", 1)}},
		`takes the string "yes\x00 or n`: {hs71Start, Bounds{}, []Option{WithOption("sb", "yes\x00 or no")}},
		"another size":                   {hs71Start, Bounds{}, []Option{WithWarmStart(&Result{})}},
	} {
		result, err := s.Solve(c.start, c.bounds, c.opts...)
		assert.ErrorContains(t, err, want)
		assert.Nil(t, result)
	}
	_, err := New(hs71, -1, hs71Start)
	assert.ErrorIs(t, err, ad.ErrShape)
	_, err = new(Solver).Solve(nil, Bounds{})
	assert.ErrorIs(t, err, ad.ErrNil)
	require.NoError(t, s.Close())
	_, err = s.Solve(hs71Start, hs71Bounds)
	assert.ErrorIs(t, err, ad.ErrClosed)
}

func TestConcurrentSolves(t *testing.T) {
	s := newSolver(t, hs71, 2, hs71Start)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			result, err := s.Solve(hs71Start, hs71Bounds)
			if assert.NoError(t, err) {
				assert.InDelta(t, 17.0140172, result.F, 2e-7)
			}
		})
	}
	wg.Wait()
}
