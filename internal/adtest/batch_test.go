package adtest_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/target"
)

// spread returns n numbers in (0.1, 0.9).
func spread(n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = 0.5 + 0.4*math.Sin(float64(i*i+1))
	}
	return x
}

// batchOf returns the value and the gradient at each point, as a batch gives them.
func batchOf(p *Program, xs []float64) (each [][]float64, err error) {
	_, n := p.Dims()
	values, grads := make([]float64, len(xs)/n), make([]float64, len(xs))
	err = p.Gradients(values, grads, xs)
	for i, value := range values {
		each = append(each, append([]float64{value}, grads[i*n:][:n]...))
	}
	return each, err
}

func requireBatchLikeTape(t *testing.T, p *Program, f Func, xs []float64) {
	t.Helper()
	each, err := batchOf(p, xs)
	require.NoError(t, err)
	_, n := p.Dims()
	for i, got := range each {
		RequireClose(t, EagerGradient(t, f, xs[i*n:][:n]), got, 1e-11)
	}
}

// heron takes the square root of a by a number of steps that depends on it.
func heron(a Var, limit int) Var {
	state := []Var{Const(1)}
	While(state, limit, func(s []Var) bool { return s[0].Square().Sub(a).Abs().Greater(a.Abs().MulConst(1e-14)) },
		func(next, s []Var) { next[0] = s[0].Add(a.Div(s[0])).MulConst(0.5) })
	return state[0]
}

var recurrences = map[string]Func{
	"plain": func(x []Var) (sum Var) {
		a, b := x[0], x[1]
		for i := range 61 {
			a, b = b, a.Mul(x[2]).Add(b.Sin().MulConst(0.1)).AddConst(float64(i%3)) // a contraction, so that rounding dies out
			sum = sum.Add(a.Square().Log1p())
		}
		return sum.Add(b)
	},
	"Loop": func(x []Var) Var {
		state := []Var{x[0], x[1]}
		Loop(state, 41, func(next, s []Var, i Var) {
			next[0], next[1] = s[1], s[0].Mul(x[2]).Add(i.Mul(s[1]).Cos().MulConst(0.01))
		})
		return state[0].Mul(state[1])
	},
	"While": func(x []Var) Var { return heron(x[0].MulConst(20).Exp(), 100).Mul(heron(x[1], 100)).Mul(x[2]) },
	"While in a Loop": func(x []Var) Var {
		state := []Var{x[0]}
		Loop(state, 5, func(next, s []Var, i Var) { next[0] = heron(s[0].Mul(x[1]).Add(i.Mul(x[2])), 50) })
		return state[0]
	},
	"scan and Take": func(x []Var) Var {
		sums := Over(ConstTensor(Ramp(30, 0, 0.1)).Mul(x[0].Tensor()).Sin()).Scan(Var.Add)
		return sums.Take(x[1].MulConst(29).Floor()).Mul(x[2])
	},
}

func TestBatchAgreesWithTheTapeThroughRecurrences(t *testing.T) {
	for name, f := range recurrences {
		t.Run(name, func(t *testing.T) {
			OnEveryBackend(t, func(t *testing.T, opts []Option) {
				p := NewTestProgram(t, f, spread(3), append(opts, WithPreparedOnly())...)
				require.NoError(t, p.Prepare(spread(3), ForGradients))
				for _, points := range []int{0, 1, 3, 63, 64, 131} {
					requireBatchLikeTape(t, p, f, spread(3*points))
				}
				assert.Zero(t, p.Stats().Fallbacks)
			})
			t.Run("shrunk", func(t *testing.T) {
				defer target.Set(target.Shrunk())()
				requireBatchLikeTape(t, NewTestProgram(t, f, spread(3), WithWorkers(3)), f, spread(3*21))
			})
		})
	}
}

func TestBatchDoesNotAllocateOrDependOnTiming(t *testing.T) {
	const points = 5000
	p := NewTestProgram(t, recurrences["plain"], spread(3), WithWorkers(3))
	xs, values, grads := spread(3*points), make([]float64, points), make([]float64, 3*points)
	require.NoError(t, p.Gradients(values, grads, xs))
	first := slices.Clone(grads)
	assert.Zero(t, testing.AllocsPerRun(5, func() { _ = p.Gradients(values, grads, xs) }))
	assert.Equal(t, first, grads)
}

func TestBatchAnswersPointsThatFailAGuard(t *testing.T) {
	calls := 0
	f := func(x []Var) Var {
		if calls++; x[0].Less(Const(0.3)) {
			return x[0].Mul(x[1])
		} else if x[1].Less(Const(0.3)) {
			return x[0].Div(x[1])
		}
		return x[0].Pow(x[1])
	}
	p, xs := NewTestProgram(t, f, floats{0.1, 1}), spread(2*500)
	_, err := batchOf(p, xs)
	require.NoError(t, err)
	assert.Less(t, calls, 20, "the two other paths are compiled, and take the rest of their points")
	requireBatchLikeTape(t, p, f, xs)
	assert.Len(t, p.Stats().Guards, 2)
}

