package adtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/target"
)

func scattered(n int) floats {
	x := make(floats, n)
	for i := range x {
		x[i] = 2 + math.Sin(float64(i*i))
	}
	return x
}

// requireSparseJacobian compares a sparse Jacobian with the tape's, and returns how it was done.
func requireSparseJacobian(t *testing.T, f VectorFunc, m int, x floats, opts ...Option) SparseStats {
	t.Helper()
	p, got := newTestVectorProgram(t, f, m, x, opts...), make(floats, m)
	var s Sparse
	_, err := p.SparseJacobian(&s, got, x)
	require.NoError(t, err)
	y, jac := tapeJacobian(t, f, m, x)
	RequireClose(t, y, got, 1e-12)
	RequireClose(t, jac, denseOf(t, &s), 1e-12)
	require.Len(t, p.Stats().Sparse, 1)
	return p.Stats().Sparse[0]
}

func inBlocks(call string, entries int) SparseStats {
	return SparseStats{Call: call, Entries: entries, Method: "blocks"}
}

func TestCliquesAreDoneInBlocks(t *testing.T) {
	const points = 30
	pairs, x := Clique(points), scattered(3*points)
	for _, opts := range [][]Option{nil, {WithInterpreter()}, {WithWorkers(2)}, {WithCheck(1e-9)}} {
		require.Equal(t, inBlocks("SparseJacobian", 6*len(pairs)), requireSparseJacobian(t, Springs(pairs), len(pairs), x, opts...))
	}
	p := NewTestProgram(t, func(x []Var) Var {
		stretches := make([]Var, len(pairs))
		Springs(pairs)(stretches, x)
		return Dot(stretches, stretches)
	}, x)
	requireHessian(t, p, x, denseOf(t, sparseHessian(t, p, x)), 1e-11)
	require.Equal(t, []SparseStats{inBlocks("SparseHessian", len(x)*len(x))}, p.Stats().Sparse)
}

func TestFullRowWithFullColumn(t *testing.T) {
	const steps = 200
	x := scattered(3*steps + 4)
	discounted := func(y, x []Var) {
		Control(y[:2*steps], x)
		for k := range steps {
			y[2*steps] = y[2*steps].MulConst(0.99).Add(x[3+3*k].Square()).Tanh()
		}
		y[2*steps] = y[2*steps].Mul(x[0])
	}
	want := inBlocks("SparseJacobian", 10*steps+1)
	require.Equal(t, want, requireSparseJacobian(t, Control, 2*steps+1, x))
	require.Equal(t, want, requireSparseJacobian(t, Control, 2*steps+1, x, WithStrictOrder()))
	require.Equal(t, want, requireSparseJacobian(t, discounted, 2*steps+1, x))
}

func TestBatchedMatMulHasAnExactPattern(t *testing.T) {
	for _, c := range []struct{ batch, n int }{{100, 6}, {2, 17}} {
		size := c.batch * c.n * c.n
		x := scattered(2 * size)
		product := func(x Tensor) Tensor {
			x = x.Reshape(2*c.batch, c.n, c.n)
			return x.Slice(0, c.batch).MatMul(x.Slice(c.batch, 2*c.batch))
		}
		p, err := CompileTensor(product, x)
		require.NoError(t, err)
		defer p.Close()
		var s Sparse
		_, err = p.SparseJacobian(&s, nil, x)
		require.NoError(t, err)
		require.Len(t, s.Values, 2*c.n*size)
		for row := range size {
			first, i, j := row-row%(c.n*c.n), row/c.n%c.n, row%c.n
			for k := range c.n {
				left, right := first+i*c.n+k, size+first+k*c.n+j
				require.Equal(t, floats{x[right], x[left]}, floats{s.At(row, left), s.At(row, right)})
			}
		}

		total, err := CompileTensor(func(x Tensor) Tensor { return product(x).Sum() }, x)
		require.NoError(t, err)
		defer total.Close()
		require.Len(t, sparseHessian(t, total, x).Values, 2*c.n*size)
	}
}

