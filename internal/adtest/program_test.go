package adtest_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/target"
)

func relu(x []Var) Var {
	if x[0].Greater(Const(0)) {
		return x[0]
	}
	return Const(0)
}

func TestGuardFailureIsAnsweredThenCompiled(t *testing.T) {
	p := NewTestProgram(t, relu, floats{-1.3})
	for range 5 {
		assert.Equal(t, floats{1.34, 1}, ProgramGradient(t, p, floats{1.34}))
	}
	s := p.Stats()
	assert.Equal(t, [3]int64{2, 2, 1}, [3]int64{s.GuardFailures, s.Fallbacks, s.Recompilations})
	for range 20 {
		assert.Equal(t, floats{0, 0}, ProgramGradient(t, p, floats{-2}))
		assert.Equal(t, floats{3, 1}, ProgramGradient(t, p, floats{3}))
	}
	assert.EqualValues(t, 2, p.Stats().Fallbacks, "both paths are compiled")
}

func here() int {
	_, _, line, _ := runtime.Caller(1)
	return line
}

func TestStatsNameTheFirstGuardToFail(t *testing.T) {
	var compared, read int
	f := func(x []Var) (y Var) {
		for _, xi := range x[1:] {
			if compared = here(); xi.LessEq(Const(5)) {
				y = y.Add(xi)
			}
		}
		if read = here(); x[0].Value() > 100 {
			y = y.Neg()
		}
		return y
	}
	x := Ramp(40, 0, 0.1)
	p := NewTestProgram(t, f, x)
	for i, moved := range []int{0, 17, 30} {
		x[moved] = 6 + float64(i)
		RequireClose(t, EagerGradient(t, f, x), ProgramGradient(t, p, x), 1e-14)
	}
	_, file, _, _ := runtime.Caller(0)
	assert.Equal(t, []GuardStats{{File: file, Line: compared, Failures: 2}, {File: file, Line: read, Failures: 1}}, p.Stats().Guards)
}

func TestEveryWayOfBranchingIsGuarded(t *testing.T) {
	funcs := map[string]Func{
		"loop count": ofTwo(func(x, y Var) Var {
			for n := 0; x.Less(Const(10)) && n < 50; n++ {
				x = x.Add(y)
			}
			return x
		}),
		"value":        ofTwo(func(x, y Var) Var { return y.MulConst(x.Value()) }),
		"sign of zero": ofTwo(func(x, y Var) Var { return y.MulConst(math.Copysign(1, x.Value())) }),
		"step":         ofTwo(func(x, y Var) Var { return y.MulConst(x.Step(y).Value()) }),
	}
	for name, compare := range map[string]func(a, b Var) bool{
		"<": Var.Less, "<=": Var.LessEq, ">": Var.Greater, ">=": Var.GreaterEq, "==": Var.Equal,
	} {
		funcs[name] = ofTwo(func(x, y Var) Var {
			if compare(x.StopGradient(), y) {
				return y.Square()
			}
			return y.Neg()
		})
	}
	points := []floats{{0, 2}, {math.Copysign(0, -1), 2}, {2, 2}, {3, 2}, {nan, 2}, {1, 0.5}}
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		for name, f := range funcs {
			t.Run(name, func(t *testing.T) {
				for _, traced := range points {
					p := NewTestProgram(t, f, traced, opts...)
					for range 3 {
						for _, x := range points {
							RequireClose(t, EagerGradient(t, f, x), ProgramGradient(t, p, x), 1e-14)
						}
					}
				}
			})
		}
	})
}

// restless takes one of 2ⁿ paths.
func restless(x []Var) (y Var) {
	for _, xi := range x {
		if xi.Less(Const(0)) {
			y = y.Add(xi.Square())
		} else {
			y = y.Add(xi.Sin())
		}
	}
	return y
}

