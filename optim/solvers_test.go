package optim_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/optimize/functions"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

var inf = math.Inf(1)

// A solver minimises the sum of squares of m residuals. It calls visit, unless
// that is nil, at each point that it evaluates, and takes its error as the function's.
type solver func(f ad.VectorFunc, m int, start []float64, visit func(x []float64) error, opts ...optim.Option) (*optim.Result, error)

// visiting returns f with its inputs passed through an operation that calls visit.
func visiting(f ad.VectorFunc, visit func(x []float64) error, armed *bool) ad.VectorFunc {
	if visit == nil {
		return f
	}
	op := ad.NewTensorOp(ad.TensorRule{
		Name:  "visit",
		Shape: func(in [][]int) ([]int, error) { return in[0], nil },
		Eval: func(out []float64, in [][]float64, _ [][]int) error {
			if copy(out, in[0]); !*armed {
				return nil
			}
			return visit(in[0])
		},
		Reverse: func(adjoints []ad.Tensor, adjoint, _ ad.Tensor, _ []ad.Tensor) { adjoints[0] = adjoint },
	})
	return func(r, x []ad.Var) { f(r, op.Apply(ad.TensorOf(x)).Vars(nil)) }
}

func withEachSolver(t *testing.T, test func(*testing.T, solver)) {
	for _, name := range []string{"Minimize", "LeastSquares"} {
		t.Run(name, func(t *testing.T) {
			test(t, func(f ad.VectorFunc, m int, start []float64, visit func([]float64) error, opts ...optim.Option) (*optim.Result, error) {
				armed, traced := false, repeat(1, len(start))
				f = visiting(f, visit, &armed)
				residuals := compileVector(t, f, m, traced)
				sum := compile(t, func(x []ad.Var) ad.Var {
					r := make([]ad.Var, m)
					f(r, x)
					return ad.Dot(r, r)
				}, traced)
				if armed = true; name == "Minimize" {
					return optim.Minimize(sum.Gradient, start, opts...)
				}
				return optim.LeastSquares(residuals, start, opts...)
			})
		})
	}
}

func banana(r, x []ad.Var) { r[0], r[1] = x[1].Sub(x[0].Square()).MulConst(10), x[0].AddConst(-1) }

var bananaStart = []float64{-1.2, 1}

func bananaAt(x []float64) float64 { return functions.ExtendedRosenbrock{}.Func(x) }

func TestBounds(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		for name, c := range map[string]struct{ lower, upper, start, want []float64 }{
			"inactive":      {[]float64{-2, -2}, []float64{2, 2}, bananaStart, []float64{1, 1}},
			"active":        {nil, []float64{0.5, inf}, bananaStart, []float64{0.5, 0.25}},
			"start outside": {[]float64{1.5, -inf}, nil, []float64{-inf, 7}, []float64{1.5, 2.25}},
			"fixed":         {[]float64{3, -inf}, []float64{3, inf}, bananaStart, []float64{3, 9}},
			"all fixed":     {[]float64{3, 4}, []float64{3, 4}, bananaStart, []float64{3, 4}},
			"corner":        {[]float64{2, -5}, []float64{5, 1}, []float64{4, -4}, []float64{2, 1}},
			"on the bound":  {[]float64{1, 1}, nil, []float64{4, 4}, []float64{1, 1}},
		} {
			start := slices.Clone(c.start)
			result, err := solve(banana, 2, start, func(x []float64) error {
				for i := range x {
					assert.False(t, c.lower != nil && x[i] < c.lower[i] || c.upper != nil && x[i] > c.upper[i], "%s: %v", name, x)
				}
				return nil
			}, optim.WithBounds(c.lower, c.upper))
			require.NoError(t, err, name)
			assert.InDeltaSlice(t, c.want, result.X, 1e-7, name)
			assert.Equal(t, c.start, start)
		}
	})
}

