package vmathtest

import (
	"math"
	"math/big"
)

// references holds the true functions, for finite operands inside their domains.
// They sum plain power series, and share no constants with package vmath.
var references = map[string]func(x, y float64) scaled{
	"exp":   func(x, _ float64) scaled { return exp(exact(x)) },
	"exp2":  func(x, _ float64) scaled { return exp(exact(clamp(x, far)).mul(ln2)) },
	"expm1": func(x, _ float64) scaled { return expm1(x) },
	"log":   func(x, _ float64) scaled { return plain(log(exact(x))) },
	"log2":  func(x, _ float64) scaled { return plain(log(exact(x)).div(ln2)) },
	"log10": func(x, _ float64) scaled { return plain(log(exact(x)).div(log(exact(10)))) },
	"log1p": func(x, _ float64) scaled { return log1p(scale(x)) },
	"pow":   pow,
	"sin":   func(x, _ float64) scaled { return plain(sin(x, 0)) },
	"cos":   func(x, _ float64) scaled { return plain(sin(x, 1)) },
	"tan":   func(x, _ float64) scaled { return plain(sin(x, 0).div(sin(x, 1))) },
	"atan":  odd(func(a float64) scaled { return plain(atan(exact(min(a, 0x1p200)))) }),
	"sinh":  odd(sinh),
	"cosh":  func(x, _ float64) scaled { return cosh(math.Abs(x)) },
	"tanh":  odd(tanh),
	"erf":   odd(erf),
	"hypot": hypot,
	"atan2": atan2,
	"erfc":  func(x, _ float64) scaled { return erfc(x) },

	"lgamma":  withRoots(lgamma, one, two),
	"digamma": withRoots(digamma, digammaRoot),

	"erf_derivative":     func(x, _ float64) scaled { return erfDerivative(x) },
	"sigmoid":            func(x, _ float64) scaled { return exp(exact(min(x, 0))).over(onePlusDecay(x)) },
	"sigmoid_derivative": func(x, _ float64) scaled { return decay(x).over(onePlusDecay(x)).over(onePlusDecay(x)) },
	"softplus":           func(x, _ float64) scaled { return logAddExp(x, 0) },
	"logaddexp":          logAddExp,
}

// far is an argument for which exponentials are well out of range.
const far = 2000

var (
	ln2    = logRatio(one)
	bigPi  = machin()
	rootPi = fromBig(bigPi).sqrt()
)

func clamp(x, limit float64) float64 { return max(-limit, min(x, limit)) }

// odd extends f from positive operands.
func odd(f func(a float64) scaled) func(x, _ float64) scaled {
	return func(x, _ float64) scaled { return f(math.Abs(x)).times(exact(math.Copysign(1, x))) }
}

func exp(x wide) scaled {
	if math.Abs(x.hi) > far {
		x = exact(clamp(x.hi, far))
	}
	k := math.Round(x.hi / ln2.hi)
	r := x.sub(ln2.mul(exact(k)))
	return scaled{series(r, func(n float64) (p, q float64) { return 1, n }), int(k)}
}

func expm1(x float64) scaled {
	switch {
	case math.Abs(x) < 0.5:
		return scale(x).times(series(exact(x), func(n float64) (p, q float64) { return 1, n + 1 }))
	case x > 100:
		return exp(exact(x))
	}
	return plain(exp(exact(x)).wide().sub(one))
}

func decay(x float64) scaled      { return exp(exact(-math.Abs(x))) }
func onePlusDecay(x float64) wide { return one.add(decay(x).wide()) }

func cosh(a float64) scaled { return exp(exact(a)).times(onePlusDecay(2 * a)).over(two) }
func sinh(a float64) scaled { return cosh(a).times(tanh(a).wide()) }
func tanh(a float64) scaled { return expm1(-2 * a).over(onePlusDecay(2 * a).neg()) }

// arcSeries returns atanh(z)/z for x = z², and atan(z)/z for x = −z².
func arcSeries(x wide) wide {
	return series(x, func(n float64) (p, q float64) { return 2*n - 1, 2*n + 1 })
}

