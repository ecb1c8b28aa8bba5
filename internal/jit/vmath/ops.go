package vmath

import "math"

// A lanes gives the machine operations of a Builder the look of arithmetic.
type lanes struct{ Builder }

// The layout of a float64.
const (
	signBit      = 1 << 63
	fractionBits = 52
)

func (b lanes) num(c float64) Value { return b.Bits(math.Float64bits(c)) }

func (b lanes) add(x, y Value) Value          { return b.Op(Add, x, y) }
func (b lanes) sub(x, y Value) Value          { return b.Op(Sub, x, y) }
func (b lanes) mul(x, y Value) Value          { return b.Op(Mul, x, y) }
func (b lanes) div(x, y Value) Value          { return b.Op(Div, x, y) }
func (b lanes) mulAdd(x, y, w Value) Value    { return b.Op(MulAdd, x, y, w) }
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
