package solve

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/adtest"
)

func withEachMethod(t *testing.T, test func(t *testing.T, opts ...Option)) {
	t.Run("explicit", func(t *testing.T) { test(t, WithTolerance(1e-9, 1e-11)) })
	t.Run("stiff", func(t *testing.T) { skipIfShort(t); test(t, WithTolerance(1e-9, 1e-11), WithStiff()) })
}

func TestODEMatchesClosedForms(t *testing.T) {
	// y₀ is logistic, and y₁ is driven by the time. The verifier of the compiler takes
	// time in proportion to the limit on steps, so that is low.
	times := []float64{0.5, 1, 1, 2.5}
	closed := func(x []ad.Var) (sum ad.Var) {
		for _, t := range times {
			decayed := x[1].MulConst(times[0] - t).Exp()
			logistic := x[0].Div(x[0].Add(ad.Const(1).Sub(x[0]).Mul(decayed)))
			sum = sum.Add(logistic).Add(x[1].MulConst(t).Sin().Sub(x[1].MulConst(times[0]).Sin()))
		}
		return sum
	}
	withEachMethod(t, func(t *testing.T, opts ...Option) {
		requireSame(t, closed, func(x []ad.Var) ad.Var {
			return ODE(func(dy []ad.Var, t ad.Var, y []ad.Var) {
				dy[0], dy[1] = x[1].Mul(y[0]).Mul(ad.Const(1).Sub(y[0])), x[1].Mul(x[1].Mul(t).Cos())
			}, []ad.Var{x[0], {}}, times, append(opts, WithMaxSteps(300))...).Sum().Scalar()
		}, []float64{0.2, 1.3}, 1e-6)
	})
}

// The solution is 0 throughout, so its own error puts no limit on the steps.
func TestODEAtRest(t *testing.T) {
	withEachMethod(t, func(t *testing.T, opts ...Option) {
		f := func(x []ad.Var) ad.Var {
			return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) {
				dy[0], dy[1] = y[1], x[1].Sub(y[0]).MulConst(9)
			}, []ad.Var{x[0], {}}, []float64{0, 5}, opts...).At(1, 0)
		}
		adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) {
			adtest.RequireClose(t, []float64{0, math.Cos(15), 1 - math.Cos(15)}, mode(t, f, []float64{0, 0}), 1e-6)
		})
	})
}

// The solution has no trace of the fast term, so only the limit makes the steps follow it.
func TestMaxStepSize(t *testing.T) {
	withEachMethod(t, func(t *testing.T, opts ...Option) {
		f := func(x []ad.Var) ad.Var {
			return ODE(func(dy []ad.Var, t ad.Var, _ []ad.Var) { dy[0] = x[0].Mul(t.MulConst(50).Cos()) },
				make([]ad.Var, 1), []float64{0, 1}, append(opts, WithMaxStepSize(0.002))...).At(1, 0)
		}
		adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) {
			adtest.RequireClose(t, []float64{0, math.Sin(50) / 50}, mode(t, f, []float64{0}), 1e-8)
		})
	})
}

func TestMethodsHaveTheirOrders(t *testing.T) {
	f := func(dy []ad.Var, t ad.Var, y []ad.Var) { dy[0] = y[0].Square().Mul(t.Cos()) }
	exact := func(t float64) float64 { return 1 / (2 - math.Sin(t)) }
	for _, m := range []method{dormandPrince, rodas} {
		errorsOf := func(h float64) (actual, estimate float64) {
			var next, errs [1]ad.Var
			m.step(next[:], errs[:], f, ad.Const(0.3), ad.Const(h), []ad.Var{ad.Const(exact(0.3))})
			return next[0].Value() - exact(0.3+h), errs[0].Value()
		}
		longActual, longEstimate := errorsOf(0.02)
		actual, estimate := errorsOf(0.01)
		assert.Greater(t, math.Log2(math.Abs(longActual/actual)), m.errorOrder+0.7)
		assert.InDelta(t, m.errorOrder, math.Log2(longEstimate/estimate), 0.3)
	}
}

// relaxation is y′ = −λ(y − cos ωt) − ω sin ωt, whose solution is cos ωt for any λ.
func relaxation(lambda, omega ad.Var, opts ...Option) ad.Var {
	return ODE(func(dy []ad.Var, t ad.Var, y []ad.Var) {
		dy[0] = omega.Mul(t).Cos().Sub(y[0]).Mul(lambda).Sub(omega.Mul(omega.Mul(t).Sin()))
	}, []ad.Var{ad.Const(1)}, []float64{0, 3}, append(opts, WithMaxSteps(3000))...).At(1, 0)
}