func TestRestlessFunctionStaysBounded(t *testing.T) {
	for _, n := range []int{4, 60} {
		random, x := rand.New(rand.NewPCG(1, 2)), make([]float64, n)
		p, tp, want := NewTestProgram(t, restless, x), NewTestTape(t), make([]float64, n)
		const calls = 1500
		for range calls {
			for i := range x {
				x[i] = random.NormFloat64()
			}
			value, err := tp.Gradient(want, restless, x)
			require.NoError(t, err)
			RequireClose(t, append(floats{value}, want...), ProgramGradient(t, p, x), 1e-13)
		}
		s := p.Stats()
		assert.LessOrEqual(t, s.Recompilations, int64(4+calls/1000), "the documented budget")
		assert.Less(t, s.GuardFailures, int64(calls), "hopeless replays are skipped")
	}
}

func TestGuardProtectsAnOp(t *testing.T) {
	log, err := NewOp("log", 1, 1, func(y, jac, x []float64) {
		require.Positive(t, x[0])
		y[0], jac[0] = math.Log(x[0]), 1/x[0]
	})
	require.NoError(t, err)
	f := func(x []Var) (y Var) {
		for _, xi := range x {
			if xi.Greater(Const(0)) {
				y = y.Add(log.Call(xi))
			}
		}
		return y
	}
	x := Ramp(50, 1, 1)
	p := NewTestProgram(t, f, x)
	x[20] = -1
	RequireClose(t, EagerGradient(t, f, x), ProgramGradient(t, p, x), 1e-14)
}

func TestChangedCaptureIsDetected(t *testing.T) {
	scale := 2.0
	f := func(x []Var) Var { return relu(x).MulConst(scale) }
	p, checked := NewTestProgram(t, f, floats{1}), NewTestProgram(t, f, floats{1}, WithCheck(1e-9))
	assert.Equal(t, floats{6, 2}, ProgramGradient(t, checked, floats{3}))
	scale = 3
	grad := floats{7}
	for range 3 {
		_, err := p.Gradient(grad, floats{-1})
		assert.ErrorIs(t, err, ErrChanged)
	}
	_, err := checked.Gradient(grad, floats{3})
	assert.ErrorIs(t, err, ErrChanged)
	assert.Equal(t, floats{7}, grad)
	scale = 2
	assert.Equal(t, floats{0, 0}, ProgramGradient(t, p, floats{-1}))
}

func TestProgramErrors(t *testing.T) {
	var leaked Var
	p, err := Compile(func(x []Var) Var { leaked = x[0]; return Sum(x) }, floats{1, 2})
	require.NoError(t, err)
	_, err = p.Value(floats{1})
	assert.ErrorIs(t, err, ErrShape)
	_, err = p.Gradient(floats{1}, floats{1, 2})
	assert.ErrorIs(t, err, ErrShape)
	good := NewTestTape(t).Var(1)
	for _, other := range []Var{good, Const(1), leaked} {
		for name, use := range uses(t, other, leaked) {
			_ = RequirePanicsWith(t, ErrStale, use, name)
		}
	}
	_ = RequirePanicsWith(t, ErrStale, func() { leaked.Value() })
	_ = RequirePanicsWith(t, ErrStale, func() { leaked.Adjoint() })

	compile := func(f Func, opts ...Option) error {
		_, err := Compile(f, Ramp(100, 0, 1), opts...)
		return err
	}
	assert.ErrorIs(t, compile(func([]Var) Var { return leaked }), ErrStale)
	assert.ErrorIs(t, compile(func([]Var) Var { return good }), ErrMixedTapes)
	assert.ErrorIs(t, compile(ofOne(func(x Var) Var { return Const(x.Adjoint()) })), ErrTrace)
	assert.ErrorIs(t, compile(Rosenbrock, WithMaxBytes(20_000)), ErrTapeFull)
	assert.NoError(t, compile(func(x []Var) Var {
		for name, use := range uses(t, x[0], good) {
			_ = RequirePanicsWith(t, ErrMixedTapes, use, name)
		}
		return x[0]
	}))
	assert.PanicsWithValue(t, "own", func() { _ = compile(func([]Var) Var { panic("own") }) })

	require.NoError(t, p.Close())
	require.NoError(t, p.Close())
	_, err = p.Value(floats{1, 2})
	assert.ErrorIs(t, err, ErrClosed)
}

