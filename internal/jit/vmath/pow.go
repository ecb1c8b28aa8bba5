package vmath

import "math"

func (b lanes) pow(x, y Value) Value {
	zero, one, a := b.num(0), b.num(1), b.abs(x)

	log := b.logPair(a)
	t := b.product(y, log.hi)
	hi := b.atMost(expMax, b.atLeast(expMin, t.hi))
	// Out of range, the low part may be large or NaN.
	lo := b.and(b.mulAdd(y, log.lo, t.lo), b.equal(hi, t.hi))
	z := b.expPair(pair{hi, lo})
	z = b.choose(b.or(b.equal(y, zero), b.equal(a, one)), one, z)

	// An odd power keeps the sign of x. An infinite y counts as even.
	half := b.mul(y, b.num(0.5))
	fractional := b.fractional(y)
	odd := b.Op(AndNot, b.fractional(half), fractional)
	undefined := b.and(fractional, b.and(b.less(x, zero), b.less(b.num(math.Inf(-1)), x)))
	return b.or(z, b.or(b.and(odd, b.signOf(x)), undefined))
}

// fractional returns the mask of the lanes that are neither whole nor infinite.
func (b lanes) fractional(x Value) Value { return b.Op(NotEqual, b.Op(Round, x), x) }

// logPair returns log(x) to about 64 bits, since a product with it as large as
// 745 must still be right to 2⁻⁵³. If hi is not finite, lo is meaningless.
func (b lanes) logPair(x Value) pair {
	const (
		twelfthHi = 0x1.5555555555555p-4
		twelfthLo = 1.0/12 - twelfthHi
	)
	one, half := b.num(1), b.num(0.5)
	m, k := b.normalize(x, math.Sqrt2/2)

	// log(m) = 2·atanh(z/2) for z = f/(1 + f/2), plus what rounding z lost.
	f := b.sub(m, one)
	z := b.div(f, b.mulAdd(m, half, half))
	residual := b.negMulAdd(z, b.mul(f, half), b.sub(f, z))
	lost := b.div(residual, b.mulAdd(z, half, one))

	// 2·atanh(z/2) = z + cube·series.
	square := b.product(z, z)
	cube := b.product(z, square.hi)
	cube.lo = b.mulAdd(z, square.lo, cube.lo)
	series := b.productPlus(square.hi, b.poly(square.hi, powFit), b.num(twelfthHi))
	series.lo = b.add(series.lo, b.num(twelfthLo))
	log := b.productPlus(cube.hi, series.hi, z)
	lost = b.mulAdd(cube.hi, series.lo, b.mulAdd(cube.lo, series.hi, lost))
	lost = b.add(log.lo, b.mulAdd(k, b.num(ln2Lo), lost))

	hi := b.mulAdd(k, b.num(ln2Hi), log.hi)
	return pair{hi, b.add(lost, b.add(b.mulSub(k, b.num(ln2Hi), hi), log.hi))}
}
