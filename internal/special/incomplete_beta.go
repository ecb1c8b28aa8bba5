package special

import "math"

// RegIncBeta returns I(a, b, x), the regularised incomplete beta function. It is
// NaN unless a and b are positive and finite, one is at most 10¹⁰, and 0 ≤ x ≤ 1,
// as are the other functions of this file.
func RegIncBeta(a, b, x float64) float64 { return RegIncBetaPartial(0, 0, a, b, x) }

// RegIncBetaPartial returns I(a, b, x) differentiated i times by a and j times by b.
func RegIncBetaPartial(i, j int, a, b, x float64) float64 {
	if !inBetaDomain(a, b, x) {
		return math.NaN()
	} else if x == 0 || x == 1 {
		return smallTail(jet{order: order{i, j}}).derivativeOf(x == 1)
	}
	p := newBetaPoint(order{i, j}, a, b, x)
	central := nearMean(p.gap, a/(a+b)*b)
	upper := p.gap < 2*x-1 // x > (a + 1)/(a + b + 2)
	if central {
		upper = x > 0.5 // for the shorter series
	}
	if upper {
		p = p.mirrored()
	}
	switch {
	case central:
		return p.byCentralSeries().derivativeOf(upper)
	case p.a < 1:
		return p.byPowerSeries().derivativeOf(upper)
	}
	return p.byFraction().derivativeOf(upper)
}

// BetaDensityPartial is RegIncBetaPartial for xᵃ⁻¹·(1 − x)ᵇ⁻¹/B(a, b), which is the
// derivative of I(a, b, x) by x.
func BetaDensityPartial(i, j int, a, b, x float64) float64 {
	switch o := (order{i, j}); {
	case !inBetaDomain(a, b, x):
		return math.NaN()
	case x == 0:
		return densityAtZero(o, a, b)
	case x == 1:
		return densityAtZero(o, b, a)
	default:
		p := newBetaPoint(o, a, b, x)
		return p.harmonic().timesExp(p.exponent().shift(-p.logX - p.logY)).derivative()
	}
}

func inBetaDomain(a, b, x float64) bool {
	return min(a, b) > 0 && min(a, b) <= maxShape && a+b <= math.MaxFloat64 && x >= 0 && x <= 1
}

// A betaPoint is the operands, with what is derived from x before anything rounds it.
type betaPoint struct {
	order      order
	a, b       float64
	x, y       float64 // y = 1 − x
	logX, logY float64
	gap        float64 // a − (a + b)·x, which is 0 at the mean
}

func newBetaPoint(o order, a, b, x float64) betaPoint {
	total := sum(max(a, b), min(a, b))
	return betaPoint{o, a, b, x, 1 - x, Log(x), math.Log1p(-x), math.FMA(-total.hi, x, a) - total.lo*x}
}

// mirrored returns the point whose lower tail is the upper tail of p.
func (p betaPoint) mirrored() betaPoint {
	return betaPoint{order{p.order.b, p.order.a}, p.b, p.a, p.y, p.x, p.logY, p.logX, -p.gap}
}

func (p betaPoint) shapes() (a, b jet) { return p.order.linear(p.a, 1, 0), p.order.linear(p.b, 0, 1) }

// In what follows, 1/B(a, b) is the harmonic term ab/(a + b) times exp(S), where
// S = log Γ(a + b + 1) − log Γ(a + 1) − log Γ(b + 1) is smooth where a or b is 0.

// share returns b/(a + b). The derivatives of a quotient near 1 would cancel.
func (p betaPoint) share() jet {
	a, b := p.shapes()
	if p.b < p.a {
		return b.over(a.plus(b))
	}
	return a.over(a.plus(b)).scale(-1).shift(1)
}

func (p betaPoint) harmonic() jet {
	if p.b < p.a {
		return p.order.linear(p.b, 0, 1).times(p.order.linear(1, 0, 0).plus(p.share().scale(-1)))
	}
	return p.order.linear(p.a, 1, 0).times(p.share())
}

// curvature returns a derivative of S, of the second order or above.
func (p betaPoint) curvature(i, j int) float64 {
	switch n := float64(i + j - 1); {
	case j == 0:
		return PolygammaGap(n, p.a+1, p.b)
	case i == 0:
		return PolygammaGap(n, p.b+1, p.a)
	default:
		return Polygamma(n, p.a+p.b+1)
	}
}

// exponent returns a·log x + b·log y + S.
func (p betaPoint) exponent() jet {
	total := p.a + p.b
	ofA, byA := deviance(p.a, -p.gap, p.x, total)
	ofB, byB := deviance(p.b, p.gap, p.y, total)
	if p.order.a > 0 {
		byA += stirlingSlope(total) - stirlingSlope(p.a)
	}
	if p.order.b > 0 {
		byB += stirlingSlope(total) - stirlingSlope(p.b)
	}
	return p.order.curved(ofA+ofB+stirling(total)-stirling(p.a)-stirling(p.b), byA, byB, p.curvature)
}

func (p betaPoint) expand(onDuals func(operands[dual]) dual, onJets func(operands[jet]) jet) jet {
	a, b := p.shapes()
	return expand(operands[jet]{a, b, p.order.linear(p.gap, p.y, -p.x), p.x, p.y}, onDuals, onJets)
}

func (p betaPoint) byCentralSeries() tail {
	return smallTail(p.share().times(p.expand(centralSeries[dual], centralSeries[jet])).timesExp(p.exponent()))
}

func (p betaPoint) byPowerSeries() tail {
	exponent := p.order.curved(p.a*p.logX+lgammaGap(p.b+1, p.a)-lgammaGap(1, p.a),
		p.logX+PolygammaGap(0, p.a+1, p.b), PolygammaGap(0, p.b+1, p.a), p.curvature)
	return seriesTail(p.share(), exponent, p.expand(betaPowerSeries[dual], betaPowerSeries[jet]), -math.Log1p(p.a/p.b))
}

func (p betaPoint) byFraction() tail {
	return smallTail(p.harmonic().over(p.expand(betaFraction[dual], betaFraction[jet])).timesExp(p.exponent()))
}
