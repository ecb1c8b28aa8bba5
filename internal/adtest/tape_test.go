package adtest_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func TestBackwardCanBeRepeated(t *testing.T) {
	tp := NewTestTape(t)
	x := tp.Var(3)
	y := x.Mul(x)
	assert.Zero(t, x.Adjoint(), "before any sweep")
	for range 2 {
		tp.Backward(y)
		assert.Equal(t, 6.0, x.Adjoint())
	}
	assert.Zero(t, y.Sin().Adjoint(), "newer than the sweep")
	assert.Zero(t, Const(1).Adjoint())
	tp.Backward(Const(1))
	assert.Zero(t, x.Adjoint())

	tp.Backward(y)
	tp.Reset()
	assert.Zero(t, tp.Var(1).Adjoint(), "an old adjoint lies in the slot")
}

func TestAdjointsSurviveGrowth(t *testing.T) {
	tp := NewTestTape(t)
	x := tp.Var(3)
	y := x.Square()
	tp.Backward(y)
	for range 100_000 {
		y = y.Add(x)
	}
	assert.Equal(t, 6.0, x.Adjoint())
	tp.Backward(y)
	assert.Equal(t, 100_006.0, x.Adjoint())
}

func TestRecordingAgainGivesTheSameBits(t *testing.T) {
	tp, x := NewTestTape(t), Ramp(500, -1, 0.013)
	want := EagerGradient(t, Rosenbrock, x)
	for _, between := range []func(){func() {}, tp.Reset, func() { require.NoError(t, tp.Release()) }} {
		between()
		grad := make([]float64, len(x))
		value, err := tp.Gradient(grad, Rosenbrock, x)
		require.NoError(t, err)
		assert.Equal(t, want, append([]float64{value}, grad...))
	}
}

func TestBackwardFrom(t *testing.T) {
	tp := NewTestTape(t)
	a, b := tp.Var(2), tp.Var(5)
	p := a.Mul(b)
	tp.BackwardFrom([]Var{p, a, Const(1), p}, floats{1, 10, 100, 2})
	assert.Equal(t, floats{25, 6}, floats{a.Adjoint(), b.Adjoint()})
	_ = RequirePanicsWith(t, ErrShape, func() { tp.BackwardFrom([]Var{p}, nil) })
}

func TestJacobian(t *testing.T) {
	tp := NewTestTape(t)
	f := func(y, x []Var) { y[0], y[1] = x[0].Mul(x[1]), x[1] }
	jac, y := Ramp(6, 1, 1), Ramp(3, 1, 1)
	require.NoError(t, tp.Jacobian(jac, y, f, floats{2, 5}))
	assert.Equal(t, floats{10, 5, 0}, y)
	assert.Equal(t, floats{5, 2, 0, 1, 0, 0}, jac)
	assert.ErrorIs(t, tp.Jacobian(jac[:5], y, f, floats{2, 5}), ErrShape)
}

func TestStats(t *testing.T) {
	tp := NewTestTape(t)
	assert.Zero(t, tp.Stats())
	x := tp.Var(1)
	Sum([]Var{x.Mul(x), x.Mul(Const(2)), Const(3)})
	s := tp.Stats()
	assert.Equal(t, TapeStats{Nodes: 4, Edges: 5, Bytes: 108, PeakBytes: 108, MappedBytes: s.MappedBytes}, s)
	assert.GreaterOrEqual(t, s.MappedBytes, s.Bytes)
	require.NoError(t, tp.Release())
	assert.Equal(t, TapeStats{PeakBytes: 108}, tp.Stats())
}

// uses returns every way of using bad together with good.
func uses(t *testing.T, good, bad Var) map[string]func() {
	op, err := NewOp("op", 2, 1, func(_, _, _ []float64) {})
	require.NoError(t, err)
	both := []Var{good, bad}
	all := map[string]func(){
		"where mask":    func() { Where(bad, good, good) },
		"where untaken": func() { Where(Const(1), good, bad) },
		"step":          func() { good.Step(bad) },
		"muladd":        func() { good.MulAdd(good, bad) },
		"less":          func() { good.Less(bad) },
		"equal":         func() { bad.Equal(good) },
		"sum":           func() { Sum(both) },
		"dot":           func() { Dot(both[:1], both[1:]) },
		"dotconst":      func() { DotConst(both, floats{1, 2}) },
		"norm":          func() { Norm(both) },
		"logsumexp":     func() { LogSumExp(both) },
		"op":            func() { op.Call(good, bad) },
	}
	for name, f := range BinaryOps {
		all[name+" left"] = func() { f(bad, good) }
		all[name+" right"] = func() { f(good, bad) }
	}
	return all
}

