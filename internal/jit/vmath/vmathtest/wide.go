package vmathtest

import "math"

// A wide is the unevaluated sum hi + lo, good to about 100 bits.
type wide struct{ hi, lo float64 }

func exact(x float64) wide { return wide{hi: x} }

var one, two = exact(1), exact(2)

// sum returns x + y exactly.
func sum(x, y float64) wide {
	s := x + y
	v := s - x
	return wide{s, (x - (s - v)) + (y - v)}
}

// product returns x·y exactly, by Dekker's method. It does without math.FMA,
// which some emulators get wrong when the sum cancels.
func product(x, y float64) wide {
	p := float64(x * y) // the conversion forbids fusing
	a, b := halves(x), halves(y)
	return wide{p, a.hi*b.hi - p + a.hi*b.lo + a.lo*b.hi + a.lo*b.lo}
}

// halves splits x into two parts of at most 26 bits.
func halves(x float64) wide {
	hi := math.Float64frombits((math.Float64bits(x) + 1<<26) &^ (1<<27 - 1))
	return wide{hi, x - hi}
}

func (a wide) neg() wide       { return wide{-a.hi, -a.lo} }
func (a wide) sub(b wide) wide { return a.add(b.neg()) }

// shift returns a·2ⁿ.
func (a wide) shift(n int) wide { return wide{math.Ldexp(a.hi, n), math.Ldexp(a.lo, n)} }

func (a wide) add(b wide) wide {
	hi, lo := sum(a.hi, b.hi), sum(a.lo, b.lo)
	s := sum(hi.hi, hi.lo+lo.hi)
	return sum(s.hi, s.lo+lo.lo)
}

func (a wide) mul(b wide) wide {
	p := product(a.hi, b.hi)
	return sum(p.hi, p.lo+(a.hi*b.lo+a.lo*b.hi))
}

func (a wide) div(b wide) wide {
	q := a.hi / b.hi
	return sum(q, a.sub(b.mul(exact(q))).hi/b.hi)
}

func (a wide) sqrt() wide {
	s := exact(math.Sqrt(a.hi))
	return sum(s.hi, a.sub(s.mul(s)).hi/(2*s.hi))
}

// series returns 1 + t₁ + t₂ + …, where tₙ = tₙ₋₁·x·p/q for p, q = ratio(n).
func series(x wide, ratio func(n float64) (p, q float64)) wide {
	total, term := one, one
	for n := 1.0; math.Abs(term.hi) > 0x1p-100*total.hi; n++ {
		p, q := ratio(n)
		term = term.mul(x).mul(exact(p)).div(exact(q))
		total = total.add(term)
	}
	return total
}

// A scaled is m·2ᵉ, which keeps its precision outside the range of a float64.
type scaled struct {
	m wide
	e int
}

func plain(m wide) scaled { return scaled{m: m} }

func scale(x float64) scaled {
	m, e := math.Frexp(x)
	return scaled{exact(m), e}
}

func (s scaled) times(a wide) scaled { return scaled{s.m.mul(a), s.e} }
func (s scaled) over(a wide) scaled  { return scaled{s.m.div(a), s.e} }
func (s scaled) wide() wide          { return s.m.shift(s.e) }