func TestBatchNamesThePointsThatHaveNoAnswer(t *testing.T) {
	refusing, err := NewOp("root", 1, 1, func(y, jac, x []float64) {
		if x[0] < 0 {
			Refuse("negative")
		}
		y[0], jac[0] = math.Sqrt(x[0]), 0.5/math.Sqrt(x[0])
	})
	require.NoError(t, err)
	for name, f := range map[string]Func{
		"While":     func(x []Var) Var { return heron(x[0], 60).Mul(x[1]) },
		"operation": func(x []Var) Var { return refusing.Call(x[0]).Mul(x[1]) },
		"Refuse": func(x []Var) Var {
			if x[0].Less(Const(0)) {
				Refuse("negative")
			}
			return x[0].Sqrt().Mul(x[1])
		},
	} {
		t.Run(name, func(t *testing.T) {
			xs, bad := spread(2*150), []int{0, 70, 71, 149}
			for _, i := range bad {
				xs[2*i] = -2
			}
			each, err := batchOf(NewTestProgram(t, f, floats{1.5, 1}, WithWorkers(2)), xs)
			var failed *BatchError
			require.ErrorAs(t, err, &failed)
			require.ErrorIs(t, err, ErrDomain)
			assert.ErrorContains(t, err, "4 of the points failed, first point 0: ad: ")
			assert.Equal(t, bad, failed.Points)
			assert.Len(t, failed.Errs, len(bad))
			for i, got := range each {
				want := floats{nan, nan, nan}
				if !slices.Contains(bad, i) {
					want = EagerGradient(t, f, xs[2*i:][:2])
				}
				RequireClose(t, want, got, 1e-12)
			}
		})
	}
}

func TestFailingPointsDoNotHoldUpTheOthers(t *testing.T) {
	const points, bad = 200, 64
	positive := func(a Var) Var {
		if a.Less(Const(0)) {
			Refuse("negative")
		}
		return a
	}
	for name, c := range map[string]struct {
		f    Func
		runs int // of the function, for each point that fails
	}{
		"While":  {func(x []Var) Var { return heron(x[0], 60) }, 0},
		"Branch": {func(x []Var) Var { return Branch(func() Var { return positive(x[0]) }) }, 0},
		"guard":  {func(x []Var) Var { return positive(x[0]) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			xs, runs := spread(points), 0
			p := NewTestProgram(t, func(x []Var) Var { runs++; return c.f(x) }, xs[:1])
			ProgramGradient(t, p, xs[:1])
			for i := range bad {
				xs[3*i] = -2
			}
			runs = 0
			_, err := batchOf(p, xs)
			var failed *BatchError
			require.ErrorAs(t, err, &failed)
			require.Len(t, failed.Points, bad)
			for i := range bad {
				_, err := p.Gradient(floats{0}, xs[3*i:][:1])
				require.ErrorIs(t, err, ErrDomain)
				require.EqualError(t, failed.Errs[i], err.Error())
			}
			assert.LessOrEqual(t, runs, c.runs*(2*bad+8), "with the checks that it has not changed")
		})
	}
}

func TestBatchCountsEachFailureOfAGuard(t *testing.T) {
	p := NewTestProgram(t, func(x []Var) Var {
		if x[0].Less(Const(0)) {
			return x[0]
		} else if x[0].Greater(Const(1)) {
			return x[0].Neg()
		}
		return x[0].Square()
	}, floats{0.5}, WithPreparedOnly())
	require.NoError(t, p.Prepare(floats{0.5}, ForGradients))
	require.NoError(t, p.Prepare(floats{-1}), "this path comes first, and has no code for a batch")
	each, err := batchOf(p, floats{-1, -2, 0.5, 2, -3})
	require.NoError(t, err)
	assert.Equal(t, [][]float64{{-1, 1}, {-2, 1}, {0.25, 1}, {-2, -1}, {-3, 1}}, each)
	guards := p.Stats().Guards
	assert.Equal(t, []int64{3, 1}, []int64{guards[0].Failures, guards[1].Failures})
}

