package solve

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/linalg"
)

// root1 solves one equation.
func root1(guess ad.Var, f func(z ad.Var) ad.Var, opts ...Option) ad.Var {
	z := []ad.Var{guess}
	Root(z, func(r, z []ad.Var) { r[0] = f(z[0]) }, opts...)
	return z[0]
}

func squareIs(a ad.Var) func(ad.Var) ad.Var {
	return func(z ad.Var) ad.Var { return z.Square().Sub(a) }
}

// squareRoots are ways to find the square root of a.
var squareRoots = map[string]func(a ad.Var) ad.Var{
	"from a constant": func(a ad.Var) ad.Var { return root1(ad.Const(30), squareIs(a)) },
	"from a variable": func(a ad.Var) ad.Var { return root1(a.Exp(), squareIs(a)) },
	"from the root":   func(a ad.Var) ad.Var { return root1(a.Sqrt(), squareIs(a)) },
	"bracketed":       func(a ad.Var) ad.Var { return Bracketed(squareIs(a), 0, 100) },
	"minimum": func(a ad.Var) ad.Var {
		z := []ad.Var{ad.Const(0.01)} // where it is concave
		Minimum(z, func(z []ad.Var) ad.Var { return squareIs(a)(z[0]).Square().AddConst(3) })
		return z[0].Abs()
	},
	"by the user's bisection": func(a ad.Var) ad.Var {
		ends := []ad.Var{{}, ad.Const(100)}
		ad.Loop(ends, 60, func(next, ends []ad.Var, _ ad.Var) {
			copy(next, ends)
			if mid := midpoint(ends[0], ends[1]); mid.Square().Less(a) {
				next[0] = mid
			} else {
				next[1] = mid
			}
		})
		Implicit(ends[:1], func(r, z []ad.Var) { r[0] = squareIs(a)(z[0]) })
		return ends[0]
	},
}

func TestSquareRoots(t *testing.T) {
	for name, sqrt := range squareRoots {
		t.Run(name, func(t *testing.T) {
			of := func(sqrt func(ad.Var) ad.Var) ad.Func {
				return func(x []ad.Var) ad.Var { return sqrt(x[0].Mul(x[1])).Mul(x[1]) }
			}
			requireSame(t, of(ad.Var.Sqrt), of(sqrt), []float64{1.7, 0.9}, 1e-12)
		})
	}
}

// A fixed number of Newton corrections would be exact only to some order.
func TestEveryOrder(t *testing.T) {
	closed := func(x []ad.Var) ad.Var { return x[0].Sqrt() }
	f := func(x []ad.Var) ad.Var { return root1(ad.Const(2), squareIs(x[0])) }
	for order := 2; order <= 5 && (order <= 3 || !testing.Short()); order++ {
		closed, f = slope(closed), []wrapper{slope, tangent}[order%2](f)
		adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) {
			adtest.RequireClose(t, adtest.EagerGradient(t, closed, []float64{0.8}), mode(t, f, []float64{0.8}), 1e-12)
		})
	}
}

func TestSystem(t *testing.T) {
	// The first equation lacks the first unknown, so the rows must be exchanged.
	f := func(x []ad.Var) ad.Var {
		z := []ad.Var{ad.Const(1), ad.Const(1), ad.Const(1)}
		Root(z, func(r, z []ad.Var) {
			r[0] = z[1].Mul(z[2]).Sub(x[0])
			r[1] = z[2].Exp().Sub(x[1].AddConst(2))
			r[2] = z[0].Mul(x[1]).Sub(z[1].Square()).MulConst(1e9)
		})
		return z[0].Add(z[1].Sin())
	}
	closed := func(x []ad.Var) ad.Var {
		z := x[0].Div(x[1].AddConst(2).Log())
		return z.Square().Div(x[1]).Add(z.Sin())
	}
	inBothForms(t, func(t *testing.T) { requireSame(t, closed, f, []float64{1.3, 0.6}, 1e-11) })
}

