package ad_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/tape"
)

// rawTape is the four arrays, with a guard cell at each end of derivs.
type rawTape struct {
	guarded          []float64
	nparams, tapeidx []uint32
	tapeval          []float64
}

const guardCell = 12345

// randomTape draws values from a set that is closed enough under products and
// sums to be exact, so fused and unfused arithmetic give the same bits.
func randomTape(t *rapid.T) rawTape {
	partial := rapid.SampledFrom([]float64{0, 1, -1, 1, -1, 2, 0.5, 1, -1, math.Inf(1), math.NaN()})
	if rapid.Bool().Draw(t, "finite") {
		partial = rapid.SampledFrom([]float64{0, 1, -1, 2, 0.5})
	}
	inputs := rapid.IntRange(1, 40).Draw(t, "inputs")
	raw := rawTape{nparams: make([]uint32, inputs)}
	for range rapid.IntRange(0, 7).Draw(t, "nodes") {
		n := len(raw.nparams)
		edges := rapid.OneOf(rapid.IntRange(0, 3), rapid.IntRange(0, 40)).Draw(t, "edges")
		breaks := rapid.SampledFrom([]int{0, 3, 100}).Draw(t, "run length")
		source := rapid.IntRange(0, n-1).Draw(t, "source")
		for range edges {
			raw.tapeidx = append(raw.tapeidx, uint32(source))
			raw.tapeval = append(raw.tapeval, partial.Draw(t, "partial"))
			if source++; source == n || rapid.IntRange(0, breaks).Draw(t, "break") == breaks {
				source = rapid.IntRange(0, n-1).Draw(t, "source")
			}
		}
		raw.nparams = append(raw.nparams, uint32(edges))
	}
	seeds := rapid.SliceOfN(rapid.SampledFrom([]float64{0, math.Copysign(0, -1), 1, -3}), len(raw.nparams), len(raw.nparams))
	raw.guarded = slices.Concat([]float64{guardCell}, seeds.Draw(t, "seeds"), []float64{guardCell})
	return raw
}

func TestSweepMatchesItsTwin(t *testing.T) {
	CheckProperty(t, func(t *rapid.T) {
		raw := randomTape(t)
		lo := rapid.IntRange(0, len(raw.nparams)).Draw(t, "first node")
		floor := rapid.IntRange(-len(raw.tapeidx), len(raw.tapeidx)).Draw(t, "floor")
		run := func(k tape.Kernel) ([]float64, [2]int) {
			guarded := slices.Clone(raw.guarded)
			derivs := guarded[1 : len(guarded)-1]
			nodes, edges := k(derivs, derivs[lo:], raw.nparams[lo:], raw.tapeidx, raw.tapeval, floor)
			return guarded, [2]int{nodes, edges}
		}
		want, wantLeft := run(tape.Sweep)
		got, gotLeft := run(Sweep)
		require.Equal(t, wantLeft, gotLeft)
		RequireClose(t, want, got, 0)
	})
}

func TestSweepCrossesItsChunks(t *testing.T) {
	const n = 300_001
	x := Ramp(n, 1, 1)
	grad := EagerGradient(t, func(x []Var) Var {
		y := DotConst(x, Ramp(n, 0, 1)) // one node larger than a chunk
		for i := 0; i+1000 <= n; i += 1000 {
			y = y.Add(Sum(x[i : i+1000]))
		}
		for _, xi := range x {
			y = y.Add(xi)
		}
		return y
	}, x)[1:]
	want := Ramp(n, 2, 1)
	want[n-1]--
	RequireClose(t, want, grad, 0)
}

func BenchmarkSweep(b *testing.B) {
	dots := func(x []Var) (y Var) {
		for range 10 {
			y = y.Add(Dot(x[:1000], x[1000:]))
		}
		return y
	}
	for _, c := range []struct {
		name string
		f    Func
		n    int
	}{{"rosenbrock", Rosenbrock, 1000}, {"dot", dots, 2000}} {
		for _, k := range []struct {
			name  string
			sweep tape.Kernel
		}{{"twin", tape.Sweep}, {"assembly", Sweep}} {
			b.Run(c.name+"/"+k.name, func(b *testing.B) {
				tp := NewTestTape(b)
				_, err := tp.Gradient(make([]float64, c.n), c.f, Ramp(c.n, 0.3, 1e-3))
				require.NoError(b, err)
				raw := tp.Raw()
				for b.Loop() {
					raw.ClearAdjoints()
					raw.Adjoints()[raw.Nodes()-1] = 1
					raw.Backward(k.sweep, raw.Mark(), tape.Mark{})
				}
			})
		}
	}
}

// BenchmarkNested gives the time for each operation of a function, with all its sweeps.
func BenchmarkNested(b *testing.B) {
	const n = 200
	x, grad, tp := Ramp(n, 0.3, 1e-3), make([]float64, n), NewTestTape(b)
	_, err := tp.Gradient(grad, Rosenbrock, x)
	require.NoError(b, err)
	operations, ones := tp.Stats().Nodes-n, slices.Repeat([]Var{Const(1)}, n)
	for _, c := range []struct {
		name string
		f    Func
	}{
		{"alone", Rosenbrock},
		{"Grad", func(x []Var) Var { return Sum(Grad(Rosenbrock, x)) }},
		{"Tangent", func(x []Var) Var {
			var dy [1]Var
			Tangent(nil, dy[:], func(y, x []Var) { y[0] = Rosenbrock(x) }, x, ones)
			return dy[0]
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				_, err = tp.Gradient(grad, c.f, x)
			}
			require.NoError(b, err)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*operations), "ns/operation")
		})
	}
}
