package vmath

import "math"

// A lanes gives the machine operations of a Builder the look of arithmetic.
type lanes struct{ Builder }

// The layout of a float64.
const (
	signBit      = 1 << 63
	fractionBits = 52
	exponentBias = 1023
	minNormal    = 0x1p-1022
)

// Adding shifter to a number below 2⁵¹ rounds it to a whole number, and leaves
// that in the low bits of the sum as a two's complement integer.
const shifter = 0x1.8p52

func (b lanes) num(c float64) Value { return b.Bits(math.Float64bits(c)) }

func (b lanes) add(x, y Value) Value          { return b.Op(Add, x, y) }
func (b lanes) sub(x, y Value) Value          { return b.Op(Sub, x, y) }
func (b lanes) mul(x, y Value) Value          { return b.Op(Mul, x, y) }
func (b lanes) div(x, y Value) Value          { return b.Op(Div, x, y) }
func (b lanes) mulAdd(x, y, w Value) Value    { return b.Op(MulAdd, x, y, w) }
func (b lanes) mulSub(x, y, w Value) Value    { return b.Op(MulSub, x, y, w) }
func (b lanes) negMulAdd(x, y, w Value) Value { return b.Op(NegMulAdd, x, y, w) }
func (b lanes) equal(x, y Value) Value        { return b.Op(Equal, x, y) }
func (b lanes) and(x, y Value) Value          { return b.Op(And, x, y) }
func (b lanes) or(x, y Value) Value           { return b.Op(Or, x, y) }
func (b lanes) xor(x, y Value) Value          { return b.Op(Xor, x, y) }
func (b lanes) less(x, y Value) Value         { return b.Op(Less, x, y) }
func (b lanes) choose(mask, x, y Value) Value { return b.Op(Select, mask, x, y) }

// atMost and atLeast clamp x, and let NaN through.
func (b lanes) atMost(c float64, x Value) Value  { return b.Op(Smaller, b.num(c), x) }
func (b lanes) atLeast(c float64, x Value) Value { return b.Op(Larger, b.num(c), x) }

func (b lanes) isNaN(x Value) Value   { return b.Op(NotEqual, x, x) }
func (b lanes) nonzero(x Value) Value { return b.Op(NotEqual, x, b.num(0)) }

func (b lanes) signOf(x Value) Value { return b.and(x, b.Bits(signBit)) }
func (b lanes) negAbs(x Value) Value { return b.or(x, b.Bits(signBit)) }

// powerOfTwo returns the number whose biased exponent is the low bits of n.
func (b lanes) powerOfTwo(n Value) Value { return b.Shift(ShiftLeft, n, fractionBits) }

// nearest returns the whole number k nearest to c·x, both as a float64 and,
// with bias added, in the low bits of n.
func (b lanes) nearest(x Value, c, bias float64) (k, n Value) {
	offset := b.num(shifter + bias)
	n = b.mulAdd(x, b.num(c), offset)
	return b.sub(n, offset), n
}

// poly returns c[0] + c[1]·x + c[2]·x² + …. It sums the even and the odd terms
// separately, which halves the latency of Horner's rule for one more product.
func (b lanes) poly(x Value, c []float64) Value {
	square := b.square(x)
	var sum [2]Value
	for i := len(c) - 1; i >= 0; i-- {
		if i >= len(c)-2 {
			sum[i%2] = b.num(c[i])
		} else {
			sum[i%2] = b.mulAdd(sum[i%2], square, b.num(c[i]))
		}
	}
	return b.mulAdd(sum[1], x, sum[0])
}

// carefulPoly is poly with c[0] added last, so that the sum is rounded once
// at its full size instead of twice.
func (b lanes) carefulPoly(x Value, c []float64) Value {
	return b.mulAdd(b.poly(x, c[1:]), x, b.num(c[0]))
}
