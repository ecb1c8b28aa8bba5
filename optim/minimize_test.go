package optim_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

func onTape(t *testing.T, f ad.Func) gradientFunc {
	tape := newTape(t)
	return func(grad, x []float64) (float64, error) { return tape.Gradient(grad, f, x) }
}

func TestMinimizeInEveryMode(t *testing.T) {
	for name, c := range partialProblems {
		shards := ad.NewShards(2, func(_ int, x []ad.Var) ad.Var { return c.f(x) })
		for _, gradient := range []gradientFunc{
			onTape(t, c.f), compile(t, c.f, c.start).Gradient, compile(t, c.f, c.start, ad.WithInterpreter()).Gradient, shards.Gradient,
		} {
			result, err := optim.Minimize(gradient, c.start)
			require.NoError(t, err, name)
			assert.InEpsilonSlice(t, c.want, result.X, 1e-8, name)
		}
		require.NoError(t, shards.Close())
	}
}

func TestUnbounded(t *testing.T) {
	for name, f := range map[string]ad.Func{
		"linear":      ad.Sum,
		"concave":     func(x []ad.Var) ad.Var { return ad.Dot(x, x).Neg() },
		"trough":      func(x []ad.Var) ad.Var { return x[0].Add(x[1].Square()) },
		"slanted":     func(x []ad.Var) ad.Var { return x[0].Add(x[1].Sub(x[0]).Square()) },
		"saddle":      func(x []ad.Var) ad.Var { return x[0].Square().Sub(x[1].Square()) },
		"exponential": func(x []ad.Var) ad.Var { return x[1].Square().Sub(x[0].Exp()) },
		"logarithm":   func(x []ad.Var) ad.Var { return x[1].Square().Sub(x[0].Log()) },
		"pole":        func(x []ad.Var) ad.Var { return x[1].Square().Add(x[0].Log()) },
	} {
		result, err := optim.Minimize(onTape(t, f), []float64{1, 2})
		if assert.ErrorIs(t, err, optim.ErrNoMinimum, "%s: %v", name, result) {
			assert.ErrorContains(t, err, "unbounded", "%s: %v at %v", name, result, result.X)
			assert.Less(t, result.Evaluations, 5000, name)
			assert.False(t, math.IsNaN(floats.Sum(result.X)+result.F), name)
		}
	}
}

func TestAWrongGradientIsNoSuccess(t *testing.T) {
	for _, wrong := range []func(x float64) float64{func(x float64) float64 { return -2 * x }, func(x float64) float64 { return 2*x + 1 }} {
		result, err := optim.Minimize(func(grad, x []float64) (float64, error) {
			grad[0] = wrong(x[0])
			return x[0] * x[0], nil
		}, []float64{0.25})
		require.ErrorIs(t, err, optim.ErrNoMinimum)
		assert.Equal(t, optim.Stalled, result.Status)
	}
}

func TestInfiniteSlopesAtBounds(t *testing.T) {
	result, err := optim.Minimize(onTape(t, func(x []ad.Var) ad.Var {
		return x[0].Sqrt().Add(x[1].Mul(x[1].Log().AddConst(9)))
	}), []float64{3, 3}, optim.WithBounds([]float64{0, 0}, nil))
	require.NoError(t, err)
	assert.Zero(t, result.X[0])
	assert.InEpsilon(t, math.Exp(-10), result.X[1], 1e-6)
}

// Each term of an entropy has no value on its bound, and a minimum very near it.
func TestEntropy(t *testing.T) {
	for n := 190; n <= 210; n += 4 {
		cost := tabulate(n, func(i int) float64 { return float64(i) / 10 })
		program := compile(t, func(x []ad.Var) (sum ad.Var) {
			for i, p := range x {
				sum = sum.Add(p.Mul(p.Log().AddConst(cost[i] - 1)))
			}
			return sum
		}, repeat(1, n))
		for _, lower := range [][]float64{repeat(0, n), nil} {
			result, err := optim.Minimize(program.Gradient, repeat(0.5, n), optim.WithBounds(lower, nil))
			require.NoError(t, err)
			assert.InDeltaSlice(t, tabulate(n, func(i int) float64 { return math.Exp(-cost[i]) }), result.X, 1e-6)
		}
		if testing.Short() {
			break
		}
	}
}

// chainedRosenbrock returns a program and the usual start.
func chainedRosenbrock(t testing.TB, n int) (*ad.Program, []float64) {
	start := tabulate(n, func(i int) float64 { return []float64{-1.2, 1}[i%2] })
	return compile(t, func(x []ad.Var) (sum ad.Var) {
		for i := range n - 1 {
			sum = sum.Add(rosenbrock(x[i:]))
		}
		return sum
	}, start), start
}

func TestMinimizeAllocatesNothingInAnIteration(t *testing.T) {
	program, start := chainedRosenbrock(t, 50)
	for _, bounds := range []optim.Option{optim.WithBounds(nil, nil), optim.WithBounds(repeat(-1, 50), repeat(1.01, 50))} {
		allocations := func(iterations int) float64 {
			return testing.AllocsPerRun(20, func() {
				count := 0
				_, err := optim.Minimize(program.Gradient, start, bounds, optim.WithCallback(func(optim.Iteration) error {
					if count++; count > iterations {
						return assert.AnError
					}
					return nil
				}))
				require.ErrorIs(t, err, assert.AnError)
			})
		}
		assert.InDelta(t, allocations(1), allocations(120), 2) // formatting the error uses a pool
	}
}

// BenchmarkRosenbrock takes one program of 1000 variables to its minimum.
func BenchmarkRosenbrock(b *testing.B) {
	program, start := chainedRosenbrock(b, 1000)
	report := func(b *testing.B, err error, x []float64, iterations int) {
		require.NoError(b, err)
		require.Less(b, floats.Distance(x, repeat(1, len(x)), inf), 1e-6)
		b.ReportMetric(float64(iterations), "iterations")
	}
	b.Run("Minimize", func(b *testing.B) {
		for b.Loop() {
			result, err := optim.Minimize(program.Gradient, start)
			report(b, err, result.X, result.Iterations)
		}
	})
	b.Run("gonum", func(b *testing.B) {
		for b.Loop() {
			result, err := optimize.Minimize(optim.CompiledProblem(program), start, &optimize.Settings{GradientThreshold: 1e-7}, &optimize.LBFGS{})
			report(b, err, result.X, result.MajorIterations)
		}
	})
}