func TestPanicInAFallbackLeavesTheProgramUsable(t *testing.T) {
	p := NewTestProgram(t, func(x []Var) Var {
		if x[0].Less(Const(0)) {
			panic("negative")
		}
		return x[0].Sqrt()
	}, floats{1})
	assert.PanicsWithValue(t, "negative", func() { _, _ = p.Value(floats{-1}) })
	assert.Equal(t, floats{2, 0.25}, ProgramGradient(t, p, floats{4}))
}

func TestGradientMayOverwriteItsInput(t *testing.T) {
	p := NewTestProgram(t, func(x []Var) Var { return relu(x).Square() }, floats{-1})
	for range 4 { // on the tape, then compiled
		x := floats{3}
		_, err := p.Gradient(x, x)
		require.NoError(t, err)
		assert.Equal(t, floats{6}, x)
	}
}

func TestConcurrentCallsAndClose(t *testing.T) {
	scratch := make([]Var, 100)
	branching := func(x []Var) Var { copy(scratch, x); return restless(scratch) }
	for name, c := range map[string]struct {
		f   Func
		tol float64
	}{"straight": {Rosenbrock, 0}, "branching": {branching, 1e-13}} {
		t.Run(name, func(t *testing.T) {
			p := NewTestProgram(t, c.f, Ramp(100, 0, 0.01))
			var points, wants []floats
			for i := range 8 {
				points = append(points, Ramp(100, -0.05*float64(i), 0.01))
				wants = append(wants, ProgramGradient(t, p, points[i]))
			}
			var started, finished sync.WaitGroup
			for i, x := range points {
				started.Add(1)
				finished.Go(func() {
					got := make([]float64, 101)
					for n := 0; ; n++ {
						if n == 50 {
							started.Done()
						}
						var err error
						if got[0], err = p.Gradient(got[1:], x); err != nil {
							assert.ErrorIs(t, err, ErrClosed)
							return
						}
						assert.InDeltaSlice(t, wants[i], got, c.tol)
						runtime.Gosched()
					}
				})
			}
			started.Wait()
			require.NoError(t, p.Close())
			finished.Wait()
		})
	}
}

func TestLongChainCompiles(t *testing.T) {
	n := 500_000
	if testing.Short() {
		n = 20_000
	}
	f := ofTwo(func(x, y Var) Var {
		for range n {
			x = x.Mul(y).AddConst(1e-6)
		}
		return x
	})
	p := NewTestProgram(t, f, floats{1, 1})
	RequireClose(t, EagerGradient(t, f, floats{2, 0.999999}), ProgramGradient(t, p, floats{2, 0.999999}), 1e-9)
	assert.Less(t, p.Stats().Kernels, 12)
}

// loopy are functions that do more of the same as n grows.
var loopy = map[string]func(n int) (Func, []float64){
	"stencil": func(n int) (Func, []float64) { return Rosenbrock, Ramp(n, 0, 1/float64(n)) },
	"regression": func(n int) (Func, []float64) {
		return func(w []Var) (y Var) {
			for i := range n {
				var z Var
				for j := range w {
					z = z.Add(w[j].MulConst(float64(Scramble(i*len(w)+j) % 3)))
				}
				y = y.Add(z.Softplus().MulConst(float64(i + 2)))
			}
			return y
		}, Ramp(20, -0.1, 0.01)
	},
	"recurrence": func(n int) (Func, []float64) {
		return ofTwo(func(a, b Var) (y Var) {
			h := Const(1)
			for i := range n {
				h = a.MulConst(2 + math.Sin(float64(i))).Add(b.Mul(h))
				y = y.Add(h.Log())
			}
			return y
		}), floats{0.3, 0.5}
	},
	"time steps": func(n int) (Func, []float64) {
		return func(x []Var) Var {
			u, v := append([]Var{}, x...), make([]Var, len(x))
			for step := range n {
				v[0] = u[0].Sin()
				for i := 1; i < len(u); i++ {
					v[i] = u[i].Mul(u[i-1]).AddConst(1 / float64(step+3))
				}
				u, v = v, u
			}
			return Sum(u)
		}, Ramp(24, 0.1, 0.01)
	},
}