func TestStiff(t *testing.T) {
	skipIfShort(t)
	closed, x := func(x []ad.Var) ad.Var { return x[0].MulConst(3).Cos() }, []float64{0.8}
	f := func(x []ad.Var) ad.Var { return relaxation(ad.Const(1e8), x[0], WithStiff()) }
	inBothForms(t, func(t *testing.T) {
		adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) {
			adtest.RequireClose(t, adtest.EagerGradient(t, closed, x), mode(t, f, x), 1e-6)
		})
		adtest.RequireClose(t, hessian(t, closed, x), hessian(t, f, x), 1e-5)
	})
}

// Were the paths of every stage multiplied, there would be 8⁷.
func TestIfsInTheRightHandSide(t *testing.T) {
	skipIfShort(t)
	// Each y is x₀·t + y(0) up to 1, and then grows at the rate x₀.
	starts := []float64{0.2, 0.5, 0.9}
	closed := func(x []ad.Var) (sum ad.Var) {
		for _, start := range starts {
			sum = sum.Add(x[0].AddConst(start - 1).Exp())
		}
		return sum
	}
	withEachMethod(t, func(t *testing.T, opts ...Option) {
		f := func(x []ad.Var) ad.Var {
			return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) {
				for i := range y {
					if dy[i] = x[0]; y[i].Greater(ad.Const(1)) {
						dy[i] = x[0].Mul(y[i])
					}
				}
			}, ad.ConstTensor(starts).Vars(nil), []float64{0, 1}, opts...).Row(1).Sum().Scalar()
		}
		adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) {
			adtest.RequireClose(t, adtest.EagerGradient(t, closed, []float64{1.2}), mode(t, f, []float64{1.2}), 1e-6)
		})
	})
}

// Under Grad each stage makes new tensors, which are more than a body has operands for.
func TestOuterTensorsInTheRightHandSide(t *testing.T) {
	skipIfShort(t)
	rate := func(x []ad.Var, times func(ad.Tensor)) {
		for _, scale := range []float64{0.5, 0.7, 0.9, 1.1} {
			times(ad.TensorOf(x).MulConst(scale).Cos())
		}
	}
	closed := func(x []ad.Var) ad.Var {
		product := ad.Const(1).Tensor()
		rate(x, func(by ad.Tensor) { product = product.Mul(by) })
		return product.Exp().Sum().Scalar()
	}
	f := func(x []ad.Var) ad.Var {
		return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) {
			product := ad.TensorOf(y)
			rate(x, func(by ad.Tensor) { product = product.Mul(by) })
			product.Vars(dy[:0])
		}, []ad.Var{ad.Const(1), ad.Const(1)}, []float64{0, 1}, WithMaxSteps(100)).Row(1).Sum().Scalar()
	}
	x := []float64{0.3, 0.8}
	p := adtest.NewTestProgram(t, slope(f), []float64{1, 1})
	adtest.RequireClose(t, adtest.EagerGradient(t, slope(closed), x), adtest.ProgramGradient(t, p, x), 1e-6)
}

func TestInfiniteSlopesAtTheStart(t *testing.T) {
	withEachMethod(t, func(t *testing.T, opts ...Option) {
		// y₀ = 2t^1.5/3, and y₁ reaches 1/4 at this time.
		end := 2*math.Ln2 - 1
		y := ODE(func(dy []ad.Var, t ad.Var, y []ad.Var) {
			dy[0], dy[1] = t.Sqrt(), ad.Const(1).Sub(y[1].Sqrt())
		}, make([]ad.Var, 2), []float64{0, end}, opts...)
		adtest.RequireClose(t, []float64{math.Pow(end, 1.5) / 1.5, 0.25}, y.Row(1).Values(nil), 1e-7)
	})
}

func TestTheTimeStaysWithinTheTimes(t *testing.T) {
	table, last := ad.ConstTensor([]float64{2, 2, 2, 2}), math.Nextafter(4, 0)
	withEachMethod(t, func(t *testing.T, opts ...Option) {
		y := ODE(func(dy []ad.Var, t ad.Var, _ []ad.Var) { dy[0] = table.Take(t.Floor()) }, make([]ad.Var, 1), []float64{0.1, last}, opts...)
		assert.InDelta(t, 7.8, y.At(1, 0).Value(), 1e-12)
	})
}

