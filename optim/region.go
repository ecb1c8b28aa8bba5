package optim

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad/internal/kernel"
)

const (
	// leastRidge is the damping, relative to the diagonal of JᵀJ, that is tried
	// first when that is singular.
	leastRidge = 1e-13

	// scaleDecay is the least share of its scale that a variable keeps in an iteration.
	scaleDecay = 0.9

	// ridgePeriod is how often, in iterations, a singular Jacobian is tried without a ridge.
	ridgePeriod = 4

	// The region shrinks if a step gains a poor share of its promise, and grows if a good one.
	poorShare, goodShare = 0.25, 0.75

	maxSolves = 12 // in search of the damping for one step
	maxPins   = 4  // solves that each pin more variables to their bounds
)

// rescale shapes the trust region at a new point.
//
// A variable's scale is the norm of its column, so that units do not matter. But
// then one that has little effect could run off to where it has none, as the rate
// of an exponential does. So a scale falls only slowly, and is at least what it
// would be if the variable, at its size or 1, accounted for a typical residual.
func (f *fitter) rescale() {
	typical := math.Sqrt(f.at.f / float64(max(len(f.misfit.residuals), 1)))
	for j, x := range f.at.x {
		f.scale[j] = max(f.norms[j], scaleDecay*f.scale[j], typical/max(math.Abs(x), 1))
	}
}

// length returns the norm of a step, in which the trust region is a ball.
func (f *fitter) length(step []float64) float64 {
	kernel.Mul(f.scratch, 1, f.scale, step)
	return floats.Norm(f.scratch, 2)
}

// solveInRegion stores in f.step about the best step within the trust region,
// with no regard to bounds that are not yet reached. That is the undamped step if
// it fits, and otherwise one whose damping f.lambda makes it as long as the radius.
// It reports false if there is none.
func (f *fitter) solveInRegion() bool {
	for j, g := range f.projected {
		if f.scratch[j] = 0; g != 0 {
			f.scratch[j] = g / 2 / f.scale[j]
		}
	}
	// More damping than high always gives too short a step.
	low, high := 0.0, floats.Norm(f.scratch, 2)/f.radius
	f.lambda = min(f.lambda, high)
	triedUndamped := false
	for solves := 1; f.solveDamped(); solves++ {
		length := f.length(f.step)
		if length <= 1.1*f.radius && (f.lambda == 0 || length >= 0.9*f.radius) || solves == maxSolves {
			return !notFinite(length)
		}
		triedUndamped = triedUndamped || f.lambda == 0
		if length > f.radius {
			low = f.lambda
		} else {
			high = f.lambda
		}

		// Newton's method on 1/length, which is nearly linear in the damping (Moré, 1978).
		kernel.Mul(f.scratch, 1/length, f.scratch, f.scale)
		copy(f.other, f.scratch)
		f.model.divide(f.other)
		f.lambda += (length/f.radius - 1) / kernel.Dot(f.scratch, f.other)
		switch {
		case f.lambda <= 0 && !triedUndamped && low == 0:
			f.lambda = 0
		case !(f.lambda > low && f.lambda <= high):
			f.lambda = max(math.Sqrt(low)*math.Sqrt(high), high/1000)
		}
	}
	return false
}

// solveDamped stores in f.step the step for f.lambda, raising f.ridge until there is one.
func (f *fitter) solveDamped() bool {
	for ; f.ridge < 1; f.ridge = max(100*f.ridge, leastRidge) {
		for j, g := range f.at.grad {
			f.damping[j] = f.lambda*f.scale[j]*f.scale[j] + f.ridge*f.norms[j]*f.norms[j]
			if f.norms[j] == 0 || g != 0 && f.projected[j] == 0 || f.lower != nil && f.lower[j] == f.upper[j] {
				f.damping[j] = math.Inf(1)
			}
		}
		clear(f.step)
		if f.model.solve(f.step, f.damping) {
			return true
		}
	}
	return false
}

// place sets f.trial.x to the end of f.step. If that leaves the box, it replaces
// the step by one that does not, and reports true.
//
// Merely cutting the step short spoils the moves of the other variables, which
// counted on the whole of it. So it pins those that cross to their bounds, solves
// again for the others, and takes whichever of these steps promises most.
func (f *fitter) place() bool {
	floats.AddTo(f.trial.x, f.at.x, f.step)
	if !f.project(f.trial.x) {
		return false
	}
	copy(f.other, f.step)
	best, end := math.Inf(-1), f.scratch
	for pins := 0; ; pins++ {
		crossed := f.pin(end)
		if promised := f.promise(f.other); promised > best {
			best = promised
			copy(f.step, f.other)
			copy(f.trial.x, end)
		}
		if !crossed || pins == maxPins || !f.model.solve(f.other, f.damping) {
			return true
		}
	}
}

// pin cuts f.other short at the bounds, and holds each variable that reaches
// one. It stores the end of the step, and reports whether it held any more.
func (f *fitter) pin(end []float64) (crossed bool) {
	for j, x := range f.at.x {
		s := f.other[j]
		switch end[j] = x + s; {
		case s != 0 && s <= f.lower[j]-x || end[j] < f.lower[j]:
			end[j] = f.lower[j]
		case s != 0 && s >= f.upper[j]-x || end[j] > f.upper[j]:
			end[j] = f.upper[j]
		default:
			continue
		}
		crossed = crossed || !math.IsInf(f.damping[j], 1)
		f.other[j], f.damping[j] = end[j]-x, math.Inf(1)
	}
	return crossed
}
