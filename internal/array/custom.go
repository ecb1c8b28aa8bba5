package array

import (
	"slices"

	"github.com/ad/ad/internal/loop"
)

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
	call := &loop.Call{Func: &customCall{c, b}}
	for _, x := range b.In {
		call.Reads = append(call.Reads, x.cells())
	}
	call.Writes = []loop.Access{dst.cells()}
	b.Append(call)
}

// A customCall is a Custom as a [loop.External].
type customCall struct {
	custom  Custom
	routine *Builder // of the routine that makes the call
}

func (c *customCall) Name() string { return c.routine.r.Name }

func (c *customCall) Run(reads, writes [][]float64) {
	if err := c.custom.Eval(writes[0], reads); err != nil {
		panic(c.routine.Wrap(err))
	}
}

func (c *customCall) Reverse(p *loop.Program, cells, adjoints loop.Spans) {
	var active uint64
	var totals []loop.Access
	for i, a := range adjoints.Reads {
		if a.Buf != loop.NoBuffer && a.Hi > a.Lo {
			active, totals = active|1<<i, append(totals, a)
		}
	}
	if active == 0 {
		return
	}
	rule, bound := c.custom.Reverse(active), make(map[loop.BufferID]loop.Binding)
	for i, a := range slices.Concat(cells.Reads, cells.Writes, adjoints.Writes) {
		bound[rule.Inputs[i]] = loop.Binding{Buf: a.Buf, Offset: a.Lo}
	}
	terms := make([]loop.BufferID, len(totals))
	for i, a := range totals {
		terms[i] = p.NewTemp(int(a.Hi - a.Lo))
		bound[rule.Outputs[i]] = loop.Binding{Buf: terms[i]}
	}
	p.Embed(rule.Program, 1, bound)
	for i, a := range totals {
		p.Move(a.Buf, int(a.Lo), loop.AddTo, terms[i], 0, int(a.Hi-a.Lo))
	}
}
