package solve

import (
	"fmt"

	"github.com/ad/ad"
)

// Bracketed returns a root of f between lo and hi, where f must have opposite
// signs or be 0.
//
// It takes Newton steps while they stay in the bracket and shrink fast, and
// otherwise bisects. It fails if f changes sign by a jump or a pole, or if its
// slope at the root is 0 or infinite.
func Bracketed(f func(ad.Var) ad.Var, lo, hi float64, opts ...Option) ad.Var {
	c := configure("Bracketed", f != nil, defaultBracketSteps, opts)
	c.checkBracket(lo, hi)
	f = branched(f)
	left, right := ad.Const(lo), ad.Const(hi)
	atLeft, atRight := f(left).StopGradient(), f(right).StopGradient()
	rises := all(atMost(atLeft, ad.Var{}), atMost(ad.Var{}, atRight))
	falls := all(atMost(atRight, ad.Var{}), atMost(ad.Var{}, atLeft))
	c.require(either(rises, falls), fmt.Sprintf("the function has no sign change from %v to %v", lo, hi))

	state := bracket{
		x:     ad.Where(atLeft, ad.Where(atRight, midpoint(left, right), right), left),
		below: ad.Where(rises, left, right), above: ad.Where(rises, right, left),
		moved: ad.Const(hi - lo), going: ad.Const(1),
	}.vars()
	ad.Iterate(state, c.maxSteps, 0,
		func(state []ad.Var) bool { return isSet(bracketOf(state).going) },
		func(next, _, state []ad.Var, i ad.Var) {
			copy(next, bracketOf(state).narrowed(c, f, left, right, i).vars())
		})

	end := bracketOf(state)
	c.require(end.converged, fmt.Sprintf("no convergence in at most %d steps; where the function changes sign, "+
		"it may have a jump, a pole or no value, a slope that is 0 or infinite, or rounding that passes the tolerance", c.maxSteps))
	root := []ad.Var{end.x}
	attach(root, func(y, x []ad.Var) { y[0] = f(x[0]) }, ad.TensorOf([]ad.Var{end.slope.Recip()}, 1, 1))
	return root[0]
}

func (c *config) checkBracket(lo, hi float64) {
	if !isFinite(lo) || !isFinite(hi) || lo > hi {
		c.misuse(ad.ErrShape, "the bracket is from %v to %v; its ends must be finite and in order", lo, hi)
	}
}

func midpoint(a, b ad.Var) ad.Var { return a.MulConst(0.5).Add(b.MulConst(0.5)) }

// A bracket is the state of a search in one variable. None of it has derivatives.
type bracket struct {
	x                ad.Var // the point to try next, or the root
	below, above     ad.Var // the ends, at which f is below and above 0
	moved, slope     ad.Var // the distance from the point before x, and f′ there
	going, converged ad.Var // masks
}

func (b bracket) vars() []ad.Var {
	return []ad.Var{b.x, b.below, b.above, b.moved, b.slope, b.going, b.converged}
}

func bracketOf(v []ad.Var) bracket { return bracket{v[0], v[1], v[2], v[3], v[4], v[5], v[6]} }

// nearest returns the point of the bracket that is nearest to x.
func (b bracket) nearest(x ad.Var) ad.Var {
	return x.Max(b.below.Min(b.above)).Min(b.below.Max(b.above))
}

// has is the mask of a point in the bracket.
func (b bracket) has(x ad.Var) ad.Var {
	return all(atMost(b.below.Min(b.above), x), atMost(x, b.below.Max(b.above)))
}

// narrowed returns the state after step i of a search from lo to hi.
func (b bracket) narrowed(c *config, f func(ad.Var) ad.Var, lo, hi, i ad.Var) (next bracket) {
	value := f(b.x).StopGradient()
	next.slope = ad.Grad(func(x []ad.Var) ad.Var { return f(x[0]) }, []ad.Var{b.x})[0].StopGradient()
	// A trialPoint may be just outside the bracket.
	next.below = ad.Where(all(b.has(b.x), atMost(value, ad.Var{})), b.x, b.below)
	next.above = ad.Where(all(b.has(b.x), atMost(ad.Var{}, value)), b.x, b.above)

	step, allowed := value.Div(next.slope), c.allowed(b.x.Abs())
	newton, small := b.x.Sub(step), atMost(step.Abs(), allowed)
	steady := within(b.slope.Div(next.slope).SubConst(1), steadiness)
	// The steps are small beside a pole too, but there they lead out of the bracket.
	inward := atMost(ad.Var{}, next.slope.Mul(next.above.Sub(next.below)))
	next.converged = all(small, steady, inward, atMost(b.moved, allowed))

	fast := either(small, atMost(step.Abs(), b.moved.MulConst(0.5)))
	trial := trialPoint(b.x, step, sideAt(i)).Max(lo).Min(hi)
	next.x = ad.Where(all(next.has(newton), inward, fast, finite(next.slope)), trial, midpoint(next.below, next.above))
	next.x = ad.Where(next.converged, next.nearest(newton), next.x)
	next.moved = next.x.Sub(b.x).Abs()
	stuck := all(within(b.moved, 0), within(next.moved, 0), atMost(ad.Const(1), i))
	next.going = all(not(next.converged), not(stuck), c.mayFollow(i))
	return next
}
