package adtest_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

var soak = flag.Bool("soak", false, "run the long test of memory use")

// footprint returns the resident bytes and the number of mappings.
func footprint(t *testing.T) (resident, mappings int) {
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	_, err = fmt.Sscan(string(statm), new(int), &resident)
	require.NoError(t, err)
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	return resident * os.Getpagesize(), bytes.Count(maps, []byte("\n"))
}

func TestSoak(t *testing.T) {
	if !*soak {
		t.Skip("takes a minute; run it with -soak")
	}
	tp, x, grad := NewTestTape(t), Ramp(20, 0.1, 0.01), make([]float64, 20)
	mixed := func(x []Var) Var { return Rosenbrock(x).Add(TensorOf(x).Tanh().Sum().Scalar()) }
	for _, c := range []struct {
		name  string
		times int
		once  func() error
	}{
		{"reset and reuse", 1e7, func() error { _, err := tp.Gradient(grad, mixed, x); return err }},
		{"compile and close", 1e4, func() error {
			p, err := Compile(mixed, x)
			require.NoError(t, err)
			ProgramGradient(t, p, x)
			return p.Close()
		}},
	} {
		var resident, mappings [10]int
		for tenth := range resident {
			for range c.times / 10 {
				if err := c.once(); err != nil {
					require.NoError(t, err)
				}
			}
			resident[tenth], mappings[tenth] = footprint(t)
		}
		t.Logf("%s: resident bytes %v, mappings %v", c.name, resident, mappings)
		assert.InDelta(t, resident[0], resident[9], 2<<20)
		assert.InDelta(t, mappings[0], mappings[9], 8)
	}
}

// BenchmarkCollectorDelay reports the longest that a collection takes while
// another goroutine takes gradients of about a second each.
func BenchmarkCollectorDelay(b *testing.B) {
	t, side := ConstTensor(Ramp(1<<13, 0, 1e-4)), 2000
	square := ConstTensor(Ramp(side*side, 0, 1e-7), side, side)
	tp, x, grad := NewTestTape(b), Ramp(1<<13, 0.1, 1e-5), make([]float64, 1<<13)
	p, err := CompileTensor(func(x Tensor) Tensor {
		return MapRows(func(row []Tensor) Tensor { return x.Mul(row[0]).Sin().Exp().Tanh().Softplus().Sum() }, t).Sum()
	}, x, WithMaxBytes(16<<30))
	require.NoError(b, err)
	long := NewTestProgram(b, func(x []Var) Var {
		s := []Var{x[0], {}}
		While(s, 1<<24, func(s []Var) bool { return s[1].Less(x[1]) }, func(next, s []Var) { next[0], next[1] = s[0].Sin(), s[1].AddConst(1) })
		return s[0]
	}, []float64{1, 1})
	for name, gradient := range map[string]func() (float64, error){
		"While":    func() (float64, error) { return long.Gradient(grad[:2], []float64{1, 1 << 24}) },
		"compiled": func() (float64, error) { return p.Gradient(grad, x) },
		"product": func() (float64, error) {
			return tp.TensorGradient(grad, func(x Tensor) Tensor { return square.Mul(x.Row(0)).MatMul(square).Sum() }, x)
		},
		"scalar": func() (float64, error) {
			return tp.Gradient(grad, func(x []Var) Var { return sumOf(1500, func(int) Var { return Rosenbrock(x) }) }, x)
		},
	} {
		b.Run(name, func(b *testing.B) {
			_, err := gradient()
			require.NoError(b, err)
			var stop atomic.Bool
			longest := make(chan time.Duration)
			go func() {
				var worst time.Duration
				for ; !stop.Load(); time.Sleep(5 * time.Millisecond) {
					start := time.Now()
					runtime.GC()
					worst = max(worst, time.Since(start))
				}
				longest <- worst
			}()
			for b.Loop() {
				_, err = gradient()
			}
			stop.Store(true)
			require.NoError(b, err)
			b.ReportMetric(float64(<-longest)/1e6, "ms/collection")
		})
	}
	require.NoError(b, p.Close())
}
