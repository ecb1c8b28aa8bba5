package vmath

import "math"

// erfMax is where erf′ has rounded to 0.
const erfMax = 27.5

// erfDerivative returns exp(log(2/√π) − x²). The exponential magnifies errors in
// its argument, so that is kept as a pair.
func (b lanes) erfDerivative(x Value) Value {
	// logHi is short, so that subtracting a large square from it is exact.
	const (
		logHi = 0x1.eeb95b094p-4
		logLo = 0.1207822376352452223455184457816472122519 - logHi
	)
	a := b.atMost(erfMax, b.abs(x))
	square := b.product(a, a)
	return b.expPair(pair{b.sub(b.num(logHi), square.hi), b.sub(b.num(logLo), square.lo)})
}

func (b lanes) erf(x Value) Value {
	one, a := b.num(1), b.atMost(erfMax, b.abs(x))
	small := b.mulAdd(a, b.carefulPoly(b.square(a), erfFit), a)
	// Past the end of its fit the polynomial stays moderate, and erf′ < 2⁻⁵¹.
	t := b.div(b.sub(a, one), b.add(a, b.num(2)))
	large := b.negMulAdd(b.erfDerivative(x), b.poly(t, erfcFit), one)
	return b.or(b.choose(b.less(a, one), small, large), b.signOf(x))
}

// erfc puts all but the factor 1/(1 + 2|x|) in the exponential, so that the errors of
// the polynomial are small in absolute terms.
func (b lanes) erfc(x Value) Value {
	one, a := b.num(1), b.atMost(erfMax, b.abs(x))
	square := b.product(a, a)
	t := b.sub(b.div(a, b.add(a, b.num(3))), b.num(0.5))
	rest := b.sub(b.carefulPoly(t, erfcTailFit), square.lo)

	// exp(3/16 − a² + rest) is 2ᵏ·(1 + p). The rounded exponent only chooses k.
	head := b.sub(b.num(3.0/16), square.hi) // exact
	k, n := b.nearest(b.add(head, rest), math.Log2E, wideBias)
	p := b.smallExpm1(b.add(b.negMulAdd(k, b.num(ln2Hi), head), b.negMulAdd(k, b.num(ln2Lo), rest)))

	bottom := b.sum(one, b.add(a, a))
	q := b.recip(bottom.hi)
	residual := b.negMulAdd(q, bottom.lo, b.negMulAdd(q, bottom.hi, one))
	first, second := b.halves(n)
	tail := b.mul(b.mul(b.mulAdd(q, b.mulAdd(residual, b.add(p, one), p), q), first), second)

	tail = b.choose(b.less(x, b.num(0)), b.sub(b.num(2), tail), tail)
	line := b.difference(one, x)
	middle := b.add(line.hi, b.negMulAdd(x, b.carefulPoly(square.hi, erfFit), line.lo))
	return b.choose(b.less(a, b.num(0.5)), middle, tail)
}
