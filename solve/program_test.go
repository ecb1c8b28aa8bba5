package solve

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/adtest"
)

// grown is √a too: the solution of y′ = (a − 1)/2y from 1, after a time of 1.
func grown(a ad.Var, opts ...Option) ad.Var {
	return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) { dy[0] = a.SubConst(1).Div(y[0].MulConst(2)) },
		[]ad.Var{ad.Const(1)}, []float64{0, 1}, opts...).At(1, 0)
}

func withEachSolver(t *testing.T, test func(t *testing.T, sqrt func(ad.Var) ad.Var)) {
	for _, name := range []string{"from a variable", "bracketed", "minimum", "by the user's bisection"} {
		t.Run(name, func(t *testing.T) { test(t, squareRoots[name]) })
	}
	t.Run("ODE", func(t *testing.T) { test(t, func(a ad.Var) ad.Var { return grown(a) }) })
	t.Run("stiff ODE", func(t *testing.T) { test(t, func(a ad.Var) ad.Var { return grown(a, WithStiff()) }) })
}

func TestSolversInAMapAreSparse(t *testing.T) {
	skipIfShort(t)
	const n = 200
	x := adtest.Ramp(n, 0.5, 0.1)
	withEachSolver(t, func(t *testing.T, sqrt func(ad.Var) ad.Var) {
		p := adtest.NewTestTensorProgram(t, func(x ad.Tensor) ad.Tensor {
			return ad.Over(x).Map(func(a []ad.Var) ad.Var { return sqrt(a[0]) }).Collect()
		}, x, ad.WithWorkers(2))
		var jacobian ad.Sparse
		_, err := p.SparseJacobian(&jacobian, make([]float64, n), x)
		require.NoError(t, err)
		require.Len(t, jacobian.ColIndex, n)
		for i, a := range x {
			assert.InEpsilon(t, 0.5/math.Sqrt(a), jacobian.At(i, i), 1e-6)
		}
		assert.NotEmpty(t, p.Listing())
	})
}

func TestBatches(t *testing.T) {
	const n, bad = 40, 17
	withEachSolver(t, func(t *testing.T, sqrt func(ad.Var) ad.Var) {
		p := adtest.NewTestProgram(t, func(x []ad.Var) ad.Var { return sqrt(x[0]) }, []float64{2})
		xs, values, grads := adtest.Ramp(n, 0.5, 0.1), make([]float64, n), make([]float64, n)
		require.NoError(t, p.Gradients(values, grads, xs))
		for i, a := range xs {
			adtest.RequireClose(t, []float64{math.Sqrt(a), 0.5 / math.Sqrt(a)}, []float64{values[i], grads[i]}, 1e-6)
		}
		xs[bad] = math.NaN()
		require.ErrorIs(t, p.Gradients(values, grads, xs), ad.ErrDomain)
		assert.Zero(t, p.Stats().Fallbacks)
	})
}

func TestChecksSeeThroughSolvers(t *testing.T) {
	skipIfShort(t)
	withEachSolver(t, func(t *testing.T, sqrt func(ad.Var) ad.Var) {
		f := func(x []ad.Var) ad.Var { return sqrt(x[0]) }
		assert.NoError(t, ad.CheckFinite(f, []float64{2}))
		assert.NoError(t, ad.CheckSmooth(f, []float64{2}))
		assert.NoError(t, ad.CheckGradient(f, []float64{2}, 1e-5))
		assert.ErrorIs(t, ad.CheckFinite(f, []float64{math.NaN()}), ad.ErrDomain)
	})

	var line string
	kinked := func(a, z ad.Var) ad.Var {
		at, root := here(), a.Sqrt()
		line = at
		return root.Sub(z)
	}
	for name, f := range map[string]ad.Func{
		"Root": func(x []ad.Var) ad.Var { return root1(ad.Const(1), func(z ad.Var) ad.Var { return kinked(x[0], z) }) },
		"ODE": func(x []ad.Var) ad.Var {
			return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) { dy[0] = kinked(x[0], y[0]) }, []ad.Var{ad.Const(1)}, []float64{0, 1}).At(1, 0)
		},
	} {
		err := ad.CheckFinite(f, []float64{0})
		assert.ErrorContains(t, err, line+": sqrt(0)", name)
		assert.ErrorContains(t, ad.CheckSmooth(f, []float64{0}), line+": Sqrt", name)
	}
}

func TestShooting(t *testing.T) {
	skipIfShort(t)
	// The slope with which y″ = −x₀²y must start to reach x₁.
	closed := func(x []ad.Var) ad.Var { return x[1].Mul(x[0]).Div(x[0].Sin()) }
	f := func(x []ad.Var) ad.Var {
		return root1(ad.Const(1), func(slope ad.Var) ad.Var {
			return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) {
				dy[0], dy[1] = y[1], y[0].Mul(x[0].Square()).Neg()
			}, []ad.Var{{}, slope}, []float64{0, 1}, WithMaxSteps(100)).At(1, 0).Sub(x[1])
		})
	}
	x := []float64{1, 2}
	adtest.RequireClose(t, adtest.EagerGradient(t, closed, x), adtest.EagerGradient(t, f, x), 1e-7)
	adtest.RequireClose(t, hessian(t, closed, x), hessian(t, f, x), 1e-6)
}
