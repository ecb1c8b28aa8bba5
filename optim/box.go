package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/ad/ad"
)

// A box is the bounds on the variables. Its slices are nil if there are none.
type box struct{ lower, upper []float64 }

func newBox(lower, upper []float64, n int) (box, error) {
	if lower == nil && upper == nil {
		return box{}, nil
	}
	if lower == nil {
		lower = slices.Repeat([]float64{math.Inf(-1)}, n)
	}
	if upper == nil {
		upper = slices.Repeat([]float64{math.Inf(1)}, n)
	}
	if len(lower) != n || len(upper) != n {
		return box{}, fmt.Errorf("%w: %d lower and %d upper bounds for %d variables", ad.ErrShape, len(lower), len(upper), n)
	}
	for i := range n {
		if !(lower[i] <= upper[i]) || math.IsInf(lower[i], 1) || math.IsInf(upper[i], -1) {
			return box{}, fmt.Errorf("no number lies between the lower bound %v and the upper bound %v of variable %d", lower[i], upper[i], i)
		}
	}
	return box{slices.Clone(lower), slices.Clone(upper)}, nil
}

// project moves x to the nearest point of the box, and reports whether it moved.
func (b box) project(x []float64) (moved bool) {
	for i, lower := range b.lower {
		if x[i] < lower {
			x[i], moved = lower, true
		} else if x[i] > b.upper[i] {
			x[i], moved = b.upper[i], true
		}
	}
	return moved
}

// blocks reports whether variable i, whose value is x, is fixed, or is on a bound
// and a move of the given sign would not take it inside.
func (b box) blocks(i int, x, move float64) bool {
	return b.lower != nil && (x == b.lower[i] && (move <= 0 || x == b.upper[i]) || x == b.upper[i] && move >= 0)
}

// room returns how far variable i can go from x in the direction of move.
func (b box) room(i int, x, move float64) float64 {
	switch {
	case b.lower == nil:
		return math.Inf(1)
	case move < 0:
		return x - b.lower[i]
	}
	return b.upper[i] - x
}

// drawIn returns, in the storage of dst, a box round x that keeps off the likely
// edges of a domain. Its sides are nine tenths of the way to those of b, or to 0.
func (b box) drawIn(dst box, x []float64) box {
	for i, v := range x {
		below, above := b.room(i, v, -1), b.room(i, v, 1)
		if v > 0 {
			below = min(below, v)
		} else if v < 0 {
			above = min(above, -v)
		}
		dst.lower[i], dst.upper[i] = v-0.9*below, v+0.9*above
	}
	b.project(dst.lower) // against rounding
	b.project(dst.upper)
	return dst
}

// inset moves a little way inside each variable that is on a bound, and reports
// whether any moved.
func (b box) inset(x []float64) (moved bool) {
	for i, lower := range b.lower {
		distance := min(0.01*max(1, math.Abs(x[i])), (b.upper[i]-lower)/2)
		switch {
		case distance == 0:
		case x[i] == lower:
			x[i], moved = x[i]+distance, true
		case x[i] == b.upper[i]:
			x[i], moved = x[i]-distance, true
		}
	}
	return moved
}
