package optim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

// With so many variables, a chain is solved by QR and by sparse Cholesky.
var denseAndSparse = []int{8, 300}

// chain has 2n − 3 residuals that measure differences between near neighbours, with
// noise, and one more that pins x[0] with the given weight. Every tenth may be far out.
func chain(n int, pin, outlier float64) (f ad.VectorFunc, m int) {
	rng := rand.New(rand.NewPCG(1, 2))
	noise := tabulate(2*n-3, func(i int) float64 {
		if i%10 == 4 {
			return outlier
		}
		return 0.01 * rng.NormFloat64()
	})
	return func(r, x []ad.Var) {
		for k, e := range noise {
			i, gap := k/2, 1+k%2
			r[k] = x[i+gap].Sub(x[i]).AddConst(-float64(gap) - e).Asinh()
		}
		r[len(noise)] = x[0].MulConst(pin)
	}, len(noise) + 1
}

func TestCovariance(t *testing.T) {
	for _, n := range denseAndSparse {
		f, m := chain(n, 1, 0)
		program := compileVector(t, f, m, make([]float64, n))
		for fixed := range 2 {
			lower := repeat(-inf, n)
			if fixed == 1 {
				lower[0] = 0.5
			}
			result, err := optim.LeastSquares(program, make([]float64, n), optim.WithBounds(lower, nil))
			require.NoError(t, err)
			got, err := result.Covariance()
			require.NoError(t, err)

			jac := mat.NewDense(m, n, nil)
			require.NoError(t, program.Jacobian(jac.RawMatrix().Data, nil, result.X))
			var want mat.Dense
			free := jac.Slice(0, m, fixed, n)
			want.Mul(free.T(), free)
			require.NoError(t, want.Inverse(&want))
			want.Scale(result.F/float64(m-n+fixed), &want)
			assert.True(t, mat.EqualApprox(&want, got.SliceSym(fixed, n), 1e-10))
			assert.Equal(t, fixed == 1, got.At(0, 0) == 0 && got.At(0, 3) == 0)

			part, err := result.Covariance(5, 2)
			require.NoError(t, err)
			assert.InEpsilon(t, got.At(2, 5), part.At(0, 1), 1e-10)
			_, err = result.Covariance(n)
			assert.ErrorIs(t, err, ad.ErrIndex)
		}
	}
}

func TestRankDeficiency(t *testing.T) {
	check := func(f ad.VectorFunc, m int, start []float64) *optim.Result {
		result, err := optim.LeastSquares(compileVector(t, f, m, start), start)
		require.NoError(t, err)
		assert.Less(t, result.Evaluations, 60)
		_, err = result.Covariance()
		assert.ErrorIs(t, err, ad.ErrDomain)
		assert.ErrorContains(t, err, "rank-deficient")
		return result
	}
	for _, n := range denseAndSparse {
		pinned, m := chain(n, 1, 0)
		want, err := optim.LeastSquares(compileVector(t, pinned, m, make([]float64, n)), make([]float64, n))
		require.NoError(t, err)
		free, _ := chain(n, 0, 0)
		assert.InEpsilon(t, want.F, check(free, m, make([]float64, n)).F, 1e-9)
	}

	product := check(func(r, x []ad.Var) {
		for i := range r {
			r[i] = x[0].Mul(x[1]).MulConst(float64(i)).AddConst(-[]float64{1, 2, 7}[i])
		}
	}, 3, []float64{1, 5, 7})
	assert.InEpsilon(t, 3.2, product.X[0]*product.X[1], 1e-8)
	assert.Equal(t, 7.0, product.X[2], "nothing depends on it")

	sphere := check(func(r, x []ad.Var) { r[0] = ad.Norm(x).AddConst(-1) }, 1, []float64{1, 5, 7})
	assert.Less(t, sphere.F, 1e-20)
}

func TestCovarianceNeedsAFit(t *testing.T) {
	program := compileVector(t, banana, 2, bananaStart)
	result, err := optim.LeastSquares(program, bananaStart)
	require.NoError(t, err)
	_, err = result.Covariance()
	assert.ErrorContains(t, err, "2 residuals for 2 variables")
	result, _ = optim.LeastSquares(program, bananaStart, optim.WithMaxIterations(1))
	_, err = result.Covariance()
	assert.ErrorContains(t, err, "converged")
}

