package special

import (
	"math"
	"math/bits"
)

// log 2 in two parts. The first has an exact product with any binary exponent.
const (
	ln2Hi = 0x1.62e42fefa38p-1
	ln2Lo = math.Ln2 - ln2Hi
)

// wholeMax is the largest exponent at which a power of a number other than ±1
// can be exact: (½)¹⁰⁷⁴.
const wholeMax = 1074

// Pow returns x to the power y, with the special cases of math.Pow, whose error
// grows with y. A whole power is exact if it fits a float64.
func Pow(x, y float64) float64 {
	switch y {
	case 2:
		return x * x
	case 1:
		return x
	}
	a, size := math.Abs(x), math.Abs(y)
	if !(a > 0 && a <= math.MaxFloat64 && size > 0 && size <= math.MaxFloat64) || size == 0.5 {
		return math.Pow(x, y)
	}
	whole, odd := true, uint64(0)
	if size < 1<<53 {
		n := int64(y)
		whole, odd = float64(n) == y, uint64(n&1)
	}
	var z float64
	switch {
	case whole && size <= wholeMax:
		z = wholePower(a, int(y))
	case whole || x > 0:
		z = expPair(logPair(a).times(pair{hi: y}))
	default:
		return math.NaN()
	}
	return negateIf(z, odd&(math.Float64bits(x)>>63))
}

// wholePower returns aⁿ for 0 < |n| ≤ wholeMax, by repeated squaring. It works
// on the mantissa, whose powers stay far from the ends of the range.
func wholePower(a float64, n int) float64 {
	m, e := split(a)
	size := uint(max(n, -n))
	z := pair{hi: m}
	for i := bits.Len(size) - 2; i >= 0; i-- {
		z = z.times(z)
		if size>>i&1 != 0 {
			z = z.times(pair{hi: m})
		}
	}
	if n < 0 {
		z = z.recip()
	}
	return scale(z.hi+z.lo, e*n)
}

// logPair returns the logarithm of a positive, finite a to about 64 bits, since
// a product with it as large as 745 must still be right to 2⁻⁵³.
func logPair(a float64) pair {
	const (
		thirdHi = 0x1.5555555555555p-2
		thirdLo = 1.0/3 - thirdHi
	)
	m, e := split(a)

	// log(m) = 2·atanh(s + lost), where s + lost = (m − 1)/(m + 1).
	f := m - 1
	d := sum(2, f)
	inverse := 1 / d.hi
	s := float64(f * inverse)
	lost := (math.FMA(-s, d.hi, f) - s*d.lo) * inverse

	// atanh(s) = s + s³/3 + s⁵·p, and only the first two terms need pairs.
	square := product(s, s)
	cube := square.times(pair{hi: s})
	second := cube.times(pair{thirdHi, thirdLo})
	z := square.hi
	zz := z * z
	p := 1.0/5 + (z*(1.0/7) + zz*(1.0/9+z*(1.0/11)) +
		zz*zz*((1.0/13+z*(1.0/15))+zz*(1.0/17+z*(1.0/19))+zz*zz*(1.0/21+z*(1.0/23))))
	atanh := sum(s, second.hi)
	atanh.lo += second.lo + lost*(1+z+zz) + cube.hi*z*p

	k := float64(e)
	log := sum(k*ln2Hi, 2*atanh.hi)
	return sum(log.hi, log.lo+k*ln2Lo+2*atanh.lo)
}

// expPair returns e to the power t, from a Taylor series.
func expPair(t pair) float64 {
	switch {
	case t.hi > 710:
		return math.Inf(1)
	case t.hi < -746:
		return 0
	}
	k, n := nearest(t.hi * math.Log2E)
	r := (t.hi - k*ln2Hi) + (t.lo - k*ln2Lo)
	z := r * r
	zz := z * z
	p := (1.0/2 + r*(1.0/6)) + z*(1.0/24+r*(1.0/120)) +
		zz*((1.0/720+r*(1.0/5040))+z*(1.0/40320+r*(1.0/362880))+
			zz*((1.0/3628800+r*(1.0/39916800))+z*(1.0/479001600+r*(1.0/6227020800))))
	return scale(1+(r+z*p), int(n))
}

// split writes a positive, finite a as m·2ᵉ, with m between √½ and √2.
func split(a float64) (m float64, e int) {
	if a < minNormal {
		a, e = a*0x1p54, -54
	}
	raw := math.Float64bits(a)
	k := int64(raw-math.Float64bits(math.Sqrt2/2)) >> 52
	return math.Float64frombits(raw - uint64(k)<<52), e + int(k)
}

// scale is math.Ldexp, but quicker where 2ᵉ is a normal number.
func scale(m float64, e int) float64 {
	if e < -1022 || e > 1023 {
		return math.Ldexp(m, e)
	}
	return m * math.Float64frombits(uint64(e+1023)<<52)
}
