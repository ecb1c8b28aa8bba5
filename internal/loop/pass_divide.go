package loop

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// divide cuts each large band, loop and matrix product into parts that can run at
// the same time, if the target has several workers. A part of a band runs in tiles.
func (p *Program) divide() {
	if p.For().Workers <= 1 {
		return
	}
	p.cutBands()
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

// workersFor returns how many workers some loops would repay, which is at least 1.
func (p *Program) workersFor(loops ...*Loop) int {
	const streamed, scattered = 8, 32 // the work of an access, as a loop this long leaves the first cache
	var work int64
	for _, l := range loops {
		lane := l.work()
		for a := range Accesses(l) {
			if a.Stride == 1 {
				lane += streamed
			} else if !a.Uniform() {
				lane += scattered
			}
		}
		work += int64(l.Lanes()) * int64(lane)
	}
	return int(max(min(int64(p.For().Workers), work/int64(p.For().MinShare)), 1))
}

func (p *Program) appendDivided(l *Loop) {
	var shares [][]piece
	if n := p.workersFor(l); l.Form == Vector && n > 1 {
		shares = cutRows(l.Counts, n, p.For().Grain)
	}
	if len(shares) < 2 {
		p.Append(l)
		return
	}
	parts := make([][]*Loop, len(shares))
	for k, pieces := range shares {
		parts[k] = []*Loop{l.part(pieces)}
	}
	for _, combine := range p.appendParts(parts) {
		p.appendDivided(combine)
	}
}

// appendParts appends lists of loops, which it may change, to run at the same
// time. It returns the loops that must follow, to combine what they update.
func (p *Program) appendParts(parts [][]*Loop) []*Loop {
	whole := &Parallel{make([][]Stmt, len(parts))}
	for k, part := range parts {
		for _, l := range part {
			whole.Parts[k] = append(whole.Parts[k], l)
		}
	}
	p.Append(whole)
	return p.separate(parts)
}

// dividedProduct cuts a product into parts that write disjoint runs of the
// result: by matrices if that has several, and else by rows.
func (p *Program) dividedProduct(s *Product) Stmt {
	x, y, result := s.X.at(s.Reads[0]), s.Y.at(s.Reads[1]), s.Result.at(s.Writes[0])
	axis := 1
	if result.Dims[0] > 1 && result.Strides[0] != 0 {
		axis = 0
	}
	extent := x.Dims[axis]
	count := int(min(s.multiplyAdds()/float64(p.For().MinProductShare), float64(min(p.For().Workers, extent))))
	if count < 2 {
		return s
	}
	whole := new(Parallel)
	for start := 0; count > 0; count-- {
		length, right := (extent-start)/count, y
		if axis == 0 {
			right = y.narrowed(0, start, length)
		}
		whole.Parts = append(whole.Parts, []Stmt{NewProduct(result.narrowed(axis, start, length), x.narrowed(axis, start, length), right)})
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
func (p *Program) separate(parts [][]*Loop) (combine []*Loop) {
	var totals []BufferID
	for _, l := range parts[0] {
		for _, w := range l.Writes {
			if p.Buffers[w.Buf].Role == Total && !slices.Contains(totals, w.Buf) {
				totals = append(totals, w.Buf)
			}
		}
	}
	taken := make(map[BufferID]bitmap)
	meets := func(w *Write, counts []int32) bool {
		cells := taken[w.Buf]
		return len(totals) > 1 && slices.Contains(totals, w.Buf) || // which may overlap
			cells != nil && !w.runs(counts, func(lo, hi int32) bool { return cells.find(lo, hi, true) == hi })
	}
	for k, part := range parts {
		var meeting []*Write
		for w, counts := range updates(part) {
			if k > 0 && meets(w, counts) {
				meeting = append(meeting, w)
			}
		}
		for w, counts := range updates(part) {
			if taken[w.Buf] == nil {
				taken[w.Buf] = newBitmap(p.Buffers[w.Buf].Len)
			}
			if k < len(parts)-1 {
				w.runs(counts, func(lo, hi int32) bool { taken[w.Buf].set(lo, hi); return true })
			}
		}
		combine = append(combine, p.divert(meeting)...)
	}
	return combine
}

// updates yields the updates of some loops, each with the rows of its loop.
func updates(loops []*Loop) iter.Seq2[*Write, []int32] {
	return func(yield func(*Write, []int32) bool) {
		for _, l := range loops {
			for i := range l.Writes {
				if l.Writes[i].Mode != Store && !yield(&l.Writes[i], l.Counts) {
					return
				}
			}
		}
	}
}

// divert moves updates to new buffers, one for those that are close together, and
// returns the loops that apply those to the old.
func (p *Program) divert(writes []*Write) (combine []*Loop) {
	slices.SortStableFunc(writes, func(v, w *Write) int {
		return cmp.Or(cmp.Compare(v.Buf, w.Buf), cmp.Compare(v.Mode, w.Mode), cmp.Compare(v.Lo, w.Lo))
	})
	for len(writes) > 0 {
		first, n := *writes[0], 1
		lo, hi := first.Lo, first.Hi
		for ; n < len(writes) && writes[n].Buf == first.Buf && writes[n].Mode == first.Mode && writes[n].Lo <= hi; n++ {
			hi = max(hi, writes[n].Hi)
		}
		own := p.NewBuffer(Buffer{Len: max(int(hi-lo), p.For().Grain), Fill: neutral[first.Mode]}) // in cache lines of its own
		for _, w := range writes[:n] {
			w.Access = Access{own, w.shifted(-lo)}
		}
		b := p.NewBuilder(Vector, []int32{hi - lo})
		b.Write(Access{first.Buf, Run(lo, hi-lo)}, first.Mode, b.Load(Access{own, Run(0, hi-lo)}))
		combine, writes = append(combine, b.Finish()), writes[n:]
	}
	return combine
}
