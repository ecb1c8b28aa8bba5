package vmath

import (
	"slices"

	"github.com/ad/ad/prims"
)

// Lower builds op applied to args. It returns false, having built nothing, for
// a primitive that has no vector form and must be computed in Go.
//
// Arithmetic, roundings, comparisons and selections agree with [prims.Op.Eval] bit
// for bit, except for the payload of a NaN and the sign of a zero from a masked product.
// Elementary functions are within 2 ulp of the true value, and have the special
// values of package math. The exception is logaddexp, which has the error of
// the formula max(x, y) + log1p(exp(−|x − y|)).
func Lower(b Builder, op prims.Op, args ...Value) (Value, bool) {
	name := op.String()
	if f, ok := unary[name]; ok {
		return f(lanes{b}, args[0]), true
	}
	if f, ok := binary[name]; ok {
		return f(lanes{b}, args[0], args[1]), true
	}
	if f, ok := ternary[name]; ok {
		return f(lanes{b}, args[0], args[1], args[2]), true
	}
	return 0, false
}

// named returns a primitive that package prims does not export.
func named(name string) prims.Op {
	all := prims.All()
	return all[slices.IndexFunc(all, func(op prims.Op) bool { return op.String() == name })]
}

// The tables go by name, since package prims does not export every primitive.
var (
	unary = map[string]func(b lanes, x Value) Value{
		"stop_gradient": lanes.identity,
		"neg":           lanes.neg,
		"abs":           lanes.abs,
		"sign":          lanes.sign,
		"is_normal":     lanes.normal,
		"square":        lanes.square,
		"recip":         lanes.recip,
		"sqrt":          lanes.sqrt,
		"floor":         lanes.floor,
		"ceil":          lanes.ceil,
		"trunc":         lanes.trunc,
		"round":         lanes.round,
		"round_to_even": lanes.roundToEven,
		"logb":          lanes.logb,

		"exp":                lanes.exp,
		"exp2":               lanes.exp2,
		"expm1":              lanes.expm1,
		"log":                lanes.log,
		"log2":               lanes.log2,
		"log10":              lanes.log10,
		"log1p":              lanes.log1p,
		"sin":                lanes.sin,
		"cos":                lanes.cos,
		"tan":                lanes.tan,
		"atan":               lanes.atan,
		"sinh":               lanes.sinh,
		"cosh":               lanes.cosh,
		"tanh":               lanes.tanh,
		"sigmoid":            lanes.sigmoid,
		"sigmoid_derivative": lanes.sigmoidDerivative,
		"softplus":           lanes.softplus,
		"erf":                lanes.erf,
		"erfc":               lanes.erfc,
		"lgamma":             lanes.lgamma,
		"digamma":            lanes.digamma,
		"erf_derivative":     lanes.erfDerivative,
	}
	binary = map[string]func(b lanes, x, y Value) Value{
		"add":     lanes.add,
		"sub":     lanes.sub,
		"mul":     lanes.mul,
		"div":     lanes.div,
		"mulzero": lanes.mulZero,
		"min":     lanes.min,
		"max":     lanes.max,
		"step":    lanes.step,
		"less":    lanes.isLess,
		"equal":   lanes.isEqual,

		"muleitherzero": lanes.mulEitherZero,
		"mod":           lanes.mod,
		"remainder":     lanes.remainder,
		"copysign":      lanes.copysign,

		"pow":       lanes.pow,
		"hypot":     lanes.hypot,
		"atan2":     lanes.atan2,
		"logaddexp": lanes.logAddExp,
	}
	ternary = map[string]func(b lanes, x, y, w Value) Value{
		"muladd": lanes.mulAdd,
		"where":  lanes.where,

		"hypot_derivative": lanes.hypotDerivative,
	}
)
