package special

import "math"

// Below trigTiny, sin(x) and tan(x) round to x.
const trigTiny = 0x1p-27

// Sin returns the sine. Near its roots, math.Sin loses up to half its digits.
func Sin(x float64) float64 {
	a := math.Abs(x)
	if a < trigTiny {
		return x
	}
	return negateIf(sine(a, 0), math.Float64bits(x)>>63)
}

// Cos returns the cosine. Near its roots, math.Cos loses up to half its digits.
func Cos(x float64) float64 { return sine(math.Abs(x), 1) }

// sine returns sin(a + quarters·π/2) for a ≥ 0, from Taylor series.
func sine(a float64, quarters int32) float64 {
	n, r := int32(0), pair{hi: a}
	if !(a <= math.Pi/4) {
		n, r = reduce(a)
	}
	n += quarters
	z := r.hi * r.hi
	zz := z * z
	var y float64
	if n&1 == 0 {
		p := (-1.0/6 + z*(1.0/120)) + zz*(-1.0/5040+z*(1.0/362880)) +
			zz*zz*((-1.0/39916800+z*(1.0/6227020800))+zz*(-1.0/1307674368000+z*(1.0/355687428096000)))
		y = r.hi + (r.hi*z*p + r.lo*(1-0.5*z))
	} else {
		p := (1.0/24 - z*(1.0/720)) + zz*(1.0/40320-z*(1.0/3628800)) +
			zz*zz*((1.0/479001600-z*(1.0/87178291200))+zz*(1.0/20922789888000))
		head := sum(1, -0.5*z)
		y = head.hi + (zz*p + (head.lo - r.hi*r.lo))
	}
	return negateIf(y, uint64(n>>1))
}

// Tan returns the tangent. Near its roots and poles, math.Tan loses up to half
// its digits.
func Tan(x float64) float64 {
	a := math.Abs(x)
	if a < trigTiny {
		return x
	}
	n, r := int32(0), pair{hi: a}
	if !(a <= math.Pi/4) {
		n, r = reduce(a)
	}
	// Cut off at 17, the continued fraction r/(1 − r²/(3 − r²/(5 − …))) is
	// r·top/bottom. Dividing only their difference keeps the leading term exact.
	z := r.hi * r.hi
	zz := z * z
	excess := r.hi * ((11486475 - 810810*z) + zz*(12870-44*z)) // (top − bottom)/r
	var y float64
	if n&1 == 0 {
		bottom := 34459425 + (zz*(945945-13860*z+45*zz) - 16216200*z)
		y = r.hi + (z*excess/bottom + r.lo*(1+z+zz))
	} else {
		top := 34459425 + (zz*(135135-990*z+zz) - 4729725*z)
		q := r.recip()
		y = (excess/top - q.lo) - q.hi
	}
	return negateIf(y, math.Float64bits(x)>>63)
}

// negateIf returns −x if the lowest bit is set, and x if not, with no branch to mispredict.
func negateIf(x float64, bit uint64) float64 {
	return math.Float64frombits(math.Float64bits(x) ^ bit<<63)
}
