package solve

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ad/ad"
)

// ODE solves dy/dt = rhs(t, y) from y0 at times[0], and returns y at each of the
// times, which must not decrease. The result has the shape [len(times) len(y0)],
// and its first row is y0. The elements of dy start as 0.
//
// It uses the Dormand-Prince method of order 5, or see [WithStiff]. It chooses its
// steps to meet the tolerance, and ends one at each of the times. The derivatives
// are those of these steps, whose sizes have none. It fails if the step size
// collapses, as where the solution is infinite, or if it needs too many steps.
//
// The steps are also kept short enough for a small disturbance of y0 to be
// followed, so that a solution at rest has accurate derivatives too. They cannot
// follow a term of rhs that is multiplied by 0, so the derivative by such a factor
// needs [WithMaxStepSize]. The time at which rhs jumps gets no derivative.
func ODE(rhs func(dy []ad.Var, t ad.Var, y []ad.Var), y0 []ad.Var, times []float64, opts ...Option) ad.Tensor {
	c := configure("ODE", rhs != nil, defaultODESteps, opts)
	c.checkTimes(times)
	n := len(y0)
	if n == 0 {
		return ad.TensorOf(nil, len(times), 0)
	}
	s := integrator{config: c, rhs: rhs, method: dormandPrince}
	if c.stiff {
		c.checkOrder(n)
		s.method = rodas
	}
	// The first interval is empty, and gives the first row.
	bounds := ad.ConstTensor(slices.Concat(times[:1], times))
	state := slices.Concat([]ad.Var{s.firstStep(y0, times)}, y0, firstProbe(n))
	return ad.Iterate(state, len(times), n, nil, func(next, row, state []ad.Var, i ad.Var) {
		copy(next, s.cross(state, bounds.Take(i), bounds.Take(i.AddConst(1))))
		copy(row, next[1:])
	})
}

func (c *config) checkTimes(times []float64) {
	if len(times) == 0 {
		c.misuse(ad.ErrShape, "there are no times; the first is that of y0")
	}
	for i, t := range times {
		if !isFinite(t - times[0]) {
			c.misuse(ad.ErrShape, "times[%d] is %v; the times and their differences must be finite", i, t)
		} else if i > 0 && t < times[i-1] {
			c.misuse(ad.ErrShape, "times[%d] is %v, after %v; the times must not decrease", i, t, times[i-1])
		}
	}
}

// A system is the right-hand side of a differential equation.
type system func(dy []ad.Var, t ad.Var, y []ad.Var)

// at returns the system as a function of y alone.
func (f system) at(t ad.Var) ad.VectorFunc { return func(dy, y []ad.Var) { f(dy, t, y) } }

// until returns the system with its time kept from being rounded to past an end.
func (f system) until(end ad.Var) system {
	return func(dy []ad.Var, t ad.Var, y []ad.Var) { f(dy, t.Sub(t.Sub(end).MaxConst(0).StopGradient()), y) }
}

// An integrator steps a solution y, and beside it a probe: the derivative of y along
// a fixed direction of y0. Were only the error of y controlled, a solution at rest
// would take steps of any size, and its derivatives would be nonsense.
type integrator struct {
	*config
	rhs    system
	method method
}

// probeSlack is the relative error allowed in the probe, in units of that allowed
// in y. With it, the probe seldom shortens the steps of a solution that moves.
const probeSlack = 10

// firstProbe returns a direction with no pattern that a model is likely to share.
func firstProbe(n int) []ad.Var {
	probe := make([]ad.Var, n)
	for i := range probe {
		probe[i] = ad.Const(math.Cos(float64((i + 1) * (i + 1))))
	}
	return probe
}

// firstStep returns a step size over which y changes by about a hundredth.
func (s integrator) firstStep(y0 []ad.Var, times []float64) ad.Var {
	y, span := stopGradients(y0), times[len(times)-1]-times[0]
	h := ad.Norm(y).Div(ad.Norm(evaluate(s.rhs.at(ad.Const(times[0])), y))).StopGradient()
	return ad.Where(within(h, span), h, ad.Const(span)).MaxConst(1e-4 * span).MulConst(0.01)
}

// The scalars in the state of an integration over one interval. They are followed
// by y and the probe. From stepSize on, the state passes to the next interval.
const (
	elapsed = iota // in the interval, so that a late start costs no precision
	attempts
	stepSize // to try next
	integratorScalars
)

