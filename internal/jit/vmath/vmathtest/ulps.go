// Package vmathtest measures the error of an implementation of the primitives:
// [Points] gives operands, and [Ulps] judges each result against a reference of
// its own in double-double arithmetic.
package vmathtest

import (
	"math"

	"github.com/ad/ad/prims"
)

// Tolerance is the most that [Ulps] may report for compiled code.
const Tolerance = 2

// Args holds the operands of a primitive. Those past its arity are 0.
type Args = [prims.MaxArity]float64

// Ulps returns the error of got as the value of op at args, in units in the last
// place of the true value.
//
// Where only one answer will do, it returns 0 or +Inf: got must then match
// op.Eval, NaN payloads and the sign of mulzero's zero aside. That applies to
// special values, and to primitives that have no inexact vector form.
//
// One error is excused: for logaddexp, x − y counts as exact, and the ulp is
// that of the larger term where the final sum cancels.
func Ulps(op prims.Op, args Args, got float64) float64 {
	x, y := args[0], args[1]
	eval := op.Eval(x, y, args[2])
	reference, inexact := references[op.String()]
	switch {
	case !inexact || special(op, args, eval):
		if same(got, eval) || (op == prims.MulZero || op == prims.MulEitherZero) && got == eval {
			return 0
		}
		return math.Inf(1)
	case op == prims.LogAddExp:
		want := reference(x, y)
		excess := logAddExp(-math.Abs(x-y), 0)
		return distance(got, want, max(want.exponent(), excess.exponent()))
	}
	want := reference(x, y)
	return distance(got, want, want.exponent())
}

func same(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// special reports whether the result is fixed by convention or by a limit.
func special(op prims.Op, args Args, eval float64) bool {
	for _, x := range args[:op.Arity()] {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return true
		}
	}
	x, y := args[0], args[1]
	switch op {
	case prims.Pow:
		return x == 0 || y == 0 || math.Abs(x) == 1 || x < 0 && y != math.Round(y)
	case prims.Log, prims.Log2, prims.Log10:
		return x <= 0 || x == 1
	case prims.Atan2:
		return x == 0 || y == 0
	case prims.Lgamma, prims.Digamma: // machine code leaves these operands to Go
		return x < 0x1p-1000 || x > 0x1p1000 || eval == 0
	case prims.Log1p:
		return x <= -1 || x == 0
	}
	return x == 0 && y == 0 && eval == math.Round(eval)
}

// The exponents, as math.Frexp gives them, of the normal numbers.
const (
	minExponent = -1021
	maxExponent = 1024
)

// exponent returns the e for which an ulp of s is 2ᵉ⁻⁵³.
func (s scaled) exponent() int {
	if s.m.hi == 0 {
		return minExponent
	}
	m, e := math.Frexp(s.m.hi)
	if math.Abs(m) == 0.5 && s.m.lo != 0 && math.Signbit(m) != math.Signbit(s.m.lo) {
		e-- // hi has rounded up to a power of two
	}
	return max(e+s.e, minExponent)
}

// distance returns |got − want|/2ᵉ⁻⁵³. An infinity stands for every number from
// 2¹⁰²⁴ on.
func distance(got float64, want scaled, e int) float64 {
	if math.IsNaN(got) || math.IsNaN(want.m.hi) || want.m.hi != 0 && math.Signbit(got) != math.Signbit(want.m.hi) {
		return math.Inf(1)
	}
	units := math.Ldexp(got, 53-e)
	if math.IsInf(got, 0) {
		if e > maxExponent {
			return 0
		}
		units = math.Ldexp(math.Copysign(1, got), maxExponent+53-e)
	}
	if math.IsInf(units, 0) {
		return math.Inf(1)
	}
	return math.Abs(exact(units).sub(want.m.shift(want.e + 53 - e)).hi)
}
