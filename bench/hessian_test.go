package bench_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/problem"
)

func compileModel(tb testing.TB, spec problem.Spec, size int) (p *ad.Program, x []float64) {
	var err error
	model := spec.New(size)
	if x = model.Start(); spec.Forms.Has(problem.Func) {
		p, err = ad.Compile(model.(problem.FuncModel).PlainAD, x)
	} else {
		p, err = ad.CompileTensor(model.(problem.TensorModel).Tensor, x)
	}
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, p.Close()) })
	return p, x
}

// inGradients runs the benchmark of a call, and reports its cost in gradients.
func inGradients(b *testing.B, p *ad.Program, x []float64, call func() error) float64 {
	grad := make([]float64, len(x))
	return inUnitsOf(b, "gradients", func() error { _, err := p.Gradient(grad, x); return err }, call)
}

// inUnitsOf runs the benchmark of a call, and reports its cost in calls of another.
// The two take turns and each counts at its best, so a busy machine matters little.
func inUnitsOf(b *testing.B, name string, unit, call func() error) float64 {
	// timer returns a function that times f for a millisecond or one call.
	timer := func(f func() error) func() float64 {
		require.NoError(b, f())
		return func() float64 {
			start, calls := time.Now(), 0
			for batch := 1; time.Since(start) < time.Millisecond; batch *= 2 {
				for range batch {
					if err := f(); err != nil {
						b.Fatal(err)
					}
				}
				calls += batch
			}
			return float64(time.Since(start)) / float64(calls)
		}
	}
	timeCall, timeUnit := timer(call), timer(unit)
	callTime, unitTime := math.Inf(1), math.Inf(1)
	for range 25 {
		callTime, unitTime = min(callTime, timeCall()), min(unitTime, timeUnit())
	}

	b.ReportAllocs()
	for b.Loop() {
		if err := call(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(callTime/unitTime, name)
	return callTime / unitTime
}

func BenchmarkHessianVec(b *testing.B) {
	var logs, count float64
	for _, spec := range problem.All {
		b.Run(spec.Name, func(b *testing.B) {
			p, x := compileModel(b, spec, spec.DefaultSize)
			dst, v := make([]float64, len(x)), slices.Repeat([]float64{0.5}, len(x))
			logs += math.Log(inGradients(b, p, x, func() error { return p.HessianVec(dst, x, v) }))
			count++
		})
	}
	b.Logf("geometric mean: %.2f gradients", math.Exp(logs/count))
}

func BenchmarkHessian(b *testing.B) {
	for _, spec := range problem.All {
		b.Run(spec.Name, func(b *testing.B) {
			p, x := compileModel(b, spec, spec.DefaultSize)
			if len(x) > 1000 {
				b.Skip("too many inputs for a dense matrix")
			}
			hess := make([]float64, len(x)*len(x))
			cost := inGradients(b, p, x, func() error { return p.Hessian(hess, x) })
			b.ReportMetric(cost/float64(len(x)), "gradients/row")
		})
	}
}

func BenchmarkSparseHessian(b *testing.B) {
	rosenbrock := problem.All[slices.IndexFunc(problem.All, func(s problem.Spec) bool { return s.Name == "rosenbrock" })]
	for _, n := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			p, x := compileModel(b, rosenbrock, n)
			var hess ad.Sparse
			call := func() error { _, err := p.SparseHessian(&hess, x); return err }
			start := time.Now()
			require.NoError(b, call())
			setUp := time.Since(start)
			inGradients(b, p, x, call)
			b.ReportMetric(float64(setUp)/float64(n), "set-up-ns/input")
		})
	}
}

func TestHessianVecMatchesDifferencesOfHandGradients(t *testing.T) {
	for _, spec := range problem.All {
		t.Run(spec.Name, func(t *testing.T) {
			const h = 1e-7
			size := max(spec.MinSize, spec.DefaultSize/32)
			p, x := compileModel(t, spec, size)
			model, n := spec.New(size), len(x)
			v, got, moved := make([]float64, n), make([]float64, n), make([]float64, n)
			var grads [2][]float64
			for side, step := range []float64{-h, h} {
				for i := range x {
					v[i] = math.Sin(float64(i + 1))
					moved[i] = x[i] + step*v[i]
				}
				grads[side] = make([]float64, n)
				model.Hand(grads[side], moved)
			}
			require.NoError(t, p.HessianVec(got, x, v))
			tol := 1e-5 * max(1, slices.Max(got), -slices.Min(got))
			for i := range got {
				require.InDelta(t, (grads[1][i]-grads[0][i])/(2*h), got[i], tol)
			}
		})
	}
}
