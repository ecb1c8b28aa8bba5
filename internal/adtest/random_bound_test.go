package adtest

import "math"

// unit is the relative error granted to each operation. It is 32 ulp, since the
// library's functions are good to 8 and its rules may take a few more steps than
// the model's.
const unit = 0x1p-47

// A bounded is a number with a running error bound, which holds in whatever
// order sums and products are taken. A NaN in it means that nothing is known.
type bounded struct {
	value, err float64
	size       float64 // what the value would be if no terms cancelled
}

var unknown = bounded{math.NaN(), math.NaN(), math.NaN()}

func exactly(v float64) bounded { return bounded{v, 0, math.Abs(v)} }

// short reports whether a is exact and has so few bits that sums and products
// of such numbers are exact too. That lets ties and zeros be decided.
func (a bounded) short() bool {
	return a.err == 0 && a.size < 0x1p12 && a.value*0x1p20 == math.Trunc(a.value*0x1p20)
}

func (a bounded) isZero() bool { return a.value == 0 && a.err == 0 }

// rounded returns a with the error of one more operation, underflow included.
func (a bounded) rounded() bounded {
	if a.size != 0 {
		a.err += unit*a.size + 1e-150
	}
	if a.size > 1e100 {
		return unknown
	}
	return a
}

func (a bounded) plus(b bounded) bounded {
	z := bounded{a.value + b.value, a.err + b.err, a.size + b.size}
	if a.short() && b.short() {
		return z
	}
	return z.rounded()
}

func (a bounded) times(b bounded) bounded {
	z := bounded{a.value * b.value, a.err*(math.Abs(b.value)+b.err) + b.err*math.Abs(a.value), a.size * b.size}
	if a.short() && b.short() && z.short() {
		return z
	}
	return z.rounded()
}

// through returns f(a, b), for an f that is monotonic or flat over their errors.
func through(f func(x, y float64) float64, a, b bounded) bounded {
	z := exactly(f(a.value, b.value))
	if a.isZero() && b.isZero() && (z.value == 0 || z.value == 1) {
		return z
	}
	if a.err != 0 {
		z.err += max(math.Abs(f(a.value-a.err, b.value)-z.value), math.Abs(f(a.value+a.err, b.value)-z.value))
	}
	if b.err != 0 {
		z.err += max(math.Abs(f(a.value, b.value-b.err)-z.value), math.Abs(f(a.value, b.value+b.err)-z.value))
	}
	if max(a.err, b.err) > 0.01 { // f might turn or have a pole in between
		return unknown
	}
	return z.rounded()
}

// decided reports whether a and b compare the same way however they are rounded.
func decided(a, b bounded) bool {
	gap := math.Abs(a.value - b.value)
	return gap > a.err+b.err || gap == 0 && a.err+b.err == 0
}

// sharp reports whether the bound is narrow enough to tell a fault from rounding.
func (a bounded) sharp() bool {
	return a.err <= 1e-7*max(1, math.Abs(a.value)) && !math.IsInf(a.value, 0) && !math.IsNaN(a.value)
}

// admits reports whether v is within the errors of the model and of the library.
func (a bounded) admits(v float64) bool { return math.Abs(v-a.value) <= 2*a.err }
