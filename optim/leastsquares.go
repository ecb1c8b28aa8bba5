package optim

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/kernel"
)

// LeastSquares finds a local minimum of the sum of squares of a program's
// results, from start, by the Levenberg-Marquardt method in a trust region. It
// scales the variables, and chooses by itself between dense QR and a sparse
// Cholesky factorisation.
//
// Its results and errors are as for [Minimize]. After a success,
// [Result.Covariance] gives the uncertainty of the estimate.
func LeastSquares(residuals *ad.Program, start []float64, opts ...Option) (*Result, error) {
	r, err := newRun("LeastSquares", start, 10_000, opts)
	if err != nil {
		return nil, err
	} else if residuals == nil {
		return nil, r.errorf("%w: the program is nil", ad.ErrNil)
	}
	m, n := residuals.Dims()
	if len(start) != n {
		return nil, r.errorf("%w: the start has length %d, and the program has %d inputs", ad.ErrShape, len(start), n)
	} else if err := checkLosses(r.losses, m); err != nil {
		return nil, r.errorf("%w", err)
	}
	vector := func() []float64 { return make([]float64, n) }
	newCandidate := func() *candidate { return &candidate{point: newPoint(n), misfit: newMisfit(m, r.losses)} }
	f := &fitter{
		run: r, program: residuals, misfit: newMisfit(m, r.losses), trial: newCandidate(), rival: newCandidate(),
		previous: pair{s: vector(), y: vector()},
		norms:    vector(), projected: vector(), scale: vector(), damping: vector(), step: vector(), other: vector(), scratch: vector(),
	}
	if err := r.begin(start, f.evaluate); err != nil {
		return nil, err
	}
	if r.status == 0 {
		f.descend()
	}
	result, err := r.result()
	if err == nil {
		result.fit = &fit{model: f.model, norms: f.norms, held: f.heldByBounds(), residuals: m}
	}
	return result, err
}

// A fitter is a run of [LeastSquares].
type fitter struct {
	*run
	program *ad.Program

	misfit       *misfit    // at the current point
	trial, rival *candidate // the best of an iteration, and its latest
	previous     pair       // the latest step; unused unless its curvature is positive

	// These describe the point that was linearised last. Between iterations that is the current one.
	model     linearModel
	norms     []float64 // of the Jacobian's columns
	projected []float64 // the gradient, with 0 where a bound holds the variable

	// The trust region is ‖scale·step‖ ≤ radius.
	scale  []float64
	radius float64

	lambda  float64 // the damping that kept the latest step in the region
	ridge   float64 // more, where the Jacobian is singular
	damping []float64

	step, other []float64 // the model's step, and one that is made from it
	scratch     []float64 // which length overwrites
}

// evaluateCost sets p.f, and stores the misfit at p.
func (f *fitter) evaluateCost(p *point, at *misfit) error {
	if err := f.program.Values(at.residuals, p.x); err != nil {
		return err
	}
	if p.f = at.weigh(f.losses); notFinite(p.f) {
		return errNotFinite
	}
	return nil
}

// linearise sets p.grad, and takes the model at p.
func (f *fitter) linearise(p *point, at *misfit) (err error) {
	if f.model == nil {
		if f.model, err = newLinearModel(f.program, p.x); err != nil {
			return err
		}
	}
	// An infinite slope is no obstacle where a bound holds the variable, as 0 may for √x.
	omit := func(j int, slope float64) bool { return f.blocks(j, p.x[j], -slope) }
	if err := f.model.evaluate(p.grad, f.norms, p.x, at, omit); err != nil {
		return err
	}
	floats.Scale(2, p.grad)
	if slices.ContainsFunc(f.norms, notFinite) || slices.ContainsFunc(p.grad, notFinite) {
		return errSlopeNotFinite
	}
	return nil
}

// evaluate takes the model at p, and leaves the misfit there in f.trial.
func (f *fitter) evaluate(p *point) error {
	if err := f.evaluateCost(p, f.trial.misfit); err != nil {
		return err
	}
	return f.linearise(p, f.trial.misfit)
}

// relinearise takes the model at the current point again, after one elsewhere.
func (f *fitter) relinearise() {
	if err := f.linearise(f.at, f.misfit); err != nil {
		f.status, f.cause = Failed, err
	}
}

// descend iterates until the run ends.
func (f *fitter) descend() {
	f.arrive()
	// The first step may change the variables by about their own size.
	f.radius = math.Inf(1)
	if slices.ContainsFunc(f.at.x, isNonzero) {
		for j := range f.step {
			f.step[j] = f.unit(j)
		}
		f.radius = f.length(f.step)
	}
	restartedAt := math.Inf(1)
	for f.proceed() {
		if !f.attemptStep() || f.status != 0 {
			continue
		}
		// The region has collapsed. Scales from far away may be to blame.
		if f.at.f < restartedAt*(1-negligible) {
			restartedAt, f.radius, f.lambda = f.at.f, math.Inf(1), 0
			copy(f.scale, f.norms)
			continue
		}
		f.settle(PrecisionLimit, f.step, f.trial.point, f.evaluate)
		if f.status == PrecisionLimit {
			f.relinearise()
		}
	}
}

