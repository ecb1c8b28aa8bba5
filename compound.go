package ad

import (
	"errors"
	"math"
	"sync"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
	"github.com/ad/ad/replay"
)

const (
	maxCompoundNodes    = 1 << 13
	maxCompoundJacobian = 1 << 12
	maxCompoundKernel   = 1 << 17 // nodes, with the Jacobian
)

// A compound is a small function, as a graph for traces and a kernel for tapes.
type compound struct {
	body    *graph.Graph
	results []graph.Ref

	// The kernel works on one array: the inputs, the outputs, then what edges need.
	kernel   *loop.Program
	schedule *replay.Schedule
	edges    [][]compoundEdge // by output
}

// A compoundEdge is an entry of the Jacobian that is not always zero.
type compoundEdge struct {
	input, partial int
	// If positive, the cell that is 0 when Where, Min or Max has sent the
	// derivative elsewhere. There must then be no edge, not one with a partial of 0.
	taken int
}

// NewCompound compiles a small function into an operation. On a tape, it runs
// as machine code and each output is one node, however many primitives are
// inside. In a trace it is inlined. The name appears in errors and listings.
//
// The body is called once. It must not compare variables or read their values,
// which fails with [ErrTrace], nor capture a variable. It may have 8192
// operations and constants, and inputs times outputs may be at most 4096.
func NewCompound(name string, inputs, outputs int, body VectorFunc) (*Op, error) {
	const op = "NewCompound"
	if err := checkSignature(op, name, inputs, outputs, maxCompoundJacobian); err != nil {
		return nil, err
	}
	c, err := traceCompound(inputs, outputs, body)
	if errors.Is(err, ErrMixedTapes) || errors.Is(err, ErrStale) || errors.Is(err, ErrClosed) {
		return nil, fault.New(op, ErrMixedTapes, "the body of %q captures a variable; pass it as an input", name)
	} else if err != nil {
		return nil, err
	}
	if err := c.compile(inputs); err != nil {
		return nil, fault.Wrap(op, err)
	}
	return &Op{name: name, inputs: inputs, outputs: outputs, compound: c}, nil
}

func traceCompound(inputs, outputs int, body VectorFunc) (c *compound, err error) {
	const op = "NewCompound"
	defer fault.Catch(&err)
	r := newTracer(maxCompoundNodes * traceNodeBytes)
	defer r.trace.end()
	r.trace.pure = true
	x, y := make([]Var, inputs), make([]Var, outputs)
	r.array(op, loop.Buffer{}, make([]float64, inputs), x)
	body(y, x)
	c = &compound{body: &r.trace.Graph}
	for _, out := range y {
		c.results = append(c.results, r.ref(op, out))
	}
	return c, nil
}

func (c *compound) compile(inputs int) (err error) {
	p := new(loop.Program)
	cells := p.NewBuffer(loop.Buffer{Name: "cells", Role: loop.Output, Len: inputs})
	b := p.NewBuilder(vm.Once, []int32{1})
	store := func(value graph.Ref) int {
		b.Write(loop.Access{Buf: cells, Pattern: loop.Cell(int32(p.Buffers[cells].Len))}, vm.Store, value)
		p.Buffers[cells].Len++
		return p.Buffers[cells].Len - 1
	}
	for j := range inputs { // so input j is node j
		b.Load(loop.Access{Buf: cells, Pattern: loop.Cell(int32(j))})
	}
	refs := make([]graph.Ref, c.body.Len())
	for r := range c.body.Len() {
		if n := c.body.At(r); n.Kind == graph.Elem {
			refs[r] = n.Index()
		} else if n.Kind != graph.Block {
			refs[r] = b.Copy(n, refs)
		}
	}
	for _, r := range c.results {
		store(refs[r])
	}
	active := make([]bool, b.Len())
	for j := range inputs {
		active[j] = true
	}
	b.Activate(active)
	for _, r := range c.results {
		adjoints, taken := graph.Absent(int32(len(active))), b.Reached(refs[r], active)
		adjoints[refs[r]] = b.Const(1)
		b.Reverse(adjoints, active)
		var edges []compoundEdge
		for j, partial := range adjoints[:inputs] {
			if partial == graph.None {
				continue
			}
			e := compoundEdge{input: j, partial: store(partial)}
			if _, always := b.Constant(taken[j]); !always {
				e.taken = store(taken[j])
			}
			edges = append(edges, e)
		}
		c.edges = append(c.edges, edges)
		if b.Len() > maxCompoundKernel {
			return fault.New("Jacobian", ErrTapeFull, "it takes more than %d operations", maxCompoundKernel)
		}
	}
	p.Append(b.Finish())
	c.kernel = p
	c.schedule, err = replay.New(p, math.MaxInt64, false)
	return err
}