func TestLossesMatchTheirFormulas(t *testing.T) {
	const scale = 0.05
	for name, c := range map[string]struct {
		loss    optim.Loss
		formula func(s ad.Var) ad.Var
	}{
		"Huber": {optim.Huber(scale), func(s ad.Var) ad.Var {
			return ad.Where(s.Step(ad.Const(scale*scale)), s.Sqrt().MulConst(2*scale).AddConst(-scale*scale), s)
		}},
		"Cauchy": {optim.Cauchy(scale), func(s ad.Var) ad.Var { return s.MulConst(1 / (scale * scale)).Log1p().MulConst(scale * scale) }},
	} {
		for _, n := range denseAndSparse {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				f, m := chain(n, 1, 3)
				start := tabulate(n, func(i int) float64 { return float64(i) })
				result, err := optim.LeastSquares(compileVector(t, f, m, start), start,
					optim.WithLoss(c.loss, 6, m-2, 2), optim.WithLoss(c.loss, 0, 6, 1))
				require.NoError(t, err)

				grad := make([]float64, n)
				cost, err := onTape(t, func(x []ad.Var) ad.Var {
					r := make([]ad.Var, m)
					f(r, x)
					sum := ad.Dot(r[m-2:], r[m-2:])
					for i, size := 0, 0; i < m-2; i += size {
						size = 1 + min(i/6, 1)
						sum = sum.Add(c.formula(ad.Dot(r[i:i+size], r[i:i+size])))
					}
					return sum
				})(grad, result.X)
				require.NoError(t, err)
				assert.InEpsilon(t, cost, result.F, 1e-12)
				assert.InDeltaSlice(t, make([]float64, n), grad, 1e-6)
			})
		}
	}
}

