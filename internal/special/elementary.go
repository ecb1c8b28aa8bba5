package special

import "math"

const (
	minNormal = 0x1p-1022
	// Above expSafe, math.Exp on amd64 overflows before the true value does.
	expSafe = 709
)

// Exp returns e to the power x.
func Exp(x float64) float64 {
	if x > expSafe {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// Expm1 returns exp(x) − 1. math.Expm1 overflows before the true value does.
func Expm1(x float64) float64 {
	if x > expSafe {
		return Exp(x)
	}
	return math.Expm1(x)
}

// Log returns the natural logarithm. On amd64, math.Log misreads subnormals.
func Log(x float64) float64 {
	if x < minNormal {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

// Log2 returns the binary logarithm. Just above 1, math.Log2 cancels.
func Log2(x float64) float64 {
	if x > 0.5 && x < 2 {
		return math.Log(x) * math.Log2E
	}
	return math.Log2(x)
}

// Log10 returns the decimal logarithm.
func Log10(x float64) float64 {
	if x < minNormal {
		return Log(x) * math.Log10E
	}
	return math.Log10(x)
}

// Atan2 returns the angle of the point (x, y). Where y/x underflows in the third
// quadrant, math.Atan2 gives π for −π.
func Atan2(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }

// Asin returns the arcsine. Near ±1, math.Asin cancels.
func Asin(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }

// Acos returns the arccosine. Near 1, math.Acos cancels.
func Acos(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

// Sinh returns the hyperbolic sine, which is finite a little further than exp is.
func Sinh(x float64) float64 {
	if math.Abs(x) > expSafe {
		return math.Copysign(Cosh(x), x)
	}
	return math.Sinh(x)
}

// Cosh returns the hyperbolic cosine, which is finite a little further than exp is.
func Cosh(x float64) float64 {
	if x = math.Abs(x); x > expSafe {
		return math.Exp(x-2) * (math.E * math.E / 2)
	}
	return math.Cosh(x)
}

// HypotDerivative returns x/h, where h is hypot(x, y), and 0 at the origin.
func HypotDerivative(x, y, h float64) float64 {
	switch {
	case h == 0:
		return 0
	case h < minNormal:
		x, y = x*0x1p54, y*0x1p54
		h = math.Hypot(x, y)
	case h > math.MaxFloat64:
		x, y = x/2, y/2
		h = math.Hypot(x, y)
	}
	return x / h
}

// ErfDerivative returns (2/√π)·exp(−x²).
func ErfDerivative(x float64) float64 {
	square := float64(x * x)
	if square > 750 {
		return 0
	}
	// The exponential magnifies the rounding error of x², so put that back.
	lost := math.FMA(x, x, -square)
	return 2 / math.SqrtPi * (1 - lost) * math.Exp(-square)
}

// Sigmoid returns 1/(1 + exp(−x)).
func Sigmoid(x float64) float64 { return decayOf(x).sigmoid() }

// SigmoidDerivative returns Sigmoid(x)·Sigmoid(−x).
func SigmoidDerivative(x float64) float64 { return decayOf(x).sigmoidDerivative() }

// SigmoidAndDerivative returns both for the price of one exponential.
func SigmoidAndDerivative(x float64) (value, derivative float64) {
	d := decayOf(x)
	return d.sigmoid(), d.sigmoidDerivative()
}

// Softplus returns log(1 + exp(x)).
func Softplus(x float64) float64 { return decayOf(x).softplus() }

// SoftplusAndDerivative returns both for the price of one exponential.
func SoftplusAndDerivative(x float64) (value, derivative float64) {
	d := decayOf(x)
	return d.softplus(), d.sigmoid()
}

// A decay is a number x with e = exp(−|x|), which cannot overflow.
type decay struct{ x, e float64 }

func decayOf(x float64) decay { return decay{x, math.Exp(-math.Abs(x))} }

func (d decay) sigmoid() float64 {
	if d.x < 0 {
		return d.e / (1 + d.e)
	}
	return 1 / (1 + d.e)
}

func (d decay) sigmoidDerivative() float64 { return d.e / ((1 + d.e) * (1 + d.e)) }
func (d decay) softplus() float64          { return Max(d.x, 0) + math.Log1p(d.e) }

// LogAddExp returns log(exp(x) + exp(y)).
func LogAddExp(x, y float64) float64 {
	if x == y {
		return x + math.Ln2 // equal infinities have no difference
	}
	return Max(x, y) + math.Log1p(math.Exp(-math.Abs(x-y)))
}

// Log1mExp returns log(1 − exp(x)).
func Log1mExp(x float64) float64 {
	if x > -math.Ln2 {
		return Log(-Expm1(x))
	}
	return math.Log1p(-math.Exp(x))
}
