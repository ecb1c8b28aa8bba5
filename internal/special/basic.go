// Package special holds the float64 functions behind the primitives that
// package math lacks, or gets wrong at the ends of their range.
package special

import "math"

// Add returns x + y.
func Add(x, y float64) float64 { return x + y }

// Sub returns x − y.
func Sub(x, y float64) float64 { return x - y }

// Mul returns x·y, rounded even where the compiler could fuse it with a sum.
func Mul(x, y float64) float64 { return float64(x * y) }

// Div returns x / y.
func Div(x, y float64) float64 { return x / y }

// Neg returns −x.
func Neg(x float64) float64 { return -x }

// Square returns x².
func Square(x float64) float64 { return float64(x * x) }

// Recip returns 1 / x.
func Recip(x float64) float64 { return 1 / x }

// Identity returns x.
func Identity(x float64) float64 { return x }

// Min returns the smaller operand: x on a tie, and the first NaN if there is one.
func Min(x, y float64) float64 {
	if x <= y || x != x {
		return x
	}
	return y
}

// Max returns the larger operand: x on a tie, and the first NaN if there is one.
func Max(x, y float64) float64 {
	if x >= y || x != x {
		return x
	}
	return y
}

// Step returns 1 if x ≥ y, else 0.
func Step(x, y float64) float64 { return truth(x >= y) }

// Less returns 1 if x < y, else 0.
func Less(x, y float64) float64 { return truth(x < y) }

// Equal returns 1 if x == y, else 0.
func Equal(x, y float64) float64 { return truth(x == y) }

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// Where returns x if mask != 0, which holds for NaN too, else y.
func Where(mask, x, y float64) float64 {
	if mask != 0 {
		return x
	}
	return y
}

// MulZero returns x·y, or a zero if x is zero.
func MulZero(x, y float64) float64 {
	if x == 0 {
		return x
	}
	return float64(x * y)
}

// MulEitherZero returns x·y, or a zero if either is zero.
func MulEitherZero(x, y float64) float64 {
	if y == 0 {
		return y
	}
	return MulZero(x, y)
}

// IsNormal returns 0 if x is zero, subnormal, infinite or NaN, else 1.
func IsNormal(x float64) float64 {
	return truth(math.Abs(x) >= minNormal && math.Abs(x) <= math.MaxFloat64)
}

// Sign returns ±1 with the sign of x, or x itself if that is zero or NaN.
func Sign(x float64) float64 {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return x
}
