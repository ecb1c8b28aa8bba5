package adtest_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// relaxation takes a ring of cells through so many steps.
func relaxation(steps int) Func {
	return func(x []Var) Var {
		s := append([]Var(nil), x...)
		Loop(s, steps, func(next, s []Var, _ Var) {
			for k := range s {
				next[k] = s[k].Add(s[(k+1)%len(s)].Sub(s[k].Square()).MulConst(1e-6))
			}
		})
		return Dot(s, s)
	}
}

func TestAProgramDoesNotGrowWithItsSteps(t *testing.T) {
	few, many := NewTestProgram(t, relaxation(2000), Ramp(20, 0.1, 0.01)).Stats(), NewTestProgram(t, relaxation(8000), Ramp(20, 0.1, 0.01)).Stats()
	assert.Equal(t, []int{few.Operations, few.Kernels}, []int{many.Operations, many.Kernels})
	assert.Equal(t, few.DataBytes, many.DataBytes)
}

func TestCompilingRunsALoopOnce(t *testing.T) {
	calls := 0
	counted, err := NewOp("counted", 1, 1, func(y, jac, x []float64) { y[0], jac[0], calls = x[0], 1, calls+1 })
	require.NoError(t, err)
	NewTestProgram(t, func(x []Var) Var {
		return Branch(func() Var {
			s := []Var{x[0]}
			Loop(s, 100, func(next, s []Var, _ Var) { next[0] = counted.Call(s[0]).Sin() })
			return huber(s[0])
		})
	}, floats{1})
	assert.Equal(t, 100, calls)
}

func TestWhatPathsShareIsComputedOnce(t *testing.T) {
	p := NewTestProgram(t, func(x []Var) Var {
		s := []Var{x[0]}
		Loop(s, 5, func(next, s []Var, _ Var) {
			a := newton(s[0].Square().AddConst(1))
			for range 6 {
				if a.Less(Const(1.2)) {
					a = a.AddConst(0.5)
				}
				a = a.Tanh()
			}
			next[0] = a
		})
		return s[0]
	}, floats{1})
	listing := p.Listing()
	assert.LessOrEqual(t, strings.Count(listing, "tanh"), 12, listing) // of 126 on the paths, and perhaps again in the reverse
}

func TestAMillionStepsFitALimitThatTheirStatesDoNot(t *testing.T) {
	steps, limit := 1_000_000, int64(32<<20)
	if testing.Short() {
		steps, limit = 4000, 1<<20
	}
	x := Ramp(100, 0.1, 0.005)
	p := NewTestProgram(t, relaxation(steps), x, WithMaxBytes(limit))
	got := ProgramGradient(t, p, x)
	assert.LessOrEqual(t, p.Stats().WorkspaceBytes, limit)

	const h = 1e-5
	above, err := p.Value(Ramp(100, 0.1+h, 0.005))
	require.NoError(t, err)
	below, err := p.Value(Ramp(100, 0.1-h, 0.005))
	require.NoError(t, err)
	slope := 0.0
	for _, g := range got[1:] {
		slope += g
	}
	assert.InEpsilon(t, (above-below)/(2*h), slope, 1e-6)
	assert.Zero(t, p.Stats().Fallbacks)
}

func TestAFailureLateInALongLoopFitsTheLimit(t *testing.T) {
	p := NewTestProgram(t, func(x []Var) Var {
		s := []Var{x[0]}
		While(s, 200_000, func(s []Var) bool { return s[0].Less(Const(1)) }, func(next, s []Var) { next[0] = s[0].Add(x[1]) })
		return s[0]
	}, floats{0, 0.5}, WithMaxBytes(1<<19))
	assert.ErrorIs(t, errorOf(p.Gradient(floats{0, 0}, floats{0, 1e-9})), ErrDomain)
	assert.Equal(t, floats{1, 1, 4}, ProgramGradient(t, p, floats{0, 0.25}))
}