func TestMinimumOfAValley(t *testing.T) {
	f := func(x []ad.Var) ad.Var {
		z := []ad.Var{ad.Const(-1.2), ad.Const(3)}
		Minimum(z, func(z []ad.Var) ad.Var {
			return z[0].Sub(x[0]).Square().Add(z[1].Sub(x[1].Mul(z[0].Square())).Square().MulConst(100))
		})
		return z[1]
	}
	closed := func(x []ad.Var) ad.Var { return x[1].Mul(x[0].Square()) }
	// Each order multiplies the rounding by the condition number, which is about 3000.
	inBothForms(t, func(t *testing.T) { requireSame(t, closed, f, []float64{1.1, 0.9}, 1e-8) })
}

func TestLargeSystem(t *testing.T) {
	skipIfShort(t)
	const n = 40
	f := func(x []ad.Var) ad.Var {
		term := func(z []ad.Var, i int) ad.Var { return z[i].MulConst(3).Add(z[i].Exp()).Sub(z[(i+1)%n]) }
		z, want := make([]ad.Var, n), make([]ad.Var, n)
		for i := range want {
			want[i] = x[0].MulConst(float64(i)).Sin()
		}
		Root(z, func(r, z []ad.Var) {
			for i := range r {
				r[i] = term(z, i).Sub(term(want, i))
			}
		})
		return z[7]
	}
	closed, x := func(x []ad.Var) ad.Var { return x[0].MulConst(7).Sin() }, []float64{0.3}
	adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) {
		adtest.RequireClose(t, adtest.EagerGradient(t, closed, x), mode(t, f, x), 1e-11)
	})
	adtest.RequireClose(t, hessian(t, closed, x), hessian(t, f, x), 1e-11)
}

func TestRootWithinARoot(t *testing.T) {
	f := func(x []ad.Var) ad.Var {
		return root1(ad.Const(1), func(z ad.Var) ad.Var {
			return root1(ad.Const(1), squareIs(z.Square().Add(z.Exp()))).Sub(x[0].AddConst(1))
		})
	}
	closed := func(x []ad.Var) ad.Var {
		return root1(ad.Const(1), func(z ad.Var) ad.Var { return z.Square().Add(z.Exp()).Sub(x[0].AddConst(1).Square()) })
	}
	requireSame(t, closed, f, []float64{0.7}, 1e-11)
}

func TestHardEquations(t *testing.T) {
	type of = func(z, a ad.Var) ad.Var
	branching := func(z, a ad.Var) ad.Var {
		if z.Less(ad.Const(1)) {
			return z.Sub(a)
		}
		return z.MulConst(3).SubConst(2).Sub(a)
	}
	for name, c := range map[string]struct {
		residual             of
		guess, lo, hi, a     float64
		wantRoot, derivative float64
	}{
		"Newton diverges":   {func(z, a ad.Var) ad.Var { return z.Sub(a).Atan() }, 50, -99, 999, 2, 2, 1},
		"a step gives NaN":  {func(z, a ad.Var) ad.Var { return z.Log().Add(a) }, 9, 0, 9, 3, math.Exp(-3), -math.Exp(-3)},
		"a step overflows":  {func(z, a ad.Var) ad.Var { return z.Exp().Sub(a) }, -30, -999, 9999, 2, math.Ln2, 0.5},
		"below tolerance":   {func(z, a ad.Var) ad.Var { return z.Square().Sub(a.MulConst(1e-30)) }, 1, 0, 1, 4, 2e-15, 0.25e-15},
		"huge":              {func(z, a ad.Var) ad.Var { return z.Square().Sub(a.MulConst(1e30)) }, 1, 0, 1e20, 4, 2e15, 0.25e15},
		"a wide bracket":    {func(z, a ad.Var) ad.Var { return z.Square().Sub(a) }, 1, 0, 1e150, 4, 2, 0.25},
		"falling":           {func(z, a ad.Var) ad.Var { return a.Sub(z.Sinh()) }, 5, -7, 7, 1, math.Asinh(1), math.Sqrt(0.5)},
		"a pole midway":     {func(z, a ad.Var) ad.Var { return z.Tan().Add(z.MulConst(4 / math.Pi)).Sub(a) }, 1, 0, math.Pi, 2, math.Pi / 4, 1 / (2 + 4/math.Pi)},
		"at the end":        {func(z, a ad.Var) ad.Var { return z.Square().Sub(a) }, 2, 0, 2, 4, 2, 0.25},
		"an if in the body": {branching, -5, -5, 5, 4, 2, 1. / 3},
	} {
		t.Run(name, func(t *testing.T) {
			for _, solver := range []func(func(ad.Var) ad.Var) ad.Var{
				func(f func(ad.Var) ad.Var) ad.Var { return root1(ad.Const(c.guess), f) },
				func(f func(ad.Var) ad.Var) ad.Var { return Bracketed(f, c.lo, c.hi) },
			} {
				f := func(x []ad.Var) ad.Var { return solver(func(z ad.Var) ad.Var { return c.residual(z, x[0]) }) }
				adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) {
					assert.InEpsilonSlice(t, []float64{c.wantRoot, c.derivative}, mode(t, f, []float64{c.a}), 1e-8)
				})
			}
		})
	}
}

