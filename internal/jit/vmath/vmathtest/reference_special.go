package vmathtest

import "math"

// erfc sums a continued fraction from its far end, where 1 − erf would cancel.
func erfc(x float64) scaled {
	switch {
	case x < 0:
		return plain(two.sub(erfc(-x).wide()))
	case x < 3:
		return plain(one.sub(erf(x).wide()))
	}
	a := exact(clamp(x, far))
	fraction := a
	for k := 120.0; k > 0; k-- {
		fraction = a.add(exact(k / 2).div(fraction))
	}
	return erfDerivative(x).over(fraction.mul(two))
}

// atan2 is for operands that are not zero.
func atan2(y, x float64) scaled {
	top, bottom := scale(math.Abs(y)), scale(math.Abs(x))
	slope := scaled{top.m.div(bottom.m), min(top.e-bottom.e, 200)}
	angle := slope
	if slope.e > -200 {
		angle = plain(atan(slope.wide()))
	}
	if x < 0 {
		angle = plain(fromBig(bigPi).sub(angle.wide()))
	}
	return angle.times(exact(math.Copysign(1, y)))
}

// stirlingStart is where the series below are good to 100 bits.
const stirlingStart = 40

// bernoulliSeries returns Σ B₂ₖ/(divisor(2k)·x²ᵏ).
func bernoulliSeries(x wide, divisor func(n float64) float64) (total wide) {
	power, step := one, one.div(x).div(x)
	for k, b := range [][2]float64{{1, 6}, {-1, 30}, {1, 42}, {-1, 30}, {5, 66}, {-691, 2730}, {7, 6}, {-3617, 510}, {43867, 798}} {
		power = power.mul(step)
		total = total.add(power.mul(exact(b[0])).div(exact(b[1] * divisor(float64(2*k+2)))))
	}
	return total
}

func lgamma(x wide) wide {
	var below wide
	for ; x.hi < stirlingStart; x = x.add(one) {
		below = below.add(log(x))
	}
	series := bernoulliSeries(x, func(n float64) float64 { return n * (n - 1) }).mul(x)
	return x.sub(exact(0.5)).mul(log(x)).sub(x).add(log(rootPi.mul(two.sqrt()))).add(series).sub(below)
}

func digamma(x wide) wide {
	var below wide
	for ; x.hi < stirlingStart; x = x.add(one) {
		below = below.add(one.div(x))
	}
	return log(x).sub(exact(0.5).div(x)).sub(bernoulliSeries(x, func(n float64) float64 { return n })).sub(below)
}

var digammaRoot = wide{1.4616321449683622, 9.549995429965697e-17}

// withRoots returns f as a reference. Very near a root, f has few good digits, so
// there its quotient by the distance from the root is interpolated from either side.
func withRoots(f func(x wide) wide, roots ...wide) func(x, _ float64) scaled {
	return func(x, _ float64) scaled {
		step := exact(0x1p-30)
		for _, root := range roots {
			if d := exact(x).sub(root); math.Abs(d.hi) < step.hi {
				above, below := f(root.add(step)), f(root.sub(step))
				d = d.div(step)
				return plain(above.sub(below).add(above.add(below).mul(d)).mul(d).div(two))
			}
		}
		return plain(f(exact(x)))
	}
}
