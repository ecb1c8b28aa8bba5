package array

import (
	"math"

	"github.com/ad/ad/internal/loop"
)

// A Body is a user's function, traced and recovered as loops.
type Body struct {
	Program *loop.Program
	Inputs  []loop.BufferID // one for each operand
	Index   loop.BufferID   // the number of the run, or NoBuffer
	Outputs []loop.BufferID
	Shapes  []Shape       // of the outputs
	Status  loop.BufferID // the number of the first guard to fail, or +Inf; NoBuffer if it has none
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
	together := runs
	if body.Program.HasRepeat() {
		together = min(runs, 2*b.For().TileRuns)
	}
	b.afford(body.Program.EmbeddedCells(together, bound))
	b.affordTables(body.Program.EmbeddedBytes(together, bound))
	b.EmbedInTiles(body.Program, runs, bound)
	if body.Status != loop.NoBuffer {
		b.report(reduction{b, statuses, 0, 1}.reduced(loop.MinTo, first, statuses))
	}
}

// report makes a scalar the routine's status. It must follow the last result.
func (b *Builder) report(status Value) {
	b.copy(b.Result(), status)
	b.r.Results, b.r.Checked = b.r.Results[:len(b.r.Results)-1], true
}

func (b *Builder) newStatus() Value { return b.filled(math.Inf(1)) }
