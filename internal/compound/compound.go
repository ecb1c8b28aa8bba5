// Package compound compiles a small function to one straight-line kernel, which
// gives its values and all of its Jacobian that is not always zero.
package compound

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/lower"
	"github.com/ad/ad/replay"
	"github.com/ad/ad/tape"
)

// maxKernelNodes bounds the function together with its Jacobian.
const maxKernelNodes = 1 << 17

// A Kernel is a compiled function. Goroutines share it by having a [Runner] each.
//
// It works on one array of cells: the inputs, then the outputs, then what the
// edges refer to.
type Kernel struct {
	// Body and Results are the function as it was traced.
	Body    *graph.Graph
	Results []graph.Ref

	Program *loop.Program
	Cells   int      // the length of the array, with any scratch
	Edges   [][]Edge // by output
	// Dense is set if there is one output, which always has an edge to every
	// input. Its partials then follow it in the array, in order.
	Dense bool

	interpreted *replay.Schedule

	// Machine code waits for the first runner that may use it. It is then a leaf
	// if the kernel can be one, and else a schedule.
	generation sync.Once
	leaf       atomic.Pointer[jit.Leaf]
	native     *replay.Schedule
}

// An Edge is an entry of the Jacobian that is not always zero.
type Edge struct {
	Input   int
	Partial int // the cell of its value
	// Taken, if positive, is a cell that is 0 when Where, Min or Max has sent the
	// derivative elsewhere. There must then be no edge, not one with a partial of 0.
	Taken int
}

// Exists reports whether the edge counts, after a run on cells.
func (e Edge) Exists(cells []float64) bool { return e.Taken == 0 || cells[e.Taken] != 0 }

// Compile returns the kernel for some nodes of a graph, which holds constants,
// primitives, and one block whose elements are the inputs.
func Compile(body *graph.Graph, inputs int, results []graph.Ref) (k *Kernel, err error) {
	k = &Kernel{Body: body, Results: results, Program: new(loop.Program)}
	w := newWriter(k.Program, inputs)
	copies := w.copy(body)
	for _, r := range results {
		w.store(copies[r])
	}
	active := make([]bool, w.Len())
	for j := range inputs {
		active[j] = true
	}
	w.Activate(active)
	for _, r := range results {
		k.Edges = append(k.Edges, w.differentiate(copies[r], active))
		if w.Len() > maxKernelNodes {
			return nil, fault.New("Jacobian", tape.ErrFull, "it takes more than %d operations", maxKernelNodes)
		}
	}
	k.Program.Append(w.Finish())
	k.Dense = len(results) == 1 && len(k.Edges[0]) == inputs && k.Program.Buffers[w.cells].Len == 2*inputs+1
	if k.interpreted, err = replay.New(k.Program, math.MaxInt64, true); err != nil {
		return nil, err
	}
	k.Cells = k.interpreted.Stats().WorkCells
	return k, nil
}

// Leaf returns the kernel as code that can be called directly. It is nil until a
// runner has made machine code, and for a kernel that needs a schedule.
func (k *Kernel) Leaf() *jit.Leaf { return k.leaf.Load() }

// generate makes the machine code.
func (k *Kernel) generate() {
	leaf := jit.CompileLeaf(lower.Straight(k.Program))
	if leaf == nil {
		k.native, _ = replay.New(k.Program, math.MaxInt64, false) // Compile has seen that the workspace fits
	}
	k.leaf.Store(leaf)
}

// A writer builds the one loop of a kernel. Input j is its node j.
type writer struct {
	*loop.Builder
	program *loop.Program
	cells   loop.BufferID
	inputs  int
}

func newWriter(p *loop.Program, inputs int) *writer {
	cells := p.NewBuffer(loop.Buffer{Name: "cells", Role: loop.Output, Len: inputs})
	w := &writer{p.NewBuilder(loop.Once, []int32{1}), p, cells, inputs}
	for j := range inputs {
		w.Load(w.cell(j))
	}
	return w
}

func (w *writer) cell(i int) loop.Access {
	return loop.Access{Buf: w.cells, Pattern: loop.Cell(int32(i))}
}

// store puts a value in a new cell, and returns that.
func (w *writer) store(value graph.Ref) int {
	i := w.program.Buffers[w.cells].Len
	w.Write(w.cell(i), loop.Store, value)
	w.program.Buffers[w.cells].Len++
	return i
}

// copy adds the nodes of a graph, and returns the copy of each.
func (w *writer) copy(body *graph.Graph) []graph.Ref {
	copies := make([]graph.Ref, body.Len())
	for r := range body.Len() {
		if n := body.At(r); n.Kind == graph.Elem {
			copies[r] = graph.Ref(n.Index())
		} else if n.Kind != graph.Block {
			copies[r] = w.Copy(n, copies)
		}
	}
	return copies
}

// differentiate stores the partials of one result, and returns its edges.
func (w *writer) differentiate(result graph.Ref, active []bool) (edges []Edge) {
	adjoints, taken := graph.Absent(len(active)), w.Reached(result, active)
	adjoints[result] = w.Const(1)
	w.Reverse(adjoints, active)
	for j, partial := range adjoints[:w.inputs] {
		if partial == graph.None {
			continue
		}
		e := Edge{Input: j, Partial: w.store(partial)}
		if _, always := w.Constant(taken[j]); !always {
			e.Taken = w.store(taken[j])
		}
		edges = append(edges, e)
	}
	return edges
}
