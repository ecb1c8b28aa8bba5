package adtest_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

const benchElements = 1_000_000

func randomFloats(rng *rand.Rand, n int, lo, hi float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = lo + (hi-lo)*rng.Float64()
	}
	return x
}

func randomIndices(rng *rand.Rand, n, bound int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = rng.IntN(bound)
	}
	return indices
}

// BenchmarkCombinators reports the cost of a combinator's value plus gradient
// as a multiple of its forward pass. The input is on the tape already, and the
// sweep is seeded with a dense adjoint.
func BenchmarkCombinators(b *testing.B) {
	const n, bins, columns = benchElements, 1000, 100
	rng := rand.New(rand.NewPCG(1, 2))
	values := randomFloats(rng, n, 0.999, 1.001)
	few, many := randomIndices(rng, n, bins), rng.Perm(n)
	ones := ConstTensor(Ramp(n, 1, 0))
	matrix := func(x Tensor) Stream { return Over(x.Reshape(n/columns, columns)) }
	for _, c := range []struct {
		name string
		f    TensorFunc
	}{
		{"Map", func(x Tensor) Tensor { return Over(x).Map(func(e []Var) Var { return e[0].Sin().Mul(e[0]) }).Collect() }},
		{"Reduce", func(x Tensor) Tensor { return Over(x).Reduce(Var.Add, 0) }},
		{"Scan", func(x Tensor) Tensor { return Over(x).Scan(Var.Add) }},
		{"Scatter", func(x Tensor) Tensor { return Over(x).Scatter(ones, many) }},
		{"Histogram", func(x Tensor) Tensor { return Over(x).Histogram(Var.Add, ones.Slice(0, bins), few) }},
		{"Product", func(x Tensor) Tensor { return Over(x).Reduce(Var.Mul, 1) }},
		{"Maximum", func(x Tensor) Tensor { return Over(x).Reduce(Var.Max, -inf) }},
		{"MappedMaximum", func(x Tensor) Tensor {
			return Over(x).Map(func(e []Var) Var { return e[0].Sin() }).Reduce(Var.Max, -inf)
		}},
		{"Recurrence", func(x Tensor) Tensor { return Over(x, ones).ScanTuple(LinearOperator) }},
		{"BinMaxima", func(x Tensor) Tensor { return Over(x).Histogram(Var.Max, ones.Slice(0, bins), few) }},
		{"BinProducts", func(x Tensor) Tensor { return Over(x).Histogram(Var.Mul, ones.Slice(0, bins), few) }},
		{"ColumnSums", func(x Tensor) Tensor { return matrix(x).Scan(Var.Add) }},
		{"ColumnProducts", func(x Tensor) Tensor { return matrix(x).Reduce(Var.Mul, 1) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			tp := NewTestTape(b)
			seeds := Ramp(c.f(tp.Tensor(values)).Len(), 1, 0)
			var forward, reverse stopwatch
			pass := func() {
				tp.Reset()
				x := tp.Tensor(values)
				forward.start()
				y := c.f(x)
				forward.stop()
				reverse.start()
				tp.TensorBackward(y, seeds)
				reverse.stop()
			}
			pass()
			b.ReportAllocs()
			for b.Loop() {
				pass()
			}
			b.ReportMetric(float64(forward.best), "forward-ns")
			b.ReportMetric(float64(forward.best+reverse.best)/float64(forward.best), "×forward")
		})
	}
}

// A stopwatch keeps the shortest of its laps.
type stopwatch struct {
	since time.Time
	best  time.Duration
}

func (s *stopwatch) start() { s.since = time.Now() }

func (s *stopwatch) stop() {
	if lap := time.Since(s.since); s.best == 0 || lap < s.best {
		s.best = lap
	}
}

// decayProblem is Σ (y[i] − a[group[i]]·exp(−b·t[i]))², of the amplitudes a and then b.
type decayProblem struct {
	group []int
	t, y  []float64
	x     []float64
}

func newDecayProblem(n int) *decayProblem {
	const groups = 50
	rng := rand.New(rand.NewPCG(3, 4))
	return &decayProblem{randomIndices(rng, n, groups), randomFloats(rng, n, 0, 5), randomFloats(rng, n, 0, 2), randomFloats(rng, groups+1, 0.5, 1.5)}
}

func (p *decayProblem) byHand(grad []float64) (sum float64) {
	clear(grad)
	last := len(p.x) - 1
	rate, dRate := p.x[last], 0.0
	for i, g := range p.group {
		e := math.Exp(-rate * p.t[i])
		r := p.y[i] - p.x[g]*e
		sum += r * r
		grad[g] -= 2 * r * e
		dRate += 2 * r * e * p.x[g] * p.t[i]
	}
	grad[last] = dRate
	return sum
}

func (p *decayProblem) onScalars(x []Var) (sum Var) {
	rate := x[len(x)-1].Neg()
	for i, g := range p.group {
		sum = sum.Add(x[g].Mul(rate.MulConst(p.t[i]).Exp()).AddConst(-p.y[i]).Square())
	}
	return sum
}

func (p *decayProblem) mapReduce() TensorFunc {
	groups := make([]float64, len(p.group))
	for i, g := range p.group {
		groups[i] = float64(g)
	}
	group, t, y := ConstTensor(groups), ConstTensor(p.t), ConstTensor(p.y)
	return func(x Tensor) Tensor {
		rate := x.At(x.Len() - 1).Neg()
		return Over(group, t, y).Map(func(e []Var) Var {
			return e[2].Sub(x.Take(e[0]).Mul(rate.Mul(e[1]).Exp())).Square()
		}).Reduce(Var.Add, 0)
	}
}

func BenchmarkEagerDecay(b *testing.B) {
	p := newDecayProblem(benchElements)
	tp, f := NewTestTape(b), p.mapReduce()
	want, got := make([]float64, len(p.x)), make([]float64, len(p.x))
	p.byHand(want)
	for _, c := range []struct {
		name     string
		gradient func() (float64, error)
	}{
		{"hand", func() (float64, error) { return p.byHand(got), nil }},
		{"scalars", func() (float64, error) { return tp.Gradient(got, p.onScalars, p.x) }},
		{"stream", func() (float64, error) { return tp.TensorGradient(got, f, p.x) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			_, err := c.gradient()
			require.NoError(b, err)
			RequireClose(b, want, got, 1e-9)
			b.ReportAllocs()
			var watch stopwatch
			for b.Loop() {
				watch.start()
				_, _ = c.gradient()
				watch.stop()
			}
			b.ReportMetric(float64(watch.best), "best-ns")
		})
	}
}
