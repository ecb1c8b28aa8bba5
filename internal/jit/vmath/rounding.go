package vmath

import (
	"math"

	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)

// The primitives here give the bits of package math, except for the payload of a
// NaN. Each corrects a rounding to the nearest whole number.

func (b lanes) roundToEven(x Value) Value { return b.Op(Round, x) }
func (b lanes) copysign(x, y Value) Value { return b.or(b.abs(x), b.signOf(y)) }
func (b lanes) ceil(x Value) Value        { return b.copysign(b.floor(b.neg(x)), x) }
func (b lanes) trunc(x Value) Value       { return b.or(b.floor(b.abs(x)), b.signOf(x)) }

func (b lanes) floor(x Value) Value {
	r := b.roundToEven(x)
	return b.sub(r, b.isLess(x, r))
}

// round rounds ties away from zero.
func (b lanes) round(x Value) Value {
	a := b.abs(x)
	r := b.roundToEven(a)
	return b.or(b.add(r, b.isEqual(b.sub(a, r), b.num(0.5))), b.signOf(x))
}

// leftover returns |x| − q·|y| exactly, for a whole q within ⅝ of |x/y|, and the
// mask of the lanes whose quotient is too large for that.
func (b lanes) leftover(x, y Value) (r, huge Value) {
	a, m := b.abs(x), b.abs(y)
	q := b.roundToEven(b.div(a, m))
	// An infinite divisor has the quotient 0, whose product with it must be 0 too.
	return b.negMulAdd(q, b.atMost(math.MaxFloat64, m), a), b.less(b.num(special.MaxQuotient), q)
}

func (b lanes) mod(x, y Value) Value {
	r, huge := b.leftover(x, y)
	r = b.add(r, b.and(b.abs(y), b.less(r, b.num(0))))
	return b.Patch(b.or(r, b.signOf(x)), huge, prims.Mod, x, y)
}

func (b lanes) remainder(x, y Value) Value {
	r, huge := b.leftover(x, y)
	// The quotient is one out if it was rounded onto a tie, or across one.
	past := b.less(b.abs(y), b.abs(b.add(r, r)))
	r = b.sub(r, b.and(b.copysign(y, r), past))
	return b.Patch(b.xor(r, b.signOf(x)), huge, prims.Remainder, x, y)
}

func (b lanes) logb(x Value) Value {
	_, k := b.normalize(b.abs(x), 1)
	return k
}
