package bench

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/problem"
)

var moving = slices.DeleteFunc(slices.Concat(problem.All, problem.Iterations), func(s problem.Spec) bool { return !s.Moves() })

func compile(tb testing.TB, f ad.Func, x []float64, opts ...ad.Option) *ad.Program {
	p, err := ad.Compile(f, x, opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, p.Close()) })
	return p
}

// compileChecked returns a checked program, and a function that takes its gradient.
func compileChecked(tb testing.TB, m problem.Model) (*ad.Program, func(x []float64)) {
	p, grad := compile(tb, m.(problem.FuncModel).PlainAD, m.Start()), m.Start()
	_, err := problem.Check(m, p.Gradient, false)
	require.NoError(tb, err)
	return p, func(x []float64) {
		if _, err := p.Gradient(grad, x); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestMovingPointsStayCompiled(t *testing.T) {
	for _, spec := range moving {
		t.Run(spec.Name, func(t *testing.T) {
			m := spec.New(20)
			path := optimiserPath(m)
			assert.Greater(t, len(path), 5)
			p, gradient := compileChecked(t, m)
			assert.Zero(t, testing.AllocsPerRun(2, func() {
				for _, x := range path {
					gradient(x)
				}
			}))
			assert.Zero(t, p.Stats().Fallbacks)
		})
	}
}

func timeOf(f func()) float64 {
	start := time.Now()
	f()
	return time.Since(start).Seconds()
}

// bestTimes has the least time that a call has taken at each point of a path.
type bestTimes []float64

func newBestTimes(points int) bestTimes { return slices.Repeat(bestTimes{math.Inf(1)}, points) }

func (best bestTimes) lap(path [][]float64, call func(x []float64)) {
	for i, x := range path {
		best[i] = min(best[i], timeOf(func() { call(x) }))
	}
}

func (best bestTimes) meanNanoseconds() float64 { return 1e9 * floats.Sum(best) / float64(len(best)) }

// BenchmarkMoving times laps of the optimiser's path by the plain function and by
// the compiled gradient, in turn.
func BenchmarkMoving(b *testing.B) {
	for _, spec := range moving {
		b.Run(spec.Name, func(b *testing.B) {
			m := spec.New(spec.DefaultSize)
			path := optimiserPath(m)
			p, gradient := compileChecked(b, m)
			plain, compiled := newBestTimes(len(path)), newBestTimes(len(path))
			b.ReportAllocs()
			for b.Loop() {
				plain.lap(path, func(x []float64) { m.Plain(x) })
				compiled.lap(path, gradient)
			}
			require.Zero(b, p.Stats().Fallbacks)
			b.ReportMetric(compiled.meanNanoseconds(), "ns/op")
			b.ReportMetric(plain.meanNanoseconds(), "plain-ns")
			b.ReportMetric(compiled.meanNanoseconds()/plain.meanNanoseconds(), "×plain")
		})
	}
}

// heat returns the energy left after some explicit steps of the heat equation on a
// square with cold edges, as a function of the first temperatures and the diffusivity.
func heat(side, steps int) (ad.Func, []float64) {
	x := make([]float64, side*side+1)
	for i := range x {
		x[i] = 1 + math.Sin(float64(i))
	}
	x[side*side] = 0.2
	return func(x []ad.Var) ad.Var {
		u, rate := slices.Clone(x[:side*side]), x[side*side]
		ad.Loop(u, steps, func(next, u []ad.Var, _ ad.Var) {
			for i := 1; i < side-1; i++ {
				for at := i*side + 1; at < (i+1)*side-1; at++ {
					around := u[at-1].Add(u[at+1]).Add(u[at-side]).Add(u[at+side])
					next[at] = u[at].Add(rate.Mul(around.Sub(u[at].MulConst(4))))
				}
			}
		})
		return ad.Dot(u, u)
	}, x
}

// BenchmarkReady reports how much longer it takes to get from a function to its
// first result than to get that result again. Each lap has one step more, so that
// it finds no code in a cache.
func BenchmarkReady(b *testing.B) {
	run := func(name string, function func(steps int) (ad.Func, []float64), call func(p *ad.Program, x []float64) error) {
		steps := 2000
		b.Run(name, func(b *testing.B) {
			first, again := math.Inf(1), math.Inf(1)
			for ; b.Loop(); steps++ {
				var p *ad.Program
				f, x := function(steps)
				first = min(first, timeOf(func() { p = compile(b, f, x); require.NoError(b, call(p, x)) }))
				again = min(again, timeOf(func() { require.NoError(b, call(p, x)) }))
				require.NoError(b, p.Close())
			}
			b.ReportMetric(again, "run-s")
			b.ReportMetric(first-again, "ready-s")
		})
	}
	kalman := moving[slices.IndexFunc(moving, func(s problem.Spec) bool { return s.Name == "kalman" })]
	run("kalman-hessian", func(steps int) (ad.Func, []float64) {
		m := kalman.New(steps).(problem.FuncModel)
		return m.PlainAD, m.Start()
	}, func(p *ad.Program, x []float64) error { return p.Hessian(make([]float64, len(x)*len(x)), x) })

	run("heat-gradient", func(steps int) (ad.Func, []float64) { return heat(100, steps) },
		func(p *ad.Program, x []float64) error { _, err := p.Gradient(make([]float64, len(x)), x); return err })
}

// BenchmarkLongLoop takes the gradient of 10⁶ steps of a ring of 100 coupled
// oscillators, with no bound on memory and within 32 MiB.
func BenchmarkLongLoop(b *testing.B) {
	const steps, states = 1_000_000, 100
	x := make([]float64, states+1)
	for i := range x {
		x[i] = 0.5 + 0.3*math.Sin(float64(i))
	}
	f := func(x []ad.Var) ad.Var {
		u, rate := slices.Clone(x[:states]), x[states].MulConst(1e-5)
		ad.Loop(u, steps, func(next, u []ad.Var, _ ad.Var) {
			for i := range u {
				next[i] = u[i].Add(rate.Mul(u[(i+1)%states].Sub(u[i].Square())))
			}
		})
		return ad.Dot(u, u)
	}
	programs := [...]*ad.Program{compile(b, f, x), compile(b, f, x, ad.WithMaxBytes(32<<20))}
	best, grads := [...]float64{math.Inf(1), math.Inf(1)}, [...][]float64{slices.Clone(x), slices.Clone(x)}
	lap := func() {
		for i, p := range programs {
			best[i] = min(best[i], timeOf(func() { _, err := p.Gradient(grads[i], x); require.NoError(b, err) }))
		}
	}
	for lap(); b.Loop(); { // the first touch of each page is slow
		lap()
	}
	require.InEpsilonSlice(b, grads[0], grads[1], 1e-9)
	b.ReportMetric(1e9*best[0]/steps, "unbounded-ns/step")
	b.ReportMetric(1e9*best[1]/steps, "bounded-ns/step")
	b.ReportMetric(best[1]/best[0], "×unbounded")
	b.ReportMetric(float64(programs[1].Stats().WorkspaceBytes)/(1<<20), "bounded-MiB")
}
