package ad

import (
	"github.com/ad/ad/internal/graph"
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
