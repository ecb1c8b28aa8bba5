package trace

import (
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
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

// Call returns the block of f's outputs for the given inputs. Unless on is None, f
// is left out where that is 0.
func (t *Trace) Call(f *Function, inputs []graph.Ref, on graph.Ref) graph.Ref {
	same := func(b *Block) bool {
		return b.Call == f && slices.Equal(t.Block(b.Operands[0]).Operands[:f.Inputs], inputs)
	}
	return t.sharedBlock(Mix(f.ID, uint64(on)), inputs, nil, same, func() graph.Ref {
		t.jacobians += int64(f.Inputs) * int64(f.Outputs)
		// A guard may be all that keeps f within its domain, so f is told if one fails.
		failure := t.Failure()
		if on != graph.None {
			failure = t.Intern(graph.PrimNode(prims.Where, [3]graph.Ref{on, failure, t.Const(0)}))
		}
		args := t.newBlock(Block{Buf: loop.NoBuffer, Operands: t.keep(inputs, failure)})
		return t.newBlock(Block{Buf: loop.NoBuffer, Operands: t.keep(nil, args), Call: f})
	})
}