func (op *Op) applyCompound(r *recorder, y, x []Var) {
	if r == nil || r.trace != nil || r.compounds.exact {
		op.inline(r, y, x)
		return
	}
	run := r.compounds.last
	if run == nil || run.c != op.compound {
		run = r.compounds.find(op)
	}
	cells, slots := run.cells, run.slots[:len(x)]
	for j := range x {
		a := &x[j]
		if cells[j], slots[j] = a.v, noSlot; a.r != nil {
			slots[j] = r.slot(op.name, *a)
		}
	}
	run.runner.Run()
	for i, edges := range op.compound.edges {
		r.reserve(op.name, 1, len(edges))
		sources, partials := r.tape.Spare(len(edges))
		n := 0
		for _, e := range edges {
			if slot := slots[e.input]; slot != noSlot && (e.taken == 0 || cells[e.taken] != 0) {
				sources[n], partials[n] = slot, cells[e.partial]
				n++
			}
		}
		y[i] = r.newVar(r.tape.AppendN(n), cells[len(x)+i])
	}
}

const noSlot = math.MaxUint32

// inline applies the body one primitive at a time: to the variables of a trace,
// or else to values alone.
func (op *Op) inline(r *recorder, y, x []Var) {
	c, tracing := op.compound, r != nil && r.trace != nil
	for j := 0; tracing && j < len(x); j++ {
		if x[j].r != nil {
			r.ref(op.name, x[j])
		}
	}
	scratch := inlineScratch.Get().(*[]Var)
	vars := resize(*scratch, int(c.body.Len()))
	for i := range c.body.Len() {
		switch n := c.body.At(i); n.Kind {
		case graph.Const:
			vars[i] = Const(n.Value())
		case graph.Elem:
			if vars[i] = x[n.Index()]; !tracing {
				vars[i] = Const(vars[i].v)
			}
		case graph.Prim:
			var args [prims.MaxArity]Var
			for k, a := range n.Operands() {
				args[k] = vars[a]
			}
			vars[i] = nary(n.Op, args, n.Op.Eval(args[0].v, args[1].v, args[2].v), [3]float64{})
		}
	}
	for i, result := range c.results {
		if y[i] = vars[result]; r != nil && !tracing {
			y[i] = r.inert(op.name, y[i].v)
		}
	}
	clear(vars)
	*scratch = vars
	inlineScratch.Put(scratch)
}

var inlineScratch = sync.Pool{New: func() any { return new([]Var) }}

// A compoundCache holds a tape's means of running compound operations.
type compoundCache struct {
	last *compoundRun
	all  map[*compound]*compoundRun
	// exact asks for values alone, rounded as they are in a trace.
	exact bool
}

const maxCachedCompounds = 256

type compoundRun struct {
	c *compound
	// The operation, if it has one output with an edge to every input.
	denseOp *Op
	runner  *replay.Runner
	cells   []float64
	slots   []uint32
}

func (cache *compoundCache) find(op *Op) *compoundRun {
	c := op.compound
	run := cache.all[c]
	if run == nil {
		if cache.all == nil || len(cache.all) == maxCachedCompounds {
			cache.all = make(map[*compound]*compoundRun)
		}
		run = &compoundRun{c, nil, c.schedule.NewRunner(), make([]float64, c.schedule.Stats().WorkCells), make([]uint32, op.inputs)}
		if op.outputs == 1 && len(c.edges[0]) == op.inputs && c.kernel.Buffers[0].Len == 2*op.inputs+1 {
			run.denseOp = op
		}
		run.runner.Bind(0, run.cells)
		cache.all[c] = run
	}
	cache.last = run
	return run
}
