package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/ad/ad"
)

// Root replaces the guess z by a root of a system of len(z) equations: a point
// at which every result of residual is 0. The guess gets no derivative.
//
// It takes Newton steps, and shortens those that do not lead closer. It fails if
// they do not converge, or if the Jacobian is singular at the guess or the root.
// The Jacobian is dense, so a step takes time in proportion to len(z)³.
func Root(z []ad.Var, residual ad.VectorFunc, opts ...Option) {
	c := configure("Root", residual != nil, defaultNewtonSteps, opts)
	c.checkOrder(len(z))
	newton{config: c, residual: residual, pivoting: largest}.solve(z,
		"at the guess, the Jacobian is singular, or it or the residual is not finite",
		"there may be no root near the guess, the Jacobian may be singular there, or rounding may pass the tolerance")
}

// Minimum replaces the guess z by a local minimum of f. The guess gets no
// derivative. The least value, with its derivatives, is then f(z).
//
// It takes Newton steps, turned downhill where f is not convex. It fails if they
// do not converge to a point at which the Hessian is positive definite.
func Minimum(z []ad.Var, f ad.Func, opts ...Option) {
	c := configure("Minimum", f != nil, defaultNewtonSteps, opts)
	c.checkOrder(len(z))
	objective := branched(func(z []ad.Var) ad.Var { return f(slices.Clone(z)) })
	gradient := func(g, z []ad.Var) { copy(g, ad.Grad(objective, z)) }
	newton{config: c, residual: gradient, objective: objective, pivoting: positive}.solve(z,
		"at the guess, the Hessian is nearly singular, or the function or its derivatives are not finite",
		"there may be no minimum near the guess, or the Hessian may not be positive definite there")
}

// Implicit gives z, a root of residual that other code has found, the derivatives
// that [Root] would. It keeps the values of z, and drops any derivatives they had.
//
// It fails if the Jacobian is singular at z, if a Newton step from there is larger
// than the tolerance, or if the Jacobian changes much over that step, as it does
// beside a pole or a multiple root.
func Implicit(z []ad.Var, residual ad.VectorFunc, opts ...Option) {
	c := configure("Implicit", residual != nil, defaultNewtonSteps, opts)
	c.checkOrder(len(z))
	if len(z) == 0 {
		return
	}
	root := stopGradients(z)
	at := newton{config: c, residual: residual, pivoting: largest}.linearise(root)
	c.require(at.usable, "the Jacobian is singular, or it or the residual is not finite")
	c.require(within(c.excess(at.step, root), 0), "the point is not a root to within the tolerance; see WithTolerance")
	c.require(holdsNearby(at, residual, root), "the Jacobian changes too fast; the point may be beside a pole or a multiple root")
	attach(root, residual, at.inverse)
	copy(z, root)
}

// holdsNearby is the mask of a Jacobian that is much the same one Newton step from z.
// Either side will do, since the root may be at a kink.
func holdsNearby(at linearisation, residual ad.VectorFunc, z []ad.Var) ad.Var {
	const side, holds = 0, 1
	state := []ad.Var{side: ad.Const(1), holds: {}} // the side is 1, then −1, then past both
	ad.While(state, 2,
		func(state []ad.Var) bool { return isSet(all(within(state[side], 1), not(state[holds]))) },
		func(next, state []ad.Var) {
			near := make([]ad.Var, len(z))
			for k := range near {
				near[k] = trialPoint(z[k], at.step[k].Mul(state[side]), state[side])
			}
			next[side] = state[side].SubConst(2)
			next[holds] = within(jacobianChange(at.inverse, jacobian(residual, near).StopGradient()), 0.25)
		})
	return state[holds]
}

// attach gives a root its derivatives, given the inverse of the Jacobian there.
func attach(z []ad.Var, residual ad.VectorFunc, inverse ad.Tensor) {
	ad.Converged(z, func(next, z []ad.Var) {
		for i, step := range product(inverse.StopGradient(), evaluate(residual, z)) {
			next[i] = z[i].Sub(step)
		}
	})
}

// steadiness is the most that a Jacobian may change, relatively, over the last
// step. Beside a pole or a multiple root the steps are small too, but it halves or
// more with each.
const steadiness = 1e-4

// jacobianChange returns the relative change from one Jacobian, given by its inverse, to another.
func jacobianChange(inverse, jacobian ad.Tensor) ad.Var {
	return traceOfProduct(inverse, jacobian).SubConst(float64(inverse.Dim(0)))
}

// trialPoint returns z − step. If rounding swallows the step, any Jacobian would seem
// steady over it, so the result is then a few floats from z, on a side that is 1 or −1.
func trialPoint(z, step, side ad.Var) ad.Var {
	moved := z.Sub(step)
	return ad.Where(moved.Sub(z), moved, ad.Where(step, z.Add(z.Mul(side.MulConst(0x1p-51))), z))
}

