package ad

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/ad/ad/internal/compound"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

const (
	maxCompoundNodes    = 1 << 13
	maxCompoundJacobian = 1 << 12
)

// NewCompound compiles a small function into an operation. On a tape, it runs
// as machine code and each output is one node, however many primitives are
// inside. In a trace it is inlined. The name appears in errors and listings.
//
// The body is traced once, and may compare variables as in a [Branch]. It must not read
// their values, which fails with [ErrTrace], nor capture a variable. It may have 8192
// operations and constants, and inputs times outputs may be at most 4096.
func NewCompound(name string, inputs, outputs int, body VectorFunc) (*Op, error) {
	const op = "NewCompound"
	if err := checkSignature(op, name, inputs, outputs, maxCompoundJacobian); err != nil {
		return nil, err
	}
	if body == nil {
		return nil, errNil(op, "the body")
	}
	g, results, failures, err := traceCompound(inputs, outputs, body)
	if errors.Is(err, ErrMixedTapes) || errors.Is(err, ErrStale) || errors.Is(err, ErrClosed) {
		return nil, fault.New(op, ErrMixedTapes, "the body of %q captures a variable; pass it as an input", name)
	} else if err != nil {
		return nil, err
	}
	c, err := compound.Compile(g, inputs, results)
	if err != nil {
		return nil, fault.Wrap(op, err)
	}
	return &Op{name: name, inputs: inputs, outputs: outputs, compound: c, failures: failures, binary: c.Dense && inputs == 2}, nil
}

// traceCompound returns the graph of a body, and the nodes of its outputs. Those are
// followed by a mask for each of its failures.
func traceCompound(inputs, outputs int, body VectorFunc) (g *graph.Graph, results []graph.Ref, failures []notedFailure, err error) {
	const op = "NewCompound"
	defer fault.Catch(&err)
	r := openTrace(compoundTrace, op, new(trace.Trace), maxCompoundNodes*traceNodeBytes)
	defer r.trace.end()
	r.trace.sizeAdvice = "a compound operation unrolls every loop to its limit, a solver's included, so call those outside it"
	x, y := make([]Var, inputs), make([]Var, outputs)
	r.traceInputVars(op, loop.Buffer{}, make([]float64, inputs), x)
	rootMark.Run(func() { branching(op, r, frame{vars: y}, func() { body(y, slices.Clip(slices.Clone(x))) }) })
	r.trace.checkAnnounced()
	for _, out := range y {
		results = append(results, r.ref(op, out))
	}
	for _, f := range r.trace.failures {
		results = append(results, f.cond)
	}
	return &r.trace.Graph, results, r.trace.failures, nil
}

// compoundScratch is a tape's means of running compound operations.
type compoundScratch struct {
	compound.Runner
	slots []uint32 // of the inputs
	// The cells of a kernel with Op.binary set: two inputs, the output and two partials.
	// On the stack they would be cleared for each call.
	binaryCells [5]float64
}

// runKernel runs a compound operation, and appends a node for each output to the tape r.
func (op *Op) runKernel(r *recorder, y, x []Var) {
	c, cache := op.compound, &r.compounds
	cache.Fit(c)
	cache.slots = resize(cache.slots, len(x))
	cells, slots := cache.Cells, cache.slots
	for j := range x {
		a := &x[j]
		slot, ok := r.current(*a)
		if a.r == nil {
			slot = noSlot
		} else if !ok || a.r != r {
			panic(r.misuse(op.name, *a))
		}
		cells[j], slots[j] = a.v, slot
	}
	cache.Run(c, r.plans.Interpret)
	for k, f := range op.failures {
		failWhere(Const(cells[len(x)+len(y)+k]), f.failure)
	}
	for i, edges := range c.Edges[:len(y)] {
		if !r.tape.HasRoomFor(len(edges)) {
			r.reserve(op.name, 1, len(edges))
		}
		sources, partials := r.tape.Spare(len(edges))
		n := 0
		for _, e := range edges {
			if slot := slots[e.Input]; slot != noSlot && e.Exists(cells) {
				sources[n], partials[n] = slot, cells[e.Partial]
				n++
			} else {
				r.noteIdle(x[e.Input])
			}
		}
		y[i] = r.newVar(r.tape.AppendN(n), cells[len(x)+i])
	}
}

// noSlot stands for the slot of a constant.
const noSlot = math.MaxUint32

// inline applies a compound operation to the variables of a trace or a nest.
func (op *Op) inline(r *recorder, y, x []Var) {
	for _, a := range x {
		if a.r != nil && r.isTrace() {
			r.ref(op.name, a) // so that misuse names the operation, even of an input that it ignores
		}
	}
	op.applyBody(y, func(j int) Var { return x[j] })
}

// inlineValues gives the values of a compound operation, rounded as in a trace and
// with no derivative. The owner of x is r, which is a tape or nil.
func (op *Op) inlineValues(r *recorder, y, x []Var) {
	op.applyBody(y, func(j int) Var { return Const(x[j].v) })
	for i := 0; r != nil && i < len(y); i++ {
		y[i] = r.inert(op.name, y[i].v)
	}
}

// applyBody applies the primitives of a compound operation one by one. It reads
// all inputs before it stores in y.
func (op *Op) applyBody(y []Var, input func(j int) Var) {
	c, scratch := op.compound, inlineScratch.Get().(*[]Var)
	vars := resize(*scratch, int(c.Body.Len()))
	for i := range c.Body.Len() {
		switch n := c.Body.At(i); n.Kind {
		case graph.Const:
			vars[i] = Const(n.Value())
		case graph.Elem:
			vars[i] = input(int(n.Index()))
		case graph.Prim:
			var args [prims.MaxArity]Var
			for k, a := range n.Operands() {
				args[k] = vars[a]
			}
			vars[i] = variables{}.Apply(n.Op, args)
		}
	}
	if len(op.failures) > 0 {
		m := enclosingMerger()
		for k, f := range op.failures {
			if mask := base(op.name, vars[c.Results[len(y)+k]]); mask.r.isTrace() {
				m.fail(both(m.condition(), mask, true), f.failure)
			} else {
				failWhere(mask, f.failure)
			}
		}
	}
	for i, result := range c.Results[:len(y)] {
		y[i] = vars[result]
	}
	*scratch = emptied(vars)
	inlineScratch.Put(scratch)
}

var inlineScratch = sync.Pool{New: func() any { return new([]Var) }}

// Listing returns the kernel of a compound operation as text, or just the name
// of a primitive. The text is for people, and its form may change between releases.
func (op *Op) Listing() string { return op.loops("Op.Listing").Listing(op.name) }

// DOT returns the same as Listing, as a graph for Graphviz.
func (op *Op) DOT() string { return op.loops("Op.DOT").DOT(op.name) }

func (op *Op) loops(method string) *loop.Program {
	if op == nil {
		panic(errNil(method, "the Op"))
	} else if op.compound == nil {
		return new(loop.Program)
	}
	return op.compound.Program
}
