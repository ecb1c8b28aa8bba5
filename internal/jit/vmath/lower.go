package vmath

import "github.com/ad/ad/prims"

// Lower builds op applied to args. It returns false, having built nothing, for
// a primitive that has no vector form and must be computed in Go.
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

// The tables go by name, since package prims does not export every primitive.
var (
	unary = map[string]func(b lanes, x Value) Value{
		"stop_gradient": lanes.identity,
		"neg":           lanes.neg,
		"abs":           lanes.abs,
		"sign":          lanes.sign,
		"square":        lanes.square,
		"recip":         lanes.recip,
		"sqrt":          lanes.sqrt,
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
	}
	ternary = map[string]func(b lanes, x, y, w Value) Value{
		"muladd": lanes.mulAdd,
		"where":  lanes.where,
	}
)