// Rounding leaves a residual at each kink, and the Jacobian is steady on only one side.
func TestRootsAtKinks(t *testing.T) {
	for i := 1; i <= 200; i++ {
		kink, miss := ad.Const(0.1*float64(i/4+1)), []float64{-1e-18, 1e-18}[i%2]
		f := func(z ad.Var) ad.Var {
			if z.Less(kink) || i%4 < 2 && z.LessEq(kink) {
				return z.Sub(kink).AddConst(miss)
			}
			return z.Sub(kink).MulConst(3).AddConst(miss)
		}
		own := []ad.Var{kink}
		Implicit(own, func(r, z []ad.Var) { r[0] = f(z[0]) })
		for _, root := range []ad.Var{root1(ad.Const(9), f), root1(ad.Const(-9), f), Bracketed(f, 0, 9)} {
			assert.InEpsilon(t, kink.Value(), root.Value(), 1e-15)
		}
	}
}

func TestInversesAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	inBothForms(t, func(t *testing.T) {
		for n := 1; n <= 6; n++ {
			cells := make([]float64, n*n)
			for i := range cells {
				cells[i] = rng.NormFloat64()
			}
			a := ad.ConstTensor(cells, n, n)
			adtest.RequireClose(t, identity(n).Values(nil), invert(a, largest).MatMul(a).Values(nil), 1e-11)

			// What positive inverts differs only by a diagonal that is not negative.
			a = a.Add(a.Permute(1, 0))
			added := invert(invert(a, positive), largest).Sub(a)
			adtest.RequireClose(t, added.Abs().Mul(identity(n)).Values(nil), added.Values(nil), 1e-7)
		}
	})
}

