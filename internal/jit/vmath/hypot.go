package vmath

import "math"

func (b lanes) hypot(x, y Value) Value {
	x, y = b.abs(x), b.abs(y)

	// Scale by a power of two near the larger operand, with a normal reciprocal.
	size := b.atMost(1/minNormal, b.atLeast(minNormal, b.Op(Larger, x, y)))
	inf := b.num(math.Inf(1))
	up := b.and(size, inf)
	down := b.Op(SubInt, b.Bits(2*exponentBias<<fractionBits), up)
	u, v := b.mul(x, down), b.mul(y, down)
	h := b.mul(b.sqrt(b.mulAdd(u, u, b.square(v))), up)

	// An infinity wins even over a NaN.
	return b.choose(b.or(b.equal(x, inf), b.equal(y, inf)), inf, h)
}

// hypotDerivative returns x/h, or 0 at the origin. It leaves the rescaling of a
// subnormal or infinite h to Go.
func (b lanes) hypotDerivative(x, y, h Value) Value {
	away := b.nonzero(h)
	extreme := b.or(b.and(away, b.less(h, b.num(minNormal))), b.equal(h, b.num(math.Inf(1))))
	return b.Patch(b.and(b.div(x, h), away), extreme, named("hypot_derivative"), x, y, h)
}
