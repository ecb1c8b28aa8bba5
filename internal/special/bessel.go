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
	return bessel(wholeJn, x, order)
}

// wholeJn is math.Jn, except beside the roots of J0. For an order above |x|, that
// runs a recurrence down to J0 and divides by the result, which there is all error.
// This one stops at the order ⌊|x|⌋, whose first root lies beyond |x|.
func wholeJn(n int, x float64) float64 {
	size := math.Abs(x)
	if aboveX := math.Abs(float64(n)) > size; !aboveX || math.Abs(math.J0(x)) > math.Abs(math.J1(x))/8 {
		return math.Jn(n, x)
	}
	if n < 0 {
		n, x = -n, -x
	}
	// The ratio of order k to order k−1 forgets its start within so many steps.
	settling := 20 + int(10*math.Cbrt(size))
	ratio, product := 0.0, 1.0
	for k := n + settling; k > int(size); k-- {
		ratio = x / (2*float64(k) - x*ratio)
		if k <= n {
			product *= ratio
		}
	}
	return product * math.Jn(int(size), x)
}

// Y0 returns the Bessel function of the second kind and order 0. math.Y0 takes
// the logarithm of x, and so on amd64 misreads subnormals.
func Y0(x float64) float64 {
	const eulerGamma = 0.57721566490153286060651209008240243104
	if x < minNormal {
		return 2 / math.Pi * (Log(x) + (eulerGamma - math.Ln2))
	}
	return math.Y0(x)
}

// Yn is Jn for the second kind.
func Yn(x, order float64) float64 {
	if order == 0 {
		return Y0(x)
	}
	return bessel(math.Yn, x, order)
}

func bessel(f func(int, float64) float64, x, order float64) float64 {
	if math.Abs(order) > MaxBesselOrder || order != math.Trunc(order) {
		return math.NaN()
	}
	return f(int(order), x)
}
