package vmath

// A pair is the unevaluated sum hi + lo, where lo is much the smaller.
type pair struct{ hi, lo Value }

// product returns x·y exactly.
func (b lanes) product(x, y Value) pair {
	hi := b.mul(x, y)
	return pair{hi, b.mulSub(x, y, hi)}
}

// productPlus returns x·y + w to twice the precision, if |x·y| ≤ |w|/2.
func (b lanes) productPlus(x, y, w Value) pair {
	hi := b.mulAdd(x, y, w)
	return pair{hi, b.mulAdd(x, y, b.sub(w, hi))}
}

// sum returns x + y exactly, if x is a multiple of the ulp of y.
func (b lanes) sum(x, y Value) pair {
	hi := b.add(x, y)
	return pair{hi, b.add(b.sub(x, hi), y)}
}

// difference returns x − y exactly, if x is a multiple of the ulp of y.
func (b lanes) difference(x, y Value) pair {
	hi := b.sub(x, y)
	return pair{hi, b.sub(b.sub(x, hi), y)}
}

func (b lanes) choosePair(mask Value, x, y pair) pair {
	return pair{b.choose(mask, x.hi, y.hi), b.choose(mask, x.lo, y.lo)}
}
