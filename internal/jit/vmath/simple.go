package vmath

import "math"

// The primitives here give the same bits as prims.Op.Eval, except for the
// payload of a NaN and the sign of a zero from mulZero or mulEitherZero.

func (b lanes) identity(x Value) Value { return x }
func (b lanes) neg(x Value) Value      { return b.xor(x, b.Bits(signBit)) }
func (b lanes) abs(x Value) Value      { return b.and(x, b.Bits(signBit-1)) }
func (b lanes) square(x Value) Value   { return b.mul(x, x) }
func (b lanes) recip(x Value) Value    { return b.div(b.num(1), x) }
func (b lanes) sqrt(x Value) Value     { return b.Op(Sqrt, x) }

// Smaller and Larger drop a NaN in their first operand. A set mask is itself a
// NaN, which puts it back.
func (b lanes) min(x, y Value) Value { return b.or(b.Op(Smaller, y, x), b.isNaN(y)) }
func (b lanes) max(x, y Value) Value { return b.or(b.Op(Larger, y, x), b.isNaN(y)) }

// truth turns a mask into 1 or 0.
func (b lanes) truth(mask Value) Value   { return b.and(mask, b.num(1)) }
func (b lanes) step(x, y Value) Value    { return b.truth(b.Op(LessEq, y, x)) }
func (b lanes) isLess(x, y Value) Value  { return b.truth(b.less(x, y)) }
func (b lanes) isEqual(x, y Value) Value { return b.truth(b.equal(x, y)) }

func (b lanes) where(cond, x, y Value) Value { return b.choose(b.nonzero(cond), x, y) }
func (b lanes) mulZero(x, y Value) Value     { return b.mul(x, b.and(y, b.nonzero(x))) }

func (b lanes) mulEitherZero(x, y Value) Value {
	return b.mul(b.and(x, b.nonzero(y)), b.and(y, b.nonzero(x)))
}

func (b lanes) normal(x Value) Value {
	size := b.abs(x)
	return b.truth(b.and(b.Op(LessEq, b.num(minNormal), size), b.Op(LessEq, size, b.num(math.MaxFloat64))))
}

func (b lanes) sign(x Value) Value {
	unit := b.or(b.signOf(x), b.num(1))
	return b.choose(b.less(b.num(0), b.abs(x)), unit, x)
}