// cross returns the step size, y and the probe after an interval.
func (s integrator) cross(before []ad.Var, start, end ad.Var) []ad.Var {
	state, length := append(make([]ad.Var, stepSize), before...), end.Sub(start)
	s.rhs = s.rhs.until(end)
	arrived := func(state []ad.Var) ad.Var { return atMost(length, state[elapsed]) }
	advances := func(state []ad.Var) ad.Var {
		return not(atMost(state[stepSize], state[elapsed].MulConst(0x1p-50).Add(length.MulConst(0x1p-150))))
	}
	ad.While(state, s.maxSteps,
		func(state []ad.Var) bool {
			return isSet(all(not(arrived(state)), advances(state), within(state[attempts], float64(s.maxSteps-1))))
		},
		func(next, state []ad.Var) { s.attempt(next, state, start, length) })

	s.require(either(arrived(state), advances(state)), "the step size has collapsed; the solution may be infinite, or the right-hand side NaN")
	advice := "see WithMaxSteps"
	if !s.stiff {
		advice += ", and WithStiff if the system is stiff"
	}
	s.require(arrived(state), fmt.Sprintf("%d steps do not reach from one time to the next; %s", s.maxSteps, advice))
	return state[stepSize:]
}

// attempt tries one step, keeps it if its error is small, and chooses the size of the next.
func (s integrator) attempt(next, state []ad.Var, start, length ad.Var) {
	n := (len(state) - integratorScalars) / 2
	y, probe := state[integratorScalars:][:n], stopGradients(state[integratorScalars+n:])
	now, planned := state[elapsed].StopGradient(), state[stepSize].StopGradient().MinConst(s.maxStepSize)
	left := length.Sub(now)
	isLast := atMost(left, planned.MulConst(1.01).MinConst(s.maxStepSize))
	h := ad.Where(isLast, left, planned)

	// Each of these has a new value followed by its error.
	stepped, probed := make([]ad.Var, 2*n), make([]ad.Var, 2*n)
	ad.Tangent(stepped, probed, func(out, y []ad.Var) { s.method.step(out[:n], out[n:], s.rhs, start.Add(now), h, y) }, y, probe)
	probed = stopGradients(probed)
	squared, ofProbe := s.squaredError(y, stepped[:n], stepped[n:]), s.squaredProbeError(probed[:n], probed[n:])
	squared = ad.Where(atMost(squared, ofProbe), ofProbe, squared) // a probe that has become NaN has no say
	accepted := within(squared, 1)

	factor := squared.Log().MulConst(-0.5 / s.method.errorOrder).Exp().MulConst(0.9)
	resized := h.Mul(ad.Where(atMost(ad.Const(0.2), factor), factor.MinConst(10), ad.Const(0.2)))
	// A step that was cut short to end the interval says little about the next.
	next[stepSize] = ad.Where(all(accepted, isLast), resized.Max(planned), resized)
	next[elapsed] = ad.Where(accepted, ad.Where(isLast, length, now.Add(h)), now)
	next[attempts] = state[attempts].StopGradient().AddConst(1)
	choose(next[integratorScalars:], accepted, slices.Concat(stepped[:n], probed[:n]), slices.Concat(y, probe))
}

// squaredError returns the mean square of the errors of a step, as shares of the
// tolerance. It is NaN if the step has led to a value that is not finite.
func (s integrator) squaredError(y, next, errs []ad.Var) (sum ad.Var) {
	for i := range y {
		size := y[i].StopGradient().Abs().Max(next[i].StopGradient().Abs())
		share := errs[i].StopGradient().Div(s.allowed(size).AddConst(0x1p-1022))
		sum = sum.Add(share.Square().Add(size.Sub(size)))
	}
	return sum.MulConst(1 / float64(len(y)))
}

// squaredProbeError is squaredError for the probe. Its error is relative to its length,
// or to the length of about 1 that it starts with, if it has shrunk below that.
func (s integrator) squaredProbeError(probe, errs []ad.Var) ad.Var {
	allowed := probeSlack * max(cmp.Or(s.relative, defaultRelative), leastRelative)
	return ad.Dot(errs, errs).Div(ad.Dot(probe, probe).AddConst(1).MulConst(allowed * allowed))
}
