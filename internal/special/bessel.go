package special

import "math"

// MaxBesselOrder bounds the work of Jn and Yn, which take a step for each order.
const MaxBesselOrder = 1 << 16

// J1 returns the Bessel function of the first kind and order 1. math.J1 loses the
// sign of a tiny negative x.
func J1(x float64) float64 {
	if x < 0 {
		return -math.J1(-x)
	}
	return math.J1(x)
}

// Jn returns the Bessel function of the first kind. It is NaN unless the order is
// a whole number within ±MaxBesselOrder.
func Jn(x, order float64) float64 {
	if math.Abs(order) == 1 {
		return order * J1(x)
	}
	return bessel(math.Jn, x, order)
}

// Yn is Jn for the second kind.
func Yn(x, order float64) float64 { return bessel(math.Yn, x, order) }

func bessel(f func(int, float64) float64, x, order float64) float64 {
	if math.Abs(order) > MaxBesselOrder || order != math.Trunc(order) {
		return math.NaN()
	}
	return f(int(order), x)
}
