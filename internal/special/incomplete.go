package special

import "math"

// The incomplete gamma and beta functions are computed alike. The smaller tail is
// the density times a continued fraction, and the other is its complement. With a
// small shape either tail can be tiny, so there a power series gives both. Near the
// mean the fraction's derivatives cancel, and a series of positive terms serves.

// maxShape bounds the work and the rounding error. Near the mean, the number of
// terms is about ten times the square root of the shape.
const maxShape = 1e10

// A tail is a probability with its derivatives by the shapes, and 1 less its value.
type tail struct {
	jet
	complement float64
}

func smallTail(p jet) tail { return tail{p, 1 - p.c[0]} }

// derivativeOf returns the highest derivative of the tail, or of its complement.
func (t tail) derivativeOf(complement bool) float64 {
	switch {
	case !complement:
		return t.derivative()
	case t.terms() == 1:
		return t.complement
	}
	return -t.derivative()
}

// seriesTail returns factor·exp(exponent)·(1 + sum), where sum is a [powerSeries]. As
// a goes to 0, so does the logarithm of each of the three parts. The complement
// comes from those, and so keeps its digits.
func seriesTail(factor, exponent, sum jet, logFactor float64) tail {
	return tail{factor.times(sum.shift(1)).timesExp(exponent), -Expm1(logFactor + exponent.c[0] + math.Log1p(sum.c[0]))}
}

// nearMean reports whether the distance gap is within 1.5 standard deviations, of a
// distribution broad enough for both tails to be over 1% there.
func nearMean(gap, variance float64) bool { return variance >= 2 && gap*gap < 2.25*variance }

// deviance returns a·log(t/a) − (t − a), and that logarithm, where t = x·scale
// and excess = t − a. The two terms cancel near t = a.
func deviance(a, excess, x, scale float64) (value, logRatio float64) {
	if u := excess / a; math.Abs(u) < 0.5 {
		// log(1 + u) = 2·atanh(s), and 2s = u − u·s.
		s, series := u/(2+u), 0.0
		for k, power := 3.0, s*s; power > 0x1p-56*series; k, power = k+2, power*s*s {
			series += power / k
		}
		return a * s * (2*series - u), math.Log1p(u)
	}
	if ratio := x * (scale / a); IsNormal(ratio) != 0 {
		logRatio = math.Log(ratio)
	} else {
		logRatio = Log(x) + Log(scale) - Log(a)
	}
	return a*logRatio - excess, logRatio
}

// densityAtZero returns a derivative, at 0, of a density that goes as limit·xᵃ⁻¹.
func densityAtZero(o order, a, limit float64) float64 {
	switch {
	case a > 1:
		return 0
	case o.terms() > 1:
		return math.NaN()
	case a == 1:
		return limit
	}
	return math.Inf(1)
}