func TestBlocksPassThroughUsersPrimitives(t *testing.T) {
	cubes, err := NewOp("cubes", 2, 1, func(y, jac, x []float64) {
		y[0], jac[0], jac[1] = x[0]*x[0]*x[0]-x[1], 3*x[0]*x[0], -1
	})
	require.NoError(t, err)
	pairs := Clique(60)
	stats := requireSparseJacobian(t, func(y, x []Var) {
		for k, pair := range pairs {
			y[k] = cubes.Call(x[pair[0]], x[pair[1]].Sin())
		}
	}, len(pairs), scattered(60))
	require.Equal(t, inBlocks("SparseJacobian", 2*len(pairs)), stats)
}

func TestBlocksPassThroughUsersRules(t *testing.T) {
	product, err := NewRuleOp("product", 2, 1, func(y, x []float64) { y[0] = x[0] * x[1] },
		func(jac, _, x []Var) { jac[0], jac[1] = x[1], x[0] })
	require.NoError(t, err)
	const n = 100
	stats := requireSparseJacobian(t, func(y, x []Var) { // a full column, and a row that is as good as full
		for i := range n {
			y[i] = product.Call(x[i], x[n])
			y[n] = y[n].Add(y[i].Square())
		}
	}, n+1, scattered(n+1))
	require.Equal(t, 3*n+1, stats.Entries)
	require.LessOrEqual(t, stats.Products, 2) // blocks, or a product each way: which is cheaper depends on the back end
	pairs := Clique(60)
	stats = requireSparseJacobian(t, func(y, x []Var) { // rows are the easier to colour
		for k, pair := range pairs {
			y[pair[0]] = y[pair[0]].Add(product.Call(x[k], x[k]))
			y[pair[1]] = y[pair[1]].Add(product.Call(x[k], x[k].Sin()))
		}
	}, 60, scattered(len(pairs)))
	require.Equal(t, inBlocks("SparseJacobian", 2*len(pairs)), stats)
}

func TestBlocksKeepTheZeroAdjointConvention(t *testing.T) {
	pairs, x := Clique(40), Ramp(40, 0, 1)
	stats := requireSparseJacobian(t, func(y, x []Var) {
		for k, pair := range pairs {
			a, b := x[pair[0]], x[pair[1]]
			y[k] = Where(a, a.Sqrt().Mul(b), b.Square()) // at a = 0, the side not taken has an infinite partial
		}
	}, len(pairs), x)
	require.Equal(t, "blocks", stats.Method)
}

func TestDenseMatricesAreColoured(t *testing.T) {
	const n = 40
	weights := ConstTensor(scattered(n*n), n, n)
	stats := requireSparseJacobian(t, func(y, x []Var) {
		weights.MatVec(weights.MatVec(weights.MatVec(TensorOf(x)).Sin()).Sin()).Vars(y[:0])
	}, n, Ramp(n, 0, 1e-4))
	require.Equal(t, SparseStats{Call: "SparseJacobian", Entries: n * n, Method: "colouring", Products: n}, stats)
}

func TestColouringTakesFewProducts(t *testing.T) {
	never := *target.Current()
	never.TrialPercent = 0
	defer target.Set(never)()
	shared := func(x []Var) (sum Var) {
		for _, a := range x[2:] {
			sum = sum.Add(a.Sub(x[0]).Mul(x[1].Exp()).Square())
		}
		return sum
	}
	for _, f := range []Func{Rosenbrock, shared} {
		x := Ramp(100, 0.1, 0.01)
		p := NewTestProgram(t, f, x)
		s := sparseHessian(t, p, x)
		requireHessian(t, p, x, denseOf(t, s), 1e-12)
		require.Equal(t, []SparseStats{{Call: "SparseHessian", Entries: len(s.Values), Method: "colouring", Products: 3}}, p.Stats().Sparse)
	}
}
