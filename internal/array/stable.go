package array

import (
	"math"

	"github.com/ad/ad/prims"
)

// The steps of a norm and of a log-sum-exp that keep them from overflowing,
// for any representation of numbers.

// NormScale returns a factor by which numbers up to largest can be multiplied
// and then squared safely. It is as near 1 as it can be, because the adjoint
// passes through it too, and so it is 1 if all are zero.
func NormScale[T any](b prims.Builder[T], largest T) T {
	clamp := func(x T, lo, hi float64) T {
		return b.Apply(prims.Min, [3]T{b.Apply(prims.Max, [3]T{x, b.Const(lo)}), b.Const(hi)})
	}
	largest = b.Apply(prims.StopGradient, [3]T{largest})
	largest = clamp(b.Apply(prims.Where, [3]T{largest, largest, b.Const(1)}), math.SmallestNonzeroFloat64, math.MaxFloat64)
	return b.Apply(prims.Div, [3]T{clamp(largest, 0x1p-480, 0x1p480), largest})
}

// NormOf returns the norm from the sum of scaled squares.
func NormOf[T any](b prims.Builder[T], sum, scale T) T {
	return b.Apply(prims.Div, [3]T{ofSum(b, sum, b.Apply(prims.Sqrt, [3]T{sum}), 0), scale})
}

// ofSum returns y, which is the root or logarithm of a sum that is not negative.
// Where the sum is 0 it returns atZero, with no derivative. At +Inf the derivative
// is 1, as the true 0 would mask the infinite term and make the point look stationary.
func ofSum[T any](b prims.Builder[T], sum, y T, atZero float64) T {
	y = b.Apply(prims.Where, [3]T{sum, y, b.Const(atZero)})
	return b.Apply(prims.Where, [3]T{b.Apply(prims.Equal, [3]T{sum, b.Const(math.Inf(1))}), sum, y})
}

// Shift returns a with no derivative, or 0 if a is not finite. Subtracting it from
// other numbers moves them near 0 and turns none of them into a NaN.
func Shift[T any](b prims.Builder[T], a T) T {
	finite := b.Apply(prims.Step, [3]T{b.Const(math.MaxFloat64), b.Apply(prims.Abs, [3]T{a})})
	return b.Apply(prims.StopGradient, [3]T{b.Apply(prims.Where, [3]T{finite, a, b.Const(0)})})
}

// A sum of exp(x − shift), where shift is the largest x, has a term of 1 that would
// round tiny terms away, although they are all of the logarithm. So it is kept in two
// parts: the number of x that equal the shift, and the sum of ExpRest.

// ExpRest returns exp(x − shift), less 1 if x is the shift.
func ExpRest[T any](b prims.Builder[T], x, shift T) T {
	e := b.Apply(prims.Exp, [3]T{b.Apply(prims.Sub, [3]T{x, shift})})
	// StopGradient tells a check for kinks that this jump is meant.
	return b.Apply(prims.Sub, [3]T{e, b.Apply(prims.StopGradient, [3]T{b.Apply(prims.Equal, [3]T{x, shift})})})
}

// LogOfSum returns the logarithm of ones + rest, where ones is a whole number.
func LogOfSum[T any](b prims.Builder[T], ones, rest T) T {
	excess := b.Apply(prims.Add, [3]T{b.Apply(prims.Sub, [3]T{ones, b.Const(1)}), rest})
	return ofSum(b, b.Apply(prims.Add, [3]T{ones, rest}), b.Apply(prims.Log1p, [3]T{excess}), math.Inf(-1))
}