// sideAt returns the side for trialPoint at step i. Both must get a turn, as the root may be
// at a kink. Their period is 5, so that no shorter cycle of steps keeps in time with it.
func sideAt(i ad.Var) ad.Var {
	periods := i.MulConst(1. / 5)
	return ad.Const(1).Copysign(periods.Sub(periods.Round()))
}

// A newton is the search for a root, or with an objective, for a minimum.
type newton struct {
	*config
	residual  ad.VectorFunc
	objective ad.Func
	pivoting  pivoting
}

// A linearisation is what is known at one point. None of it has derivatives.
type linearisation struct {
	residual, step    []ad.Var // Newton's method subtracts the step
	jacobian, inverse ad.Tensor
	usable            ad.Var
}

func (s newton) linearise(z []ad.Var) (at linearisation) {
	at.residual, at.jacobian = stopGradients(evaluate(s.residual, z)), jacobian(s.residual, z).StopGradient()
	at.inverse = invert(at.jacobian, s.pivoting)
	at.step = product(at.inverse, at.residual)
	at.usable = all(regular(at.jacobian, at.inverse), finite(ad.Sum(at.step)))
	return at
}

// excess returns the sum of the amounts by which the components of a step from z pass
// the tolerance. Those that have converged, and are only rounding, thus do not count.
func (c *config) excess(step, z []ad.Var) (sum ad.Var) {
	for i := range step {
		sum = sum.Add(step[i].Abs().Sub(c.allowed(z[i].Abs())).MaxConst(0))
	}
	return sum
}

// The scalars in the state of a search. The best point so far follows them, and
// then the step from there. The inverse of the Jacobian is a second tensor.
const (
	searching = iota // a mask, as the next two are
	started          // some point has been usable
	converged
	fraction // of the step, to try next
	height   // of the objective
	searchScalars
)

// solve runs the search. Its messages are for a bad guess and for no convergence.
func (s newton) solve(z []ad.Var, badGuess, lost string) {
	n := len(z)
	if n == 0 {
		return
	}
	first := []ad.Var{searching: ad.Const(1), fraction: ad.Const(1), height: ad.Const(math.Inf(1))}
	state := []ad.Tensor{
		ad.TensorOf(slices.Concat(first, stopGradients(z), make([]ad.Var, n))),
		ad.ConstTensor(make([]float64, n*n), n, n),
	}
	ad.TensorIterate(state, s.maxSteps, 0, func(state []ad.Tensor) bool { return isSet(state[0].At(searching)) }, s.try)

	end := state[0].Vars(nil)
	s.require(end[started], badGuess)
	s.require(end[converged], fmt.Sprintf("no convergence in %d steps; %s", s.maxSteps, lost))
	root := end[searchScalars:][:n]
	attach(root, s.residual, state[1])
	copy(z, root)
}

// try evaluates one trial point, and moves there or shortens the step. The first
// step is zero, so the first trial point is the guess.
func (s newton) try(nextState, state []ad.Tensor, i ad.Var) (noRow ad.Tensor) {
	old, inverse := state[0].Vars(nil), state[1]
	n := inverse.Dim(0)
	z, step := old[searchScalars:][:n], old[searchScalars+n:]
	aim, trial, side := make([]ad.Var, n), make([]ad.Var, n), sideAt(i)
	for k := range trial {
		move := old[fraction].Mul(step[k])
		aim[k], trial[k] = z[k].Sub(move), trialPoint(z[k], move, side)
	}
	at := s.linearise(trial)

	// Progress is judged by the step that the old Jacobian would take from the trial
	// point, which unlike the residual does not depend on how the equations are scaled.
	before, after := s.excess(step, z), s.excess(product(inverse, at.residual), z)
	closer := atMost(after, before.Mul(old[fraction].MulConst(-0.25).AddConst(1)))
	steady := within(jacobianChange(inverse, at.jacobian), steadiness)
	next := make([]ad.Var, len(old))
	if s.objective != nil {
		// Near the minimum, rounding hides the descent, but the quadratic model holds.
		next[height] = s.objective(trial).StopGradient()
		closer = all(finite(next[height]), either(not(atMost(old[height], next[height])), all(closer, steady)))
	}
	moves := all(at.usable, closer)

	shorter := ad.Where(atMost(after, before.MulConst(10)), ad.Const(0.5), ad.Const(0.1))
	next[fraction] = ad.Where(moves, ad.Const(1), old[fraction].Mul(shorter))
	next[height] = ad.Where(moves, next[height], old[height])
	next[started] = either(old[started], moves)
	next[converged] = all(moves, steady, within(before, 0))
	next[searching] = all(next[started], not(next[converged]), s.mayFollow(i))
	choose(trial, next[converged], aim, trial)
	choose(next[searchScalars:], moves, slices.Concat(trial, at.step), old[searchScalars:])
	nextState[0], nextState[1] = ad.TensorOf(next), moves.Tensor().Where(at.inverse, inverse)
	return noRow
}