func TestCodeSizeDoesNotFollowTheTrace(t *testing.T) {
	for name, build := range loopy {
		t.Run(name, func(t *testing.T) {
			var stats []ProgramStats
			for _, n := range []int{300, 3000} {
				f, x := build(n)
				p := NewTestProgram(t, f, x)
				RequireClose(t, EagerGradient(t, f, x), ProgramGradient(t, p, x), 1e-11)
				stats = append(stats, p.Stats())
			}
			assert.Greater(t, stats[1].Operations, 5*stats[0].Operations)
			assert.LessOrEqual(t, stats[1].Kernels, 2*stats[0].Kernels)
			assert.LessOrEqual(t, stats[1].CodeBytes, 2*stats[0].CodeBytes)
		})
	}
}

func TestRepeatedAndUnusedWorkIsDropped(t *testing.T) {
	p := NewTestProgram(t, ofTwo(func(x, y Var) Var {
		x.Exp().Log()
		return x.Mul(y).Sin().Add(y.Mul(x).Sin()).Mul(Const(2).Sqrt())
	}), floats{1, 2})
	assert.Equal(t, 4, p.Stats().Operations)
}

func TestWarmProgramDoesNotAllocate(t *testing.T) {
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		for name, build := range loopy {
			f, x := build(100)
			p, grad := NewTestProgram(t, f, x, opts...), make([]float64, len(x))
			assert.Zero(t, testing.AllocsPerRun(10, func() {
				_, err := p.Gradient(grad, x)
				require.NoError(t, err)
				_, err = p.Value(x)
				require.NoError(t, err)
			}), name)
		}
	})
}

// BenchmarkCompile reports the cost for each traced operation, as the trace grows.
func BenchmarkCompile(b *testing.B) {
	unverified := *target.Current()
	unverified.Verify = false
	defer target.Set(unverified)()
	for name, perStep := range map[string]int{"stencil": 8, "regression": 43, "recurrence": 5, "time steps": 47} {
		for _, operations := range []int{1e5, 1e6, 1e7} {
			b.Run(fmt.Sprint(name, "/", operations), func(b *testing.B) {
				f, x := loopy[name](operations / perStep)
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				for b.Loop() {
					p, err := Compile(f, x)
					require.NoError(b, err)
					require.NoError(b, p.Close())
				}
				runtime.ReadMemStats(&after)
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*operations), "ns/traced")
				b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*operations), "B/traced")
			})
		}
	}
}

// BenchmarkRestless compares a program that can never replay with the tape.
func BenchmarkRestless(b *testing.B) {
	random, x, grad := rand.New(rand.NewPCG(1, 2)), make([]float64, 1000), make([]float64, 1000)
	p, tp := NewTestProgram(b, restless, x), NewTestTape(b)
	for name, gradient := range map[string]func() (float64, error){
		"tape":    func() (float64, error) { return tp.Gradient(grad, restless, x) },
		"program": func() (float64, error) { return p.Gradient(grad, x) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for range 20 {
					x[random.IntN(len(x))] = random.NormFloat64()
				}
				_, err := gradient()
				require.NoError(b, err)
			}
		})
	}
}

func TestLimitCountsWhatCallsAndTablesNeed(t *testing.T) {
	op, err := NewOp("wide", 256, 256, func(y, _, x []float64) { copy(y, x) })
	require.NoError(t, err)
	for _, step := range []func(x []Var){func(x []Var) { op.Apply(x, x) }, func(x []Var) { TensorOf(x) }} {
		steps := 0
		_, err = Compile(func(x []Var) Var {
			for ; ; steps++ {
				step(x)
			}
		}, make(floats, 256), WithMaxBytes(1<<20))
		assert.ErrorIs(t, err, ErrTapeFull)
		assert.Less(t, steps, 40)
	}
}

func TestCheckFiniteWithAComparedMask(t *testing.T) {
	assert.ErrorAs(t, CheckFinite(ofOne(func(x Var) Var {
		y := Where(x.Step(Var{}), x.Sqrt(), x)
		if x.GreaterEq(Var{}) { // the same node as the mask
			return y
		}
		return y.Neg()
	}), floats{0}), new(*NonFiniteError))
}
