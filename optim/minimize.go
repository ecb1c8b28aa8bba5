package optim

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/kernel"
)

// Minimize finds a local minimum of a smooth function from start, by
// limited-memory BFGS with bounds. The function stores its gradient at x in grad
// and returns its value, as [ad.Program.Gradient] and [ad.Shards.Gradient] do. It
// is called on the caller's goroutine, and must not change or keep x.
//
// The error is nil just when the run ends at a minimum. Otherwise the result
// still holds the best point, unless the options are invalid or the function has
// no value at the start. An iteration allocates nothing.
func Minimize(gradient func(grad, x []float64) (float64, error), start []float64, opts ...Option) (*Result, error) {
	n := len(start)
	r, err := newRun("Minimize", start, 10_000+200*n, opts)
	switch {
	case err != nil:
		return nil, err
	case gradient == nil:
		return nil, r.errorf("%w: the function is nil", ad.ErrNil)
	case len(r.losses) > 0:
		return nil, r.errorf("a loss needs the residuals of LeastSquares")
	}
	vector := func() []float64 { return make([]float64, n) }
	m := &minimizer{
		run: r, gradient: gradient, history: newHistory(n), next: newPoint(n), trial: newPoint(n),
		direction: vector(), step: vector(), zero: vector(), free: vector(), projected: vector(), inner: box{vector(), vector()},
	}
	if err := r.begin(start, m.evaluate); err != nil {
		return nil, err
	}
	if r.status == 0 {
		m.descend()
	}
	return r.result()
}

// A minimizer is a run of [Minimize].
//
// A variable on a bound, with a gradient that points out of the box, is held. The
// direction is the quasi-Newton one in the others, and the search projects it
// onto the box, so that one iteration can take many variables to their bounds.
type minimizer struct {
	*run
	gradient gradientFunc
	history  *history

	next, trial     *point // the best of a search, and its latest
	direction, step []float64
	inner           box       // storage for box.drawIn
	zero            []float64 // a product with this is NaN unless the other vector is finite

	free      []float64 // 0 for a variable that is held, else 1; unused without bounds
	projected []float64 // the gradient by the free variables

	calm, idle int // iterations in a row that met the tolerance, and that achieved nothing
	leastValue float64
	leastNorm  float64 // of the gradient, squared, since the value last fell
}

// These many iterations in a row end a descent.
const (
	calmIterations = 5
	idleIterations = 20
)

func (m *minimizer) evaluate(p *point) (err error) {
	if p.f, err = m.gradient(p.grad, p.x); err != nil {
		return err
	}
	if math.IsInf(p.f, -1) && p != m.at {
		clear(p.grad) // the search takes this point, and finds the problem unbounded
		return nil
	} else if notFinite(p.f) {
		return errNotFinite
	}
	if kernel.Dot(p.grad, m.zero) == 0 {
		return nil
	}
	for i, g := range p.grad {
		if m.blocks(i, p.x[i], -g) && notFinite(g) {
			p.grad[i] = 0 // √x has its minimum on the bound 0
		} else if notFinite(g) {
			return errSlopeNotFinite
		}
	}
	return nil
}

// A course is how a direction is chosen.
type course int

const (
	quasiNewton course = iota
	byCurvature        // down the gradient, with each variable scaled by how its derivative has varied
	bySize             // down the gradient, with each scaled by its size
	byMagnitude        // likewise by its magnitude, which may be far less
)

// descend iterates until the run ends.
//
// An estimate of the Hessian can be so wrong that its steps achieve nothing far
// from a minimum. So when a descent ends, the other courses are tried in turn. If
// one of them gains anything, a new descent begins.
func (m *minimizer) descend() {
	m.leastValue = m.at.f
	m.hold()
	m.observe(m.projected)
	m.history.reset(func(int) float64 { return 1 })
	course, ending := quasiNewton, PrecisionLimit
	for m.proceed() {
		before := m.leastValue
		outcome := m.search(m.aim(course))
		if outcome != nothing {
			m.advance()
		}
		gained := outcome != nothing && m.calm == 0 && before-m.at.f > negligible*math.Abs(before)
		switch {
		case m.status != 0:
		case course == quasiNewton && m.calm >= calmIterations:
			course, ending = byCurvature, Converged
		case course == quasiNewton && (outcome != satisfied || m.idle >= idleIterations):
			course, ending = byCurvature, PrecisionLimit
		case course == quasiNewton:
		case gained:
			course, m.idle = quasiNewton, 0
		case course < byMagnitude:
			course++
		default:
			m.settle(ending, m.direction, m.trial, m.evaluate)
		}
	}
}

// aim chooses the direction, and returns the distance along it to try first.
func (m *minimizer) aim(c course) float64 {
	h := m.history
	switch {
	case c == bySize || c == byMagnitude:
		m.extendReach()
		unit := m.unit
		if c == byMagnitude {
			unit = m.magnitude
		}
		h.reset(unit)
		m.steepest(m.direction, unit)
		return probeDistance
	case c == byCurvature:
		h.reset(func(i int) float64 { return h.unitByCurvature(i, m.at) })
		h.direction(m.direction, m.projected)
		// The scales can be far too large, so begin with the least step that could matter.
		return min(1, valueNoise*math.Abs(m.at.f)/-kernel.Dot(m.direction, m.projected))
	case len(h.pairs) == 0:
		h.direction(m.direction, m.projected)
		length := floats.Norm(m.direction, 2)
		for i := range m.direction {
			m.direction[i] /= length
		}
		return 1
	}
	h.direction(m.direction, m.projected)
	for i := range m.lower {
		if m.blocks(i, m.at.x[i], m.direction[i]) {
			m.direction[i] = 0
		}
	}
	return 1
}

// advance moves to the point that the search found, and learns from the step.
func (m *minimizer) advance() {
	m.at, m.next = m.next, m.at
	m.iterations++
	if m.status != 0 {
		return
	}
	if m.iterations%rescalePeriod == 1 {
		m.extendReach()
	}
	p := m.history.spare()
	kernel.AddScaled(p.s, m.at.x, -1, m.next.x)
	kernel.AddScaled(p.y, m.at.grad, -1, m.next.grad)
	m.hold()
	m.measureProgress(p.s, m.next.f-m.at.f)
	if m.lower != nil {
		kernel.Mul(p.s, 1, p.s, m.free)
		kernel.Mul(p.y, 1, p.y, m.free)
	}
	m.history.add()
	m.observe(m.projected)
}

// hold decides which variables are held at the current point.
func (m *minimizer) hold() {
	if m.lower == nil {
		m.projected = m.at.grad
		return
	}
	more := false
	for i, g := range m.at.grad {
		if m.blocks(i, m.at.x[i], -g) {
			more, m.free[i] = more || m.free[i] == 1, 0
		} else {
			m.free[i] = 1
		}
	}
	if more {
		m.history.confine(m.free)
	}
	kernel.Mul(m.projected, 1, m.at.grad, m.free)
}

func (m *minimizer) measureProgress(step []float64, decrease float64) {
	// A value on its way to 0 never settles, so a far smaller step is enough by itself.
	fraction := max(m.tolerance*m.tolerance, epsilon/4)
	if decrease <= m.tolerance*math.Abs(m.at.f) {
		fraction = max(fraction, m.tolerance)
	}
	if m.calm++; !m.small(step, fraction) {
		m.calm = 0
	}

	norm := kernel.Dot(m.projected, m.projected)
	if m.idle++; m.at.f < m.leastValue || norm < m.leastNorm/2 {
		m.idle, m.leastValue, m.leastNorm = 0, min(m.leastValue, m.at.f), norm
	}
}
