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
// is indifferent to the units of the variables, and chooses by itself between
// dense QR and a sparse Cholesky factorisation.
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
	f := &fitter{
		run: r, program: residuals, trial: newPoint(n), misfit: newMisfit(m, r.losses), trialMisfit: newMisfit(m, r.losses),
		norms: vector(), projected: vector(), scale: vector(), damping: vector(), step: vector(), candidate: vector(), scratch: vector(),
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

	trial               *point
	misfit, trialMisfit *misfit

	// These describe the point that was linearised last. Between iterations that is the current one.
	model     linearModel
	norms     []float64 // of the Jacobian's columns
	projected []float64 // the gradient, with 0 where a bound holds the variable

	// The trust region is ‖scale·step‖ ≤ radius. A variable's scale is the greatest
	// norm that its column has had, so it cannot run off where it has little effect.
	scale  []float64
	radius float64

	lambda  float64 // the damping that kept the latest step in the region
	ridge   float64 // more, where the Jacobian is singular
	damping []float64

	previous undampedStep

	step, candidate, scratch []float64
}

// evaluateCost sets p.f and f.trialMisfit.
func (f *fitter) evaluateCost(p *point) error {
	if err := f.program.Values(f.trialMisfit.residuals, p.x); err != nil {
		return err
	}
	if p.f = f.trialMisfit.weigh(f.losses); notFinite(p.f) {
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
	if err := f.model.evaluate(p.grad, f.norms, p.x, at); err != nil {
		return err
	}
	floats.Scale(2, p.grad)
	if slices.ContainsFunc(f.norms, notFinite) || slices.ContainsFunc(p.grad, notFinite) {
		return errSlopeNotFinite
	}
	return nil
}

func (f *fitter) evaluate(p *point) error {
	if err := f.evaluateCost(p); err != nil {
		return err
	}
	return f.linearise(p, f.trialMisfit)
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
		f.settle(PrecisionLimit, f.step, f.trial, f.evaluate)
		if f.status == PrecisionLimit {
			f.relinearise()
		}
	}
}

// attemptStep tries one step, takes it if it helps, and adjusts the region. It
// reports whether the step failed although it was too small to matter.
func (f *fitter) attemptStep() (collapsed bool) {
	if !f.solveInRegion() {
		return true
	}
	length, promised := f.length(f.step), f.promise(f.step)
	final := f.lambda == 0 && f.isFinal(promised)
	inNoise := promised <= negligible*f.at.f && f.small(f.step, math.Sqrt(max(f.tolerance, epsilon)))
	tiny := inNoise && promised <= 64*epsilon*f.at.f || !(promised > epsilon*epsilon*f.at.f) || f.small(f.step, epsilon)
	if f.lambda == 0 && f.ridge == 0 && !final && (f.accelerate(promised) || f.status != 0) {
		return false
	}
	if f.place() {
		promised = f.promise(f.step)
	}

	gained := math.Inf(-1)
	if promised > 0 && !slices.ContainsFunc(f.trial.x, notFinite) && f.attempt(f.trial, f.evaluateCost) == nil {
		gained = f.misfit.excess(f.trialMisfit)
	}
	taken := gained > max(sufficientDecrease*promised, 0) && f.advance()
	switch {
	case f.status != 0:
	case final:
		f.status = Converged
	case !taken && inNoise && f.lambda == 0 && !math.IsInf(gained, -1):
		f.status = PrecisionLimit
	case !taken:
		f.radius = min(f.radius, length) / 4
		return tiny
	case gained < promised/4:
		f.radius = min(f.radius, length) / 2
	case gained > promised*3/4:
		f.radius = max(min(f.radius, 10*length), 2*length)
	}
	return false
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

// advance moves to the trial point, unless it has no Jacobian.
func (f *fitter) advance() bool {
	err := f.check(f.linearise(f.trial, f.trialMisfit))
	if errors.Is(err, ad.ErrDomain) {
		f.relinearise()
		return false
	}
	f.at, f.trial = f.trial, f.at
	f.iterations++
	if err == nil {
		f.arrive()
	}
	return true
}

// arrive completes the description of a new current point, which was evaluated last.
func (f *fitter) arrive() {
	f.misfit, f.trialMisfit = f.trialMisfit, f.misfit
	f.extendReach()
	for j, g := range f.at.grad {
		f.scale[j], f.projected[j] = max(f.scale[j], f.norms[j]), g
		if f.blocks(j, f.at.x[j], -g) {
			f.projected[j] = 0
		}
	}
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
