package vmath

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