// logRatio returns log(1 + f)/f, for moderate f.
func logRatio(f wide) wide {
	d := two.add(f)
	z := f.div(d)
	return arcSeries(z.mul(z)).mul(two).div(d)
}

func log(x wide) wide {
	k := math.Round(math.Log2(x.hi))
	f := x.shift(-int(k)).sub(one)
	return f.mul(logRatio(f)).add(ln2.mul(exact(k)))
}

func log1p(x scaled) scaled {
	f := x.wide()
	if math.Abs(f.hi) < 0.5 {
		return x.times(logRatio(f))
	}
	return plain(log(one.add(f)))
}

// logAddExp takes the rounded difference of its operands as given.
func logAddExp(x, y float64) scaled {
	excess := log1p(decay(x - y))
	if max(x, y) == 0 {
		return excess
	}
	return plain(excess.wide().add(exact(max(x, y))))
}

func pow(x, y float64) scaled {
	z := exp(log(exact(math.Abs(x))).mul(exact(clamp(y, 0x1p100))))
	if x < 0 && math.Mod(y, 2) != 0 {
		z.m = z.m.neg()
	}
	return z
}

func hypot(x, y float64) scaled {
	e := scale(max(math.Abs(x), math.Abs(y))).e
	u, v := exact(x).shift(-e), exact(y).shift(-e)
	return scaled{u.mul(u).add(v.mul(v)).sqrt(), e}
}

func erfDerivative(x float64) scaled {
	a := exact(clamp(x, far))
	return exp(a.mul(a).neg()).times(two).over(rootPi)
}

func erf(a float64) scaled {
	a = min(a, 9)
	total := series(exact(a).mul(exact(a)), func(n float64) (p, q float64) { return 2, 2*n + 1 })
	return scale(a).times(total).times(erfDerivative(a).wide())
}

// atan halves the angle until the series is short.
func atan(t wide) wide {
	if t.hi > 0.25 {
		return atan(t.div(one.add(one.add(t.mul(t)).sqrt()))).mul(two)
	}
	return t.mul(arcSeries(t.mul(t).neg()))
}

// sin returns the sine of x + quarters·π/2.
func sin(x float64, quarters int64) wide {
	halfPi := new(big.Float).SetMantExp(bigPi, -1)
	angle := new(big.Float).SetPrec(piBits).SetFloat64(x)
	turns := new(big.Float).Quo(angle, halfPi)
	k, _ := turns.Add(turns, big.NewFloat(math.Copysign(0.5, x))).Int(nil)
	r := fromBig(angle.Sub(angle, turns.SetInt(k).Mul(turns, halfPi)))
	k.Add(k, big.NewInt(quarters))

	y, first := r, 0.0
	if k.Bit(0) == 1 {
		y, first = one, -1
	}
	if k.Bit(1) == 1 {
		y = y.neg()
	}
	return y.mul(series(r.mul(r), func(n float64) (p, q float64) { return -1, (2*n + first) * (2*n + first + 1) }))
}

// piBits is enough to reduce the largest float64.
const piBits = 1280

// machin returns π = 16·atan(1/5) − 4·atan(1/239).
func machin() *big.Float {
	pi := new(big.Float).SetPrec(piBits)
	for _, t := range []struct{ weight, q float64 }{{16, 5}, {-4, 239}} {
		power := big.NewFloat(t.weight).SetPrec(piBits)
		power.Quo(power, big.NewFloat(t.q))
		for n := 1.0; power.MantExp(nil) > -piBits; n += 2 {
			pi.Add(pi, new(big.Float).Quo(power, big.NewFloat(n)))
			power.Quo(power, big.NewFloat(-t.q*t.q))
		}
	}
	return pi
}

func fromBig(x *big.Float) wide {
	hi, _ := x.Float64()
	lo, _ := new(big.Float).Sub(x, big.NewFloat(hi)).Float64()
	return wide{hi, lo}
}