func TestARefusalDoesNotRunTheFunctionAgain(t *testing.T) {
	calls := 0
	p := NewTestProgram(t, func(x []Var) Var {
		calls++
		return Branch(func() Var {
			if x[0].Less(zero) {
				Refuse("it is negative")
			}
			return x[0].Sqrt()
		})
	}, floats{1})
	calls = 0
	assert.ErrorIs(t, errorOf(p.Value(floats{-1})), ErrDomain)
	assert.Zero(t, calls)
}

func TestOneMoreObservationNeedsNoNewProgram(t *testing.T) {
	series, err := NewDataUpTo(floats{1}, 100)
	require.NoError(t, err)
	p := NewTestProgram(t, func(x []Var) Var {
		observed, n := series.Tensor(x[0].Tensor()), series.TensorMask(x[0].Tensor()).Sum().Scalar()
		state := make([]Var, 2)
		While(state, observed.Len(), func(s []Var) bool { return s[0].Less(n) }, func(next, s []Var) {
			next[0], next[1] = s[0].AddConst(1), s[1].Add(observed.Take(s[0]).Sub(x[0]).Square())
		})
		return state[1]
	}, floats{0})
	for _, n := range []int{0, 3, 4, 100} {
		require.NoError(t, series.Set(Ramp(n, 3, 0)))
		assert.Equal(t, floats{4 * float64(n), -4 * float64(n)}, ProgramGradient(t, p, floats{1}))
	}
	assert.Zero(t, p.Stats().Fallbacks+p.Stats().Recompilations)
}

func TestStepsThatAreNotTakenCostNothing(t *testing.T) {
	calls := 0
	counted, err := NewOp("counted", 1, 1, func(y, jac, x []float64) { y[0], jac[0], calls = x[0]/2, 0.5, calls+1 })
	require.NoError(t, err)
	halved := func(a Var) Var {
		s := []Var{a}
		While(s, math.MaxInt, func(s []Var) bool { return s[0].Greater(Const(1)) }, func(next, s []Var) { next[0] = counted.Call(s[0]) })
		return s[0]
	}
	for _, f := range []Func{
		func(x []Var) Var { return halved(x[0]) },
		func(x []Var) Var {
			return Over(TensorOf(x)).Map(func(e []Var) Var { return halved(e[0]) }).Collect().Scalar()
		},
	} {
		p := NewTestProgram(t, f, floats{3})
		calls = 0
		assert.Equal(t, floats{0.75, 0.125}, ProgramGradient(t, p, floats{6}))
		assert.LessOrEqual(t, calls, 12)
	}
}

func TestALoopWithNoDerivativeIsNotReversed(t *testing.T) {
	for _, nested := range []bool{false, true} {
		f := func(x []Var) Var {
			root := newton(x[0].StopGradient())
			return root.Sub(root.Square().Sub(x[0]).Div(root.MulConst(2)))
		}
		g := f
		if nested {
			g = func(x []Var) Var {
				s := []Var{x[0]}
				Loop(s, 1, func(next, s []Var, _ Var) { next[0] = f(s) })
				return s[0]
			}
		}
		p := NewTestProgram(t, g, floats{2})
		assert.InDeltaSlice(t, floats{3, 1.0 / 6}, ProgramGradient(t, p, floats{9}), 1e-12)
		assert.Less(t, p.Stats().WorkspaceBytes, int64(1<<16), "there is room for a trail")
	}
}

// monteCarlo returns the mean payoff of paths of a price, given its drift and volatility.
func monteCarlo(paths int) TensorFunc {
	const steps = 50
	r := rand.New(rand.NewPCG(1, 2))
	shocks := make(floats, paths*steps)
	for i := range shocks {
		shocks[i] = r.NormFloat64()
	}
	data := NewData(shocks)
	return func(x Tensor) Tensor {
		drift, volatility := x.At(0), x.At(1)
		return MapRows(func(row []Tensor) Tensor {
			price := []Var{Const(1)}
			Loop(price, steps, func(next, s []Var, i Var) { next[0] = s[0].Mul(volatility.Mul(row[0].Take(i)).Add(drift).Exp()) })
			if price[0].Less(Const(1)) {
				return Tensor{}
			}
			return price[0].AddConst(-1).Tensor()
		}, data.Tensor(x, paths, steps)).Mean()
	}
}

