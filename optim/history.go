package optim

import (
	"math"

	"github.com/ad/ad/internal/kernel"
)

const (
	rescalePeriod = 10  // steps between reviews of the diagonal
	rescaleSpread = 100 // how far off, as a ratio between two variables, it may be
)

// capacity returns how many pairs to remember for n variables. A few variables
// can afford so many that the method copes with bad conditioning as full BFGS does.
func capacity(n int) int { return max(10, min(4*n, 4000/max(n, 1))) }

// A pair is a step s, and the change y that it made in the gradient.
type pair struct {
	s, y      []float64
	curvature float64 // s·y; the pair is ignored unless that is positive
	weight    float64 // scratch of the two-loop recursion
}

// A history is the limited-memory BFGS estimate of the inverse Hessian: a
// diagonal matrix, corrected by the latest pairs.
type history struct {
	pairs []pair // oldest first; those past the length are spare storage

	// The diagonal matrix is scale·diagonal.
	diagonal []float64
	scale    float64

	// For each variable, running sums of s² and y², each over its pair's curvature.
	steps, changes []float64
	added          int // pairs since the latest reset

	scratch []float64
}

func newHistory(n int) *history {
	vector := func() []float64 { return make([]float64, n) }
	h := &history{pairs: make([]pair, capacity(n)+1), diagonal: vector(), steps: vector(), changes: vector(), scratch: vector()}
	for i := range h.pairs {
		h.pairs[i] = pair{s: vector(), y: vector()}
	}
	return h
}

// reset forgets every pair, and takes the variables to be of the given sizes.
func (h *history) reset(size func(i int) float64) {
	for i := range h.diagonal {
		s := size(i)
		h.diagonal[i], h.steps[i], h.changes[i] = s*s, 0, 0
	}
	h.pairs, h.added, h.scale = h.pairs[:0], 0, 1
}

// unitByCurvature returns a distance over which variable i might change the value
// by about 1. It rests on a lower bound on the second derivative, y²/(s·y), which
// holds even if the variable has hardly moved.
func (h *history) unitByCurvature(i int, at *point) float64 {
	unseen := epsilon * at.grad[i] // a change in the derivative that rounding hides
	if unit := 1 / math.Sqrt(h.changes[i]+unseen*unseen/math.Abs(at.f)); unit > 0 && !notFinite(unit*unit) {
		return unit
	}
	return math.Sqrt(h.scale * h.diagonal[i])
}

// spare returns the pair for the caller to fill in before it calls add.
func (h *history) spare() *pair { return &h.pairs[:len(h.pairs)+1][len(h.pairs)] }

// add remembers the spare pair, if the function curved upward along it.
func (h *history) add() {
	p := h.spare()
	p.curvature = kernel.Dot(p.s, p.y)
	if !(p.curvature > 0) || notFinite(p.curvature+1/p.curvature) {
		return
	}
	kernel.Mul(h.scratch, 1/p.curvature, p.s, p.s)
	kernel.AddScaled(h.steps, h.steps, 1, h.scratch)
	kernel.Mul(h.scratch, 1/p.curvature, p.y, p.y)
	kernel.AddScaled(h.changes, h.changes, 1, h.scratch)
	if h.added++; h.added%rescalePeriod == 0 {
		h.rescale()
	}
	if scale := 1 / kernel.Dot(h.scratch, h.diagonal); scale > 0 && !notFinite(scale) {
		h.scale = scale
	}

	h.pairs = h.pairs[:len(h.pairs)+1]
	if last := len(h.pairs) - 1; len(h.pairs) == cap(h.pairs) {
		oldest := h.pairs[0]
		copy(h.pairs, h.pairs[1:])
		h.pairs[last] = oldest
		h.pairs = h.pairs[:last]
	}
}

// rescale sets the diagonal to the ratio of each variable's steps to the changes
// in its derivative, which makes the estimate indifferent to the variables' units.
// A new diagonal sets the method back, so the old one stays unless it is far off.
func (h *history) rescale() {
	least, greatest := math.Inf(1), 0.0
	for i, old := range h.diagonal {
		if ratio := h.steps[i] / old / (h.changes[i] * old); ratio > 0 && !notFinite(ratio) {
			least, greatest = min(least, ratio), max(greatest, ratio)
		}
	}
	if greatest > rescaleSpread*rescaleSpread*least {
		for i, old := range h.diagonal {
			h.diagonal[i] = old * h.scale
			if ratio := math.Sqrt(h.steps[i]) / math.Sqrt(h.changes[i]); ratio > 0 && !notFinite(ratio) {
				h.diagonal[i] = ratio
			}
		}
		h.scale = 1
	}
}

// confine removes from every pair the variables for which free is 0, not 1.
func (h *history) confine(free []float64) {
	for i := range h.pairs {
		p := &h.pairs[i]
		kernel.Mul(p.s, 1, p.s, free)
		kernel.Mul(p.y, 1, p.y, free)
		p.curvature = kernel.Dot(p.s, p.y)
	}
}

// direction stores in d the product of the estimate with −grad.
func (h *history) direction(d, grad []float64) {
	copy(d, grad)
	for i := len(h.pairs) - 1; i >= 0; i-- {
		if p := &h.pairs[i]; p.curvature > 0 {
			p.weight = kernel.Dot(p.s, d) / p.curvature
			kernel.AddScaled(d, d, -p.weight, p.y)
		}
	}
	kernel.Mul(d, -h.scale, h.diagonal, d)
	for i := range h.pairs {
		if p := &h.pairs[i]; p.curvature > 0 {
			kernel.AddScaled(d, d, -p.weight-kernel.Dot(p.y, d)/p.curvature, p.s)
		}
	}
}