func TestMisusedVariables(t *testing.T) {
	tp := NewTestTape(t)
	stale := tp.Var(1)
	tp.Reset()
	good := tp.Var(2) // in the slot that stale had
	gone := NewTape()
	closed := gone.Var(1)
	require.NoError(t, gone.Close())

	for kind, bad := range map[error]Var{ErrStale: stale, ErrClosed: closed, ErrMixedTapes: NewTestTape(t).Var(1)} {
		for name, use := range uses(t, good, bad) {
			_ = RequirePanicsWith(t, kind, use, name)
		}
		_ = RequirePanicsWith(t, kind, func() { tp.Backward(bad) })
		if errors.Is(kind, ErrMixedTapes) {
			continue
		}
		for name, use := range uses(t, Const(2), bad) {
			_ = RequirePanicsWith(t, kind, use, name)
		}
		for name, f := range UnaryOps {
			assert.ErrorContains(t, RequirePanicsWith(t, kind, func() { f(bad) }), name)
		}
		_ = RequirePanicsWith(t, kind, func() { bad.Value() })
		_ = RequirePanicsWith(t, kind, func() { bad.Adjoint() })
		_ = RequirePanicsWith(t, kind, func() { bad.StopGradient() })
	}
	tp.Backward(good.Square())
	assert.Equal(t, 4.0, good.Adjoint())
}

func TestClosedTape(t *testing.T) {
	tp := NewTape()
	tp.Var(1)
	copied := *tp
	require.NoError(t, tp.Close())
	require.NoError(t, tp.Close())
	tp.Reset()
	_ = RequirePanicsWith(t, ErrClosed, func() { copied.Var(1) })
	_ = RequirePanicsWith(t, ErrClosed, func() { tp.Backward(Const(1)) })
	_, err := tp.Gradient(nil, Sum, nil)
	assert.ErrorIs(t, err, ErrClosed)
}

func TestZeroTapeWorks(t *testing.T) {
	var tp Tape
	x := tp.Var(3)
	tp.Backward(x.Square())
	assert.Equal(t, 6.0, x.Adjoint())
	assert.NoError(t, tp.Close())
}

func TestGradientErrors(t *testing.T) {
	tp, grad := NewTestTape(t), floats{7}
	gradient := func(f Func) error {
		_, err := tp.Gradient(grad, f, floats{3})
		return err
	}
	_, err := tp.Gradient(grad, Sum, floats{1, 2})
	assert.EqualError(t, err, "ad: Gradient: wrong shape: grad has length 1, want 2")
	assert.ErrorIs(t, gradient(func(x []Var) Var { return Dot(x, nil) }), ErrShape)
	assert.ErrorIs(t, gradient(func([]Var) Var { return NewTestTape(t).Var(1) }), ErrMixedTapes)
	assert.ErrorIs(t, gradient(func([]Var) Var { tp.Reset(); return tp.Var(1) }), ErrStale)
	own := fmt.Errorf("the user's own: %w", ErrShape)
	assert.PanicsWithValue(t, own, func() { _ = gradient(func([]Var) Var { panic(own) }) })
	assert.Equal(t, floats{7}, grad)

	require.NoError(t, gradient(ofOne(Var.Square)))
	assert.Equal(t, floats{6}, grad)
}

func TestLimitIsExact(t *testing.T) {
	f := func(x []Var) Var { return Sum([]Var{Rosenbrock(x), Sum(x), Dot(x, x), Const(1), Const(2)}) }
	for _, n := range []int{3, 100, 1000} {
		x, grad, free := Ramp(n, 0, 0.01), make([]float64, n), NewTestTape(t)
		_, err := free.Gradient(grad, f, x)
		require.NoError(t, err)
		need := free.Stats().Bytes
		for _, limit := range []int64{-1, need / 2, need - 1, need} {
			tp := NewTestTape(t, WithMaxBytes(limit))
			if _, err = tp.Gradient(grad, f, x); limit == need {
				assert.NoError(t, err)
				continue
			}
			assert.ErrorIs(t, err, ErrTapeFull)
			assert.LessOrEqual(t, tp.Stats().PeakBytes, max(limit, 0))
			if limit > 0 {
				_, err = tp.Gradient(grad[:1], ofOne(Var.Sin), x[:1])
				assert.NoError(t, err, "the tape works again")
			}
		}
	}
}

func TestManyLiveTapes(t *testing.T) {
	vars := make([]Var, 10_000)
	tapes := make([]*Tape, len(vars))
	for i := range tapes {
		tapes[i] = NewTestTape(t)
		vars[i] = tapes[i].Var(float64(i))
		tapes[i].Backward(vars[i].Square())
	}
	for i, x := range vars {
		require.Equal(t, 2*float64(i), x.Adjoint())
	}
}

func TestWarmTapeDoesNotAllocate(t *testing.T) {
	tp, x, grad := NewTestTape(t), Ramp(100, 0.1, 0.01), make([]float64, 100)
	f := func(x []Var) Var {
		y := Where(x[0].Step(x[1]), Norm(x), LogSumExp(x)).Max(Dot(x, x)).MulAdd(Sum(x), x[2].Digamma())
		return Rosenbrock(x).Add(y)
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		_, err := tp.Gradient(grad, f, x)
		require.NoError(t, err)
	}))
}

// BenchmarkTapeSize shows how the time per node depends on the length of the tape.
func BenchmarkTapeSize(b *testing.B) {
	for _, nodes := range []int{1e4, 1e5, 1e6, 1e7} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			tp, x, grad := NewTestTape(b), Ramp(nodes/9, 0.3, 1e-7), make([]float64, nodes/9)
			_, err := tp.Gradient(grad, Rosenbrock, x)
			for b.Loop() {
				_, err = tp.Gradient(grad, Rosenbrock, x)
			}
			require.NoError(b, err)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*tp.Stats().Nodes), "ns/node")
		})
	}
}
