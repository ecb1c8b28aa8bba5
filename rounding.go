package ad

import (
	"math"
	"math/rand/v2"

	"github.com/ad/ad/internal/fault"
)

// A function that is run again need not give the same bits, since it may sum in
// the random order of a map. The difference is small beside the terms of that
// sum, but not beside its result if they cancel.

// firstChanged returns the first place where two runs of f at x differ by more
// than rounding explains, or −1. The tolerance is relative to each result and
// to the numbers that it was computed from.
func firstChanged(was, now []float64, tol float64, f TensorFunc, x func() Tensor) int {
	var scales []float64
	for i := range was {
		if agree(now[i], was[i], tol*math.Abs(was[i])) {
			continue
		}
		if scales == nil {
			scales = make([]float64, len(was))
			_ = measureRounding(scales, f, x()) // with no derivative to go by, the scales stay 0
		}
		if !agree(now[i], was[i], tol*(math.Abs(was[i])+scales[i])) {
			return i
		}
	}
	return -1
}

// measureRounding stores in scales how far each result of f moves, per unit of
// relative error in every number that f computes. It gives each of those a
// tangent of its own size times a random factor, a few times over in case the
// factors cancel.
func measureRounding(scales []float64, f TensorFunc, x Tensor) (err error) {
	defer fault.Catch(&err)
	const trials = 3
	random := rand.New(rand.NewPCG(1, 1))
	for range trials {
		for i, moved := range perturbed(f, x, random) {
			if moved = math.Abs(moved); moved > scales[i] && !math.IsInf(moved, 0) {
				scales[i] = moved
			}
		}
	}
	return nil
}

// perturbed is one trial of measureRounding.
func perturbed(f TensorFunc, x Tensor, random *rand.Rand) []float64 {
	const op = "Tangent"
	r := openNest()
	defer r.closeNest()
	y := f(r.nestArray(op, nestArray{value: x}))
	for i := range r.nest.nodes.Len() {
		if node := r.nest.nodes.At(i); node.kind == nestPrim {
			node.give(Const(node.value.v * random.NormFloat64()))
		}
	}
	for i := range r.nest.arrays.Len() {
		a := r.nest.arrays.At(i)
		noise := unobserved(nil, op, a.value)
		for k := range noise {
			noise[k] *= random.NormFloat64()
		}
		r.give(op, a, ConstTensor(noise))
	}
	r.sweepForward(op)
	return unobserved(nil, op, r.derivative(op, y))
}
