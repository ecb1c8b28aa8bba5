package special

import "math"

// MaxShapeOrder is the highest order of derivative that the incomplete gamma and
// beta functions have by their shape parameters, a and b together.
const MaxShapeOrder = 4

// An order counts derivatives by a and by b.
type order struct{ a, b int }

// A jet is the Taylor polynomial of a function of a and b, up to an order in
// each. Arithmetic on jets differentiates the algorithm that it runs.
type jet struct {
	order
	c [(MaxShapeOrder/2 + 1) * (MaxShapeOrder/2 + 1)]float64 // see index
}

// index returns the place in a jet of the coefficient of aⁱ·bʲ.
func (o order) index(i, j int) int { return i*(o.b+1) + j }
func (o order) terms() int         { return (o.a + 1) * (o.b + 1) }

// linear returns the jet with the given value and first derivatives, and no others.
func (o order) linear(value, byA, byB float64) jet {
	p := jet{order: o}
	p.c[0] = value
	if o.a > 0 {
		p.c[o.index(1, 0)] = byA
	}
	if o.b > 0 {
		p.c[o.index(0, 1)] = byB
	}
	return p
}

// curved is linear with the derivatives of the second order and above as well.
func (o order) curved(value, byA, byB float64, derivative func(i, j int) float64) jet {
	p := o.linear(value, byA, byB)
	for i := range o.a + 1 {
		for j := max(0, 2-i); j <= o.b; j++ {
			p.c[o.index(i, j)] = derivative(i, j) / (factorial(i) * factorial(j))
		}
	}
	return p
}

func factorial(n int) float64 {
	product := 1.0
	for ; n > 1; n-- {
		product *= float64(n)
	}
	return product
}

// derivative returns the highest derivative that p holds.
func (p jet) derivative() float64 { return p.c[p.terms()-1] * factorial(p.a) * factorial(p.b) }

func (p jet) constant(c float64) jet { return p.linear(c, 0, 0) }

func (p jet) shift(c float64) jet {
	p.c[0] += c
	return p
}

func (p jet) scale(c float64) jet {
	for k := range p.terms() {
		p.c[k] *= c
	}
	return p
}

func (p jet) plus(q jet) jet {
	for k := range p.terms() {
		p.c[k] += q.c[k]
	}
	return p
}

// crossTerms returns the coefficient of aⁱ·bʲ in p·q, but for the term with the value of q.
func crossTerms(p, q *jet, i, j int) (sum float64) {
	for k := range i + 1 {
		for l := max(0, 1-k); l <= j; l++ {
			sum += p.c[p.index(i-k, j-l)] * q.c[p.index(k, l)]
		}
	}
	return sum
}

func (p jet) times(q jet) jet {
	for i := p.a; i >= 0; i-- {
		for j := p.b; j >= 0; j-- {
			k := p.index(i, j)
			p.c[k] = p.c[k]*q.c[0] + crossTerms(&p, &q, i, j)
		}
	}
	return p
}

func (p jet) over(q jet) jet {
	for i := range p.a + 1 {
		for j := range p.b + 1 {
			k := p.index(i, j)
			p.c[k] = (p.c[k] - crossTerms(&p, &q, i, j)) / q.c[0]
		}
	}
	return p
}

// timesExp returns p·exp(q), which is 0 where exp(q) is, whatever p.
func (p jet) timesExp(q jet) jet {
	size, sum := Exp(q.c[0]), p
	if size == 0 {
		return jet{order: p.order}
	}
	q.c[0] = 0
	for k := p.a + p.b; k > 0; k-- {
		sum = p.plus(sum.times(q).scale(1 / float64(k)))
	}
	return sum.scale(size)
}

// absorbs reports whether adding a term has made no difference to any coefficient of the sum p.
func (p jet) absorbs(term jet) bool {
	for k := range p.terms() {
		if !negligible(term.c[k], p.c[k]) {
			return false
		}
	}
	return true
}

// negligible reports whether a term is too small to change a sum. So that every loop
// ends, that holds for a NaN, and for a subnormal that rounding would keep from shrinking.
func negligible(term, sum float64) bool { return !(math.Abs(term) > 0x1p-55*math.Abs(sum)+0x1p-1055) }

// A dual is a jet of two terms, which are all that a value or a gradient needs. It
// stays in registers, and so is several times as quick.
type dual struct{ value, slope float64 }

func (p dual) constant(c float64) dual { return dual{c, 0} }
func (p dual) shift(c float64) dual    { return dual{p.value + c, p.slope} }
func (p dual) scale(c float64) dual    { return dual{p.value * c, p.slope * c} }
func (p dual) plus(q dual) dual        { return dual{p.value + q.value, p.slope + q.slope} }
func (p dual) times(q dual) dual       { return dual{p.value * q.value, p.slope*q.value + p.value*q.slope} }

func (p dual) over(q dual) dual {
	value := p.value / q.value
	return dual{value, (p.slope - value*q.slope) / q.value}
}

func (p dual) absorbs(term dual) bool {
	return negligible(term.value, p.value) && negligible(term.slope, p.slope)
}

// A number is a jet or a dual.
type number[T any] interface {
	constant(c float64) T
	shift(c float64) T
	scale(c float64) T
	plus(q T) T
	times(q T) T
	over(q T) T
	absorbs(term T) bool
}