// At a minimum in a box, each derivative is 0 or points out.
func TestRandomBoxesMeetTheOptimalityConditions(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		rng, trials := rand.New(rand.NewPCG(1, 2)), 150
		if testing.Short() {
			trials = 8
		}
		for trial := range trials {
			n := 1 + rng.IntN([]int{5, 20, 5, 300}[trial%4])
			m := 1 + rng.IntN(3*n)
			normal := func(int) float64 { return rng.NormFloat64() }
			unit := tabulate(n, func(int) float64 { return math.Pow(10, float64(trial%3)*normal(0)) })
			reads, a, b := tabulate(3*m, func(int) float64 { return float64(rng.IntN(n)) }), tabulate(3*m, normal), tabulate(m, normal)
			f := func(r, x []ad.Var) {
				for i := range r {
					var sum ad.Var
					for k := 3 * i; k < 3*i+3; k++ {
						sum = sum.Add(x[int(reads[k])].MulConst(a[k] / unit[int(reads[k])]))
					}
					r[i] = sum.Add(sum.Sin().MulConst(0.3)).AddConst(b[i])
				}
			}
			lower := tabulate(n, func(j int) float64 { return []float64{-inf, 0, -0.3 * unit[j]}[rng.IntN(3)] })
			upper := tabulate(n, func(j int) float64 { return []float64{inf, 0.2 * unit[j], unit[j]}[rng.IntN(3)] })
			result, err := solve(f, m, tabulate(n, func(j int) float64 { return normal(0) * unit[j] }), nil, optim.WithBounds(lower, upper))
			if !assert.NoError(t, err, "trial %d, %d×%d: %v", trial, m, n, result) {
				continue
			}

			p, r, grad := compileVector(t, f, m, result.X), make([]float64, m), make([]float64, n)
			require.NoError(t, p.Values(r, result.X))
			require.NoError(t, p.TransposeVec(grad, result.X, r))
			var worst float64
			for j, x := range result.X {
				worst = max(worst, math.Abs(min(max(x-grad[j]*unit[j]*unit[j], lower[j]), upper[j])-x)/unit[j])
			}
			assert.Less(t, worst, 1e-5, "trial %d, %d×%d: %v", trial, m, n, result)
		}
	})
}

func TestUnitsDoNotMatter(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		for _, c := range [][3]float64{{1e-9, 1e9, 1}, {1e-12, 1e-12, 1}, {1e12, 1e12, 1}, {1, 1, 1e-40}, {1, 1, 1e40}, {1e6, 1e-20, 1e-10}} {
			for _, start := range [][]float64{{-1.2 * c[0], c[1]}, {0, 0}} {
				result, err := solve(func(r, x []ad.Var) {
					banana(r, []ad.Var{x[0].MulConst(1 / c[0]), x[1].MulConst(1 / c[1])})
					r[0], r[1], r[2] = r[0].MulConst(c[2]), r[1].MulConst(c[2]), ad.Const(c[2])
				}, 3, start, nil)
				if assert.NoError(t, err, "%v from %v", c, start) {
					assert.InDeltaSlice(t, []float64{1, 1}, []float64{result.X[0] / c[0], result.X[1] / c[1]}, 1e-6, "%v from %v: %v", c, start, result)
				}
			}
		}
	})
}

func TestAHugeConstantDoesNotEndTheRunEarly(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		result, err := solve(func(r, x []ad.Var) { banana(r, x); r[2] = ad.Const(1e6) }, 3, bananaStart, nil)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float64{1, 1}, result.X, 1e-5)
	})
}

func TestSolversBackAway(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		result, err := solve(func(r, x []ad.Var) { r[0] = x[0].AddConst(-5).Log().AddConst(9) }, 1, []float64{5.5}, nil)
		require.NoError(t, err)
		assert.InEpsilon(t, 5+math.Exp(-9), result.X[0], 1e-10)

		refused := 0
		result, err = solve(banana, 2, bananaStart, func(x []float64) error {
			if x[1] < -0.1 || x[1] > 1.2 {
				refused++
				return ad.ErrDomain
			}
			return nil
		})
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float64{1, 1}, result.X, 1e-7)
		assert.Positive(t, refused)
	})
}

func TestTheEdgeOfTheDomainIsNoMinimum(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		result, err := solve(func(r, x []ad.Var) { r[0] = x[0] }, 1, []float64{3}, func(x []float64) error {
			if x[0] < 2 {
				return ad.ErrDomain
			}
			return nil
		})
		require.ErrorIs(t, err, optim.ErrNoMinimum)
		assert.Equal(t, optim.Stalled, result.Status)
		assert.InDelta(t, 2, result.X[0], 1e-9)
	})
}

