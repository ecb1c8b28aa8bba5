package loop

import (
	"slices"

	"github.com/ad/ad/internal/vm"
)

// MinShare is the least work that repays a goroutine, about 100 µs, in lanes
// times the size of the body.
const MinShare = 3 << 20

// divide cuts each large loop into parts that can run at the same time.
func (p *Program) divide(workers int) {
	loops := p.Loops
	p.Loops = make([]*Loop, 0, len(loops))
	for _, l := range loops {
		p.appendDivided(l, workers)
	}
}

func (p *Program) appendDivided(l *Loop, workers int) {
	if l.Call != nil && l.Call.Divide != nil {
		if parts := l.Call.Divide(p, l, workers); len(parts) > 1 {
			l = &Loop{Parts: parts}
		}
	}
	n := int(min(int64(workers), int64(l.Lanes())*int64(l.size())/MinShare))
	if l.Call != nil || l.Form != vm.Vector || n < 2 {
		p.Append(l)
		return
	}
	whole := new(Loop)
	for _, pieces := range cutRows(l.Counts, n) {
		whole.Parts = append(whole.Parts, l.part(pieces))
	}
	p.Append(whole)
	for _, combine := range p.separate(whole.Parts) {
		p.appendDivided(combine, workers)
	}
}

// A piece is some consecutive lanes of a row.
type piece struct {
	row, first, count int32
	lane              int // the position of the first in the whole loop
}

// cutRows shares out the lanes. Long rows are each cut, so that the parts of a
// matrix product update different cells; short ones are dealt out in order.
func cutRows(counts []int32, n int) [][]piece {
	const grain = 16 // lanes, so that parts share no cache line
	parts, total, lane := make([][]piece, n), lanes(counts), 0
	long := int(slices.Min(counts)) >= 8*grain*n
	for r, count := range counts {
		from, size := 0, total
		if long {
			from, size = lane, int(count)
		}
		edge := func(k int) int {
			if k == n {
				return lane + int(count)
			}
			return min(max(from+int(int64(size)*int64(k)/int64(n))/grain*grain, lane), lane+int(count))
		}
		for k := range parts {
			if lo, hi := edge(k), edge(k+1); lo < hi {
				parts[k] = append(parts[k], piece{int32(r), int32(lo - lane), int32(hi - lo), lo})
			}
		}
		lane += int(count)
	}
	return slices.DeleteFunc(parts, func(pieces []piece) bool { return pieces == nil })
}

// part returns the loop over some of l's lanes.
func (l *Loop) part(pieces []piece) *Loop {
	part := &Loop{Form: l.Form, Body: l.Body, Reads: slices.Clone(l.Reads), Writes: slices.Clone(l.Writes)}
	for _, piece := range pieces {
		part.Counts = append(part.Counts, piece.count)
	}
	cut := func(p *Pattern) *Pattern {
		var cells []int32
		for _, piece := range pieces {
			if p.Cells != nil {
				cells = append(cells, p.Cells[piece.lane:][:piece.count]...)
			} else {
				cells = append(cells, p.Offsets[piece.row]+piece.first*p.Stride)
			}
		}
		switch {
		case p.Dynamic:
			return &Pattern{Offsets: cells, Dynamic: true, Lo: p.Lo, Hi: p.Hi}
		case p.Cells != nil:
			return Listed(cells)
		}
		return Strided(part.Counts, cells, p.Stride)
	}
	for i, a := range l.Reads {
		part.Reads[i].Pattern = cut(a.Pattern)
	}
	for i, w := range l.Writes {
		part.Writes[i].Pattern = cut(w.Pattern)
	}
	return part
}

// separate gives a part cells of its own for each update that could meet an
// earlier part's. It returns the loops that then combine those, in a fixed order.
func (p *Program) separate(parts []*Loop) (combine []*Loop) {
	var totals []BufferID
	for _, w := range parts[0].Writes {
		if p.Buffers[w.Buf].Role == Total && !slices.Contains(totals, w.Buf) {
			totals = append(totals, w.Buf)
		}
	}
	taken := make(map[BufferID]bitmap)
	for k, part := range parts {
		for i, w := range part.Writes {
			if w.Mode == vm.Store || k == 0 {
				continue
			}
			cells := taken[w.Buf]
			aliased := len(totals) > 1 && slices.Contains(totals, w.Buf)
			if !aliased && (cells == nil || w.runs(part.Counts, func(lo, hi int32) bool { return cells.find(lo, hi, true) == hi })) {
				continue
			}
			n := w.Hi - w.Lo
			own := p.NewBuffer(Buffer{Len: int(n), Fill: p.Buffers[w.Buf].Fill})
			shift := reshaping{runs: 1, from: part.Counts, to: part.Counts}
			part.Writes[i].Access = Access{own, shift.pattern(w.Pattern, Binding{Offset: -w.Lo, spread: 1})}
			b := p.NewBuilder(vm.Vector, []int32{n})
			b.Write(Access{w.Buf, Run(w.Lo, n)}, w.Mode, b.Load(Access{own, Run(0, n)}))
			combine = append(combine, b.Finish())
		}
		for _, w := range part.Writes {
			if w.Mode == vm.Store || k == len(parts)-1 {
				continue
			}
			if taken[w.Buf] == nil {
				taken[w.Buf] = newBitmap(p.Buffers[w.Buf].Len)
			}
			w.runs(part.Counts, func(lo, hi int32) bool { taken[w.Buf].set(lo, hi); return true })
		}
	}
	return combine
}
