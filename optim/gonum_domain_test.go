package optim_test

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/linalg"
	"github.com/ad/ad/optim"
)

func compile(t testing.TB, f ad.Func, x []float64, opts ...ad.Option) *ad.Program {
	p, err := ad.Compile(f, x, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	return p
}

// inEveryMode runs a test on f as a problem on a tape, compiled and interpreted.
func inEveryMode(t *testing.T, f ad.Func, x []float64, test func(*testing.T, optimize.Problem)) {
	t.Run("tape", func(t *testing.T) { test(t, optim.Problem(newTape(t), f)) })
	t.Run("compiled", func(t *testing.T) { test(t, optim.CompiledProblem(compile(t, f, x))) })
	t.Run("interpreted", func(t *testing.T) { test(t, optim.CompiledProblem(compile(t, f, x, ad.WithInterpreter()))) })
}

func barrier(x []ad.Var) ad.Var { return x[0].MulConst(20).Sub(x[0].Log()).MulConst(100) }

// normalLikelihood is least where the covariance [x₀ x₁; x₁ x₂] is [0.02 0.01; 0.01 0.03].
func normalLikelihood(x []ad.Var) ad.Var {
	covariance := ad.TensorOf([]ad.Var{x[0], x[1], x[1], x[2]}).Reshape(2, 2)
	sample := ad.ConstTensor([]float64{0.02, 0.01, 0.01, 0.03}).Reshape(2, 2)
	diagonal := []int{0, 3}
	logDet := linalg.Cholesky(covariance).Reshape(4).Gather(diagonal).Log().Sum().MulConst(2)
	return logDet.Add(linalg.Solve(covariance, sample).Reshape(4).Gather(diagonal).Sum()).Scalar()
}

// partialProblems have a first step that leaves the domain.
var partialProblems = map[string]struct {
	f           ad.Func
	start, want []float64
}{
	"reciprocal": {func(x []ad.Var) ad.Var { return x[0].Recip().MulConst(0.01).Add(x[0].Log()) }, []float64{0.5}, []float64{0.01}},
	"barrier":    {barrier, []float64{0.3}, []float64{0.05}},
	"Cholesky":   {normalLikelihood, []float64{0.3, 0, 0.3}, []float64{0.02, 0.01, 0.03}},
}

func TestGonumBacksAwayFromTrialPoints(t *testing.T) {
	for name, c := range partialProblems {
		t.Run(name, func(t *testing.T) {
			inEveryMode(t, c.f, c.start, func(t *testing.T, p optimize.Problem) {
				for _, method := range []optimize.Method{&optimize.LBFGS{}, &optimize.BFGS{}, &optimize.NelderMead{SimplexSize: 0.5}} {
					result, err := optimize.Minimize(p, c.start, &optimize.Settings{GradientThreshold: 1e-4}, method)
					require.NoError(t, err, "%T", method)
					assert.InDeltaSlice(t, c.want, result.X, 1e-5, "%T", method)
				}
			})
		})
	}
}

func TestStartOutsideTheDomainEndsOnlyThatRun(t *testing.T) {
	for name, c := range partialProblems {
		t.Run(name, func(t *testing.T) {
			outside := append([]float64{-1}, c.start[1:]...)
			inEveryMode(t, c.f, c.start, func(t *testing.T, p optimize.Problem) {
				for _, method := range []optimize.Method{&optimize.LBFGS{}, &optimize.NelderMead{}, &optimize.LBFGS{}} {
					_, err := optimize.Minimize(p, outside, nil, method)
					require.ErrorIs(t, err, ad.ErrDomain, "%T", method)
					assert.ErrorContains(t, err, "starting point")
					_, err = optimize.Minimize(p, c.start, &optimize.Settings{GradientThreshold: 1e-4}, method)
					require.NoError(t, err, "%T", method)
				}
				p.Func(c.start)
				p.Func(c.want)
				_, err := optimize.Minimize(p, outside, nil, nil)
				assert.ErrorIs(t, err, ad.ErrDomain, "after calls by hand")
				_, err = optimize.Minimize(p, outside, nil, &optimize.NelderMead{})
				assert.Error(t, err, "after calls by hand")
			})
		})
	}
}

func TestConcurrentWorkersBackAway(t *testing.T) {
	points := mat.NewDense(400, 1, nil)
	for i := range 400 {
		x := float64(i+2) / 1000
		if i >= 4 && i%2 == 1 { // any of the first four may count as the start
			x = -x
		}
		points.Set(i, 0, x)
	}
	p := optim.Problem(newTape(t), barrier)
	result, err := optimize.Minimize(p, []float64{1},
		&optimize.Settings{Concurrent: 4, Converger: optimize.NeverTerminate{}}, &optimize.ListSearch{Locs: points})
	require.NoError(t, err)
	assert.Equal(t, []float64{0.05}, result.X)
}

func TestNaNGradientIsOutsideOnlyForThoseWhoUseIt(t *testing.T) {
	p := optim.GradientProblem(func(grad, x []float64) (float64, error) {
		grad[0] = math.Sqrt(x[0])
		return 7, nil
	})
	assert.Equal(t, 7.0, p.Func([]float64{-1}))
	p.Grad([]float64{0}, []float64{1})
	assert.Equal(t, math.Inf(1), p.Func([]float64{-1}))
}

func TestBackingAwayIsBounded(t *testing.T) {
	calls := 0
	p := optim.GradientProblem(func(grad, x []float64) (float64, error) {
		if calls++; x[0] != 0 {
			return 0, ad.ErrDomain
		}
		grad[0] = 1
		return 0, nil
	})
	_, err := optimize.Minimize(p, []float64{0}, nil, nil)
	assert.ErrorIs(t, err, ad.ErrDomain)
	assert.Equal(t, 1001, calls)

	calls = 0
	_, err = optimize.Minimize(p, []float64{0}, nil, &optimize.CG{})
	assert.ErrorContains(t, err, "MoreThuente")
	assert.Equal(t, 3, calls)
}

func TestValueBesideAnErrorIsNaN(t *testing.T) {
	for _, err := range []error{ad.ErrDomain, errors.New("own")} {
		p := optim.GradientProblem(func(_, _ []float64) (float64, error) { return 3, err })
		assert.True(t, math.IsNaN(p.Func([]float64{1})))
	}
}

func TestNothingIsKeptFromBeforeDataSet(t *testing.T) {
	data := ad.NewData([]float64{1})
	f := func(x []ad.Var) ad.Var { return x[0].Sub(data.Vars(x)[0]).Square() }
	inEveryMode(t, f, []float64{0}, func(t *testing.T, p optimize.Problem) {
		set := func(d float64) { require.NoError(t, data.Set([]float64{d})) }
		minimise := func(start []float64) []float64 {
			result, err := optimize.Minimize(p, start, nil, nil)
			require.NoError(t, err)
			return result.X
		}
		set(1)
		x, grad := minimise([]float64{0}), []float64{0}
		p.Grad(grad, x)
		set(5)
		assert.InDeltaSlice(t, []float64{5}, minimise(x), 1e-9)

		x[0] = 1
		p.Func(x)
		set(2)
		p.Grad(grad, x)
		assert.Equal(t, []float64{-2}, grad)
		set(4)
		assert.Equal(t, 9.0, p.Func(x))
	})
}

func TestNothingIsKeptForTheNextRun(t *testing.T) {
	d := 1.0
	p := optim.Problem(newTape(t), func(x []ad.Var) ad.Var { return x[0].AddConst(-d).Square() })
	x := []float64{1}
	p.Grad([]float64{0}, x)
	d = 5
	result, err := optimize.Minimize(p, x, nil, nil)
	require.NoError(t, err)
	assert.InDelta(t, 5, result.X[0], 1e-9)

	p.Func(x)
	d = 3
	result, err = optimize.Minimize(p, x, &optimize.Settings{InitValues: &optimize.Location{F: 4}, MajorIterations: 1}, nil)
	require.NoError(t, err)
	assert.Equal(t, []float64{-4}, result.Gradient)
}
