package adtest

import (
	"fmt"
	"slices"

	"github.com/ad/ad"
	"github.com/ad/ad/solve"
)

// These solve equations whose coefficients are computed, inside the equations, by a
// function of further constructs. The model has the solutions in closed form.
var solverConstructs = []construct{
	{"roots", 2, mayNest | mayCall | mayTensor, (*generator).root},
	{"ODE", 1, mayNest | mayCall | mayTensor | mayIntegrate, (*generator).ode},
}

// A rootFinder returns the z at which sinh z = a(), from a guess.
type rootFinder struct {
	name string
	find func(guess []ad.Var, a func() []ad.Var) (z []ad.Var)
}

var rootFinders = []rootFinder{
	{"Root", func(z []ad.Var, a func() []ad.Var) []ad.Var {
		solve.Root(z, coupledSinh(a))
		return z
	}},
	{"Implicit", func(_ []ad.Var, a func() []ad.Var) []ad.Var {
		z := mapped(a(), ad.Var.Asinh)
		solve.Implicit(z, coupledSinh(a))
		return z
	}},
	{"Minimum", func(z []ad.Var, a func() []ad.Var) []ad.Var {
		solve.Minimum(z, func(z []ad.Var) ad.Var { return ad.Sum(mapped(z, ad.Var.Cosh)).Sub(ad.Dot(a(), z)) })
		return z
	}},
	{"Bracketed", func(z []ad.Var, a func() []ad.Var) []ad.Var {
		return tabulate(len(z), func(k int) ad.Var {
			return solve.Bracketed(func(z ad.Var) ad.Var { return z.Sinh().Sub(a()[k]) }, -1, 2, solve.WithTolerance(0, 1e-14))
		})
	}},
	{"Converged", func(_ []ad.Var, a func() []ad.Var) []ad.Var {
		z := mapped(a(), ad.Var.Asinh)
		ad.Converged(z, func(next, z []ad.Var) {
			for k, a := range a() {
				next[k] = z[k].Sub(z[k].Sinh().Sub(a).Div(z[k].Cosh().StopGradient()))
			}
		})
		return z
	}},
}

// coupledSinh mixes the equations sinh z = a(), and puts them in reverse order.
func coupledSinh(a func() []ad.Var) ad.VectorFunc {
	return func(r, z []ad.Var) {
		var before ad.Var
		for k, a := range a() {
			miss := z[k].Sinh().Sub(a)
			r[k], before = miss.Add(before.Mul(z[k].Cos()).MulConst(0.5)), miss
		}
		slices.Reverse(r)
	}
}

// tame returns a number of magnitude below 1 whatever a is, so that no solver fails.
func tame(a num) num {
	a = a.squash()
	return a.like(1).call("Step", a.square()).call("Where", a, a.like(0))
}

// coefficients returns a function for n tame numbers, and what that calls.
func (g *generator) coefficients(n int, denied permit) (func(f *frame) []num, value) {
	inner := g.function(mayCompare|denied, true)
	return func(f *frame) []num { return mapped(cycled(f.kind, f.callScalars(inner), n), tame) }, inner.result
}

func (g *generator) root() value {
	finder, guess := pick(g, rootFinders...), g.operand(1+g.extent(0)%3)
	a, from := g.coefficients(guess.len(), 0)
	g.used[finder.name] = true
	return g.step(guess.shape, fmt.Sprintf("%s of sinh z = tame(%v), from tame(%v)", finder.name, from, guess), func(f *frame) []num {
		if f.kind.node != nil {
			a := a(f)
			return blurredBy(16*unit, mapped(a, func(a num) num { return a.call("Asinh") }), a)
		}
		return ofVars(finder.find(vars(mapped(f.at(guess), tame)), func() []ad.Var { return vars(a(f)) }))
	}, nil)
}

// ode solves y′ = (t − 1 − a)·y, whose logarithm grows by t²/2 − (1 + a)·t from the time 0.
func (g *generator) ode() value {
	const tolerance = 1e-11
	start, times, stiff := g.access(), pick(g, []float64{0, 0.25}, []float64{0, 0.125, 0.125, 0.25}), g.oneIn(2)
	a, from := g.coefficients(1, mayIntegrate)
	opts := []solve.Option{solve.WithTolerance(tolerance, tolerance), solve.WithMaxSteps(200)}
	if stiff {
		opts = append(opts, solve.WithStiff())
	}
	g.loops = true
	text := fmt.Sprintf("ODE y′ = (t − 1 − tame(%v))·y from tame(%v), at %v, stiff: %t", from, start, times, stiff)
	return g.step([]int{len(times)}, text, func(f *frame) []num {
		y0 := tame(start.in(f)(0))
		if f.kind.node != nil {
			rate := a(f)[0]
			y := mapped(times, func(t float64) num { return rate.shift(1).scale(-t).shift(t * t / 2).call("Exp").mul(y0) })
			return blurredBy(100*tolerance, y, []num{y0, rate})
		}
		rhs := func(dy []ad.Var, t ad.Var, y []ad.Var) { dy[0] = t.SubConst(1).Sub(a(f)[0].variable).Mul(y[0]) }
		return ofVars(solve.ODE(rhs, []ad.Var{y0.variable}, times, opts...).Vars(nil))
	}, nil)
}
