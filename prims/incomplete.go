package prims

import (
	"fmt"

	"github.com/ad/ad/internal/special"
)

// The derivatives of the incomplete gamma and beta functions by their shapes have
// no closed form. Each is a primitive of its own, up to [special.MaxShapeOrder],
// and so is each of the densities that are their derivatives by x.

// The numbers of derivatives of orders 1 to the highest, by one shape and by two.
const (
	gammaPartials = special.MaxShapeOrder
	betaPartials  = special.MaxShapeOrder * (special.MaxShapeOrder + 3) / 2
)

const (
	firstGammaPartial        = namedOps
	firstGammaDensityPartial = firstGammaPartial + gammaPartials
	firstBetaPartial         = firstGammaDensityPartial + gammaPartials
	firstBetaDensityPartial  = firstBetaPartial + betaPartials
	opCount                  = firstBetaDensityPartial + betaPartials
)

// A family is a function of one or two shapes and x, and its derivatives by the shapes.
type family struct {
	name        string // of the method that users call
	base, first Op
	shapes      int
}

var (
	gammaIntegrals = family{"GammaIncReg", GammaIncReg, firstGammaPartial, 1}
	gammaDensities = family{"GammaIncReg", gammaDensity, firstGammaDensityPartial, 1}
	betaIntegrals  = family{"RegIncBeta", RegIncBeta, firstBetaPartial, 2}
	betaDensities  = family{"RegIncBeta", betaDensity, firstBetaDensityPartial, 2}
)

// op returns the member that is differentiated i times by the first shape and j times by the second.
func (f family) op(i, j int) Op {
	switch order := i + j; {
	case order == 0:
		return f.base
	case f.shapes == 1:
		return f.first + Op(order-1)
	default:
		return f.first + Op(order*(order+1)/2+j-1)
	}
}

// at returns that member applied to the operands of a rule.
func (f family) at(i, j int) *expr {
	if i+j > special.MaxShapeOrder {
		return &expr{kind: unavailable, owner: f.name}
	}
	return f.op(i, j).of([]*expr{x, y, w}[:f.shapes+1]...)
}

// rules returns those of a member, given the one by x.
func (f family) rules(i, j int, byX *expr) d {
	return append(d{f.at(i+1, j), f.at(i, j+1)}[:f.shapes], byX)
}

// byDensity returns the terms of a density's rule by x that come from its factor
// baseˢ⁻¹, where s is a shape by which it has been differentiated n times. The
// member lower has been differentiated once less.
func byDensity(shape, base *expr, n int, lower func() *expr) *expr {
	term := z.times(MulZero.of(shape.minus(one), Recip.of(base)))
	if n > 0 {
		term = term.plus(num(float64(n)).times(lower()).over(base))
	}
	return term
}

// withFamilies adds to a table the members of the families, but for the two integrals themselves.
func withFamilies(t [opCount]entry) [opCount]entry {
	add := func(f family, i, j int, stem string, value function, byX *expr) {
		if op := f.op(i, j); t[op].name == "" {
			t[op] = entry{name: fmt.Sprintf("%s_%d_%d", stem, i, j), value: value, rules: f.rules(i, j, byX)}
		}
	}
	for i := range special.MaxShapeOrder + 1 {
		add(gammaIntegrals, i, 0, "gamma_inc_reg", ofGamma(special.GammaIncRegPartial, i), gammaDensities.at(i, 0))
		add(gammaDensities, i, 0, "gamma_density", ofGamma(special.GammaDensityPartial, i),
			byDensity(x, y, i, func() *expr { return gammaDensities.at(i-1, 0) }).minus(z))
		for j := range special.MaxShapeOrder + 1 - i {
			add(betaIntegrals, i, j, "reg_inc_beta", ofBeta(special.RegIncBetaPartial, i, j), betaDensities.at(i, j))
			add(betaDensities, i, j, "beta_density", ofBeta(special.BetaDensityPartial, i, j),
				byDensity(x, w, i, func() *expr { return betaDensities.at(i-1, j) }).minus(
					byDensity(y, one.minus(w), j, func() *expr { return betaDensities.at(i, j-1) })))
		}
	}
	return t
}

func ofGamma(f func(i int, a, x float64) float64, i int) function {
	return function{binary: func(a, x float64) float64 { return f(i, a, x) }, general: f, orders: []int{i}}
}

func ofBeta(f func(i, j int, a, b, x float64) float64, i, j int) function {
	return function{ternary: func(a, b, x float64) float64 { return f(i, j, a, b, x) }, general: f, orders: []int{i, j}}
}
