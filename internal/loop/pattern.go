package loop

import (
	"math"
	"slices"
)

// An Access is the cells of a buffer that the lanes of a loop touch.
type Access struct {
	Buf BufferID
	*Pattern
}

// A Pattern gives each lane of a loop a cell.
//
// For given rows, each choice of cells has one spelling, so that comparing
// patterns compares cells: they are listed only if no stride describes them,
// and rows that all have one lane have the stride 0.
type Pattern struct {
	// Lane i of row r has the cell Offsets[r] + i·Stride,
	Offsets []int32
	// unless Cells lists the cell of every lane, row after row,
	Cells  []int32
	Stride int32
	// or the body computes a displacement from Offsets[r].
	Dynamic bool

	injective bool  // no two lanes have the same cell
	Lo, Hi    int32 // all cells lie in [Lo, Hi)
}

// Strided returns the pattern with the given start for each row.
func Strided(counts, offsets []int32, stride int32) *Pattern {
	p := &Pattern{Offsets: offsets, Lo: math.MaxInt32, Hi: math.MinInt32}
	single, ascending := true, true
	for r, first := range offsets {
		last := first + (counts[r]-1)*stride
		single = single && counts[r] == 1
		ascending = ascending && min(first, last) >= p.Hi
		p.Lo, p.Hi = min(p.Lo, first, last), max(p.Hi, first+1, last+1)
	}
	if !single {
		p.Stride = stride
	}
	p.injective = (single || stride != 0) && (ascending || p.distinct(counts))
	return p
}

// Listed returns the pattern with the given cell for each lane. It keeps cells.
func Listed(counts, cells []int32) *Pattern {
	if stride, ok := commonStride(counts, cells); ok {
		offsets := make([]int32, len(counts))
		for r, n := range counts {
			offsets[r], cells = cells[0], cells[n:]
		}
		return Strided(counts, offsets, stride)
	}
	p := &Pattern{Cells: cells, Lo: slices.Min(cells), Hi: slices.Max(cells) + 1}
	p.injective = p.distinct(counts)
	return p
}

// commonStride returns the step between neighbouring lanes, if it is the same in all rows.
func commonStride(counts, cells []int32) (stride int32, ok bool) {
	seen := false
	for _, n := range counts {
		for i := int32(1); i < n; i++ {
			step := cells[i] - cells[i-1]
			if seen && step != stride {
				return 0, false
			}
			stride, seen = step, true
		}
		cells = cells[n:]
	}
	return stride, true
}

// Cell returns the pattern of one lane.
func Cell(cell int32) *Pattern { return Run(cell, 1) }

// Run returns the pattern of one row of n lanes over consecutive cells.
func Run(first, n int32) *Pattern {
	// One allocation: straight-line code has a pattern for each operand.
	both := &struct {
		Pattern
		offsets [1]int32
	}{Pattern{Stride: min(n-1, 1), injective: true, Lo: first, Hi: first + n}, [1]int32{first}}
	both.Offsets = both.offsets[:]
	return &both.Pattern
}

// Packed returns the pattern that gives the lanes consecutive cells from first.
func Packed(counts []int32, first int32) *Pattern {
	offsets := make([]int32, len(counts))
	for r, n := range counts {
		offsets[r] = first
		first += n
	}
	return Strided(counts, offsets, 1)
}

// Anywhere returns the dynamic pattern over the n cells from first.
func Anywhere(counts []int32, first, n int32) *Pattern {
	return &Pattern{Offsets: slices.Repeat([]int32{first}, len(counts)), Dynamic: true, Lo: first, Hi: first + n}
}

// Uniform reports whether the lanes of each row share a cell.
func (p *Pattern) Uniform() bool { return p.Stride == 0 && p.Cells == nil && !p.Dynamic }

