package reroll

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// emitCalls appends one exit to Go for a batch of calls whose inputs share a buffer.
func (s *scheduler) emitCalls(f *trace.Function, batch []treeID) {
	n, m := int32(f.Inputs), int32(f.Outputs)
	starts := make([]int32, len(batch))
	results := s.p.NewTemp(len(batch) * f.Outputs)
	for l, id := range batch {
		starts[l] = s.locate(s.operands(id)[0]).cell
		s.places[id] = place{results, int32(l) * m}
	}
	args := s.locate(s.operands(batch[0])[0]).buf
	if f.Routine != nil {
		f.Routine.EmbedBatch(s.p, args, starts, results)
		return
	}
	lo, calls := slices.Min(starts), int32(len(batch))
	for l := range starts {
		starts[l] -= lo
	}
	jacobians := s.p.NewTemp(len(batch) * f.Outputs * f.Inputs)
	s.p.Append(&loop.Call{
		Spans: loop.Spans{
			Reads:  []loop.Access{{Buf: args, Pattern: loop.Run(lo, slices.Max(starts)+n+1)}},
			Writes: []loop.Access{{Buf: results, Pattern: loop.Run(0, calls*m)}, {Buf: jacobians, Pattern: loop.Run(0, calls*m*n)}},
		},
		Func: &callBatch{f, starts},
	})
}

// A callBatch is the [loop.External] that calls a function several times. It
// reads the inputs of each call, followed by the first guard to fail, and writes
// the outputs and the Jacobians.
type callBatch struct {
	f      *trace.Function
	starts []int32 // of each call's inputs
}

func (c *callBatch) Name() string { return c.f.Name }

func (c *callBatch) Run(reads, writes [][]float64) {
	n, m := c.f.Inputs, c.f.Outputs
	for i, start := range c.starts {
		if x := reads[0][start:]; math.IsInf(x[n], 1) {
			c.f.Eval(writes[0][i*m:][:m], writes[1][i*m*n:][:m*n], x[:n])
		}
	}
}

// Reverse multiplies the adjoints by each call's transposed Jacobian, in a loop
// with a row for each output.
func (c *callBatch) Reverse(p *loop.Program, cells, adjoints loop.Spans) {
	f, jac, from, to := c.f, cells.Writes[1], adjoints.Writes[0], adjoints.Reads[0]
	if adjoints.Writes[1].Buf != loop.NoBuffer {
		panic(fault.New(f.Name, fault.ErrDerivative, "it gives only a first derivative; state its rule with NewRuleOp"))
	}
	if from.Buf == loop.NoBuffer || to.Buf == loop.NoBuffer {
		return
	}
	counts := slices.Repeat([]int32{int32(f.Inputs)}, len(c.starts)*f.Outputs)
	outputs, inputs := make([]int32, len(counts)), make([]int32, len(counts))
	for r := range counts {
		outputs[r], inputs[r] = from.Lo+int32(r), to.Lo+c.starts[r/f.Outputs]
	}
	b := p.NewBuilder(loop.Vector, counts)
	adjoint := b.Load(loop.Access{Buf: from.Buf, Pattern: loop.Strided(counts, outputs, 0)})
	partial := b.Load(loop.Access{Buf: jac.Buf, Pattern: loop.Packed(counts, jac.Lo)})
	b.Write(loop.Access{Buf: to.Buf, Pattern: loop.Strided(counts, inputs, 1)}, loop.AddTo, b.Do(prims.MulZero, adjoint, partial))
	p.Append(b.Finish())
}

// emitRoutine appends the routine of a block. A user's code may lack a derivative,
// so if none is wanted, none flows into it. The loops could not always tell, since
// numbers that have derivatives share buffers with those that have not.
func (s *scheduler) emitRoutine(block graph.Ref) {
	b := s.t.Block(block)
	inputs, stops := make([]loop.Binding, len(b.Operands)), b.Routine.CallsUser && !s.wanted()[block]
	for i, a := range b.Operands {
		at := s.locate(a)
		inputs[i] = loop.Binding{Buf: at.buf, Offset: at.cell + b.Offsets[i]}
		if n := int32(b.Routine.Shapes[i].Size()); stops && n > 0 {
			inputs[i] = s.stopGradient(inputs[i], n)
		}
	}
	b.Routine.Embed(s.p, inputs, loop.Binding{Buf: b.Buf})
}

// stopGradient returns a copy of n cells that has no derivative.
func (s *scheduler) stopGradient(from loop.Binding, n int32) loop.Binding {
	b, to := s.p.NewBuilder(loop.Vector, []int32{n}), s.p.NewTemp(int(n))
	value := b.Load(loop.Access{Buf: from.Buf, Pattern: loop.Run(from.Offset, n)})
	b.Write(loop.Access{Buf: to, Pattern: loop.Run(0, n)}, loop.Store, b.Do(prims.StopGradient, value))
	s.p.Append(b.Finish())
	return loop.Binding{Buf: to}
}

// wantedBy returns the nodes from which a derivative flows to some results.
func wantedBy(t *trace.Trace, results []graph.Ref) []bool {
	wanted := make([]bool, t.Len())
	for _, r := range results {
		wanted[r] = true
	}
	for r := t.Len() - 1; r >= 0; r-- {
		switch n := t.At(r); {
		case !wanted[r]:
		case n.Kind == graph.Block:
			for _, a := range t.Block(r).Operands {
				wanted[a] = true
			}
		case n.Kind == graph.Elem || n.Kind == graph.Take:
			wanted[n.Args[0]] = true
		default:
			for i, a := range n.Operands() {
				wanted[a] = wanted[a] || n.Differentiable(i)
			}
		}
	}
	return wanted
}
