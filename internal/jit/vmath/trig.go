package vmath

import (
	"math"

	"github.com/ad/ad/prims"
)

// π/2 in three parts. The second is rounded down so that all are positive,
// which lets sin(−0) keep its sign.
const (
	halfPiHi  = 0x1.921fb54442d18p+0
	halfPiMid = 0x1.1a62633145c06p-54
	halfPiLo  = math.Pi/2 - halfPiHi - halfPiMid
)

// Up to trigMax, k·halfPiLo is small beside the distance from any float64 to a
// multiple k·π/2.
const trigMax = 0x1p40

// A turn is an angle n·π/2 + r, with |r| ≤ π/4. The sine and the cosine use only
// the high parts of its pairs.
type turn struct {
	r        pair
	sin, cos pair  // of r.hi
	n        Value // in the low bits
	odd      Value // the mask of odd n
	huge     Value // the mask of angles too large to reduce
}

func (b lanes) turn(x Value) turn {
	k, n := b.nearest(x, 2/math.Pi, 0)
	rough := b.negMulAdd(k, b.num(halfPiHi), x) // exact
	r := b.negMulAdd(k, b.num(halfPiMid), rough)
	mid := b.product(k, b.num(halfPiMid))
	rest := b.difference(rough, mid.hi)

	// The last part of π/2 joins the tail, so that r is rounded only once.
	square := b.square(r)
	tail := b.mulAdd(b.mul(r, square), b.poly(square, sinFit), b.mul(k, b.num(halfPiLo)))
	return turn{
		r:    pair{r, b.add(b.sub(rest.hi, r), b.sub(rest.lo, mid.lo))},
		sin:  b.difference(r, tail),
		cos:  b.productPlus(square, b.carefulPoly(square, cosFit), b.num(1)),
		n:    n,
		odd:  b.Op(SubInt, b.Bits(0), b.and(n, b.Bits(1))),
		huge: b.less(b.num(trigMax), b.abs(x)),
	}
}

// negateOnBit1 returns −y where bit 1 of n is set, and y elsewhere.
func (b lanes) negateOnBit1(y, n Value) Value {
	return b.xor(y, b.signOf(b.Shift(ShiftLeft, n, 62)))
}

func (b lanes) sin(x Value) Value {
	t := b.turn(x)
	y := b.negateOnBit1(b.choose(t.odd, t.cos.hi, t.sin.hi), t.n)
	return b.Patch(y, t.huge, prims.Sin, x)
}

func (b lanes) cos(x Value) Value {
	t := b.turn(x)
	y := b.negateOnBit1(b.choose(t.odd, t.sin.hi, t.cos.hi), b.Op(AddInt, t.n, b.Bits(1)))
	return b.Patch(y, t.huge, prims.Cos, x)
}

// tan divides pairs, since the errors of sin and cos together pass 2 ulp.
func (b lanes) tan(x Value) Value {
	t := b.turn(x)
	sin := pair{t.sin.hi, b.mulAdd(t.r.lo, t.cos.hi, t.sin.lo)}
	cos := pair{t.cos.hi, b.negMulAdd(t.r.lo, t.sin.hi, t.cos.lo)}
	top, bottom := b.choosePair(t.odd, cos, sin), b.choosePair(t.odd, sin, cos)
	q := b.div(top.hi, bottom.hi)
	excess := b.add(b.mulSub(q, bottom.hi, top.hi), b.mulSub(q, bottom.lo, top.lo))
	y := b.xor(b.sub(q, b.div(excess, bottom.hi)), b.signOf(t.odd))
	return b.Patch(y, t.huge, prims.Tan, x)
}

// atan uses atan(a) = π/4 + atan((a − 1)/(a + 1)) above ⅝, and
// atan(a) = π/2 + atan(−1/a) above 2.
func (b lanes) atan(x Value) Value {
	one, a := b.num(1), b.abs(x)
	turned, large := b.less(b.num(0.625), a), b.less(b.num(2), a)
	eighths := b.choose(large, b.num(2), b.truth(turned)) // of a circle
	top := b.choose(large, b.num(-1), b.sub(a, eighths))
	t := b.div(top, b.choose(large, a, b.mulAdd(a, eighths, one)))
	return b.or(b.angle(eighths, t), b.signOf(x))
}

// atan2 finds the angle within an eighth of the circle, as atan does, and reflects it.
func (b lanes) atan2(y, x Value) Value {
	one, height, width := b.num(1), b.abs(y), b.abs(x)
	steep, diagonal := b.less(width, height), b.equal(width, height)
	short, long := b.choose(steep, width, height), b.choose(steep, height, width)

	// Scaled, the sum does not overflow, nor the product underflow.
	scale := b.choose(b.less(long, one), b.num(0x1p54), b.num(0.5))
	u, v := b.mul(short, scale), b.mul(long, scale)
	turned := b.or(b.less(b.mul(v, b.num(0.625)), u), b.and(diagonal, b.nonzero(long)))
	t := b.div(b.choose(turned, b.sub(u, v), short), b.choose(turned, b.add(u, v), long))
	t, eighths := b.Op(AndNot, t, diagonal), b.truth(turned) // which settles 0/0 and ∞/∞

	left := b.less(b.copysign(one, x), b.num(0))
	eighths = b.choose(steep, b.sub(b.num(2), eighths), eighths)
	eighths = b.choose(left, b.sub(b.num(4), eighths), eighths)
	return b.or(b.angle(eighths, b.xor(t, b.signOf(b.xor(steep, left)))), b.signOf(y))
}

// angle returns eighths·π/4 + atan(t), for |t| ≤ ⅝.
func (b lanes) angle(eighths, t Value) Value {
	square := b.square(t)
	tail := b.mulAdd(b.mul(t, square), b.poly(square, atanFit), b.mul(eighths, b.num(halfPiMid/2)))
	return b.mulAdd(eighths, b.num(halfPiHi/2), b.add(t, tail))
}
