package ad

import (
	"math"
	"math/rand/v2"

	"github.com/ad/ad/internal/fault"
)

// measureTerms stores in sizes how far each result of f at x moves, per unit of
// relative error in every number that f computes. It gives each of those a
// tangent of its own size times a random factor, a few times over in case the
// factors cancel. Where f has no finite derivative to go by, a size stays 0.
func measureTerms(sizes []float64, f TensorFunc, x Tensor) {
	defer fault.Catch(new(error))
	const trials = 3
	random := rand.New(rand.NewPCG(1, 1))
	for range trials {
		for i, moved := range perturbed(f, x, random) {
			if moved = math.Abs(moved); moved > sizes[i] && !math.IsInf(moved, 0) {
				sizes[i] = moved
			}
		}
	}
}

// perturbed is one trial of measureTerms.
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