// attemptStep tries one step, takes it if it helps, and adjusts the region. It
// reports whether the step failed although it was too small to matter.
func (f *fitter) attemptStep() (collapsed bool) {
	// A Jacobian that was singular mostly still is, and finding out costs a factorisation.
	if f.ridge = min(f.ridge, leastRidge); f.iterations%ridgePeriod == 0 {
		f.ridge = 0
	}
	assumedSingular := f.ridge > 0
	if !f.solveInRegion() {
		return true
	}
	length, promised := f.length(f.step), f.promise(f.step)
	final := f.lambda == 0 && f.isFinal(promised)
	inNoise := promised <= negligible*f.at.f && f.small(f.step, math.Sqrt(max(f.tolerance, epsilon)))
	tiny := inNoise && promised <= 64*epsilon*f.at.f || !(promised > epsilon*epsilon*f.at.f) || f.small(f.step, epsilon)
	if assumedSingular && (final || inNoise || tiny) {
		f.ridge = 0 // a run must not end on that assumption
		return false
	}

	promised, gained := f.tryStep(promised, !final && !tiny)
	final = final && f.isSettled(gained)
	taken := f.trial.gain > max(sufficientDecrease*promised, 0) && f.advance()
	switch {
	case f.status != 0:
	case final:
		f.status = Converged
	case !taken && inNoise && f.lambda == 0 && !math.IsInf(gained, -1):
		f.status = PrecisionLimit
	case !taken:
		f.radius = min(f.radius, length) / 4
		return tiny
	case gained < poorShare*promised:
		f.radius = min(f.radius, length) / 2
	case gained > goodShare*promised:
		f.radius = max(min(f.radius, 10*length), 2*length)
	}
	return false
}

// tryStep evaluates f.step, which promises the given decrease, and if asked its
// rivals. It leaves the best in f.trial. It returns what the model's step promised
// once inside the bounds, and what that gained, by which the region is judged.
func (f *fitter) tryStep(unbounded float64, withRivals bool) (promised, gained float64) {
	promised, cut := unbounded, f.place()
	if cut {
		promised = f.promise(f.step)
	}
	if f.trial.gain = math.Inf(-1); promised > 0 {
		f.try(f.trial)
	}
	if !withRivals || math.IsInf(f.trial.gain, -1) {
		return promised, f.trial.gain
	}
	if !cut && f.trial.gain < goodShare*promised && promised > negligible*f.at.f {
		f.bend()
	}
	if gained = f.trial.gain; f.previous.curvature > 0 {
		f.conjugate()
	}
	return promised, gained
}

// isFinal reports whether an undamped step, which promises the given decrease,
// shows that the run has converged.
func (f *fitter) isFinal(promised float64) bool {
	if f.small(f.step, f.tolerance) {
		return true
	}
	// Along a null direction of the Jacobian, steps are noise and never get small.
	return promised <= 64*epsilon*f.at.f && (f.ridge > 0 || f.small(f.step, math.Sqrt(f.tolerance)))
}

// isSettled reports whether f.step, which is small and had the given gain, may end
// the run. While the cost falls fast, a variable may be on its way to a minimum
// that is far below its reach, so the faster the fall, the less the reach counts.
func (f *fitter) isSettled(gained float64) bool {
	switch {
	case gained > 0.999*f.at.f:
		return f.within(f.step, f.tolerance, 0)
	case gained > 0.5*f.at.f:
		return f.within(f.step, f.tolerance, f.tolerance*f.tolerance)
	}
	return true
}

// advance moves to the trial point, unless it has no Jacobian. A run that has
// ended moves too, so that its result is its best point.
func (f *fitter) advance() bool {
	if f.status == 0 && errors.Is(f.check(f.linearise(f.trial.point, f.trial.misfit)), ad.ErrDomain) {
		f.relinearise()
		return false
	}
	f.remember()
	f.at, f.trial.point = f.trial.point, f.at
	f.iterations++
	if f.status == 0 {
		f.arrive()
	}
	return true
}

// arrive completes the description of a new current point, whose misfit is in f.trial.
func (f *fitter) arrive() {
	f.misfit, f.trial.misfit = f.trial.misfit, f.misfit
	f.extendReach()
	for j, g := range f.at.grad {
		if f.projected[j] = g; f.blocks(j, f.at.x[j], -g) {
			f.projected[j] = 0
		}
	}
	f.rescale()
	f.observe(f.projected)
	if f.status == 0 && f.runaway(f.at) {
		f.status = Unbounded
	}
}

// promise returns the decrease that the model predicts for a step.
func (f *fitter) promise(step []float64) float64 {
	return -kernel.Dot(f.at.grad, step) - f.model.effect(step)
}

// heldByBounds returns, for each variable, whether it lies on a bound.
func (f *fitter) heldByBounds() []bool {
	held := make([]bool, len(f.at.x))
	for j, x := range f.at.x {
		held[j] = f.blocks(j, x, 0)
	}
	return held
}
