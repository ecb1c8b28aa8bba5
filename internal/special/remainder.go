package special

import "math"

// MaxQuotient bounds the quotients x/y whose rounding is close enough to the
// truth for one fused multiply-add to give an exact remainder.
const MaxQuotient = 0x1p51

// Mod is math.Mod, which takes a step for each bit of the quotient.
func Mod(x, y float64) float64 {
	a, m := math.Abs(x), math.Abs(y)
	if a < m {
		return x
	} else if !(a/m <= MaxQuotient) {
		return math.Mod(x, y)
	}
	r := math.FMA(-math.RoundToEven(a/m), m, a)
	if r < 0 {
		r += m
	}
	return math.Copysign(r, x)
}