func TestEachPointHasItsOwnData(t *testing.T) {
	const points, capacity = 200, 12
	observed, err := NewDataUpTo(floats{1}, capacity)
	require.NoError(t, err)
	weight := NewData(floats{2})
	f := func(x []Var) (sum Var) {
		mask, level := observed.Mask(x), x[0]
		for i, y := range observed.Vars(x) {
			level = Where(mask[i], level.Mul(x[1]).Add(y.Log()), level)
			sum = sum.Add(level.Square().Mul(mask[i]))
		}
		if sum.Greater(Const(20)) {
			return sum.Log()
		}
		return sum.Mul(weight.Vars(x)[0])
	}
	p, xs, rows := NewTestProgram(t, f, floats{1, 1}, WithCheck(1e-11)), spread(2*points), make([][]float64, points)
	for i := range rows {
		rows[i] = Ramp(i%(capacity+1), 0.5, float64(i)/points)
	}
	require.NoError(t, p.SetPointData(observed, rows))
	require.ErrorIs(t, p.SetPointData(observed, [][]float64{{1}, make([]float64, capacity+1)}), ErrShape)
	each, err := batchOf(p, xs)
	require.NoError(t, err)
	RequireClose(t, EagerGradient(t, f, xs[:2]), ProgramGradient(t, p, xs[:2]), 1e-12)
	for i, got := range each {
		require.NoError(t, observed.Set(rows[i]))
		RequireClose(t, EagerGradient(t, f, xs[2*i:][:2]), got, 1e-11)
	}
	_, err = batchOf(p, xs[2:])
	require.ErrorContains(t, err, "there are 199 points, and SetPointData has given data for 200")
	require.NoError(t, p.SetPointData(observed, nil))
	requireBatchLikeTape(t, p, f, xs[2:])
}

func TestBatchOfValuesAndJacobians(t *testing.T) {
	const points = 70
	for _, dims := range [][2]int{{2, 3}, {4, 2}, {40, 35}, {0, 2}} {
		m, n := dims[0], dims[1]
		p, err := CompileVector(func(y, x []Var) {
			last := x[0]
			for i := range y {
				y[i] = last.Mul(x[(i+1)%n]).Cos()
				last = y[i]
			}
		}, m, spread(n))
		require.NoError(t, err)
		xs, ys, alone, jacs := spread(n*points), make([]float64, m*points), make([]float64, m*points), make([]float64, m*n*points)
		require.NoError(t, p.Jacobians(jacs, nil, xs))
		require.NoError(t, p.Jacobians(jacs, ys, xs))
		require.NoError(t, p.BatchValues(alone, xs))
		RequireClose(t, ys, alone, 1e-13)
		y, jac := make([]float64, m), make([]float64, m*n)
		for i := range points {
			require.NoError(t, p.Jacobian(jac, y, xs[i*n:][:n]))
			RequireClose(t, slices.Concat(y, jac), slices.Concat(ys[i*m:][:m], jacs[i*m*n:][:m*n]), 1e-13)
		}
		require.NoError(t, p.Close())
	}
}

func TestBatchRefusesLengthsThatAreNotWholePoints(t *testing.T) {
	p, out := NewTestProgram(t, Rosenbrock, spread(3)), make([]float64, 9)
	for want, err := range map[string]error{
		"xs has length 7, want 3 for each of 2 points":                       p.Gradients(out[:2], out[2:8], spread(7)),
		"grads has length 5, want 3 for each of 2 points":                    p.Gradients(out[:2], out[2:7], spread(6)),
		"xs has length 7, which is not a whole number of points of 3 inputs": p.BatchValues(out[:2], spread(7)),
		"ys has length 3, want 1 for each of 2 points":                       p.Jacobians(out[3:], out[:3], spread(6)),
		"the slices for the values and for the derivatives overlap":          p.Gradients(out[:2], out[1:7], spread(6)),
		"jacs has length 9, want 3 for each of 2 points":                     p.Jacobians(out, nil, spread(6)),
	} {
		require.ErrorIs(t, err, ErrShape)
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, make([]float64, 9), out)
}

func TestResultsMayOverlapThePoints(t *testing.T) {
	for _, n := range []int{3, 600} {
		p := NewTestProgram(t, Rosenbrock, spread(n))
		for _, shift := range []int{0, 1, n - 1, n, n + 1, 2*n - 1, 2 * n} {
			memory := spread(3 * n)
			x, dst := memory[n:2*n], memory[shift:][:n]
			want, wantProduct := EagerGradient(t, Rosenbrock, x), make([]float64, n)
			value, err := p.Gradient(dst, x)
			require.NoError(t, err)
			RequireClose(t, want, append(floats{value}, dst...), 1e-12)

			copy(memory, spread(3*n))
			require.NoError(t, p.HessianVec(wantProduct, spread(n), slices.Clone(x)))
			require.NoError(t, p.HessianVec(dst, spread(n), x))
			assert.Equal(t, wantProduct, dst)
		}
		const points = 70
		memory := spread(n * (points + 1))
		want, err := batchOf(p, memory[:n*points])
		require.NoError(t, err)
		require.NoError(t, p.Gradients(make([]float64, points), memory[n:], memory[:n*points]))
		assert.Equal(t, want[points-1][1:], memory[n*points:])
	}
}

func TestErrorLeavesALongGradientUnchanged(t *testing.T) {
	x, grad := spread(600), make([]float64, 600)
	p := NewTestProgram(t, func(x []Var) Var { return Rosenbrock(x).Mul(heron(x[0], 20)) }, x)
	ProgramGradient(t, p, x)
	x[0] = -1
	_, err := p.Gradient(grad, x)
	require.ErrorIs(t, err, ErrDomain)
	assert.Equal(t, make([]float64, 600), grad)
}
