package loop

import (
	"math"
	"slices"
)

// divide cuts each large loop and matrix product into parts that can run at the
// same time, if the target has several workers.
func (p *Program) divide() {
	if p.For().Workers <= 1 {
		return
	}
	for _, s := range p.takeStmts() {
		switch s := s.(type) {
		case *Loop:
			p.appendDivided(s)
		case *Product:
			p.Append(p.dividedProduct(s))
		default:
			p.Append(s)
		}
	}
}

func (p *Program) appendDivided(l *Loop) {
	t := p.For()
	n := int(min(int64(t.Workers), int64(l.Lanes())*int64(l.work())/int64(t.MinShare)))
	var shares [][]piece
	if l.Form == Vector && n > 1 {
		shares = cutRows(l.Counts, n, t.Grain)
	}
	if len(shares) < 2 {
		p.Append(l)
		return
	}
	whole, parts := new(Parallel), make([]*Loop, len(shares))
	for k, pieces := range shares {
		parts[k] = l.part(pieces)
		whole.Parts = append(whole.Parts, parts[k])
	}
	p.Append(whole)
	for _, combine := range p.separate(parts) {
		p.appendDivided(combine)
	}
}

// dividedProduct cuts a product into parts that write disjoint runs of the
// result: by matrices if that has several, and else by rows.
func (p *Program) dividedProduct(s *Product) Stmt {
	x, y, result := s.X.at(s.Reads[0]), s.Y.at(s.Reads[1]), s.Result.at(s.Writes[0])
	axis := 1
	if result.Dims[0] > 1 && result.Strides[0] != 0 {
		axis = 0
	}
	extent, multiplyAdds := x.Dims[axis], int64(x.Dims[0])*int64(x.Dims[1])*int64(x.Dims[2])*int64(y.Dims[2])
	count := int(min(multiplyAdds/int64(p.For().MinProductShare), int64(min(p.For().Workers, extent))))
	if count < 2 {
		return s
	}
	whole := new(Parallel)
	for start := 0; count > 0; count-- {
		length, right := (extent-start)/count, y
		if axis == 0 {
			right = y.narrowed(0, start, length)
		}
		whole.Parts = append(whole.Parts, NewProduct(result.narrowed(axis, start, length), x.narrowed(axis, start, length), right))
		start += length
	}
	return whole
}

// cutRows shares out the lanes. Long rows are each cut, so that the parts of a
// matrix product update different cells; short ones are dealt out in order.
func cutRows(counts []int32, n, grain int) [][]piece {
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

// neutral holds the value by which an update leaves every cell as it is, even −0.
var neutral = [...]float64{AddTo: math.Copysign(0, -1), MinTo: math.Inf(1), MaxTo: math.Inf(-1)}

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
			if w.Mode == Store || k == 0 {
				continue
			}
			cells := taken[w.Buf]
			aliased := len(totals) > 1 && slices.Contains(totals, w.Buf)
			if !aliased && (cells == nil || w.runs(part.Counts, func(lo, hi int32) bool { return cells.find(lo, hi, true) == hi })) {
				continue
			}
			n := w.Hi - w.Lo
			own := p.NewBuffer(Buffer{Len: int(n), Fill: neutral[w.Mode]})
			shift := reshaping{runs: 1, from: part.Counts, to: part.Counts}
			part.Writes[i].Access = Access{own, shift.pattern(w.Pattern, Binding{Offset: -w.Lo, spread: 1})}
			b := p.NewBuilder(Vector, []int32{n})
			b.Write(Access{w.Buf, Run(w.Lo, n)}, w.Mode, b.Load(Access{own, Run(0, n)}))
			combine = append(combine, b.Finish())
		}
		for _, w := range part.Writes {
			if w.Mode == Store || k == len(parts)-1 {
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