func TestStarts(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		log := func(r, x []ad.Var) { r[0] = x[0].Log() }
		for _, start := range []float64{-1, 0, math.NaN(), inf} {
			result, err := solve(log, 1, []float64{start}, nil)
			assert.ErrorIs(t, err, ad.ErrDomain)
			assert.ErrorContains(t, err, "start")
			assert.Nil(t, result)
		}
		result, err := solve(log, 1, []float64{-1}, nil, optim.WithBounds([]float64{0}, nil))
		require.NoError(t, err, "moved to a bound at which there is no value")
		assert.InDelta(t, 1, result.X[0], 1e-9)

		result, err = solve(log, 1, []float64{1}, nil)
		require.NoError(t, err)
		assert.Equal(t, "converged: f = 0 after 0 iterations and 1 evaluations", result.String())

		result, err = solve(func(r, _ []ad.Var) { r[0] = ad.Const(2) }, 1, nil, nil)
		require.NoError(t, err)
		assert.Equal(t, 4.0, result.F)
	})
}

func TestAMinimumFarBelowTheStart(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		result, err := solve(func(r, x []ad.Var) { r[0], r[1] = x[0].MulConst(1e14).Log(), x[1].AddConst(-1) }, 2, []float64{1, 3}, nil)
		require.NoError(t, err)
		assert.InEpsilonSlice(t, []float64{1e-14, 1}, result.X, 1e-6)
	})
}

// The start is so bad that the amplitude first falls by many orders of magnitude.
// Its steps are then small beside its start, but the run is far from over.
func TestAnAmplitudeThatCollapses(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		for _, rate := range []float64{4, 12} {
			result, err := solve(func(r, x []ad.Var) {
				for i := range r {
					s := 9 + float64(i)/10
					r[i] = x[0].Mul(x[1].MulConst(s).Exp()).AddConst(-math.Exp(s - 9))
				}
			}, 10, []float64{1, rate}, nil)
			assert.True(t, err != nil || result.F < 1e-20, "from the rate %v: %v", rate, result)
		}
	})
}

// The variable is a time in seconds since 1970, and the peak is a few seconds wide.
func TestANarrowMinimumFarFromZero(t *testing.T) {
	const epoch = 1.7e9
	withEachSolver(t, func(t *testing.T, solve solver) {
		result, err := solve(func(r, x []ad.Var) {
			for i := range r {
				s := float64(i)
				r[i] = x[0].AddConst(-epoch - s).Square().MulConst(-0.1).Exp().Mul(x[1]).AddConst(-2 * math.Exp(-0.1*(s-4.3)*(s-4.3)))
			}
		}, 10, []float64{epoch + 3, 1}, nil)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float64{epoch + 4.3, 2}, result.X, 1e-5)
	})
}

func TestAnInfiniteSlopeOnABound(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		for _, n := range denseAndSparse {
			for name, c := range map[string]struct{ target, start, upper, want float64 }{
				"at the minimum":      {-1, 1, inf, 0},
				"at the start":        {2, 0, inf, 4},
				"of a fixed variable": {0, 0, 0, 0},
			} {
				lower, upper := repeat(-inf, n), repeat(inf, n)
				lower[0], upper[0] = 0, c.upper
				result, err := solve(func(r, x []ad.Var) {
					r[0] = x[0].Sqrt().AddConst(-c.target)
					for i := 1; i < n; i++ {
						r[i] = x[i].Add(x[0]).AddConst(-2)
					}
				}, n, repeat(c.start, n), nil, optim.WithBounds(lower, upper))
				require.NoError(t, err, name)
				assert.InDeltaSlice(t, []float64{c.want, 2 - c.want}, result.X[:2], 1e-7, name)
			}
		}
	})
}

func TestSingularMinima(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		for _, centre := range []float64{0, 3} {
			for _, floor := range []float64{0, 1} {
				result, err := solve(func(r, x []ad.Var) { r[0] = x[0].AddConst(-centre).Square().AddConst(floor) }, 1, []float64{0.7}, nil)
				require.NoError(t, err, "%v, %v", centre, floor)
				assert.InDelta(t, centre, result.X[0], 1e-6)
				assert.Less(t, result.Evaluations, 300)
			}
		}
	})
}

