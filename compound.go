package ad

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/lower"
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
	kernel *loop.Program
	cells  int
	edges  [][]compoundEdge // by output
	// Set if there is one output, which always has an edge to every input.
	dense bool

	interpreted *replay.Schedule

	// Machine code waits for the first tape that may use it. It is then a leaf if
	// the kernel can be one, and else a schedule.
	generation sync.Once
	leaf       atomic.Pointer[jit.Leaf]
	native     *replay.Schedule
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
	if body == nil {
		return nil, errNil(op, "the body")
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
	return &Op{name: name, inputs: inputs, outputs: outputs, compound: c, binary: c.dense && inputs == 2}, nil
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
	b := p.NewBuilder(loop.Once, []int32{1})
	store := func(value graph.Ref) int {
		b.Write(loop.Access{Buf: cells, Pattern: loop.Cell(int32(p.Buffers[cells].Len))}, loop.Store, value)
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
	c.kernel, c.cells = p, p.Buffers[cells].Len
	c.dense = len(c.edges) == 1 && len(c.edges[0]) == inputs && c.cells == 2*inputs+1
	if c.interpreted, err = replay.New(p, math.MaxInt64, true); err != nil {
		return err
	}
	c.cells = c.interpreted.Stats().WorkCells
	return nil
}

// generate makes the machine code.
func (c *compound) generate() {
	leaf := jit.CompileLeaf(lower.Straight(c.kernel))
	if leaf == nil {
		c.native, _ = replay.New(c.kernel, math.MaxInt64, false) // compile has seen that the workspace fits
	}
	c.leaf.Store(leaf)
}
