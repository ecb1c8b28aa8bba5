package special

import "math"

// A pair is the unevaluated sum hi + lo, which holds more bits than a float64.
type pair struct{ hi, lo float64 }

// sum returns x + y exactly, if x is a multiple of y's last place, as it is
// when |x| ≥ |y|.
func sum(x, y float64) pair {
	hi := x + y
	return pair{hi, (x - hi) + y}
}

// product returns x·y exactly, barring overflow and underflow.
func product(x, y float64) pair {
	hi := float64(x * y) // the conversion forbids fusing
	return pair{hi, math.FMA(x, y, -hi)}
}

// times returns a·b, less the product of the low parts.
func (a pair) times(b pair) pair {
	hi := float64(a.hi * b.hi)
	return pair{hi, math.FMA(a.hi, b.hi, -hi) + (a.hi*b.lo + a.lo*b.hi)}
}

// recip returns 1/a.
func (a pair) recip() pair {
	q := 1 / a.hi
	return pair{q, q * (math.FMA(-q, a.hi, 1) - q*a.lo)}
}

// nearest rounds x, which must be within ±2⁵¹, to an integer. It returns that
// both as it is and modulo 2³².
func nearest(x float64) (float64, int32) {
	const shift = 0x1.8p52 // a sum with this has no bits for a fraction
	shifted := x + shift
	return shifted - shift, int32(math.Float64bits(shifted))
}
