package bench_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/posegraph"
)

// A sparseCall is a compiled function and a call of it.
type sparseCall struct {
	call           func() error
	compile, setUp time.Duration // the second is the first call
}

func wavy(n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = 2 + math.Sin(float64(i*i))
	}
	return x
}

func prepare(b *testing.B, f ad.VectorFunc, m int, x []float64, call func(*ad.Program, *ad.Sparse) (bool, error)) (c sparseCall) {
	start := time.Now()
	p, err := ad.CompileVector(f, m, x)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, p.Close()) })
	var s ad.Sparse
	c.compile, c.call = time.Since(start), func() error { _, err := call(p, &s); return err }
	require.NoError(b, c.call())
	c.setUp = time.Since(start) - c.compile
	return c
}

func prepareJacobian(b *testing.B, f ad.VectorFunc, m int, x []float64) sparseCall {
	y := make([]float64, m)
	return prepare(b, f, m, x, func(p *ad.Program, s *ad.Sparse) (bool, error) { return p.SparseJacobian(s, y, x) })
}

func BenchmarkSparsePoseGraph(b *testing.B) {
	for _, name := range []string{"intel", "parking-garage"} {
		b.Run(name, func(b *testing.B) {
			g := posegraph.Load(b, name)
			residuals, m, x := g.Problem()
			c := prepareJacobian(b, residuals, m, x)
			for range 4 {
				again := prepareJacobian(b, residuals, m, x)
				c.compile, c.setUp = min(c.compile, again.compile), min(c.setUp, again.setUp)
			}
			plain, r := g.Plain(), make([]float64, m)
			inUnitsOf(b, "residuals", func() error { plain(r, x); return nil }, c.call)
			b.ReportMetric(float64(c.setUp)/float64(c.compile), "set-up/compile")
		})
	}
}

func BenchmarkSparseClique(b *testing.B) {
	const points = 100
	clique := adtest.Clique(points)
	m := len(clique)
	chain := adtest.Chain(m)
	b.Run("jacobian", func(b *testing.B) {
		inUnitsOf(b, "chains", prepareJacobian(b, adtest.Springs(chain), m, wavy(3*m+3)).call,
			prepareJacobian(b, adtest.Springs(clique), m, wavy(3*points)).call)
	})
	b.Run("hessian", func(b *testing.B) {
		energy := func(pairs [][2]int, x []float64) func() error {
			return prepare(b, func(y, x []ad.Var) {
				stretches := make([]ad.Var, m)
				adtest.Springs(pairs)(stretches, x)
				for _, s := range stretches {
					y[0] = y[0].Add(s.Square())
				}
			}, 1, x, func(p *ad.Program, s *ad.Sparse) (bool, error) { return p.SparseHessian(s, x) }).call
		}
		inUnitsOf(b, "chains", energy(chain, wavy(3*m+3)), energy(clique, wavy(3*points)))
	})
}

func BenchmarkSparseDenseRow(b *testing.B) {
	const steps = 1000
	x := wavy(3*steps + 4)
	inUnitsOf(b, "without", prepareJacobian(b, adtest.Control, 2*steps, x).call, prepareJacobian(b, adtest.Control, 2*steps+1, x).call)
}

func TestPlainPoseGraphsHaveTheSameResiduals(t *testing.T) {
	for _, name := range []string{"intel", "parking-garage"} {
		g := posegraph.Load(t, name)
		residuals, m, x := g.Problem()
		for i, v := range wavy(len(x)) {
			x[i] += v / 10
		}
		got, want := make([]float64, m), make([]ad.Var, m)
		g.Plain()(got, x)
		residuals(want, ad.ConstTensor(x).Vars(nil))
		require.InDeltaSlice(t, ad.TensorOf(want).Values(nil), got, 1e-9)
	}
}

// Each call takes a path of its own, so the tape answers it.
func BenchmarkSparseRobustPoseGraph(b *testing.B) {
	for _, name := range []string{"intel", "parking-garage"} {
		b.Run(name, func(b *testing.B) {
			residuals, m, x := posegraph.Load(b, name).Problem()
			huber := func(r, x []ad.Var) {
				residuals(r, x)
				for k := range r {
					if size := r[k].Abs(); ad.Const(1).Less(size) {
						r[k] = size.MulConst(2).AddConst(-1).Sqrt()
					}
				}
			}
			random, moved := rand.New(rand.NewPCG(1, 2)), slices.Clone(x)
			call := prepare(b, huber, m, x, func(p *ad.Program, s *ad.Sparse) (bool, error) {
				for i := range moved {
					moved[i] = x[i] + random.Float64()/10
				}
				return p.SparseJacobian(s, nil, moved)
			}).call
			inUnitsOf(b, "compiled", prepareJacobian(b, residuals, m, x).call, call)
		})
	}
}
