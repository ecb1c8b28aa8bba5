package optim

import (
	"math"

	"github.com/ad/ad/internal/kernel"
)

const (
	// Wolfe's conditions: a step must gain this share of what the slope promised,
	// and leave no more than this share of the slope.
	sufficientDecrease = 1e-4
	remainingSlope     = 0.9

	// valueNoise is the relative change in a value that may be rounding alone.
	valueNoise = 1e-9

	// growth is the most by which a search lengthens its step at a time.
	growth = 4

	// patience is how many points a search tries before any decrease will do.
	patience = 12
)

// A sample is the value and the slope at a distance t along a search path.
type sample struct{ t, f, slope float64 }

// An outcome is what a search found.
type outcome int

const (
	nothing   outcome = iota
	decrease          // a lower point, where the path is still steep
	satisfied         // a point that meets both conditions
)

// search looks along m.direction, bent by the bounds, starting at the distance t.
// It leaves what it finds in m.next, even if the run has ended.
func (m *minimizer) search(t float64) (found outcome) {
	origin := sample{0, m.at.f, kernel.Dot(m.at.grad, m.direction)}
	if !(origin.slope < 0 && t > 0) || notFinite(origin.slope) {
		return nothing
	}
	// A minimum lies between low, where the path descends, and high.
	low, high := origin, sample{t: math.Inf(1)}
	bounds, guessed, cut := m.box, false, 0.5
	for tries := 1; m.status == 0 && t > low.t && t < high.t; tries++ {
		kernel.AddScaled(m.trial.x, m.at.x, t, m.direction)
		bent := bounds.project(m.trial.x)
		kernel.AddScaled(m.step, m.trial.x, -1, m.at.x)
		if !math.IsInf(high.t, 1) {
			indistinct := -origin.slope*high.t <= epsilon*math.Abs(origin.f)
			if m.small(m.step, epsilon/4) || tries > patience && (found != nothing || indistinct) {
				break
			}
		}
		s := m.sample(t, bounds, bent)
		if math.IsNaN(s.f) && !guessed && m.status == 0 {
			// Perhaps only a few variables left the domain. With a shorter step, the
			// one nearest to its edge would hold back all the others.
			guessed = true
			if inner := m.drawIn(m.inner, m.at.x); inner.project(m.trial.x) {
				kernel.AddScaled(m.step, m.trial.x, -1, m.at.x)
				if s = m.sample(t, inner, true); !math.IsNaN(s.f) {
					bounds, bent = inner, true
				}
			}
		}

		flatter := math.Abs(s.slope) <= -remainingSlope*origin.slope
		promised := min(kernel.Dot(m.at.grad, m.step), 0)
		// Where values differ by no more than rounding, slopes still tell the way.
		level := s.f <= low.f+valueNoise*math.Abs(low.f) && s.f >= origin.f-valueNoise*math.Abs(origin.f)
		overshot := level && s.slope > -origin.slope
		decreased := s.f < low.f && s.f <= origin.f+sufficientDecrease*promised && !overshot
		if decreased && (found == nothing || s.f < m.next.f) || level && flatter {
			found, m.next, m.trial = decrease, m.trial, m.next
			if m.runaway(m.next) {
				m.status = Unbounded
			}
			if flatter || bent && s.slope > 0 {
				return satisfied
			}
		}

		previous := low
		if (decreased || level) && s.slope < 0 {
			low = s
		} else {
			high = s
		}
		switch {
		case math.IsInf(high.t, 1):
			t = extrapolate(previous, low)
		case math.IsNaN(high.f) && low.t == 0:
			// Each cut is deeper, since the first step may be too long by any factor.
			t, cut = t*cut, max(cut/2, 1e-4)
		default:
			t = interpolate(low, high)
		}
	}
	return found
}

// sample evaluates m.trial, which lies at the distance t and may have been bent
// by the bounds. Where the function has no value, the value and the slope are NaN.
func (m *minimizer) sample(t float64, bounds box, bent bool) sample {
	p := m.trial
	if notFinite(kernel.Dot(m.step, m.zero)) || m.attempt(p, m.evaluate) != nil {
		return sample{t, math.NaN(), math.NaN()}
	}
	if !bent {
		return sample{t, p.f, kernel.Dot(p.grad, m.direction)}
	}
	s := sample{t: t, f: p.f}
	for i, d := range m.direction {
		if !bounds.blocks(i, p.x[i], d) {
			s.slope += p.grad[i] * d
		}
	}
	return s
}

// extrapolate returns the distance to try after a and b, at which the path descends.
func extrapolate(a, b sample) float64 {
	if b.slope <= a.slope {
		return growth * b.t
	}
	root := b.t + (b.t-a.t)*b.slope/(a.slope-b.slope)
	return min(max(root, 2*b.t), growth*b.t)
}

// interpolate returns the distance to try between low and high: the minimum of
// the cubic that fits them, kept away from the ends.
func interpolate(low, high sample) float64 {
	width := high.t - low.t
	a, b := -1.0, high.slope/-low.slope // slopes in units of low's, so that no square overflows
	c := a + b - 3*(high.f-low.f)/(width*-low.slope)
	root := math.Sqrt(c*c - a*b)
	share := 1 - (b+root-c)/(b-a+2*root)
	switch {
	case math.IsNaN(high.f):
		share = 0.5
	case math.IsNaN(share):
		share = 0.1
	}
	return low.t + width*min(max(share, 0.01), 0.9)
}