func TestNoSolution(t *testing.T) {
	scalar := func(solver func([]ad.Var, ad.VectorFunc, ...Option), guess float64, f func(z, a ad.Var) ad.Var) func(ad.Var) ad.Var {
		return func(a ad.Var) ad.Var {
			z := []ad.Var{ad.Const(guess)}
			solver(z, func(r, z []ad.Var) { r[0] = f(z[0], a) })
			return z[0]
		}
	}
	square := func(z, a ad.Var) ad.Var { return z.Square().Sub(a) }
	bracketed := func(f func(z, a ad.Var) ad.Var) func(ad.Var) ad.Var {
		return func(a ad.Var) ad.Var { return Bracketed(func(z ad.Var) ad.Var { return f(z, a) }, 0, 3) }
	}
	dependent := func(a ad.Var) ad.Var {
		z := make([]ad.Var, 2)
		Root(z, func(r, z []ad.Var) {
			r[0], r[1] = z[0].MulConst(0.1).Add(z[1].MulConst(0.3)).SubConst(1), z[0].MulConst(0.7).Add(z[1].Mul(a)).SubConst(7)
		})
		return z[0]
	}
	minimum := func(guess float64) func(ad.Var) ad.Var {
		return func(a ad.Var) ad.Var {
			z := []ad.Var{ad.Const(1), ad.Const(guess)}
			Minimum(z, func(z []ad.Var) ad.Var { return z[0].Square().Add(a.Mul(z[1].Square())) })
			return z[1]
		}
	}
	const line = "solve/root_test.go:"
	for name, c := range map[string]struct {
		f         func(ad.Var) ad.Var
		good, bad float64
		words     string
	}{
		"no root":          {scalar(Root, 3, square), 2, -1, "no convergence in 200 steps"},
		"too few steps":    {func(a ad.Var) ad.Var { return root1(ad.Const(3), squareIs(a), WithMaxSteps(6)) }, 8, 1e4, "no convergence in 6 steps"},
		"double root":      {scalar(Root, 3, square), 2, 0, "singular"},
		"NaN":              {scalar(Root, 3, square), 2, math.NaN(), "not finite"},
		"singular":         {dependent, 1, 2.1, "at the guess, the Jacobian is singular"},
		"not a root":       {scalar(Implicit, 2, square), 4, 4.001, "not a root"},
		"implicit, flat":   {scalar(Implicit, 0, ad.Var.Mul), 1, 0, "singular"},
		"no sign change":   {bracketed(square), 2, 10, "no sign change from 0 to 3"},
		"NaN at the ends":  {bracketed(square), 2, math.NaN(), "no sign change"},
		"flat at the end":  {bracketed(square), 2, 0, "slope"},
		"pole":             {bracketed(func(z, a ad.Var) ad.Var { return ad.Where(a, z.SubConst(1.1).Recip(), z.Sub(a).SubConst(1)) }), 0, 1, "pole"},
		"jump":             {bracketed(func(z, a ad.Var) ad.Var { return z.SubConst(1.1).Add(a.Copysign(z.SubConst(1.1))) }), 0, 1, "jump"},
		"double root at 1": {scalar(Root, 3, func(z, a ad.Var) ad.Var { return square(z.SubConst(1), a) }), 2, 0, "singular"},
		"triple root at 1": {bracketed(func(z, a ad.Var) ad.Var { return z.SubConst(1).PowConst(3).Sub(a) }), 2, 0, "slope"},
		"a domain's edge":  {scalar(Root, 1+1e-15, func(z, a ad.Var) ad.Var { return z.SubConst(1).Sqrt().Sub(a) }), 1, -0.01, "no root"},
		"implicit, a pole": {scalar(Implicit, math.Pi/2, func(z, a ad.Var) ad.Var { return ad.Where(a, z.Tan(), z.SubConst(math.Pi/2)) }), 0, 1, "pole"},
		"implicit, double": {scalar(Implicit, 1e-11, func(z, a ad.Var) ad.Var { return z.Mul(z.Add(a)) }), 1, 0, "multiple root"},
		"from a pole":      {scalar(Root, math.Pi/2, func(z, a ad.Var) ad.Var { return ad.Where(a, z.Tan().Square().AddConst(1), z) }), 0, 1, "no root"},
		"saddle":           {minimum(0), 1, -1, "positive definite"},
		"unbounded":        {minimum(1), 1, -1, "no minimum"},
	} {
		t.Run(name, func(t *testing.T) { requireRefused(t, c.f, c.good, c.bad, c.words, line) })
	}
}

func TestFailureOnAnUntakenSide(t *testing.T) {
	f := func(x []ad.Var) ad.Var {
		return ad.Branch(func() ad.Var {
			if x[0].Greater(ad.Var{}) {
				return root1(ad.Const(1), squareIs(x[0]))
			}
			return x[0].Exp()
		})
	}
	adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) {
		adtest.RequireClose(t, []float64{math.Exp(-1), math.Exp(-1)}, mode(t, f, []float64{-1}), 1e-15)
	})
	adtest.RequireClose(t, []float64{math.Exp(-1)}, hessian(t, f, []float64{-1}), 1e-15)
}

