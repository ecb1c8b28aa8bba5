package ad

import (
	"math"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)

// numbers is the prims.Builder that computes.
type numbers = graph.Numbers

// tensors is the prims.Builder that applies primitives to each element.
type tensors struct{}

func (tensors) Const(c float64) Tensor { return Const(c).Tensor() }

func (tensors) Apply(op prims.Op, args [3]Tensor) Tensor {
	return elementwise(op, args[:op.Arity()]...)
}

// variables is the prims.Builder that applies primitives to Vars.
type variables struct{}

func (variables) Const(c float64) Var { return Const(c) }

func (variables) Apply(op prims.Op, args [3]Var) Var {
	r := owner(args[:op.Arity()])
	z := op.Eval(args[0].v, args[1].v, args[2].v)
	switch {
	case r == nil:
		return Const(z)
	case !r.isTape():
		return r.record(op, args, z)
	case (op == prims.MulZero || op == prims.MulEitherZero) && args[0].r == nil && args[0].v == 1:
		return args[1] // the commonest seed
	}
	values := [3]float64{args[0].v, args[1].v, args[2].v}
	var partials [3]float64
	var edges [3]Var
	for i := range op.Arity() {
		if args[i].r == nil {
			continue
		}
		if r.slot(op.String(), args[i]); op.Differentiable(i) {
			edges[i], partials[i] = r.edge(op, args[i], func(seed float64) float64 {
				return prims.Chain(numbers{}, op, i, values, z, seed)
			})
		}
	}
	return r.node(op.String(), edges[:op.Arity()], z, partials[:])
}

// edge returns the source and the partial of an edge on the tape r that does what
// chain, the rule of op by its operand a, does to a seed. A constant source means no edge.
func (r *recorder) edge(op prims.Op, a Var, chain func(seed float64) float64) (Var, float64) {
	partial := chain(1)
	switch {
	case special.Normal(partial) != 0:
		return a, partial
	case partial == 0 && chain(math.NaN()) == 0:
		return Var{}, 0 // an edge would multiply by zero what must be left out
	}
	// A partial that is out of range may still be the product of two that are not.
	scale := 0x1p1022
	if math.Abs(partial) < 1 {
		scale = 1 / scale
	}
	if rest := chain(1 / scale); special.Normal(rest) != 0 {
		return r.node(op.String(), []Var{a}, a.v*scale, []float64{scale}), rest
	}
	return a, partial
}
