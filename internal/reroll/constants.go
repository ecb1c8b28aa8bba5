package reroll

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
)

// A constantPool turns the constants of a loop's lanes into data columns.
type constantPool struct {
	p       *loop.Program
	buf     loop.BufferID
	stored  map[uint64]int32 // by hash, where a row's values are
	scratch []float64
}

// load returns the constant of each lane: a literal, a cell per row, or a cell per lane.
func (c *constantPool) load(b *loop.Builder, counts []int32, value func(lane int) float64) graph.Ref {
	lanes := 0
	for _, n := range counts {
		lanes += int(n)
	}
	values := sized(c.scratch, lanes)[:0]
	c.scratch = values
	literal, perRow, finite := true, true, true
	for _, n := range counts {
		first := len(values)
		for range n {
			v := value(len(values))
			values = append(values, v)
			literal, perRow = literal && sameBits(v, values[0]), perRow && sameBits(v, values[first])
			finite = finite && v-v == 0
		}
	}
	if literal {
		return b.Const(values[0])
	}
	if c.buf == loop.NoBuffer {
		c.buf, c.stored = c.p.NewBuffer(loop.Buffer{Role: loop.Constant}), make(map[uint64]int32)
	}
	offsets, stride := make([]int32, len(counts)), int32(1)
	if perRow {
		stride = 0
	}
	for r, n := range counts {
		offsets[r] = c.store(values[:1+(n-1)*stride])
		values = values[n:]
	}
	a := loop.Access{Buf: c.buf, Pattern: loop.Strided(counts, offsets, stride)}
	if finite {
		return b.LoadFinite(a)
	}
	return b.Load(a)
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

// store returns where a row of constants is in the pool. A long one starts on a
// vector boundary, and is stored once however many loops use it.
func (c *constantPool) store(row []float64) int32 {
	buf, lanes := &c.p.Buffers[c.buf], c.p.For().Lanes
	if cap(buf.Values)-len(buf.Values) < len(row)+lanes {
		buf.Values = slices.Grow(buf.Values, len(buf.Values)+len(row)+lanes) // append would grow by only a quarter
	}
	if len(row) >= c.p.For().MinSharedRow {
		var hash uint64
		for _, v := range row {
			hash = (hash ^ hash>>29 + math.Float64bits(v)) * 0x9e3779b97f4a7c15
		}
		if at, ok := c.stored[hash]; ok && slices.EqualFunc(buf.Values[at:min(int(at)+len(row), len(buf.Values))], row, sameBits) {
			return at
		}
		buf.Values = buf.Values[:(len(buf.Values)+lanes-1)/lanes*lanes]
		c.stored[hash] = int32(len(buf.Values))
	}
	buf.Values = append(buf.Values, row...)
	buf.Len = len(buf.Values)
	return int32(buf.Len - len(row))
}
