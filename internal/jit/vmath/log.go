package vmath

import "math"

// splitOffset is the offset for which split returns k itself.
const splitOffset = shifter + 1<<11

// split writes a positive normal x as 2ᵏ·m, with least ≤ m < 2·least. It returns
// k + splitOffset − offset, and the integer whose subtraction from the bits of a
// number divides that by 2ᵏ. Whatever x is, m and k are finite.
func (b lanes) split(x Value, least float64, offset Value) (k, shift Value) {
	i := b.Op(SubInt, x, b.num(least))
	// The top 12 bits of i are k in two's complement. Flipping the first adds
	// 2¹¹, and the rest of the constant makes them the low bits of a float64.
	biased := b.xor(b.Shift(ShiftRight, i, fractionBits), b.num(splitOffset))
	return b.sub(biased, offset), b.and(i, b.Bits(0xfff<<fractionBits))
}

// normalize writes x as 2ᵏ·m, with least ≤ m < 2·least. Where the logarithm of x is
// not finite, k is that logarithm and m is still in range.
func (b lanes) normalize(x Value, least float64) (m, k Value) {
	const boost = 54
	subnormal := b.less(x, b.num(minNormal))
	normal := b.choose(subnormal, b.mul(x, b.num(1<<boost)), x)
	offset := b.choose(subnormal, b.num(splitOffset+boost), b.num(splitOffset))
	k, shift := b.split(normal, least, offset)
	return b.Op(SubInt, normal, shift), b.logSpecials(x, k)
}

// logSpecials returns k where x is positive and finite, and log(x) elsewhere.
// Applied to the exponent, it is off the critical path.
func (b lanes) logSpecials(x, k Value) Value {
	zero := b.num(0)
	k = b.choose(b.less(x, b.num(math.Inf(1))), k, x)
	k = b.choose(b.equal(x, zero), b.num(math.Inf(-1)), k)
	return b.or(k, b.less(x, zero))
}

// logShortfall returns z and g such that log(1 + f) = f − z·g. It follows from
// log(1 + f) = 2·atanh(z) for z = f/(2 + f), and 2z = f − z·f. The product is
// small beside f, and so are its rounding errors.
func (b lanes) logShortfall(f, twoPlusF Value, fit []float64) (z, g Value) {
	z = b.div(f, twoPlusF)
	square := b.square(z)
	return z, b.negMulAdd(square, b.poly(square, fit), f)
}

// logParts writes log(x) as k·ln 2 + f − z·g.
func (b lanes) logParts(x Value) (k, f, z, g Value) {
	m, k := b.normalize(x, math.Sqrt2/2)
	f = b.sub(m, b.num(1))
	z, g = b.logShortfall(f, b.add(m, b.num(1)), logFit)
	return k, f, z, g
}

func (b lanes) log(x Value) Value {
	k, f, z, g := b.logParts(x)
	return b.mulAdd(k, b.num(math.Ln2), b.negMulAdd(z, g, f))
}

func (b lanes) log2(x Value) Value {
	k, f, z, g := b.logParts(x)
	return b.mulAdd(b.negMulAdd(z, g, f), b.num(math.Log2E), k)
}

func (b lanes) log10(x Value) Value {
	k, f, z, g := b.logParts(x)
	c := b.num(math.Log10E)
	return b.mulAdd(k, b.num(math.Ln2/math.Ln10), b.mulSub(f, c, b.mul(b.mul(z, c), g)))
}

func (b lanes) log1p(x Value) Value {
	// The rounded 1 + x only chooses k. With ¾ ≤ 1 + f < 1½, the sum
	// f = x/2ᵏ + (1/2ᵏ − 1) is exact until k is too large for that to matter.
	one, two := b.num(1), b.num(2)
	u := b.add(x, one)
	k, shift := b.split(u, 0.75, b.num(splitOffset))
	unit := b.atLeast(0, b.Op(SubInt, one, shift)) // 1/2¹⁰²⁴ wraps round to −Inf
	f := b.add(b.Op(SubInt, x, shift), b.sub(unit, one))
	z, g := b.logShortfall(f, b.add(f, two), log1pFit)
	y := b.mulAdd(b.logSpecials(u, k), b.num(math.Ln2), b.negMulAdd(z, g, f))
	return b.or(y, b.signOf(x)) // for −0
}
