package vmath

import (
	"github.com/ad/ad/prims"
)

// Near their roots, log Γ and ψ are each written with the logarithm of 1 + d·h,
// where d is the distance from a root and h is nearly constant. So nothing cancels,
// and the errors of the polynomial in h hardly count.

// onePlusProduct returns 1 + d·(h + small).
func (b lanes) onePlusProduct(d pair, h float64, small Value) pair {
	head := b.product(d.hi, b.num(h))
	w := b.sum(head.hi, b.mulAdd(d.hi, small, b.mulAdd(d.lo, b.add(b.num(h), small), head.lo)))
	u := b.sum(b.num(1), w.hi)
	return pair{u.hi, b.add(u.lo, w.lo)}
}

func (b lanes) logOfPair(u pair) pair {
	log := b.logPair(u.hi)
	return pair{log.hi, b.add(log.lo, b.div(u.lo, u.hi))}
}

// beyondGamma returns the mask of what is left to Go: negative numbers, zero, and
// the ends of the range.
func (b lanes) beyondGamma(x Value) Value {
	return b.or(b.less(x, b.num(0x1p-1000)), b.less(b.num(0x1p1000), x))
}

// lgamma has three methods, for x below ½, below 3, and above. Each is m·log(u) + c.
func (b lanes) lgamma(x Value) Value {
	const stirlingConstant = 0.4189385332046727417803297364056176398614 // (log(2π) − 1)/2
	zero, one, centre := b.num(0), b.num(1), b.num(1.25)
	small, large := b.less(x, b.num(0.5)), b.less(b.num(3), x)

	v := b.div(b.choose(large, one, b.sub(x, centre)), b.choose(large, x, b.add(x, centre)))
	u := b.onePlusProduct(b.sum(b.num(-2), x), 7.0/16, b.poly(v, lgammaFit))
	u = b.choosePair(small, b.productPlus(b.square(x), b.poly(x, smallGammaFit), x), u)
	log := b.logOfPair(b.choosePair(large, pair{x, zero}, u))

	m := b.choose(small, b.num(-1), b.sub(x, b.choose(large, b.num(0.5), one)))
	c := b.and(b.mulAdd(v, b.poly(b.square(v), stirlingFit), b.num(stirlingConstant)), large)
	y := b.mulAdd(m, b.sub(log.hi, b.truth(large)), b.mulAdd(m, log.lo, c))
	return b.Patch(y, b.beyondGamma(x), prims.Lgamma, x)
}

// digamma uses ψ(x) = ψ(x + 1) − 1/x below 1.
func (b lanes) digamma(x Value) Value {
	const (
		digammaRoot = 1.461632144968362341262659542325721328468
		rootHi      = 0x1.762d86356be3fp+0
	)
	one := b.num(1)
	small := b.less(x, one)
	step := b.truth(small)

	d := b.difference(x, b.sub(b.num(rootHi), step))
	d = b.sum(d.hi, b.sub(d.lo, b.num(digammaRoot-rootHi)))
	v := b.sub(b.recip(b.add(x, b.add(step, one))), b.num(0.25))
	log := b.logOfPair(b.onePlusProduct(d, 1, b.poly(v, digammaFit)))

	pole := b.div(step, x)
	lo := b.mulAdd(b.mulSub(pole, x, step), pole, log.lo)
	y := b.sum(b.neg(pole), log.hi)
	return b.Patch(b.add(y.hi, b.add(y.lo, lo)), b.beyondGamma(x), prims.Digamma, x)
}
