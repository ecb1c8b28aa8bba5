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

// A turn is an angle n·π/2 + r, with |r| ≤ π/4.
type turn struct {
	sin, cos Value // of r
	n        Value // in the low bits
	odd      Value // the mask of odd n
	huge     Value // the mask of angles too large to reduce
}

func (b lanes) turn(x Value) turn {
	k, n := b.nearest(x, 2/math.Pi, 0)
	r := b.negMulAdd(k, b.num(halfPiMid), b.negMulAdd(k, b.num(halfPiHi), x))
	square := b.square(r)
	// The last part of π/2 joins the tail, so that r is rounded only once.
	tail := b.mulAdd(b.mul(r, square), b.poly(square, sinFit), b.mul(k, b.num(halfPiLo)))
	return turn{
		sin:  b.sub(r, tail),
		cos:  b.mulAdd(square, b.carefulPoly(square, cosFit), b.num(1)),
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
	y := b.negateOnBit1(b.choose(t.odd, t.cos, t.sin), t.n)
	return b.Patch(y, t.huge, prims.Sin, x)
}

func (b lanes) cos(x Value) Value {
	t := b.turn(x)
	y := b.negateOnBit1(b.choose(t.odd, t.sin, t.cos), b.Op(AddInt, t.n, b.Bits(1)))
	return b.Patch(y, t.huge, prims.Cos, x)
}

// atan uses atan(a) = π/2 + atan(−1/a) above 1.
func (b lanes) atan(x Value) Value {
	a := b.abs(x)
	large := b.less(b.num(1), a)
	t := b.choose(large, b.div(b.num(-1), a), a)
	square := b.square(t)
	tail := b.mulAdd(b.mul(t, square), b.carefulPoly(square, atanFit), b.and(large, b.num(halfPiMid)))
	return b.or(b.add(b.and(large, b.num(halfPiHi)), b.add(t, tail)), b.signOf(x))
}