func TestBadLosses(t *testing.T) {
	program, huber := compileVector(t, banana, 2, bananaStart), optim.Huber(1)
	for want, opts := range map[string][]optim.Option{
		"r[0:3], of 2":   {optim.WithLoss(huber, 0, 3, 1)},
		"blocks of 0":    {optim.WithLoss(huber, 0, 2, 0)},
		"blocks of 3":    {optim.WithLoss(huber, 0, 2, 3)},
		"two losses":     {optim.WithLoss(huber, 1, 2, 1), optim.WithLoss(huber, 0, 2, 1)},
		"not a positive": {optim.WithLoss(optim.Cauchy(math.NaN()), 0, 2, 1)},
	} {
		_, err := optim.LeastSquares(program, bananaStart, opts...)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPatternThatChanges(t *testing.T) {
	const n = 300
	result, err := optim.LeastSquares(compileVector(t, func(r, x []ad.Var) {
		gap := 1
		if x[0].Greater(ad.Const(1)) {
			gap = 7
		}
		for i := range r {
			r[i] = x[i].Sub(x[max(i-gap, 0)].MulConst(0.5)).AddConst(-2)
		}
	}, n, make([]float64, n)), make([]float64, n))
	require.NoError(t, err)
	assert.InDeltaSlice(t, repeat(4, n), result.X, 1e-9)
}

// These are from Moré, Garbow and Hillstrom, "Testing unconstrained optimization
// software" (1981), with the least costs given there.
func TestHardFitsFromFarAway(t *testing.T) {
	for name, c := range map[string]struct {
		f      ad.VectorFunc
		m      int
		start  []float64
		minima []float64
	}{
		"Freudenstein and Roth": {func(r, x []ad.Var) {
			r[0] = x[1].Neg().AddConst(5).Mul(x[1]).AddConst(-2).Mul(x[1]).Add(x[0]).AddConst(-13)
			r[1] = x[1].AddConst(1).Mul(x[1]).AddConst(-14).Mul(x[1]).Add(x[0]).AddConst(-29)
		}, 2, []float64{0.5, -2}, []float64{0, 48.9842}},
		"Powell badly scaled": {func(r, x []ad.Var) {
			r[0], r[1] = x[0].Mul(x[1]).MulConst(1e4).AddConst(-1), x[0].Neg().Exp().Add(x[1].Neg().Exp()).AddConst(-1.0001)
		}, 2, []float64{0, 1}, []float64{0}},
		"Brown badly scaled": {func(r, x []ad.Var) {
			r[0], r[1], r[2] = x[0].AddConst(-1e6), x[1].AddConst(-2e-6), x[0].Mul(x[1]).AddConst(-2)
		}, 3, []float64{1, 1}, []float64{0}},
		"Jennrich and Sampson": {func(r, x []ad.Var) {
			for i := range r {
				k := float64(i + 1)
				r[i] = x[0].MulConst(k).Exp().Add(x[1].MulConst(k).Exp()).AddConst(-2 - 2*k)
			}
		}, 10, []float64{0.3, 0.4}, []float64{124.362}},
		"Powell singular": {func(r, x []ad.Var) {
			r[0], r[1] = x[0].Add(x[1].MulConst(10)), x[2].Sub(x[3]).MulConst(math.Sqrt(5))
			r[2], r[3] = x[1].Sub(x[2].MulConst(2)).Square(), x[0].Sub(x[3]).Square().MulConst(math.Sqrt(10))
		}, 4, []float64{3, -1, 0, 1}, []float64{0}},
		"Brown and Dennis": {func(r, x []ad.Var) {
			for i := range r {
				s := float64(i+1) / 5
				r[i] = x[0].Add(x[1].MulConst(s)).AddConst(-math.Exp(s)).Square().
					Add(x[2].Add(x[3].MulConst(math.Sin(s))).AddConst(-math.Cos(s)).Square())
			}
		}, 20, []float64{25, 5, -5, -1}, []float64{85822.2}},
		"Brown almost linear": {func(r, x []ad.Var) {
			product := ad.Const(1)
			for i := range r {
				r[i], product = x[i].Add(ad.Sum(x)).AddConst(-11), product.Mul(x[i])
			}
			r[9] = product.AddConst(-1)
		}, 10, repeat(0.5, 10), []float64{0, 1}},
		"Box": {func(r, x []ad.Var) {
			for i := range r {
				s := float64(i+1) / 10
				r[i] = x[0].MulConst(-s).Exp().Sub(x[1].MulConst(-s).Exp()).Sub(x[2].MulConst(math.Exp(-s) - math.Exp(-10*s)))
			}
		}, 10, []float64{0, 10, 20}, []float64{0}},
		"Chebyquad": {func(r, x []ad.Var) {
			for i := range r {
				if r[i] = (ad.Var{}); i%2 == 1 {
					r[i] = ad.Const(1 / float64(i*(i+2)))
				}
			}
			for _, v := range x {
				z := v.MulConst(2).AddConst(-1)
				for i, before, now := 0, ad.Const(1), z; i < len(r); i++ {
					r[i], before, now = r[i].Add(now.DivConst(float64(len(x)))), now, z.Mul(now).MulConst(2).Sub(before)
				}
			}
		}, 8, tabulate(8, func(i int) float64 { return float64(i+1) / 9 }), []float64{3.51687e-3}},
		"boundary value": {func(r, x []ad.Var) {
			h, padded := 1/float64(len(x)+1), append(append([]ad.Var{{}}, x...), ad.Var{})
			for i := range r {
				r[i] = x[i].MulConst(2).Sub(padded[i]).Sub(padded[i+2]).Add(x[i].AddConst(float64(i+1)*h + 1).PowConst(3).MulConst(h * h / 2))
			}
		}, 1000, tabulate(1000, func(i int) float64 { return float64((i+1)*(i-1000)) / (1001 * 1001) }), []float64{0}},
	} {
		program := compileVector(t, c.f, c.m, c.start)
		factors := []float64{1, 10, 100}
		// From farther away, the exponentials of these lead to a plateau.
		if count, ok := map[string]int{"Jennrich and Sampson": 1, "Powell badly scaled": 2, "Box": 2}[name]; ok {
			factors = factors[:count]
		}
		for _, factor := range factors {
			result, err := optim.LeastSquares(program, tabulate(len(c.start), func(i int) float64 { return factor * c.start[i] }))
			assert.NoError(t, err, "%s from %v times the start", name, factor)
			reached := false
			for _, want := range c.minima {
				reached = reached || math.Abs(result.F-want) <= 1e-5*want+1e-20
			}
			assert.True(t, reached, "%s from %v times the start: %v", name, factor, result)
			assert.Less(t, result.Iterations, 200, "%s from %v times the start", name, factor)
		}
	}
}

// The second variable's column is 1e-50 of the first's, so a region that followed
// the columns alone would let only that one move.
func TestAVariableWithNoEffectDoesNotHoldBackTheOthers(t *testing.T) {
	start := []float64{0, 100}
	result, _ := optim.LeastSquares(compileVector(t, func(r, x []ad.Var) {
		r[0], r[1] = x[0].Mul(x[1]).MulConst(1e4).AddConst(-1), x[1].Neg().Exp().AddConst(-1e-4)
	}, 2, start), start, optim.WithMaxIterations(20))
	assert.Less(t, result.F, 2e-8)
}

// The residuals are those of Meyer's thermistor, with exact data.
func TestACurvedValleyTakesFewSteps(t *testing.T) {
	start, want := []float64{0.2, 40000, 2500}, []float64{0.0056, 6181, 345}
	result, err := optim.LeastSquares(compileVector(t, func(r, x []ad.Var) {
		for i := range r {
			s := 50 + 5*float64(i)
			r[i] = x[0].Mul(x[1].Div(x[2].AddConst(s)).Exp()).AddConst(-want[0] * math.Exp(want[1]/(want[2]+s)))
		}
	}, 16, start), start)
	require.NoError(t, err)
	assert.InEpsilonSlice(t, want, result.X, 1e-8)
	assert.Less(t, result.Iterations, 130)
}
