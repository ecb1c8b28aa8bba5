package ad

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/compound"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/trace"
)

// An Op is an operation of the user's own, with any number of inputs and
// outputs: a primitive made by [NewOp] or [NewRuleOp], or a compound made by
// [NewCompound]. It belongs to no tape, and goroutines may share it.
type Op struct {
	name            string
	inputs, outputs int

	// For a primitive.
	eval     func(y, jac, x []float64) // that of NewRuleOp leaves jac alone
	function trace.Function            // what a trace calls
	tensor   *array.Op                 // the primitive as an operation on the vector of its inputs

	// For a compound operation.
	compound *compound.Kernel
	failures []notedFailure // the kernel gives a mask for each, after its outputs
	binary   bool           // the kernel is Dense and has two inputs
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
	if eval == nil { // callers may test for either kind
		return nil, fault.Wrap("NewOp", fmt.Errorf("%w: %w: %q has no function", ErrNil, ErrDerivative, name))
	}
	op := &Op{name: name, inputs: inputs, outputs: outputs, eval: eval}
	op.function = trace.Function{Name: name, ID: array.NewID(), Inputs: inputs, Outputs: outputs, Eval: op.evaluateRaw}
	op.tensor = op.asTensorOp()
	return op, nil
}

func checkSignature(op, name string, inputs, outputs, most int) error {
	if inputs < 1 || outputs < 1 || inputs > most/outputs {
		return fault.New(op, ErrShape, "%q has %d inputs and %d outputs; each must be at least 1 and their product at most %d",
			name, inputs, outputs, most)
	}
	return nil
}

func (op *Op) checkMade(method string) {
	if op == nil || op.outputs == 0 {
		panic(errUnmade(method, "Op", "NewOp, NewRuleOp or NewCompound"))
	}
}

// Call applies an operation that has one output.
func (op *Op) Call(x ...Var) Var {
	// The hot path is that of Var.binary, with a leaf for the arithmetic.
	if len(x) == 2 && op != nil && op.binary && x[0].r != nil && x[0].r == x[1].r {
		r, leaf := x[0].r, op.compound.Leaf()
		i, okA := r.current(x[0])
		j, okB := r.current(x[1])
		if okA && okB && r.tape.HasRoom() && leaf != nil && r.runsKernels() && !r.plans.Interpret {
			cells := &r.compounds.binaryCells
			cells[0], cells[1] = x[0].v, x[1].v
			leaf.Run(cells[:])
			return r.newVar(r.tape.Append2(i, cells[3], j, cells[4]), cells[2])
		}
	}
	return op.call(x)
}

// call is apart so that the hot path has a small stack frame. It has a shortcut
// of its own for a dense compound operation on current variables.
func (op *Op) call(x []Var) Var {
	op.checkMade("Op.Call")
	if c, n := op.compound, len(x); n == op.inputs && c != nil && c.Dense && x[0].r != nil {
		r := x[0].r
		if cache := &r.compounds; cache.Fits(c) && r.tape.HasRoomFor(n) && r.runsKernels() {
			cells := cache.Cells
			slots, partials := r.tape.Spare(n)
			j := 0
			for ; j < n && x[j].r == r; j++ {
				slot, ok := r.current(x[j])
				if !ok {
					break
				}
				cells[j], slots[j] = x[j].v, slot
			}
			if j == n {
				cache.Run(c, r.plans.Interpret)
				for j := range partials {
					partials[j] = cells[n+1+j]
				}
				return r.newVar(r.tape.AppendN(n), cells[n])
			}
		}
	}
	var y [1]Var
	op.Apply(y[:], x)
	return y[0]
}

// Apply applies the operation to x and stores its outputs in y. The slices may overlap.
func (op *Op) Apply(y, x []Var) {
	op.checkMade("Op.Apply")
	if len(x) != op.inputs || len(y) != op.outputs {
		panic(fault.New(op.name, ErrShape, "called with %d inputs and %d outputs, want %d and %d",
			len(x), len(y), op.inputs, op.outputs))
	}
	applyOp(op, y, x)
}

// hasRule reports whether op was made by NewRuleOp.
func (op *Op) hasRule() bool { return op.function.Routine != nil }

// tapeCall applies a primitive made by NewOp on the tape r, or to constants if r is nil.
func (op *Op) tapeCall(r *recorder, y, x []Var) {
	s := op.evaluate(x)
	defer s.release()
	for i, z := range s.y {
		if r == nil {
			y[i] = Const(z)
		} else {
			y[i] = r.node(op.name, s.args, z, s.jac[i*len(x):])
		}
	}
}

// traceCall adds the call of a primitive to the trace r. It is made only where the mask on is 1.
func (op *Op) traceCall(r *recorder, y, x []Var, on Var) {
	gate := graph.None
	if on.r != nil {
		r = innermost(r, on.r)
		gate = r.ref(op.name, on)
	}
	var short [8]graph.Ref
	inputs := short[:0]
	for j := range x {
		inputs = append(inputs, r.ref(op.name, x[j]))
	}
	r.noteLoops(callPrimitives)
	call := r.trace.Call(&op.function, inputs, gate)
	if r.traits().abstract || on.v == 0 {
		for i := range y {
			y[i] = r.traced(op.name, r.trace.Elem(call, i), 0)
		}
		return
	}
	s := op.evaluate(x)
	defer s.release()
	for i, z := range s.y {
		y[i] = r.traced(op.name, r.trace.Elem(call, i), z)
		if log := r.trace.log; log != nil {
			log.NoteCall(graph.Ref(y[i].id), op.name, inputs, s.jac[i*len(x):][:len(x)])
		}
	}
}

// opScratch is pooled, not kept on the tape, because constants have no tape.
type opScratch struct {
	args      []Var
	x, y, jac []float64
}

var opScratchPool = sync.Pool{New: func() any { return new(opScratch) }}

// evaluate calls the user's function. The result holds a copy of x.
func (op *Op) evaluate(x []Var) *opScratch {
	s := opScratchPool.Get().(*opScratch)
	s.args, s.x = append(s.args[:0], x...), s.x[:0]
	for _, a := range x {
		s.x = append(s.x, a.v)
	}
	op.run(s)
	return s
}

// evaluateRaw is the function for compiled code, whose memory a user must not see.
func (op *Op) evaluateRaw(y, jac, x []float64) {
	s := opScratchPool.Get().(*opScratch)
	s.args, s.x = s.args[:0], append(s.x[:0], x...)
	op.run(s)
	copy(y, s.y)
	copy(jac, s.jac)
	s.release()
}

func (op *Op) run(s *opScratch) {
	s.y, s.jac = resize(s.y, op.outputs), resize(s.jac, op.outputs*op.inputs)
	clear(s.y)
	clear(s.jac)
	op.eval(slices.Clip(s.y), slices.Clip(s.jac), slices.Clip(s.x))
}

func (s *opScratch) release() {
	clear(s.args)
	opScratchPool.Put(s)
}
