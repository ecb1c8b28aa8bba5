package special

import "math"

// GammaIncReg returns P(a, x), the regularised lower incomplete gamma function. It
// is NaN unless 0 < a ≤ 10¹⁰ and x ≥ 0, as are the other functions of this file.
func GammaIncReg(a, x float64) float64 { return incompleteGamma(order{}, a, x, false) }

// GammaIncRegComp returns 1 − P(a, x).
func GammaIncRegComp(a, x float64) float64 { return incompleteGamma(order{}, a, x, true) }

// GammaIncRegPartial returns the ith derivative of P(a, x) by a.
func GammaIncRegPartial(i int, a, x float64) float64 {
	return incompleteGamma(order{a: i}, a, x, false)
}

// GammaDensityPartial returns the ith derivative by a of xᵃ⁻¹·e⁻ˣ/Γ(a), which is
// the derivative of P(a, x) by x.
func GammaDensityPartial(i int, a, x float64) float64 {
	switch o := (order{a: i}); {
	case !inGammaDomain(a, x):
		return math.NaN()
	case x == 0:
		return densityAtZero(o, a, 1)
	case x > math.MaxFloat64:
		return 0
	default:
		return o.linear(a, 1, 0).timesExp(gammaExponent(o, a, x).shift(-Log(x))).derivative()
	}
}

func inGammaDomain(a, x float64) bool { return a > 0 && a <= maxShape && x >= 0 }

func incompleteGamma(o order, a, x float64, upper bool) float64 {
	switch {
	case !inGammaDomain(a, x):
		return math.NaN()
	case x == 0 || x > math.MaxFloat64:
		return smallTail(jet{order: o}).derivativeOf(upper == (x == 0))
	}
	p := operands[jet]{a: o.linear(a, 1, 0), gap: o.linear(a-x, 1, 0), x: x, y: 1}
	var factor jet
	switch {
	case a < 2 && x < 2:
		exponent := o.curved(a*Log(x)-lgammaGap(1, a), Log(x)-Digamma(1+a), 0, gammaCurvature(a))
		return seriesTail(o.linear(1, 0, 0), exponent, expand(p, gammaPowerSeries[dual], gammaPowerSeries[jet]), 0).derivativeOf(upper)
	case nearMean(a-x, a):
		factor = expand(p, centralSeries[dual], centralSeries[jet])
	case x < a:
		factor = p.a.over(expand(p, lowerGammaFraction[dual], lowerGammaFraction[jet]))
	default:
		factor, upper = p.a.over(expand(p, upperGammaFraction[dual], upperGammaFraction[jet])), !upper
	}
	return smallTail(factor.timesExp(gammaExponent(o, a, x))).derivativeOf(upper)
}

// gammaExponent returns log(xᵃ·e⁻ˣ/Γ(a + 1)).
func gammaExponent(o order, a, x float64) jet {
	value, slope := deviance(a, x-a, x, 1)
	if o.a > 0 {
		slope -= stirlingSlope(a)
	}
	return o.curved(value-stirling(a), slope, 0, gammaCurvature(a))
}

// gammaCurvature gives the higher derivatives of −log Γ(a + 1).
func gammaCurvature(a float64) func(i, _ int) float64 {
	return func(i, _ int) float64 { return -Polygamma(float64(i-1), a+1) }
}