// runs yields ranges of cells whose union is all that the pattern may touch.
func (p *Pattern) runs(counts []int32, yield func(lo, hi int32) bool) bool {
	if p.Dynamic {
		return yield(p.Lo, p.Hi)
	}
	for _, cell := range p.Cells {
		if !yield(cell, cell+1) {
			return false
		}
	}
	for r, cell := range p.Offsets {
		if p.Stride >= -1 && p.Stride <= 1 {
			last := cell + (counts[r]-1)*p.Stride
			if !yield(min(cell, last), max(cell, last)+1) {
				return false
			}
			continue
		}
		for range counts[r] {
			if !yield(cell, cell+1) {
				return false
			}
			cell += p.Stride
		}
	}
	return true
}

// distinct reports whether no two lanes have the same cell. It errs towards false.
func (p *Pattern) distinct(counts []int32) bool {
	n, span := lanes(counts), int(p.Hi)-int(p.Lo)
	if n > span || span > 256*n {
		return false // cells that lie so far apart are not looked into, to keep the bitmap small
	}
	seen := newBitmap(span)
	return p.runs(counts, func(lo, hi int32) bool {
		lo, hi = lo-p.Lo, hi-p.Lo
		fresh := seen.find(lo, hi, true) == hi
		seen.set(lo, hi)
		return fresh
	})
}

func (p *Pattern) equal(q *Pattern) bool {
	return p == q || p.Lo == q.Lo && p.Hi == q.Hi && p.Stride == q.Stride && p.Dynamic == q.Dynamic &&
		slices.Equal(p.Offsets, q.Offsets) && slices.Equal(p.Cells, q.Cells)
}

func (a Access) equal(b Access) bool { return a.Buf == b.Buf && a.Pattern.equal(b.Pattern) }

// mayOverlap errs towards true.
func (a Access) mayOverlap(b Access) bool { return a.Buf == b.Buf && a.Lo < b.Hi && b.Lo < a.Hi }

// reversed returns the pattern with the rows, and the lanes of each, in reverse.
func (p *Pattern) reversed(counts []int32) *Pattern {
	q := *p
	q.Stride, q.Cells, q.Offsets = -p.Stride, backwards(p.Cells), backwards(p.Offsets)
	for r := range q.Offsets {
		q.Offsets[r] += (counts[len(counts)-1-r] - 1) * p.Stride
	}
	return &q
}

// shifted returns the pattern with a number added to every cell.
func (p *Pattern) shifted(by int32) *Pattern {
	q := *p
	q.Lo, q.Hi, q.Offsets, q.Cells = p.Lo+by, p.Hi+by, slices.Clone(p.Offsets), slices.Clone(p.Cells)
	for _, cells := range [...][]int32{q.Offsets, q.Cells} {
		for i := range cells {
			cells[i] += by
		}
	}
	return &q
}

func backwards(s []int32) []int32 {
	s = slices.Clone(s)
	slices.Reverse(s)
	return s
}

// refined returns the pattern for rows that refine its own.
func (p *Pattern) refined(coarse, fine []int32) *Pattern {
	if p.Cells != nil {
		if _, ok := commonStride(fine, p.Cells); !ok {
			return p
		}
		return Listed(fine, p.Cells)
	}
	q := *p
	if slices.Max(fine) == 1 {
		q.Stride = 0
	}
	q.Offsets = make([]int32, 0, len(fine))
	for r, n := range coarse {
		for i := int32(0); i < n; i += fine[len(q.Offsets)-1] {
			q.Offsets = append(q.Offsets, p.Offsets[r]+i*p.Stride)
		}
	}
	return &q
}

// cell returns the cell of lane i of a row, which has so many lanes before it.
func (p *Pattern) cell(row int, before, i int32) int32 {
	if p.Cells != nil {
		return p.Cells[before+i]
	}
	return p.Offsets[row] + i*p.Stride
}

// laneCells returns the cell of each lane, before any displacement is added.
func (p *Pattern) laneCells(counts []int32) []int32 {
	cells := slices.Clone(p.Cells)
	for r, first := range p.Offsets {
		for i := range counts[r] {
			cells = append(cells, first+i*p.Stride)
		}
	}
	return cells
}
