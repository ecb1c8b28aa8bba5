package solve

import (
	"math"

	"github.com/ad/ad"
)

// The solvers decide by masks, which are 1 or 0, and not by if statements. A body
// is traced once for each path through it, and theirs hold the user's function.

// atMost is the mask of a ≤ b. Like that, it is 0 if either is NaN.
func atMost(a, b ad.Var) ad.Var { return b.Step(a) }

func within(a ad.Var, bound float64) ad.Var { return atMost(a.Abs(), ad.Const(bound)) }
func finite(a ad.Var) ad.Var                { return within(a, math.MaxFloat64) }
func not(mask ad.Var) ad.Var                { return ad.Const(1).Sub(mask) }
func either(a, b ad.Var) ad.Var             { return ad.Where(a, a, b) }
func isSet(mask ad.Var) bool                { return mask.Greater(ad.Var{}) }

func all(mask ad.Var, others ...ad.Var) ad.Var {
	for _, other := range others {
		mask = mask.Mul(other)
	}
	return mask
}

// choose stores a in dst if a mask is set, and else b.
func choose(dst []ad.Var, mask ad.Var, a, b []ad.Var) {
	for i := range dst {
		dst[i] = ad.Where(mask, a[i], b[i])
	}
}

// stopGradients returns the values of xs, with no derivatives.
func stopGradients(xs []ad.Var) []ad.Var {
	values := make([]ad.Var, len(xs))
	for i, x := range xs {
		values[i] = x.StopGradient()
	}
	return values
}
