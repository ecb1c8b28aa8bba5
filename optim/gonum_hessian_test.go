package optim_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

func newtonProblem(t *testing.T, f ad.Func, n int) optimize.Problem {
	p, err := ad.Compile(f, make([]float64, n))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return optim.CompiledProblem(p)
}

func TestNewton(t *testing.T) {
	problem := newtonProblem(t, func(x []ad.Var) ad.Var {
		return x[1].Sub(x[0].Square()).Square().MulConst(100).Add(x[0].AddConst(-1).Square())
	}, 2)
	result, err := optimize.Minimize(problem, []float64{-1.2, 1}, &optimize.Settings{GradientThreshold: 1e-9}, &optimize.Newton{})
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64{1, 1}, result.X, 1e-8)
	require.Less(t, result.HessEvaluations, 30)

	// Its rows are further apart than they are long.
	hess, x := mat.NewSymDense(3, nil).SliceSym(0, 2).(*mat.SymDense), []float64{1, 1}
	require.Zero(t, testing.AllocsPerRun(3, func() { problem.Hess(hess, x) }))
	require.True(t, mat.Equal(mat.NewSymDense(2, []float64{802, -400, -400, 200}), hess))

	problem.Hess(hess, x[:1])
	require.True(t, math.IsNaN(hess.At(1, 1)))
	_, err = problem.Status()
	require.ErrorIs(t, err, ad.ErrShape)
}

func TestNewtonWithoutASecondDerivative(t *testing.T) {
	square, err := ad.NewOp("square", 1, 1, func(y, jac, x []float64) { y[0], jac[0] = x[0]*x[0], 2*x[0] })
	require.NoError(t, err)
	f := func(x []ad.Var) ad.Var { return square.Call(x[0]) }
	_, err = optimize.Minimize(newtonProblem(t, f, 1), []float64{3}, nil, &optimize.Newton{})
	require.ErrorIs(t, err, ad.ErrDerivative)

	result, err := optimize.Minimize(newtonProblem(t, f, 1), []float64{3}, nil, nil)
	require.NoError(t, err)
	require.InDelta(t, 0, result.X[0], 1e-8)
}