func TestAMonteCarloSumHasLanesAcrossPathsInBoundedMemory(t *testing.T) {
	const few, many = 1280, 6400
	x, limit := floats{0.001, 0.02}, WithMaxBytes(4<<20) // without which the trails of so few paths are kept
	small, large := NewTestTensorProgram(t, monteCarlo(few), x, limit), NewTestTensorProgram(t, monteCarlo(many), x, limit)
	assert.Contains(t, large.Listing(), "vector loop, 64 lanes")
	assert.Less(t, large.Stats().WorkspaceBytes-small.Stats().WorkspaceBytes, int64(8*5*(many-few)), "more than a few cells for each path")
	assert.InDeltaSlice(t, EagerTensorGradient(t, monteCarlo(few), x), ProgramGradient(t, small, x), 1e-10)
	workers := NewTestTensorProgram(t, monteCarlo(few), x, WithWorkers(3))
	assert.InDeltaSlice(t, ProgramGradient(t, small, x), ProgramGradient(t, workers, x), 1e-10)
}

func TestTheSparsityOfALoopIsThatOfItsSteps(t *testing.T) {
	const n = 12
	p, err := CompileVector(func(y, x []Var) {
		copy(y, x)
		Loop(y, 5, func(next, s []Var, _ Var) {
			for k := range s {
				next[k] = Branch(func() Var { return huber(s[k].Mul(s[k^1])) })
			}
		})
	}, n, Ramp(n, 0.5, 0.1))
	require.NoError(t, err)
	defer func() { require.NoError(t, p.Close()) }()
	var jacobian Sparse
	require.NoError(t, errorOf(p.SparseJacobian(&jacobian, make(floats, n), Ramp(n, 0.5, 0.1))))
	assert.Len(t, jacobian.ColIndex, 2*n)
}

func TestChecksLookInsideRegions(t *testing.T) {
	var line int
	for setting, f := range settings(func(a Var) Var {
		if line = here() + 1; a.Less(Const(5)) {
			return a.Sqrt()
		}
		return a
	}) {
		if setting == "a condition" || strings.HasPrefix(setting, "Grad") {
			continue
		}
		var singular *SingularError
		require.ErrorAs(t, CheckSmooth(f, floats{0}), &singular, setting)
		assert.Equal(t, line, singular.Line, setting)
		assert.NoError(t, CheckSmooth(f, floats{1}), setting)
		var nonFinite *NonFiniteError
		if require.ErrorAs(t, CheckFinite(f, floats{-1}), &nonFinite, setting); !strings.Contains(setting, "map") {
			assert.Equal(t, line, nonFinite.Line, setting)
		}
	}
}

func TestRegionsDoNotAllocate(t *testing.T) {
	SkipUnderRace(t)
	state := make([]Var, 1)
	f := func(x []Var) Var {
		state[0] = x[0]
		Loop(state, 5, func(next, s []Var, i Var) {
			next[0] = Branch(func() Var { return huber(s[0].Add(i)) })
			While(next, 20, func(s []Var) bool { return s[0].Greater(x[1]) }, func(next, s []Var) { next[0] = s[0].MulConst(0.5) })
		})
		all := TensorOf(x)
		return Over(all).Map(func(e []Var) Var { return huber(e[0]) }).Reduce(Var.Add, 0).Scalar().Add(state[0])
	}
	x, grad := floats{1, 0.5}, floats{0, 0}
	tape, p := NewTestTape(t), NewTestProgram(t, f, x)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		_, _ = tape.Gradient(grad, f, x)
		_, _ = p.Gradient(grad, x)
	}))
}
