package ad

import (
	"sync"

	"github.com/ad/ad/internal/fault"
)

// An Op is an operation of the user's own, with any number of inputs and
// outputs. On a tape each output is one node. An Op belongs to no tape, and
// goroutines may share it.
type Op struct {
	name            string
	inputs, outputs int
	eval            func(y, jac, x []float64)
}

// maxJacobian bounds the inputs times the outputs of an Op.
const maxJacobian = 1 << 26

// NewOp defines a primitive. Given the inputs x, eval stores the outputs in y
// and ∂y[i]/∂x[j] in jac[i*inputs+j]; both start as zeros. It must depend on x
// alone, keep none of the slices, and be safe to call from every goroutine that
// uses the Op. The name appears in errors and listings.
//
// Inputs and outputs must be at least 1, and their product at most 2²⁶.
func NewOp(name string, inputs, outputs int, eval func(y, jac, x []float64)) (*Op, error) {
	if err := checkSignature("NewOp", name, inputs, outputs, maxJacobian); err != nil {
		return nil, err
	}
	return &Op{name: name, inputs: inputs, outputs: outputs, eval: eval}, nil
}

func checkSignature(op, name string, inputs, outputs, most int) error {
	if inputs < 1 || outputs < 1 || inputs > most/outputs {
		return fault.New(op, ErrShape, "%q has %d inputs and %d outputs; each must be at least 1 and their product at most %d",
			name, inputs, outputs, most)
	}
	return nil
}

// Call applies an operation that has one output.
func (op *Op) Call(x ...Var) Var {
	var y [1]Var
	op.Apply(y[:], x)
	return y[0]
}

// Apply applies the operation to x and stores its outputs in y. The slices may overlap.
func (op *Op) Apply(y, x []Var) {
	if len(x) != op.inputs || len(y) != op.outputs {
		panic(fault.New(op.name, ErrShape, "called with %d inputs and %d outputs, want %d and %d",
			len(x), len(y), op.inputs, op.outputs))
	}
	s := opScratchPool.Get().(*opScratch)
	defer s.release()
	n, m := op.inputs, op.outputs
	s.args = append(s.args[:0], x...)
	s.numbers = resize(s.numbers, n+m+m*n)
	in, out, jac := s.numbers[:n:n], s.numbers[n:n+m:n+m], s.numbers[n+m:]
	for j := range x {
		in[j] = x[j].v
	}
	clear(s.numbers[n:])
	op.eval(out, jac, in)
	r := owner(x)
	for i, z := range out {
		if r == nil {
			y[i] = Const(z)
		} else {
			y[i] = r.node(op.name, s.args, z, jac[i*n:])
		}
	}
}

// opScratch is pooled, not kept on the tape, because constants have no tape.
type opScratch struct {
	args    []Var
	numbers []float64
}

var opScratchPool = sync.Pool{New: func() any { return new(opScratch) }}

func (s *opScratch) release() {
	clear(s.args)
	opScratchPool.Put(s)
}