// The probe takes a derivative of the right-hand side, which must not be differentiated in turn.
func TestAnOperationWithOnlyFirstDerivatives(t *testing.T) {
	square, err := ad.NewOp("square", 1, 1, func(y, jac, x []float64) { y[0], jac[0] = x[0]*x[0], 2*x[0] })
	require.NoError(t, err)
	f := func(x []ad.Var) ad.Var {
		return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) {
			for i := range y {
				dy[i] = square.Call(y[i]).Neg()
			}
		}, slices.Repeat(x, 10), []float64{0, 1}, WithMaxSteps(100)).At(1, 9)
	}
	adtest.RequireClose(t, []float64{0.5, 0.25}, adtest.ProgramGradient(t, adtest.NewTestProgram(t, f, []float64{2}), []float64{1}), 1e-7)
}

func TestRobertson(t *testing.T) {
	f := func(x []ad.Var) ad.Var {
		return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) {
			dy[0], dy[2] = y[1].Mul(y[2]).MulConst(1e4).Sub(x[0].Mul(y[0])), y[1].Square().MulConst(3e7)
			dy[1] = dy[0].Add(dy[2]).Neg()
		}, []ad.Var{ad.Const(1), {}, {}}, []float64{0, 40, 4e9}, WithStiff(), WithMaxSteps(1000)).At(1, 0)
	}
	p := adtest.NewTestProgram(t, f, []float64{0.05})
	at := func(k float64) []float64 { return adtest.ProgramGradient(t, p, []float64{k}) }
	assert.InEpsilonSlice(t, []float64{0.7158270687, (at(0.04 + 1e-5)[0] - at(0.04 - 1e-5)[0]) / 2e-5}, at(0.04), 1e-6)
}

func TestODEShapes(t *testing.T) {
	decay := func(dy []ad.Var, _ ad.Var, y []ad.Var) {
		for i := range y {
			dy[i] = y[i].Neg()
		}
	}
	y0 := []ad.Var{ad.Const(0.1), ad.Const(0)}
	assert.Equal(t, []float64{0.1, 0}, ODE(decay, y0, []float64{7}).Values(nil))
	assert.Equal(t, []float64{0.1, 0, 0.1, 0}, ODE(decay, y0, []float64{7, 7}).Values(nil))
	assert.Equal(t, []int{2, 0}, ODE(decay, nil, []float64{0, 1}).Shape())

	late := ODE(decay, y0, []float64{1e15, 1e15 + 1}, WithTolerance(1e-9, 0))
	require.Equal(t, []int{2, 2}, late.Shape())
	adtest.RequireClose(t, []float64{0.1, 0, 0.1 / math.E, 0}, late.Values(nil), 1e-9)
}

func TestODEFailures(t *testing.T) {
	skipIfShort(t)
	const line = "solve/ode_test.go:"
	withEachMethod(t, func(t *testing.T, opts ...Option) {
		blowUp := func(y0 ad.Var) ad.Var {
			return ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) { dy[0] = y[0].Square() }, []ad.Var{y0}, []float64{0, 1, 2}, opts...).At(2, 0)
		}
		requireRefused(t, blowUp, 0.1, 2, "collapsed", line)
		requireRefused(t, blowUp, 0.1, math.NaN(), "collapsed", line)
	})
	requireRefused(t, func(lambda ad.Var) ad.Var { return relaxation(lambda, ad.Const(1)) }, 1, 1e8, "3000 steps", "WithStiff", line)
}

func TestProgramsDoNotAllocate(t *testing.T) {
	inBothForms(t, func(t *testing.T) {
		p := adtest.NewTestProgram(t, func(x []ad.Var) (sum ad.Var) {
			for _, name := range []string{"from a variable", "bracketed", "minimum"} {
				sum = sum.Add(squareRoots[name](x[0]))
			}
			return sum.Add(relaxation(x[0], x[0])).Add(relaxation(x[0], x[0], WithStiff()))
		}, []float64{1})
		x, grad := []float64{1}, []float64{0}
		var err error
		assert.Zero(t, testing.AllocsPerRun(20, func() {
			x[0] += 0.1
			_, err = p.Gradient(grad, x)
		}))
		require.NoError(t, err)
		assert.Zero(t, p.Stats().Fallbacks)
	})
}
