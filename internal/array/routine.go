package array

import (
	"sync/atomic"

	"github.com/ad/ad/internal/loop"
)

// A Routine is an operation for operands of particular shapes. It is immutable.
type Routine struct {
	ID      uint64
	Name    string
	Program *loop.Program
	Inputs  []loop.BufferID
	Shapes  []Shape // of the inputs
	Out     loop.BufferID
	Results []Shape // one after another in Out
	// Differentiable is the set of inputs that the results have derivatives by.
	Differentiable uint64
	// If Checked, Out ends in one more cell: the number of the first guard to fail, or +Inf.
	Checked bool
	Guards  int // how many there are
	// CallsUser is set if Program runs a user's Go code.
	CallsUser bool
	// Repeats is set if Program has a [loop.Repeat].
	Repeats bool
	// Selects is set if each element of Out is a copy of one of input 0, and the
	// other inputs only say which.
	Selects bool
	// CompileBytes estimates the memory that compiling Program takes.
	CompileBytes int64

	// If Row is set, the routine is Rows independent runs of it. Input i moves on
	// by its size in Row each time if bit i of Stepped is set.
	Row     *Routine
	Rows    int
	Stepped uint64
}

// MaxInputs is the most inputs that a routine can have, as sets of them are bits.
const MaxInputs = 64

var lastID atomic.Uint64

// NewID returns a number that it has not returned before.
func NewID() uint64 { return lastID.Add(1) }

// LastID returns the latest number that NewID has returned. Later ones are larger.
func LastID() uint64 { return lastID.Load() }

// Len returns the length of Out.
func (r *Routine) Len() int { return r.Program.Buffers[r.Out].Len }

// differentiable returns the set of inputs from which a derivative reaches Out.
func (r *Routine) differentiable() (set uint64) {
	for i, buf := range r.Inputs {
		if r.Program.Reaches(buf, r.Out) {
			set |= 1 << i
		}
	}
	return set
}

// Embed appends the routine's loops to p.
func (r *Routine) Embed(p *loop.Program, inputs []loop.Binding, out loop.Binding) {
	bound := map[loop.BufferID]loop.Binding{r.Out: out}
	for i, buf := range r.Inputs {
		bound[buf] = inputs[i]
	}
	p.Embed(r.Program, 1, bound)
}

// EmbedBatch appends the loops that run a routine of one input several times.
// The input of run i is at starts[i] in args, and the results follow one another in out.
func (r *Routine) EmbedBatch(p *loop.Program, args loop.BufferID, starts []int32, out loop.BufferID) {
	// Embed needs evenly spaced inputs, so they are copied side by side.
	width := r.Shapes[0].Size()
	counts, cells := fixedRows(starts, int32(width))
	b, inputs := p.NewBuilder(loop.Vector, counts), p.NewTemp(width*len(starts))
	b.Write(loop.Access{Buf: inputs, Pattern: loop.Packed(counts, 0)}, loop.Store, b.Load(loop.Access{Buf: args, Pattern: cells}))
	p.Append(b.Finish())
	p.Embed(r.Program, len(starts), map[loop.BufferID]loop.Binding{
		r.Inputs[0]: {Buf: inputs, Step: int32(width)},
		r.Out:       {Buf: out, Step: int32(r.Len())},
	})
}

// An Adjoint is the reverse of a routine. It is given the routine's inputs and
// results, and recomputes whatever else it needs.
type Adjoint struct {
	Program *loop.Program
	Seed    loop.BufferID   // the adjoint of Out
	Totals  []loop.BufferID // by input, what its adjoint is added to, or NoBuffer
}

// Adjoint returns the reverse of r for the inputs in the set active.
func (r *Routine) Adjoint(active uint64) Adjoint {
	d := loop.NewAdjoint(r.Program)
	a := Adjoint{Program: d.Program, Seed: d.SeedInput(r.Out)}
	for i, buf := range r.Inputs {
		if a.Totals = append(a.Totals, loop.NoBuffer); active>>i&1 != 0 {
			a.Totals[i] = d.Want(buf, loop.Buffer{Role: loop.Total})
		}
	}
	d.Sweep()
	d.Assume(r.Out)
	return a
}

// Transposed returns the reverse of r as a routine, so that it can be
// differentiated in turn. Its inputs are r's, then all of Out, then the adjoint
// of that. Its results are the adjoints of the inputs in the set active.
func (r *Routine) Transposed(active uint64, maxCells int64) *Routine {
	whole := NewShape(r.Name, r.Len())
	b := NewBuilder(r.Name, append(r.Shapes[:len(r.Shapes):len(r.Shapes)], whole, whole), maxCells)
	a, n := r.Adjoint(active), len(r.Inputs)
	bound := map[loop.BufferID]loop.Binding{r.Out: b.In[n].binding(), a.Seed: b.In[n+1].binding()}
	for i, buf := range r.Inputs {
		if bound[buf] = b.In[i].binding(); a.Totals[i] != loop.NoBuffer {
			bound[a.Totals[i]] = b.Result(b.In[i].Dims...).binding()
		}
	}
	b.Embed(a.Program, 1, bound)
	b.Target = r.Program.Target
	return b.Finish()
}

// Gated returns r, which must not be Checked, with a scalar as one more input. Where
// that is 0, no code of a user's is run.
func (r *Routine) Gated() *Routine {
	b := NewBuilder(r.Name, append(r.Shapes[:len(r.Shapes):len(r.Shapes)], Shape{}), MaxSize)
	var inputs []loop.Binding
	for _, v := range b.In {
		inputs = append(inputs, v.binding())
	}
	for _, shape := range r.Results {
		b.Result(shape.Dims()...)
	}
	r.Embed(b.Program, inputs, loop.Binding{Buf: b.r.Out})
	b.Gate(0, b.In[len(r.Inputs)].cells())
	return b.Finish()
}

func (v Value) binding() loop.Binding { return loop.Binding{Buf: v.Buf, Offset: int32(v.Offset)} }
