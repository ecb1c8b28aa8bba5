package optim

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad/internal/kernel"
)

// The linear model lacks the curvature of the residuals and of their losses. Two
// rivals to its step, from bend and conjugate, make up for that. Each costs one
// evaluation of the residuals, and replaces the step only if it gains more.

// These limit the rivals, as multiples of the length of the model's step.
const (
	maxBend    = 0.5
	maxStretch = 10
)

// A candidate is a point to which a fitter might move.
type candidate struct {
	*point
	misfit *misfit
	gain   float64 // how much less it costs than the current point; −Inf if it has no value
}

// try evaluates c, and sets its gain.
func (f *fitter) try(c *candidate) {
	c.gain = math.Inf(-1)
	cost := func(p *point) error { return f.evaluateCost(p, c.misfit) }
	if f.status == 0 && !slices.ContainsFunc(c.x, notFinite) && f.attempt(c.point, cost) == nil {
		c.gain = f.misfit.excess(c.misfit)
	}
}

// challenge tries the point from + step, which becomes f.trial if it is better.
func (f *fitter) challenge(from, step []float64) {
	f.project(floats.AddTo(f.rival.x, from, step))
	if f.try(f.rival); f.rival.gain > f.trial.gain {
		f.trial, f.rival = f.rival, f.trial
	}
}

// bend corrects f.step, which led to f.trial, for how far the residuals there are
// from the model's. This second-order correction lets long steps follow a narrow,
// curved valley.
func (f *fitter) bend() {
	// The damped model's gradient at the end of the step is 0, but for that difference.
	correction := f.other
	f.model.gradient(correction, f.trial.misfit.residuals)
	for j, d := range f.damping {
		if !math.IsInf(d, 1) {
			correction[j] += d * f.step[j]
		}
	}
	f.model.divide(correction)
	floats.Scale(-1, correction)
	if f.length(correction) <= maxBend*f.length(f.step) {
		f.challenge(f.trial.x, correction)
	}
}

// conjugate tries the minimum of a quadratic in the plane of two steps: p, to
// f.trial, and s, the one before. Its curvatures are measured, along p by the
// cost and along s by the gradient.
//
// Where residuals stay large, each of the model's steps is a fixed fraction of the
// last. This turns that into conjugate gradients, with the model as preconditioner.
func (f *fitter) conjugate() {
	p, s := floats.SubTo(f.other, f.trial.x, f.at.x), f.previous.s
	slopeP, slopeS := kernel.Dot(f.at.grad, p), kernel.Dot(f.at.grad, s)
	pp, ps, ss := -2*(f.trial.gain+slopeP), kernel.Dot(p, f.previous.y), f.previous.curvature
	switch det := pp*ss - ps*ps; {
	case det > 0:
		floats.Scale((ps*slopeS-ss*slopeP)/det, p)
		floats.AddScaled(p, (ps*slopeP-pp*slopeS)/det, s)
	case pp > 0: // the plane has no minimum, but the line of p has
		floats.Scale(-slopeP/pp, p)
	default:
		floats.Scale(2, p)
	}
	floats.Scale(min(1, maxStretch*f.length(f.step)/f.length(p)), p)
	f.challenge(f.at.x, p)
}

// remember keeps the step to f.trial for conjugate. A step that halves the cost
// shows that the model needs no help, and is given no curvature.
func (f *fitter) remember() {
	p := &f.previous
	floats.SubTo(p.s, f.trial.x, f.at.x)
	floats.SubTo(p.y, f.trial.grad, f.at.grad)
	if p.curvature = 0; f.trial.gain <= f.at.f/2 {
		p.curvature = kernel.Dot(p.s, p.y)
	}
}
