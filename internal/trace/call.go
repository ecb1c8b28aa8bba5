package trace

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
)

// A Function is a primitive that Go code computes.
type Function struct {
	Name            string
	ID              uint64 // unlike that of any other
	Inputs, Outputs int
	// Eval stores the outputs in y and their Jacobian, row by row, in jac.
	Eval func(y, jac, x []float64)
	// Routine, if set, takes the place of Eval. It maps the vector of inputs to
	// that of outputs, and has derivatives of every order.
	Routine *array.Routine
}

// Call returns the block of f's outputs for the given inputs.
func (t *Trace) Call(f *Function, inputs []graph.Ref) graph.Ref {
	t.jacobians += int64(f.Inputs) * int64(f.Outputs)
	// A guard may be all that keeps f within its domain, so f is told if one fails.
	args := t.newBlock(Block{Buf: loop.NoBuffer, Operands: t.keep(inputs, t.Failure())})
	return t.newBlock(Block{Buf: loop.NoBuffer, Operands: t.keep(nil, args), Call: f})
}
