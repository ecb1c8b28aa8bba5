package trace

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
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

// Call returns the block of f's outputs for the given inputs.
func (t *Trace) Call(f *Function, inputs []graph.Ref) graph.Ref {
	t.jacobians += int64(f.Inputs) * int64(f.Outputs)
	// A guard may be all that keeps f within its domain, so f is told if one fails.
	args := t.newBlock(block{buf: loop.NoBuffer, operands: t.keep(inputs, t.Failure())})
	return t.newBlock(block{buf: loop.NoBuffer, operands: t.keep(nil, args), call: f})
}

// emitCalls appends one exit to Go for a batch of calls whose inputs share a buffer.
func (s *scheduler) emitCalls(f *Function, batch []treeID) {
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
	s.p.Append(&loop.Loop{
		Reads: []loop.Access{{Buf: args, Pattern: loop.Run(lo, slices.Max(starts)+n+1)}},
		Writes: []loop.Write{
			{Access: loop.Access{Buf: results, Pattern: loop.Run(0, calls*m)}, Mode: vm.Store},
			{Access: loop.Access{Buf: s.p.NewTemp(len(batch) * f.Outputs * f.Inputs), Pattern: loop.Run(0, calls*m*n)}, Mode: vm.Store},
		},
		Call: &loop.Call{
			Name: f.Name,
			User: true,
			Run: func(reads, writes [][]float64) {
				for l, start := range starts {
					if x := reads[0][start:]; math.IsInf(x[n], 1) {
						f.Eval(writes[0][int32(l)*m:][:m], writes[1][int32(l)*m*n:][:m*n], x[:n])
					}
				}
			},
			Reverse: func(p *loop.Program, l *loop.Loop, reads, writes []loop.Access) {
				if writes[1].Buf != loop.NoBuffer {
					panic(fault.New(f.Name, fault.ErrDerivative, "it gives only a first derivative; state its rule with NewRuleOp"))
				}
				if reads[0].Buf != loop.NoBuffer && writes[0].Buf != loop.NoBuffer {
					p.Append(transposed(p, f, starts, l.Writes[1].Access, writes[0], reads[0]))
				}
			},
		},
	})
}

// transposed returns the loop that multiplies adjoints by each call's
// transposed Jacobian, a row for each output.
func transposed(p *loop.Program, f *Function, starts []int32, jac, from, to loop.Access) *loop.Loop {
	counts := slices.Repeat([]int32{int32(f.Inputs)}, len(starts)*f.Outputs)
	outputs, inputs := make([]int32, len(counts)), make([]int32, len(counts))
	for r := range counts {
		outputs[r], inputs[r] = from.Lo+int32(r), to.Lo+starts[r/f.Outputs]
	}
	b := p.NewBuilder(vm.Vector, counts)
	adjoint := b.Load(loop.Access{Buf: from.Buf, Pattern: loop.Strided(counts, outputs, 0)})
	partial := b.Load(loop.Access{Buf: jac.Buf, Pattern: loop.Packed(counts, jac.Lo)})
	b.Write(loop.Access{Buf: to.Buf, Pattern: loop.Strided(counts, inputs, 1)}, vm.AddTo, b.Do(prims.MulZero, adjoint, partial))
	return b.Finish()
}

func (s *scheduler) emitRoutine(b *block) {
	inputs := make([]loop.Binding, len(b.operands))
	for i, a := range b.operands {
		at := s.locate(a)
		inputs[i] = loop.Binding{Buf: at.buf, Offset: at.cell + b.offsets[i]}
	}
	b.routine.Embed(s.p, inputs, loop.Binding{Buf: b.buf})
}
