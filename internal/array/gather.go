package array

import (
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// The indices of these operations must be in range. They are a second operand,
// or if there is none they are the last attributes, which makes faster code.
var (
	// Gather takes rows.
	Gather = NewOp("Gather", func(b *Builder, attrs []int) {
		b.r.Selects = true
		x := b.In[0]
		dst := b.Result(x.narrow(0, 0, b.indexCount(attrs)).Dims...)
		b.indexed(dst, x, attrs, func(g body, direct, indexed loop.Access, at graph.Ref) {
			g.Write(direct, loop.Store, g.LoadAt(indexed, at))
		})
	})

	// ScatterAdd adds rows to attrs[0] rows of zeros.
	ScatterAdd = NewOp("ScatterAdd", func(b *Builder, attrs []int) {
		x, n := b.In[0], b.indexCount(attrs[1:])
		b.require(x.Dims[0] == n, "there are %d indices", n)
		b.indexed(x, b.Result(x.narrow(0, 0, attrs[0]).Dims...), attrs[1:], func(g body, direct, indexed loop.Access, at graph.Ref) {
			g.WriteAt(indexed, loop.AddTo, g.Load(direct), at)
		})
	})
)

func (b *Builder) indexCount(fixed []int) int {
	if len(b.In) > 1 {
		return b.In[1].Size()
	}
	return len(fixed)
}

// indexed appends a loop in which row j of direct meets the row of table that index j names.
func (b *Builder) indexed(direct, table Value, fixed []int, f func(g body, direct, indexed loop.Access, at graph.Ref)) {
	n, width := direct.Dims[0], product(direct.Dims[1:])
	if n*width == 0 {
		return
	}
	if len(b.In) > 1 {
		b.indexedBy(b.In[1], direct, table, f)
		return
	}
	starts := make([]int32, n)
	for j, k := range fixed {
		starts[j] = int32(table.Offset + k*width)
	}
	counts, pattern := fixedRows(starts, int32(width))
	g := body{Builder: b.NewBuilder(loop.Vector, counts)}
	f(g, loop.Access{Buf: direct.Buf, Pattern: loop.Packed(counts, int32(direct.Offset))}, loop.Access{Buf: table.Buf, Pattern: pattern}, graph.None)
	b.Append(g.Finish())
}

func (b *Builder) indexedBy(indices, direct, table Value, f func(g body, direct, indexed loop.Access, at graph.Ref)) {
	n, width := direct.Dims[0], product(direct.Dims[1:])
	columns := Dense(loop.NoBuffer, 0, width).repeat(0, n)
	b.grid([]Value{indices.reshape(n).repeat(1, width), columns, direct.reshape(n, width)}, 2, func(g body, accesses []loop.Access) {
		at := g.in[0]
		if width > 1 {
			at = g.Do(prims.MulAdd, at, g.Const(float64(width)), g.in[1])
		}
		f(g, accesses[2], g.anywhere(table), at)
	})
}

// fixedRows returns the cheapest pattern for runs of width cells from the given
// starts: a loop row for each run of equal or consecutive cells, or a list.
func fixedRows(starts []int32, width int32) ([]int32, *loop.Pattern) {
	cells := make([]int32, 0, len(starts)*int(width))
	for _, start := range starts {
		for i := range width {
			cells = append(cells, start+i)
		}
	}
	for stride := range int32(2) {
		var counts, offsets []int32
		for i, cell := range cells {
			if i == 0 || cell != cells[i-1]+stride {
				counts, offsets = append(counts, 0), append(offsets, cell)
			}
			counts[len(counts)-1]++
		}
		if loop.RowCost(2)*float64(len(counts)) <= loop.ListedCost*float64(len(cells)) {
			return counts, loop.Strided(counts, offsets, stride)
		}
	}
	counts := []int32{int32(len(cells))}
	return counts, loop.Listed(counts, cells)
}
