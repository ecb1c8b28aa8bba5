package vmath

import "math"

// ln 2 as the nearest float64, and what that leaves.
const (
	ln2Hi = 0x1.62e42fefa39efp-1
	ln2Lo = math.Ln2 - ln2Hi
)

// Exponentials have rounded to 0 by expMin and overflowed by expMax.
const (
	expMin = -746
	expMax = 711
)

// reduce writes x as k·ln2Hi + r exactly, with k whole and |r| ≤ ln(2)/2. The
// low bits of n hold k + bias.
func (b lanes) reduce(x Value, bias float64) (r, k, n Value) {
	k, n = b.nearest(x, math.Log2E, bias)
	return b.negMulAdd(k, b.num(ln2Hi), x), k, n
}

// smallExpm1 returns exp(r) − 1 for |r| ≤ ln(2)/2.
func (b lanes) smallExpm1(r Value) Value {
	return b.mulAdd(b.square(r), b.poly(r, expFit), r)
}

// splitExp writes exp(x) as 2ᵏ·(1 + p). The low bits of n hold k + bias.
func (b lanes) splitExp(x Value, bias float64) (p, n Value) {
	r, k, n := b.reduce(x, bias)
	return b.smallExpm1(b.negMulAdd(k, b.num(ln2Lo), r)), n
}

// wideBias is the bias for an exponent that scale can apply.
const wideBias = 2 * exponentBias

// scale returns 2ᵏ·(1 + p), where the low bits of n hold k + wideBias. It
// applies half the exponent at a time, so that the result can be subnormal or
// overflow without any test.
func (b lanes) scale(p, n Value) Value {
	first, second := b.halves(n)
	return b.mul(b.mulAdd(p, first, first), second)
}

// halves returns the two normal powers of two by which scale multiplies.
func (b lanes) halves(n Value) (first, second Value) {
	first = b.powerOfTwo(b.Shift(ShiftRight, n, 1))
	return first, b.Op(SubInt, b.powerOfTwo(n), first)
}

func (b lanes) exp(x Value) Value {
	return b.scale(b.splitExp(b.atMost(expMax, b.atLeast(expMin, x)), wideBias))
}

// expPair returns exp(x.hi + x.lo), for x.hi within ±1400.
func (b lanes) expPair(x pair) Value {
	r, k, n := b.reduce(x.hi, wideBias)
	return b.scale(b.smallExpm1(b.add(r, b.negMulAdd(k, b.num(ln2Lo), x.lo))), n)
}

func (b lanes) exp2(x Value) Value {
	x = b.atMost(1024, b.atLeast(-1076, x))
	offset := b.num(shifter + wideBias)
	n := b.add(x, offset)
	r := b.sub(x, b.sub(n, offset))
	return b.scale(b.smallExpm1(b.mul(r, b.num(math.Ln2))), n)
}

func (b lanes) expm1(x Value) Value {
	// Work with half the result, because 2ᵏ overflows before the result does.
	r, k, n := b.reduce(b.atMost(710, b.atLeast(-40, x)), exponentBias-1)
	half := b.powerOfTwo(n)

	// For small k, 2ᵏ·(1 + r) − 1 cancels. It is then exact, provided that
	// everything inexact stays in the tail.
	head := b.mulAdd(half, r, b.sub(half, b.num(0.5)))
	lo := b.mul(k, b.num(-ln2Lo))
	r = b.add(r, lo)
	y := b.mulAdd(half, b.mulAdd(b.square(r), b.poly(r, expFit), lo), head)

	// Halving loses the sign of zero and the last bit of a subnormal.
	return b.choose(b.less(b.abs(x), b.num(0x1p-54)), x, b.add(y, y))
}

// halfExp returns exp(|x|)/2, which is finite further than exp is.
func (b lanes) halfExp(x Value) Value {
	return b.scale(b.splitExp(b.atMost(expMax, b.abs(x)), wideBias-1))
}

func (b lanes) cosh(x Value) Value {
	h := b.halfExp(x)
	return b.add(h, b.div(b.num(0.25), h))
}

func (b lanes) sinh(x Value) Value {
	h, a, square := b.halfExp(x), b.abs(x), b.square(x)
	large := b.sub(h, b.div(b.num(0.25), h))
	small := b.mulAdd(b.mul(a, square), b.poly(square, sinhFit), a)
	return b.or(b.choose(b.less(a, b.num(1)), small, large), b.signOf(x))
}
