package program

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

func init() { target.VerifyAll() }

// A scaled is the Function factor·x[0]·x[1]. Its path is the value of x[1].
type scaled struct {
	Function        // the methods that no test reaches
	factor          float64
	x               []float64 // of the latest Record
	traces, records int
}

func (s *scaled) outcome(x []float64) Outcome {
	return Outcome{Values: []float64{s.factor * x[0] * x[1]}, Path: math.Float64bits(x[1])}
}

func (s *scaled) Trace(at Point, t *trace.Trace) Traced {
	s.traces++
	x := t.Array(t.Program.NewBuffer(loop.Buffer{Role: loop.Input, Len: 2}))
	t.Guard(t.Record(prims.Equal, t.Elem(x, 1), t.Const(at.X[1]), 0), true)
	y := t.Record(prims.Mul, t.Elem(x, 0), t.Const(s.factor*at.X[1]), 0)
	return Traced{Outcome: s.outcome(at.X), Result: y, GuardSites: []callsite.Site{callsite.Find()}}
}

func (s *scaled) Record(at Point) Outcome {
	s.x, s.records = at.X, s.records+1
	return s.outcome(at.X)
}

func (s *scaled) Pull(_ string, dst, seed []float64) { dst[0], dst[1] = seed[0]*s.factor*s.x[1], 0 }
func (s *scaled) Rerun(at Point) []float64           { return s.outcome(at.X).Values }
func (s *scaled) MeasureTerms(Point, []float64)      {}
func (s *scaled) Close() error                       { return nil }

// newScaled returns a program that is traced on path 1, and a checked call of it on any path.
func newScaled(t *testing.T, c Config) (f *scaled, p *Handle, call func(path float64)) {
	f, c.MaxBytes, c.Workers = &scaled{factor: 3}, 1<<30, 1
	p, err := Compile("Compile", f, []float64{1, 1}, c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return f, p, func(path float64) {
		grad := make([]float64, 2)
		value, err := p.Call(&Request{Kind: Gradient, X: []float64{2, path}, Dst: grad})
		require.NoError(t, err)
		require.Equal(t, []float64{6 * path, 3 * path, 0}, append([]float64{value}, grad...))
	}
}

func TestPathIsCompiledTheSecondTime(t *testing.T) {
	f, p, call := newScaled(t, Config{})
	for _, want := range []struct {
		path            float64
		traces, records int
	}{{1, 1, 0}, {2, 1, 1}, {2, 2, 2}, {2, 2, 2}, {1, 2, 2}} {
		call(want.path)
		require.Equal(t, [2]int{want.traces, want.records}, [2]int{f.traces, f.records})
	}
	s := p.Stats()
	require.Equal(t, [2]int64{1, 2}, [2]int64{s.Recompilations, s.Fallbacks})
	require.Len(t, s.Failures, 1)
}

func TestVariantsAndRecompilationsAreBounded(t *testing.T) {
	f, p, call := newScaled(t, Config{})
	for i := range 2*recompilationPrice - 2 {
		call(float64(2 + i/2))
	}
	require.Equal(t, 1+freeRecompilations+1, f.traces)
	require.Len(t, p.variants, maxVariants)
	require.LessOrEqual(t, p.credit.Load(), int32(0), "calls go straight to the tape")
}

func TestCompiledPathsThatTakeTurnsLeaveTheTape(t *testing.T) {
	for paths := 1; paths <= maxVariants; paths++ {
		f, p, call := newScaled(t, Config{})
		for i := range 2 * paths {
			call(float64(1 + i/2))
		}
		require.Len(t, p.variants, paths)
		for i := range 2 * maxCredit {
			call(float64(100 + i))
		}
		require.False(t, p.replays())
		f.records = 0
		for i := range 100 {
			call(float64(1 + i%paths))
		}
		require.LessOrEqual(t, f.records, 2, "%d paths", paths)
	}
}

func TestChangedFunctionIsNoticed(t *testing.T) {
	for path, c := range map[float64]Config{2: {}, 1: {Checked: true, Tolerance: 1e-9}} {
		f, p, call := newScaled(t, c)
		f.factor = 4
		value, err := p.Call(&Request{Kind: Values, X: []float64{2, path}})
		require.ErrorIs(t, err, fault.ErrChanged)
		require.True(t, math.IsNaN(value))
		f.factor = 3
		call(path)
	}
}

func TestClosedProgramRefusesCalls(t *testing.T) {
	_, p, _ := newScaled(t, Config{})
	require.NoError(t, p.Close())
	_, err := p.Call(&Request{Kind: Values, X: []float64{1, 1}})
	require.ErrorIs(t, err, fault.ErrClosed)
	require.Zero(t, p.Stats().Operations)
}
