package special

import "math"

// bernoulli holds the Bernoulli numbers B₂, B₄, …, B₂₀.
var bernoulli = [...]float64{
	1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66,
	-691.0 / 2730, 7.0 / 6, -3617.0 / 510, 43867.0 / 798, -174611.0 / 330,
}

// asymptotic is where the series in 1/x reach full precision for order 0.
const asymptotic = 10

// Lgamma returns log |Γ(x)|. Near its negative roots, the error is small only
// in absolute terms.
func Lgamma(x float64) float64 {
	switch {
	case math.Abs(x) < minNormal:
		return -Log(math.Abs(x))
	case x > 0.19 && x < 0.24:
		return Lgamma(x+1) - math.Log(x)
	case x > 1.19 && x < 1.24:
		// Here and one below, math.Lgamma uses a fit outside its interval.
		const slope = -0.27 // near enough to put back what the sum loses
		next := sum(x, 1)
		return Lgamma(next.hi) - math.Log(next.hi-1) + slope*next.lo
	}
	y, _ := math.Lgamma(x)
	return y
}

// Digamma returns the derivative of Lgamma. It is NaN at negative integers.
// Near its negative roots, the error is small only in absolute terms.
func Digamma(x float64) float64 {
	switch {
	case x < 0:
		return Digamma(1-x) - math.Pi*cotPi(x)
	case x <= 0.5:
		return digammaNearRoot(x+1) - 1/x
	case x < asymptotic/2:
		return digammaNearRoot(x)
	}
	var below float64
	for ; x < asymptotic; x++ {
		below += 1 / x
	}
	return math.Log(x) - 0.5/x - digammaSeries(x) - below
}

// digammaSeries returns log(x) − 1/(2x) − Digamma(x), for x ≥ asymptotic.
func digammaSeries(x float64) (series float64) {
	for k, u := len(bernoulli), 1/(x*x); k > 0; k-- {
		series = (series + bernoulli[k-1]/float64(2*k)) * u
	}
	return series
}

// digammaNearRoot returns Digamma(x) − Digamma(root) term by term. Each
// difference has the factor x − root, so nothing is left to cancel.
func digammaNearRoot(x float64) float64 {
	const (
		root   = 1.461632144968362341262659542325721328468
		rootHi = 0x1.762d86356be3fp+0
		far    = root + asymptotic
	)
	d := (x - rootHi) - (root - rootHi)
	var below float64
	for k := asymptotic - 1.0; k >= 0; k-- {
		below += 1 / ((x + k) * (root + k))
	}
	x += asymptotic
	// The series is a polynomial in 1/x², and slope is its divided difference.
	u, v := 1/(x*x), 1/(far*far)
	var series, slope float64
	for k := len(bernoulli); k > 0; k-- {
		series = series*u + bernoulli[k-1]/float64(2*k)
		slope = slope*v + series
	}
	return math.Log1p(d/far) + d*(below+(0.5/(x*far)+slope*(x+far)*u*v))
}

// Polygamma returns the derivative of Digamma of the given order, which must
// be a small positive integer.
func Polygamma(order, x float64) float64 {
	if !(order >= 1 && order <= 170) {
		return math.NaN()
	}
	n := int(order)
	parity := float64(1 - n%2*2) // (−1)ⁿ
	if x < 0 {
		return parity*Polygamma(order, 1-x) - Pow(math.Pi, order+1)*cotDerivative(n, cotPi(x))
	}
	return -parity * math.Gamma(order+1) * hurwitz(order+1, x)
}

// hurwitz returns Σ (x+k)^−s over k ≥ 0, by the Euler-Maclaurin formula.
func hurwitz(s, x float64) float64 {
	var below float64
	for ; x < asymptotic+s; x++ {
		below += Pow(x, -s)
	}
	tail := 1/(s-1) + 0.5/x
	term := s / (2 * x * x)
	for k, b := range bernoulli {
		tail += b * term
		j := float64(2*k + 2)
		term *= (s + j - 1) * (s + j) / ((j + 1) * (j + 2) * x * x)
	}
	return below + tail*Pow(x, 1-s)
}

// cotPi returns cot(πx), reducing x exactly first. It is NaN at integers.
func cotPi(x float64) float64 {
	r := x - math.Round(x)
	switch {
	case r == 0:
		return math.NaN()
	case math.Abs(r) > 0.25:
		return Tan(math.Pi * (math.Copysign(0.5, r) - r))
	}
	return 1 / Tan(math.Pi*r)
}

// cotDerivative returns the nth derivative of the cotangent where that equals
// c. Since cot′ = −(1 + cot²), each derivative is a polynomial in c.
func cotDerivative(n int, c float64) float64 {
	var short [8]float64
	p := append(short[:0], 0, 1)
	for range n {
		p = append(p, 0)
		var previous float64 // the old coefficient of degree k−1, times k−1
		for k := range p {
			var next float64
			if k+1 < len(p) {
				next = float64(k+1) * p[k+1]
			}
			p[k], previous = -(previous + next), float64(k)*p[k]
		}
	}
	sum := p[n+1]
	for k := n; k >= 0; k-- {
		sum = sum*c + p[k]
	}
	return sum
}
