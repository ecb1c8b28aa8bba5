package array

import (
	"math"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
)

// A Body is a user's function, traced and recovered as loops.
type Body struct {
	Program *loop.Program
	Inputs  []loop.BufferID // one for each operand
	Index   loop.BufferID   // the number of the run, or NoBuffer
	Outputs []loop.BufferID
	Shapes  []Shape       // of the outputs
	Status  loop.BufferID // +Inf unless an index was out of range, or NoBuffer
}

// Map returns the routine that runs a body for each index below dims. The
// operands in the set stepped have a part for each run; the others are shared.
// Each result has the extents dims followed by those of an output.
func Map(name string, body Body, operands []Shape, stepped uint64, dims []int, maxCells int64) *Routine {
	b := NewBuilder(name, operands, maxCells)
	b.mapBody(body, stepped, dims, loop.Binding{Buf: loop.NoBuffer, Step: 1})

	// One run by itself, with its number as a last operand.
	parts := append(append([]Shape{}, operands...), Shape{})
	for i, buf := range body.Inputs {
		parts[i] = NewShape(name, body.Program.Buffers[buf].Len)
	}
	row := NewBuilder(name, parts, maxCells)
	row.mapBody(body, 0, nil, row.In[len(operands)].binding())
	b.r.Row, b.r.Rows, b.r.Stepped = row.Finish(), product(dims), stepped
	return b.Finish()
}

// Inline makes the outputs of a body the routine's results.
func (b *Builder) Inline(body Body) { b.mapBody(body, 0, nil, loop.Binding{}) }

func (b *Builder) mapBody(body Body, stepped uint64, dims []int, index loop.Binding) {
	runs, bound := product(dims), make(map[loop.BufferID]loop.Binding)
	bind := func(buf loop.BufferID, v Value, steps bool) {
		binding := v.binding()
		if steps {
			binding.Step = int32(body.Program.Buffers[buf].Len)
		}
		bound[buf] = binding
	}
	for i, buf := range body.Inputs {
		bind(buf, b.In[i], stepped>>i&1 != 0)
	}
	if body.Index != loop.NoBuffer {
		bound[body.Index] = index
	}
	for i, buf := range body.Outputs {
		bind(buf, b.Result(body.Shapes[i].AppendDims(dims[:len(dims):len(dims)])...), true)
	}
	var statuses Value
	if body.Status != loop.NoBuffer {
		statuses = b.temp(runs)
		bind(body.Status, statuses, true)
	}
	b.afford(body.Program.EmbeddedCells(runs, bound))
	b.Embed(body.Program, runs, bound)
	if body.Status != loop.NoBuffer {
		b.report(reduction{b, statuses, 0, 1}.reduced(vm.MinTo, first, statuses))
	}
}

// report makes a scalar the routine's status. It must follow the last result.
func (b *Builder) report(status Value) {
	b.copy(b.Result(), status)
	b.r.Results, b.r.Checked = b.r.Results[:len(b.r.Results)-1], true
}

func (b *Builder) newStatus() Value { return b.filled(math.Inf(1)) }

// A Custom is an operation that a user's code performs.
type Custom struct {
	Dims []int // of the result
	// Eval computes the result. It keeps no slice.
	Eval func(out []float64, in [][]float64) error
	// Reverse returns the rule for a set of operands: a body from the operands,
	// the result and its adjoint to the adjoints of those.
	Reverse func(active uint64) Body
}

// Call makes the result of a custom operation the routine's.
func (b *Builder) Call(c Custom) {
	dst := b.Result(c.Dims...)
	if dst.Size() == 0 {
		return
	}
	l := &loop.Loop{Writes: []loop.Write{{Access: dst.span(), Mode: vm.Store}}}
	for _, x := range b.In {
		l.Reads = append(l.Reads, loop.Access{Buf: x.Buf, Pattern: loop.Run(0, int32(x.Size()))})
	}
	l.Call = &loop.Call{
		Name: b.r.Name,
		User: true,
		Run: func(reads, writes [][]float64) {
			if err := c.Eval(writes[0], reads); err != nil {
				panic(b.Wrap(err))
			}
		},
		Reverse: func(p *loop.Program, l *loop.Loop, reads, writes []loop.Access) {
			var active uint64
			var totals []loop.Access
			for i, a := range reads {
				if a.Buf != loop.NoBuffer && a.Hi > a.Lo {
					active, totals = active|1<<i, append(totals, a)
				}
			}
			if active == 0 || writes[0].Buf == loop.NoBuffer {
				return
			}
			rule, bound := c.Reverse(active), make(map[loop.BufferID]loop.Binding)
			for i, a := range append(l.Reads[:len(reads):len(reads)], l.Writes[0].Access, writes[0]) {
				bound[rule.Inputs[i]] = loop.Binding{Buf: a.Buf, Offset: a.Lo}
			}
			rev := &Builder{Program: p, r: b.r, maxCells: MaxSize}
			terms := make([]Value, len(totals))
			for i, a := range totals {
				terms[i] = rev.temp(int(a.Hi - a.Lo))
				bound[rule.Outputs[i]] = terms[i].binding()
			}
			p.Embed(rule.Program, 1, bound)
			for i, a := range totals {
				rev.add(terms[i].at(a), terms[i])
			}
		},
	}
	b.Append(l)
}