func TestMisuse(t *testing.T) {
	z, same := []ad.Var{{}}, func(r, z []ad.Var) { copy(r, z) }
	still := func([]ad.Var, ad.Var, []ad.Var) {}
	for words, c := range map[string]struct {
		kind error
		line string
		call func()
	}{
		"4097 unknowns":          {ad.ErrShape, here(), func() { Root(make([]ad.Var, 4097), same) }},
		"solve.ODE: wrong shape": {ad.ErrShape, here(), func() { ODE(still, make([]ad.Var, 4097), []float64{0}, WithStiff()) }},
		"function is nil":        {ad.ErrNil, here(), func() { Root(z, nil) }},
		"option is nil":          {ad.ErrNil, here(), func() { Implicit(z, same, nil) }},
		"are -1 and 1":           {ad.ErrShape, here(), func() { Root(z, same, WithTolerance(-1, 1)) }},
		"are 0 and 0":            {ad.ErrShape, here(), func() { Minimum(z, ad.Sum, WithTolerance(0, 0)) }},
		"are 1 and NaN":          {ad.ErrShape, here(), func() { ODE(still, z, []float64{0}, WithTolerance(1, math.NaN())) }},
		"steps is 0":             {ad.ErrShape, here(), func() { Root(z, same, WithMaxSteps(0)) }},
		"step size is 0":         {ad.ErrShape, here(), func() { ODE(still, z, []float64{0}, WithMaxStepSize(0)) }},
		"from 1 to -1":           {ad.ErrShape, here(), func() { Bracketed(ad.Var.Sin, 1, -1) }},
		"from -1 to +Inf":        {ad.ErrShape, here(), func() { Bracketed(ad.Var.Sin, -1, math.Inf(1)) }},
		"no times":               {ad.ErrShape, here(), func() { ODE(still, z, nil) }},
		"times[1] is NaN":        {ad.ErrShape, here(), func() { ODE(still, z, []float64{0, math.NaN()}) }},
		"times[2] is 1, after":   {ad.ErrShape, here(), func() { ODE(still, z, []float64{0, 2, 1}) }},
	} {
		f := func(x []ad.Var) ad.Var { c.call(); return x[0] }
		_, err := adtest.NewTestTape(t).Gradient([]float64{0}, f, []float64{0})
		require.ErrorIs(t, err, c.kind, words)
		assert.ErrorContains(t, err, words)
		assert.ErrorContains(t, err, c.line)
	}
}

// Converged serves a system that is too large for a dense Jacobian.
func TestConvergedWithASparseSolve(t *testing.T) {
	skipIfShort(t)
	// The equations are exp(uᵢ) + 2uᵢ − uᵢ₋₁ − uᵢ₊₁ = x·i, round a ring.
	const n = 20
	var rows, cols []int
	for i := range n {
		rows, cols = append(rows, i, i, (i+1)%n), append(cols, i, (i+1)%n, i)
	}
	system, err := linalg.NewSparseSystem(n, rows, cols)
	require.NoError(t, err)
	residual := func(x ad.Var) ad.VectorFunc {
		return func(r, u []ad.Var) {
			for i := range r {
				r[i] = u[i].Exp().Add(u[i].MulConst(2)).Sub(u[(i+1)%n]).Sub(u[(i+n-1)%n]).Sub(x.MulConst(float64(i)))
			}
		}
	}
	sparse := func(x []ad.Var) ad.Var {
		newton := func(next, u []ad.Var) {
			var entries []ad.Var
			for i := range u {
				entries = append(entries, u[i].Exp().AddConst(2).StopGradient(), ad.Const(-1), ad.Const(-1))
			}
			ad.TensorOf(u).Sub(system.Solve(ad.TensorOf(entries), ad.TensorOf(evaluate(residual(x[0]), u)))).Vars(next[:0])
		}
		u := make([]ad.Var, n)
		ad.Loop(u, 12, func(next, u []ad.Var, _ ad.Var) { newton(next, u) })
		ad.Converged(u, newton)
		return u[3]
	}
	dense := func(x []ad.Var) ad.Var {
		u := make([]ad.Var, n)
		Root(u, residual(x[0]))
		return u[3]
	}
	x := []float64{0.2}
	adtest.RequireClose(t, adtest.EagerGradient(t, dense, x), adtest.EagerGradient(t, sparse, x), 1e-11)
	adtest.RequireClose(t, hessian(t, slope(dense), x), hessian(t, slope(sparse), x), 1e-10)
}
