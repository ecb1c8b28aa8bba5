package optim

import (
	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad/internal/kernel"
)

// endgame is the share of the cost below which a step's promise shows that the
// residuals will stay large.
const endgame = 1e-3

// An undampedStep is a Gauss-Newton step, with the point from which it was proposed.
type undampedStep struct {
	x, step   []float64
	iteration int
}

// accelerate tries to improve on f.step, which is undamped and promises the given
// decrease. It reports whether it moved to a new point.
//
// Where residuals stay large, the model lacks their curvature, and each step is a
// fixed fraction of the one before. Two in a row tell where that series ends: this
// is Anderson's acceleration with a depth of 1.
func (f *fitter) accelerate(promised float64) bool {
	p := &f.previous
	follows := p.step != nil && p.iteration == f.iterations-1 && promised <= endgame*f.at.f
	if follows {
		change := floats.SubTo(f.candidate, f.step, p.step)
		kernel.Mul(f.scratch, 1, f.scale, change)
		kernel.Mul(f.scratch, 1, f.scale, f.scratch)
		weight := kernel.Dot(f.scratch, f.step) / kernel.Dot(f.scratch, change)
		for j, x := range f.at.x {
			f.trial.x[j] = x + f.step[j] - weight*(x-p.x[j]+change[j])
		}
	}
	*p = undampedStep{append(p.x[:0], f.at.x...), append(p.step[:0], f.step...), f.iterations}
	if !follows || f.project(f.trial.x) || !(f.length(floats.SubTo(f.candidate, f.trial.x, f.at.x)) <= f.radius) {
		return false
	}
	return f.attempt(f.trial, f.evaluateCost) == nil && f.misfit.excess(f.trialMisfit) > promised/2 && f.advance()
}
