package adtest_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// large are functions of 40 inputs whose loops over n rows are worth dividing.
func large(n int) map[string]TensorFunc {
	groups := make([]int, n)
	for i := range groups {
		groups[i] = Scramble(i) % 40
	}
	t := ConstTensor(Ramp(n, 0.1, 1/float64(n)))
	wave := func(x Tensor) Tensor { return t.Mul(x.Row(0)).Sin() }
	return map[string]TensorFunc{
		"sum":     func(x Tensor) Tensor { return wave(x).Mul(x.Row(1)).Exp().Sub(t).Softplus().Sum() },
		"gather":  func(x Tensor) Tensor { return x.Gather(groups).Mul(t).Tanh().Square().Sum() },
		"stencil": func(x Tensor) Tensor { w := wave(x); return w.Slice(1, n).Pow(w.Slice(0, n-1)).Max(w.Row(5)).Mean() },
		"extreme": func(x Tensor) Tensor { return wave(x).Reshape(n/40, 40).LogSumExp(0).Dot(x).Add(wave(x).Greatest()) },
		"product": func(x Tensor) Tensor {
			w := wave(x).Reshape(n/200, 200)
			return w.MatMul(w.Slice(0, 200)).MulConst(1e-3).Tanh().Sum().Add(w.Reshape(n/40, 40).MatVec(x).Cos().Sum())
		},
		"histogram": func(x Tensor) Tensor {
			b := x.At(3)
			return Over(t).Map(func(v []Var) Var { return v[0].Mul(b).Sin().Exp() }).Histogram(Var.Add, x, groups).Norm()
		},
		"map": func(x Tensor) Tensor {
			return MapRows(func(row []Tensor) Tensor { return row[0].Mul(x).Sin().Norm() }, t.Reshape(n/40, 40)).Sum()
		},
	}
}

func TestWorkersAgreeWithOne(t *testing.T) {
	if testing.Short() {
		t.Skip("needs large loops")
	}
	x, goroutines := Ramp(40, 0.5, 0.01), runtime.NumGoroutine()
	for name, f := range large(320_000) {
		t.Run(name, func(t *testing.T) {
			want, tp := EagerTensorGradient(t, f, x), NewTestTape(t, WithWorkers(3))
			p, err := CompileTensor(f, x, WithWorkers(3))
			require.NoError(t, err)
			assert.True(t, strings.Contains(p.Listing(), "parts at once"))
			for _, gradient := range []func(grad []float64) (float64, error){
				func(grad []float64) (float64, error) { return p.Gradient(grad, x) },
				func(grad []float64) (float64, error) { return tp.TensorGradient(grad, f, x) },
			} {
				var got [2][41]float64
				for i := range got {
					got[i][0], err = gradient(got[i][1:])
					require.NoError(t, err)
				}
				RequireClose(t, want, got[0][:], 1e-10)
				assert.Equal(t, got[0], got[1], "the same bits each time")
			}
			require.NoError(t, p.Close())
		})
	}
	for try := 0; runtime.NumGoroutine() > goroutines && try < 1e6; try++ {
		runtime.Gosched() // a worker ends just after it says that it is done
	}
	assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
}

func TestSmallWorkStaysOnOneGoroutine(t *testing.T) {
	x := Ramp(1000, 0, 1e-3)
	assert.Equal(t, NewTestProgram(t, Rosenbrock, x).Listing(), NewTestProgram(t, Rosenbrock, x, WithWorkers(8)).Listing())
}

// BenchmarkWorkers times a gradient by one worker, by two, and by one beside another
// such call. Its "share" is what two workers gain over what two calls at once do.
func BenchmarkWorkers(b *testing.B) {
	x := Ramp(40, 0.5, 0.01)
	for _, c := range []struct {
		name string
		rows int
	}{{"sum", 160_000}, {"sum", 400_000}, {"extreme", 400_000}, {"map", 400_000}, {"product", 400_000}} {
		b.Run(fmt.Sprintf("%s/rows=%d", c.name, c.rows), func(b *testing.B) {
			const calls = 5
			caller := func(workers int) func() {
				p, grad := NewTestTensorProgram(b, large(c.rows)[c.name], x, WithWorkers(workers)), make([]float64, len(x))
				return func() {
					for range calls {
						_, err := p.Gradient(grad, x)
						assert.NoError(b, err)
					}
				}
			}
			one, another := caller(1), caller(1)
			both := func() {
				var group sync.WaitGroup
				group.Go(another)
				one()
				group.Wait()
			}
			runs, least := [...]func(){one, caller(2), both}, slices.Repeat([]float64{math.Inf(1)}, 3)
			for b.Loop() {
				for i, run := range runs {
					start := time.Now()
					run()
					least[i] = min(least[i], float64(time.Since(start).Microseconds())/calls)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(least[0], "µs/one")
			b.ReportMetric(least[1], "µs/two")
			b.ReportMetric(least[2]/2/least[1], "share")
		})
	}
}
