package array

import (
	"math"

	"github.com/ad/ad/prims"
)

// The steps of a norm and of a log-sum-exp that keep them from overflowing,
// for any representation of numbers.

// NormScale returns a factor by which numbers up to largest can be multiplied
// and then squared safely. It is as near 1 as it can be, because the adjoint
// passes through it too.
func NormScale[T any](b prims.Builder[T], largest T) T {
	clamp := func(x T, lo, hi float64) T {
		return b.Apply(prims.Min, [3]T{b.Apply(prims.Max, [3]T{x, b.Const(lo)}), b.Const(hi)})
	}
	largest = clamp(b.Apply(prims.StopGradient, [3]T{largest}), math.SmallestNonzeroFloat64, math.MaxFloat64)
	return b.Apply(prims.Div, [3]T{clamp(largest, 0x1p-480, 0x1p480), largest})
}

// NormOf returns the norm from the sum of scaled squares.
func NormOf[T any](b prims.Builder[T], sum, scale T) T {
	return b.Apply(prims.Div, [3]T{ofSum(b, prims.Sqrt, sum), scale})
}

// ofSum returns the root or logarithm of a sum that is not negative. At 0 that
// has no derivative. At +Inf it has 1, as the true 0 would mask the infinite
// term and make the point look stationary.
func ofSum[T any](b prims.Builder[T], op prims.Op, sum T) T {
	y := b.Apply(prims.Where, [3]T{sum, b.Apply(op, [3]T{sum}), b.Const(op.Eval(0, 0, 0))})
	return b.Apply(prims.Where, [3]T{b.Apply(prims.Equal, [3]T{sum, b.Const(math.Inf(1))}), sum, y})
}

// ExpShift returns what to subtract from numbers up to largest before taking exp.
func ExpShift[T any](b prims.Builder[T], largest T) T {
	finite := b.Apply(prims.Step, [3]T{b.Const(math.MaxFloat64), b.Apply(prims.Abs, [3]T{largest})})
	return b.Apply(prims.StopGradient, [3]T{b.Apply(prims.Where, [3]T{finite, largest, b.Const(0)})})
}

// LogOfSum returns the logarithm of a sum of exponentials.
func LogOfSum[T any](b prims.Builder[T], sum T) T { return ofSum(b, prims.Log, sum) }
