package optim

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/kernel"
)

// A Loss is what a block of residuals costs in place of s, the sum of their
// squares. It returns the cost and its derivative by s, which must not be
// negative. For the fit to converge well, that should not rise with s.
type Loss func(s float64) (cost, slope float64)

// Huber returns the loss that is s while the norm √s is within scale, and beyond
// that grows in proportion to the norm. It is nil unless scale is positive.
func Huber(scale float64) Loss {
	return scaled(scale, func(s float64) (float64, float64) {
		if s <= 1 {
			return s, 1
		}
		return 2*math.Sqrt(s) - 1, 1 / math.Sqrt(s)
	})
}

// Cauchy returns the loss scale²·log(1 + s/scale²), which all but ignores a block
// whose norm is far beyond scale. It is nil unless scale is positive.
func Cauchy(scale float64) Loss {
	return scaled(scale, func(s float64) (float64, float64) { return math.Log1p(s), 1 / (1 + s) })
}

func scaled(scale float64, unit Loss) Loss {
	square := scale * scale
	if !(scale > 0 && square > 0) || notFinite(square) {
		return nil
	}
	return func(s float64) (float64, float64) {
		cost, slope := unit(s / square)
		return square * cost, slope
	}
}

// WithLoss makes [LeastSquares] robust to outliers among the residuals r[from:to].
// It cuts them into blocks of the given size, such as 2 for points in an image,
// and charges the loss for each. Use it again for another range.
func WithLoss(loss Loss, from, to, size int) Option {
	return func(c *config) { c.losses = append(c.losses, lossRange{loss, from, to, size}) }
}

type lossRange struct {
	loss           Loss
	from, to, size int
}

// checkLosses sorts the ranges, and checks them against m residuals.
func checkLosses(ranges []lossRange, m int) error {
	slices.SortFunc(ranges, func(a, b lossRange) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	end := 0
	for _, l := range ranges {
		switch {
		case l.loss == nil:
			return fmt.Errorf("the loss for r[%d:%d] is nil, or its scale is not a positive number", l.from, l.to)
		case l.from < 0 || l.to < l.from || l.to > m:
			return fmt.Errorf("%w: a loss is for r[%d:%d], of %d residuals", ad.ErrIndex, l.from, l.to, m)
		case l.size < 1 || (l.to-l.from)%l.size != 0:
			return fmt.Errorf("%w: r[%d:%d] does not divide into blocks of %d", ad.ErrShape, l.from, l.to, l.size)
		case l.from < end:
			return fmt.Errorf("%w: residual %d has two losses", ad.ErrIndex, l.from)
		}
		end = l.to
	}
	return nil
}

// A misfit is the residuals at one point.
//
// Each is multiplied by its weight, the root of its block's slope. With the rows
// of the Jacobian weighted alike, plain least squares has the gradient of the losses.
type misfit struct {
	residuals []float64
	weights   []float64 // nil without losses
	costs     []float64 // a block's is with its first residual
}

func newMisfit(m int, losses []lossRange) *misfit {
	f := &misfit{residuals: make([]float64, m), costs: make([]float64, m)}
	if len(losses) > 0 {
		f.weights = slices.Repeat([]float64{1}, m)
	}
	return f
}

// weigh takes the residuals to be raw, completes f, and returns the total cost.
func (f *misfit) weigh(losses []lossRange) (total float64) {
	kernel.Mul(f.costs, 1, f.residuals, f.residuals)
	for _, l := range losses {
		for i := l.from; i < l.to; i += l.size {
			block := f.residuals[i:][:l.size]
			cost, slope := l.loss(kernel.Dot(block, block))
			weight := math.Sqrt(slope)
			for k := range block {
				block[k] *= weight
				f.costs[i+k], f.weights[i+k] = 0, weight
			}
			f.costs[i] = cost
		}
	}
	for _, cost := range f.costs {
		total += cost
	}
	return total
}

// excess returns by how much f costs more than g. Taken term by term, it is not
// lost in the rounding of a large residual that has not changed.
func (f *misfit) excess(g *misfit) (sum float64) {
	for i, cost := range f.costs {
		sum += cost - g.costs[i]
	}
	return sum
}
