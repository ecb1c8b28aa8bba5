package vmath

import "math"

// A decay is e = exp(−|x|), from which every function in this file starts. A
// function and its derivative build the same one, so the Builder merges them.
type decay struct {
	e     Value
	s, p  Value // e = s·(1 + p), with s a power of two or 0
	recip Value // 1/(1 + e), rounded twice
}

func (b lanes) decay(x Value) decay {
	// An exponent field cannot express a subnormal s, but a product can.
	const headroom = 64
	p, n := b.splitExp(b.atLeast(expMin, b.negAbs(x)), exponentBias+headroom)
	s := b.mul(b.powerOfTwo(n), b.num(1.0/(1<<headroom)))
	e := b.mulAdd(p, s, s)
	return decay{e: e, s: s, p: p, recip: b.recip(b.add(e, b.num(1)))}
}

// The error of e leaves no room for the roundings of a plain quotient by 1 + e.
// So each quotient below is corrected by its residual, whose leading terms
// cancel exactly.

func (b lanes) sigmoid(x Value) Value {
	d := b.decay(x)
	top := b.choose(b.less(x, b.num(0)), d.e, b.num(1))
	q := b.mul(top, d.recip)
	return b.mulAdd(b.negMulAdd(q, d.e, b.sub(top, q)), d.recip, q)
}

// sigmoidDerivative returns e/(1 + e)².
func (b lanes) sigmoidDerivative(x Value) Value {
	d := b.decay(x)
	residual := b.negMulAdd(d.recip, d.e, b.sub(b.num(1), d.recip))
	w := b.product(d.recip, d.recip)
	lo := b.mulAdd(residual, b.add(w.hi, w.hi), w.lo)
	return b.mulAdd(d.e, w.hi, b.mul(d.e, lo))
}

// tanh returns ±(1 − e)/(1 + e) for e = exp(−2|x|).
func (b lanes) tanh(x Value) Value {
	d := b.decay(b.add(x, x))
	whole := b.sub(b.num(1), d.s)
	top := b.negMulAdd(d.s, d.p, whole)
	q := b.mul(top, d.recip)
	// 1 − e − q·(1 + e) = (1 − s − 2q) − s·p + q·(1 − e)
	residual := b.mulAdd(q, top, b.negMulAdd(d.s, d.p, b.negMulAdd(q, b.num(2), whole)))
	return b.or(b.mulAdd(residual, d.recip, q), b.signOf(x))
}

func (b lanes) softplus(x Value) Value {
	return b.add(b.atLeast(0, x), b.softplusExcess(x))
}

// logAddExp follows the formula of Eval. The rounding of x − y and the final sum
// make the error large in ulps where the result is near 0.
func (b lanes) logAddExp(x, y Value) Value {
	// Equal infinities have a NaN for a difference, which Smaller replaces.
	excess := b.Op(Smaller, b.softplusExcess(b.sub(x, y)), b.num(math.Ln2))
	return b.add(b.max(x, y), excess)
}

// softplusExcess returns log(1 + e), as 2·atanh(z) for z = e/(2 + e). A longer
// polynomial is cheaper than a range reduction.
func (b lanes) softplusExcess(x Value) Value {
	e, two := b.decay(x).e, b.num(2)
	z := b.div(e, b.add(e, two))
	residual := b.negMulAdd(z, e, b.negMulAdd(z, two, e))
	square := b.square(z)
	tail := b.mulAdd(b.mul(z, square), b.poly(square, softplusFit), residual)
	return b.mulAdd(z, two, tail)
}