func TestBadOptions(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		for want, opt := range map[string]optim.Option{
			"1 lower and 2 upper bounds for 2":                  optim.WithBounds([]float64{0}, nil),
			"lower bound 2 and the upper bound 1 of variable 1": optim.WithBounds([]float64{0, 2}, []float64{1, 1}),
			"lower bound NaN":                                   optim.WithBounds([]float64{0, math.NaN()}, nil),
			"lower bound +Inf":                                  optim.WithBounds([]float64{0, inf}, nil),
			"iterations is -1":                                  optim.WithMaxIterations(-1),
			"tolerance is NaN":                                  optim.WithTolerance(math.NaN()),
			"the context":                                       optim.WithContext(nil), //nolint:staticcheck // the mistake under test
			"loss":                                              optim.WithLoss(optim.Huber(0), 0, 2, 1),
		} {
			result, err := solve(banana, 2, bananaStart, nil, opt)
			assert.ErrorContains(t, err, want)
			assert.Nil(t, result)
		}
	})
	_, err := optim.Minimize(nil, bananaStart)
	assert.ErrorContains(t, err, "nil")
	_, err = optim.LeastSquares(nil, bananaStart)
	assert.ErrorContains(t, err, "nil")
	_, err = optim.LeastSquares(compileVector(t, banana, 2, bananaStart), []float64{1})
	assert.ErrorIs(t, err, ad.ErrShape)
}

func TestARunThatIsCutShortKeepsItsBestPoint(t *testing.T) {
	errOwn := errors.New("own")
	withEachSolver(t, func(t *testing.T, solve solver) {
		check := func(status optim.Status, cause error, visit func([]float64) error, opts ...optim.Option) *optim.Result {
			result, err := solve(banana, 2, bananaStart, visit, opts...)
			require.ErrorIs(t, err, cause)
			assert.ErrorContains(t, err, status.String())
			assert.Equal(t, status, result.Status)
			assert.InEpsilon(t, bananaAt(result.X), result.F, 1e-12)
			assert.Less(t, result.F, bananaAt(bananaStart))
			return result
		}
		after := func(calls int, f func() error) func([]float64) error {
			return func([]float64) error {
				if calls--; calls < 0 {
					return f()
				}
				return nil
			}
		}
		assert.Equal(t, 3, check(optim.IterationLimit, optim.ErrNoMinimum, nil, optim.WithMaxIterations(3)).Iterations)
		for calls := 8; calls < 14; calls++ {
			check(optim.Failed, errOwn, after(calls, func() error { return errOwn }))
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		check(optim.Cancelled, context.Canceled, after(9, func() error { cancel(); return nil }), optim.WithContext(ctx))
		stop := after(4, func() error { return errOwn })
		callback := optim.WithCallback(func(it optim.Iteration) error { return stop(it.X) })
		assert.Equal(t, 4, check(optim.Cancelled, errOwn, nil, callback).Iterations)

		result, err := solve(banana, 2, bananaStart, nil, optim.WithContext(ctx))
		assert.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, bananaStart, result.X)
		assert.True(t, math.IsNaN(result.F))
	})
}

func TestProgressAndTolerance(t *testing.T) {
	withEachSolver(t, func(t *testing.T, solve solver) {
		quartic := func(r, x []ad.Var) { r[0] = x[0].AddConst(-2).Square() }
		var out strings.Builder
		exact, err := solve(quartic, 1, []float64{5}, nil, optim.WithProgress(&out), optim.WithTolerance(0))
		require.NoError(t, err)
		assert.InDelta(t, 2, exact.X[0], 1e-13)
		assert.Regexp(t, `^iteration 0 +evaluations 1 +f 81 +gradient 1.08e\+02\n`, out.String())
		assert.Equal(t, exact.Iterations+1, strings.Count(out.String(), "\n"))

		rough, err := solve(quartic, 1, []float64{5}, nil, optim.WithTolerance(1e-2))
		require.NoError(t, err)
		assert.InDelta(t, 2, rough.X[0], 0.05)
		assert.Less(t, rough.Iterations, exact.Iterations/2)
	})
}
