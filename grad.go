package ad

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ad/ad/internal/fault"
)

// Grad returns the gradient of f at x, in variables that can be differentiated
// in turn. It may be used inside any function, eager or compiled, and inside
// itself to any depth. The function f may capture outer variables, which it
// treats as constants, and may branch and loop.
func Grad(f Func, x []Var) []Var {
	const op = "Grad"
	needFunction(op, f != nil)
	r := openNest()
	defer r.closeNest()
	y := checkLive(op, f(r.nestInputs(op, x)))
	r.seed(op, y.Tensor(), Const(1).Tensor())
	r.sweepBack(op)
	grad := make([]Var, len(x))
	for i := range grad {
		grad[i] = r.nest.nodes.At(i).d
	}
	return grad
}

// Tangent is the forward counterpart of [Grad]: it stores f(x) in y, and in dy
// the derivative of that along v, the Jacobian times v. The slice y may be nil.
func Tangent(y, dy []Var, f VectorFunc, x, v []Var) {
	const op = "Tangent"
	needFunction(op, f != nil)
	must(checkLen(op, "v", len(v), len(x)))
	if y != nil {
		must(checkLen(op, "y", len(y), len(dy)))
	}
	r := openNest()
	defer r.closeNest()
	inputs := r.nestInputs(op, x)
	for i := range v {
		r.nest.nodes.At(i).give(checkLive(op, v[i]))
	}
	r.outputs = resize(r.outputs, len(dy))
	clear(r.outputs)
	f(slices.Clip(r.outputs), inputs)
	r.sweepForward(op)
	for i, out := range r.outputs {
		if dy[i] = r.derivative(op, checkLive(op, out).Tensor()).v; y != nil {
			y[i] = r.unwrap(op, out)
		}
	}
}

// TensorGrad is [Grad] for a function of a tensor of any shape, which the
// gradient has too. The result of f must have one element.
func TensorGrad(f TensorFunc, x Tensor) Tensor {
	const op = "TensorGrad"
	needFunction(op, f != nil)
	return pullBack(op, f, x, Const(1).Tensor())
}

// pullBack returns the gradient at x of the sum of the results of f, each times its weight.
func pullBack(op string, f TensorFunc, x, weights Tensor) Tensor {
	r := openNest()
	defer r.closeNest()
	checkLive(op, x.v)
	input := r.nestArray(op, nestArray{value: x})
	y := f(input)
	checkLive(op, y.v)
	if y.Len() != weights.Len() {
		panic(fault.New(op, ErrShape, "the function must return one element, not the shape %v", y.shape))
	}
	r.seed(op, y, weights)
	r.sweepBack(op)
	return r.derivative(op, input)
}

// TensorTangent is [Tangent] for a function of a tensor. The direction v must
// have the shape of x.
func TensorTangent(f TensorFunc, x, v Tensor) (y, dy Tensor) {
	const op = "TensorTangent"
	needFunction(op, f != nil)
	if x.shape != v.shape {
		panic(fault.New(op, ErrShape, "x has the shape %v and v has %v", x.shape, v.shape))
	}
	r := openNest()
	defer r.closeNest()
	checkLive(op, x.v)
	checkLive(op, v.v)
	input := r.nestArray(op, nestArray{value: x})
	r.give(op, r.arrayOf(op, input), v)
	y = f(input)
	checkLive(op, y.v)
	r.sweepForward(op)
	return r.unwrapTensor(op, y), r.derivative(op, y)
}

// nestInputs returns x as the first nodes of a nest. Like the functions above, it
// checks that what it takes in is live, as no operation may ever look at it.
func (r *recorder) nestInputs(op string, x []Var) []Var {
	r.inputs = resize(r.inputs, len(x))
	for i, a := range x {
		r.inputs[i] = r.nestAppend(op, nestNode{value: checkLive(op, a)})
	}
	return slices.Clip(r.inputs)
}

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
