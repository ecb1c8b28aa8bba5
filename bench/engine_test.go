package bench

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/problem"
	"github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/optim"
)

func open(tb testing.TB, e engine, m problem.Model) evaluator {
	tb.Helper()
	ev, err := e.open(m)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, ev.close()) })
	return ev
}

func TestEnginesAgree(t *testing.T) {
	for _, spec := range problem.All {
		sizes := []int{spec.MinSize, 7, min(33, spec.DefaultSize/8)}
		if !testing.Short() {
			sizes = append(sizes, spec.DefaultSize)
		}
		for _, size := range sizes {
			m := spec.New(size)
			for _, e := range enginesFor(spec, engines) {
				t.Run(fmt.Sprintf("%s/%d/%s", spec.Name, size, e.name), func(t *testing.T) {
					disagreement, err := open(t, e, m).check(m)
					require.NoError(t, err)
					if _, approximate := m.(problem.Approximate); !approximate {
						assert.Less(t, disagreement, 1e-12)
					}
				})
			}
		}
	}
}

func TestOnlyTheClosureTapesAllocate(t *testing.T) {
	adtest.SkipUnderRace(t)
	for _, spec := range problem.All {
		m := spec.New(min(20, spec.DefaultSize/16))
		x := m.Start()
		grad := make([]float64, len(x))
		for _, e := range enginesFor(spec, engines) {
			if spec.Name == "predator" && e.name == "tape" {
				continue // package solve allocates as it runs, which it does only on a tape
			}
			t.Run(spec.Name+"/"+e.name, func(t *testing.T) {
				ev := open(t, e, m)
				var err error
				allocs := testing.AllocsPerRun(10, func() { _, err = ev.call(grad, x) })
				require.NoError(t, err)
				assert.Equal(t, strings.HasSuffix(e.name, "closure"), allocs > 0, "%v allocations", allocs)
			})
		}
	}
}

func TestCheckRejectsWrongAnswers(t *testing.T) {
	m := problem.All[0].New(5)
	for name, call := range map[string]func(grad, x []float64) float64{
		"value":     func(grad, x []float64) float64 { return m.Hand(grad, x) * (1 + 1e-6) },
		"NaN":       func(grad, x []float64) float64 { m.Hand(grad, x); return math.NaN() },
		"unwritten": func(_, x []float64) float64 { return m.Plain(x) },
		"frozen":    func(grad, x []float64) float64 { m.Hand(grad, m.Start()); return m.Plain(x) },
	} {
		_, err := problem.Check(m, func(grad, x []float64) (float64, error) { return call(grad, x), nil }, false)
		assert.Error(t, err, name)
	}
}

func TestMinimizeConverges(t *testing.T) {
	if testing.Short() {
		t.Skip("takes thousands of gradients")
	}
	for _, spec := range problem.All {
		t.Run(spec.Name, func(t *testing.T) {
			m, e := spec.New(spec.DefaultSize/4), engine{open: openTape}
			if !spec.Forms.Has(problem.Func) {
				e.open = openTensorCompiled
			}
			ev := open(t, e, m)
			ours, err := minimize(ev.call, m.Start(), 2*time.Minute)
			require.NoError(t, err)
			gonum, err := minimizeWithGonum(ev.problem, m.Start(), 2*time.Minute)
			require.NoError(t, err)
			for _, minimum := range []*Minimum{ours, gonum} {
				assert.Equal(t, "converged", minimum.Status)
				assert.Less(t, minimum.Value, minimum.Start)
			}
		})
	}
}

func TestMinimizeReportsEngineFailure(t *testing.T) {
	tape := ad.NewTape()
	require.NoError(t, tape.Close())
	m := problem.All[0].New(2)
	f := m.(problem.FuncModel).PlainAD
	_, err := minimize(func(grad, x []float64) (float64, error) { return tape.Gradient(grad, f, x) }, m.Start(), time.Hour)
	assert.ErrorIs(t, err, ad.ErrClosed)
	_, err = minimizeWithGonum(optim.Problem(tape, f), m.Start(), time.Hour)
	assert.ErrorIs(t, err, ad.ErrClosed)
}

func BenchmarkGradient(b *testing.B) {
	for _, spec := range problem.All {
		for _, e := range enginesFor(spec, engines) {
			b.Run(fmt.Sprintf("problem=%s/size=%d/engine=%s", spec.Name, spec.DefaultSize, e.name), func(b *testing.B) {
				m := spec.New(spec.DefaultSize)
				ev, x := open(b, e, m), m.Start()
				grad := make([]float64, len(x))
				_, err := ev.check(m)
				require.NoError(b, err)
				b.ReportAllocs()
				for b.Loop() {
					if _, err := ev.call(grad, x); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, spec := range problem.All {
		for _, e := range enginesFor(spec, engines) {
			if !strings.HasSuffix(e.name, "compiled") {
				continue
			}
			b.Run(fmt.Sprintf("problem=%s/size=%d/engine=%s", spec.Name, spec.DefaultSize, e.name), func(b *testing.B) {
				m := spec.New(spec.DefaultSize)
				b.ReportAllocs()
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				for b.Loop() {
					ev, err := e.open(m)
					require.NoError(b, err)
					require.NoError(b, ev.close())
				}
				runtime.ReadMemStats(&after)
				if e.name == "compiled" {
					t, x := ad.NewTape(), m.Start()
					_, err := t.Gradient(make([]float64, len(x)), m.(problem.FuncModel).PlainAD, x)
					require.NoError(b, err)
					traced := float64(b.N * (t.Stats().Nodes - len(x)))
					b.ReportMetric(float64(b.Elapsed())/traced, "ns/traced")
					b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/traced, "B/traced")
					require.NoError(b, t.Close())
				}
			})
		}
	}
}
