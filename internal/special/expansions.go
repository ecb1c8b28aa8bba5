package special

// The series and continued fractions of the incomplete gamma and beta functions.

// An operands is what an expansion depends on. For the gamma function, gap is a − x
// and y is 1. For the beta function, gap is a − (a + b)·x and y is 1 − x.
type operands[T any] struct {
	a, b, gap T
	x, y      float64
}

// expand evaluates an expansion, given as its two instances, on duals if those will do.
func expand(p operands[jet], onDuals func(operands[dual]) dual, onJets func(operands[jet]) jet) jet {
	if p.a.terms() > 2 {
		return onJets(p)
	}
	narrow := func(q *jet) dual { return dual{q.c[0], q.c[1]} }
	sum := onDuals(operands[dual]{narrow(&p.a), narrow(&p.b), narrow(&p.gap), p.x, p.y})
	return p.a.linear(sum.value, sum.slope, sum.slope)
}

// powerSeries returns a·Σ tₙ/(a + n) from n = 1, where t₀ = 1 and tₙ = tₙ₋₁·ratio(n).
func powerSeries[T number[T]](a T, ratio func(n float64) T) T {
	power, sum := a, a.constant(0)
	for n := 1.0; ; n++ {
		power = power.times(ratio(n))
		term := power.over(a.shift(n))
		if sum = sum.plus(term); sum.absorbs(term) {
			return sum
		}
	}
}

// gammaPowerSeries integrates the series of e⁻ˣ, times xᵃ⁻¹, term by term.
func gammaPowerSeries[T number[T]](p operands[T]) T {
	return powerSeries(p.a, func(n float64) T { return p.a.constant(-p.x / n) })
}

// betaPowerSeries does the same for (1 − x)ᵇ⁻¹.
func betaPowerSeries[T number[T]](p operands[T]) T {
	return powerSeries(p.a, func(n float64) T { return p.b.shift(-n).scale(-p.x / n) })
}

// centralSeries returns Σ tₙ, where t₀ = 1 and tₙ₊₁ = tₙ·(1 − (gap + 1 + n·y)/(a + 1 + n)).
func centralSeries[T number[T]](p operands[T]) T {
	term := p.a.constant(1)
	sum := term
	for n := 0.0; !sum.absorbs(term); n++ {
		term = term.plus(term.times(p.gap.shift(1 + n*p.y).over(p.a.shift(1 + n))).scale(-1))
		sum = sum.plus(term)
	}
	return sum
}

// continuedFraction returns first + t₁/(b₁ + t₂/(b₂ + …)), where tₘ, bₘ = terms(m).
// It sums the steps between convergents, which is Steed's method.
func continuedFraction[T number[T]](first T, terms func(m float64) (top, bottom T)) T {
	top, bottom := terms(1)
	step := top.over(bottom)
	sum := first.plus(step)
	for m := 2.0; !sum.absorbs(step); m++ {
		top, next := terms(m)
		top = top.over(bottom)
		bottom = next.plus(top)
		step = step.times(top).over(bottom).scale(-1)
		sum = sum.plus(step)
	}
	return sum
}

// lowerGammaFraction returns xᵃ·e⁻ˣ/Γ(a) over the lower tail, for x < a.
func lowerGammaFraction[T number[T]](p operands[T]) T {
	return continuedFraction(p.gap, func(m float64) (top, bottom T) { return p.a.constant(m * p.x), p.gap.shift(m) })
}

// upperGammaFraction returns the same over the upper tail, for x ≥ a.
func upperGammaFraction[T number[T]](p operands[T]) T {
	first := p.gap.scale(-1).shift(1)
	return continuedFraction(first, func(m float64) (top, bottom T) { return p.a.shift(-m).scale(m), first.shift(2 * m) })
}

// betaFraction returns xᵃ·yᵇ/B(a, b) over the lower tail. It is the fraction of DiDonato
// and Morris, whose terms take the gap as given, and so do not cancel for large shapes.
func betaFraction[T number[T]](p operands[T]) T {
	a, b, gap, total := p.a, p.b, p.gap.shift(1), p.a.plus(p.b)
	return continuedFraction(a.over(a.shift(1)).times(gap), func(m float64) (top, bottom T) {
		odd := a.shift(2*m - 1)
		common := b.shift(-m).scale(m * p.x).over(odd)
		top = total.shift(m - 1).scale(p.x).times(common).times(a.shift(m - 1).over(odd))
		return top, a.shift(m).over(odd.shift(2)).times(gap.shift(m * (1 + p.y))).plus(common).shift(m)
	})
}
