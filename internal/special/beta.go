package special

import "math"

// This file has differences of log Γ and its derivatives, which would cancel if
// each term were computed by itself.

// Lbeta returns log B(a, b). It is NaN if an operand is negative or infinite, or
// if both are 0. Near its roots, the error is small only in absolute terms.
func Lbeta(a, b float64) float64 {
	small, large := min(a, b), max(a, b)
	if !(small >= 0 && large > 0 && large <= math.MaxFloat64) {
		return math.NaN()
	}
	return Lgamma(small) - lgammaGap(large, small)
}

// powerGaps steps through x⁻ˢ − (x + h)⁻ˢ for s = 1, 2, …, in sums of positive terms.
type powerGaps struct {
	gap         float64
	near, far   float64 // 1/x and 1/(x + h)
	farTimesGap float64 // (x + h)⁻ˢ times the first gap
}

func newPowerGaps(x, h float64) powerGaps {
	near, far := 1/x, 1/(x+h)
	gap := h * far * near
	return powerGaps{gap, near, far, far * gap}
}

// skip adds n to s, and returns the gap there.
func (g *powerGaps) skip(n int) float64 {
	for range n {
		g.gap, g.farTimesGap = g.near*g.gap+g.farTimesGap, g.far*g.farTimesGap
	}
	return g.gap
}

// lgammaGap returns log Γ(x + h) − log Γ(x), for x > 0 and 0 ≤ h ≤ 2x.
func lgammaGap(x, h float64) float64 {
	var excess float64 // the product of 1 + h/x over the steps, less 1
	for ; x < asymptotic; x++ {
		excess += h / x * (1 + excess)
	}
	var series float64
	gaps := newPowerGaps(x, h)
	for k, b := range bernoulli {
		series += b / float64((2*k+2)*(2*k+1)) * gaps.gap
		gaps.skip(2)
	}
	return (x-0.5)*math.Log1p(h/x) + h*(math.Log(x+h)-1) - series - math.Log1p(excess)
}

// PolygammaGap returns the derivative of Digamma of the given order at x + h,
// less that at x. The order is a small whole number, and x and h are not negative.
func PolygammaGap(order, x, h float64) float64 {
	if !(order >= 0 && order <= 170 && x >= 0 && h >= 0) {
		return math.NaN()
	}
	// This is the formula of hurwitz, with a gap in place of each power.
	n, s, total := int(order), order+1, 0.0
	for ; x < asymptotic+order; x++ {
		gaps := newPowerGaps(x, h)
		total += gaps.skip(n)
	}
	gaps := newPowerGaps(x, h)
	if n == 0 {
		total += math.Log1p(h / x)
	} else {
		total += gaps.skip(n-1) / order
		gaps.skip(1)
	}
	total += gaps.gap / 2
	gaps.skip(1)
	weight := s / 2
	for k, b := range bernoulli {
		total += b * weight * gaps.gap
		gaps.skip(2)
		j := float64(2*k + 2)
		weight *= (s + j - 1) * (s + j) / ((j + 1) * (j + 2))
	}
	return float64(1-n%2*2) * factorial(n) * total
}

// stirling returns log Γ(a + 1) − a·log a + a, which grows only as log(2πa)/2.
func stirling(a float64) float64 {
	if a < asymptotic {
		return Lgamma(a+1) - a*(Log(a)-1)
	}
	var series float64
	for k, u := len(bernoulli), 1/(a*a); k > 0; k-- {
		series = series*u + bernoulli[k-1]/float64(2*k*(2*k-1))
	}
	const logTwoPi = 1.8378770664093454835606594728112352797
	return (math.Log(a)+logTwoPi)/2 + series/a
}

// stirlingSlope returns the derivative of stirling.
func stirlingSlope(a float64) float64 {
	if a < asymptotic {
		return Digamma(a+1) - Log(a)
	}
	return 0.5/a - digammaSeries(a)
}
