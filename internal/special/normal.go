package special

import "math"

// From fractionStart on, the derivatives of Erfcx come from a continued fraction.
// Below it, their recurrence loses less than a digit for each order.
const fractionStart = 2

// Erfcx returns exp(x²)·erfc(x).
func Erfcx(x float64) float64 {
	switch {
	case x > 25: // erfc is about to underflow
		return 1 / math.SqrtPi / (x - erfcxRatio(1, x)/2)
	case x < -27:
		return math.Inf(1)
	}
	square := product(x, x)
	e := Exp(square.hi) * math.Erfc(x)
	if e > math.MaxFloat64 {
		return e
	}
	return math.FMA(e, square.lo, e)
}

// erfcxRatio returns the nth derivative of Erfcx over the one before, for
// x ≥ fractionStart. It runs the recurrence Eₙ₊₁ = 2x·Eₙ + 2n·Eₙ₋₁ backwards.
func erfcxRatio(n, x float64) (ratio float64) {
	for k := 2*n + 14 + math.Floor(240/(x*x)); k >= n; k-- {
		ratio = -k / (x - ratio/2)
	}
	return ratio
}

// ErfcxDerivative returns the derivative of Erfcx of the given order, which must
// be a small positive integer.
func ErfcxDerivative(order, x float64) float64 {
	if !(order >= 1 && order <= 170) {
		return math.NaN()
	}
	e := Erfcx(x)
	if x >= fractionStart {
		for n := 1.0; n <= order; n++ {
			e *= erfcxRatio(n, x)
		}
		return e
	}
	rest := -2 / math.SqrtPi
	for n := 1.0; n <= order; n++ {
		e, rest = 2*x*e+rest, 2*n*e
	}
	return e
}

// Erfcinv returns the inverse of erfc. math.Erfcinv starts from 1 − p, which loses a small p.
func Erfcinv(p float64) float64 {
	switch {
	case !(p >= 0):
		return math.NaN()
	case p > 1:
		return -Erfcinv(2 - p)
	case p == 0 || p >= 0.25:
		return math.Erfinv(1 - p)
	}
	// Newton's method on log erfc, from a start that is within 3%.
	t := -Log(p)
	x := math.Sqrt(t - math.Log(math.Pi*t)/2)
	for step := x; math.Abs(step) > 0x1p-27*x; x += step {
		e := Erfcx(x)
		step = (math.FMA(-x, x, t) + math.Log(e)) * e * (math.SqrtPi / 2)
	}
	return x
}

// NormalLogCDF returns the logarithm of Φ(x), the standard normal distribution function.
func NormalLogCDF(x float64) float64 {
	if x > 0 {
		return math.Log1p(-math.Erfc(x/math.Sqrt2) / 2)
	}
	return Log(Erfcx(-x/math.Sqrt2)/2) - x/2*x
}

// NormalHazard returns Φ′(x)/Φ(x), the derivative of NormalLogCDF.
func NormalHazard(x float64) float64 { return math.Sqrt2 / math.SqrtPi / Erfcx(-x/math.Sqrt2) }

// NormalExcess returns x + NormalHazard(x), whose terms cancel far to the left.
func NormalExcess(x float64) float64 {
	if t := -x / math.Sqrt2; t >= fractionStart {
		return -erfcxRatio(1, t) / math.Sqrt2
	}
	return x + NormalHazard(x)
}
