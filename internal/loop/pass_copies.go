package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// placeCopies adds the copies that pay and bypasses those that do not. It also
// runs before differentiation, so that adjoints gain as well.
func (p *Program) placeCopies() {
	writers := make([]int32, len(p.Buffers))
	for _, s := range p.Stmts {
		for a := range Outputs(s) {
			writers[a.Buf]++
		}
	}
	copies := make(map[BufferID]*copied)
	for _, s := range p.takeStmts() {
		l := loopOf(s, Vector)
		if l == nil {
			p.Append(s)
			continue
		}
		for i := 0; i < len(l.Reads); i++ {
			if c := copies[l.Reads[i].Buf]; c != nil {
				if direct := c.bypass(p, l, i); direct != l {
					l, i = direct, -1
				}
			}
		}
		for i, a := range l.Reads {
			if gather, packed := p.pack(l, a); gather != nil {
				p.Append(gather)
				l = l.clone()
				l.Reads[i] = packed
			}
		}
		p.Append(l)
		if w := l.Writes[0]; l.isCopy() && (w.Mode == Store || w.Mode == AddTo && writers[w.Buf] == 1 && p.Buffers[w.Buf].Role == Temp) {
			if copies[w.Buf] == nil {
				copies[w.Buf] = new(copied)
			}
			copies[w.Buf].add(l)
		}
	}
}

// pack returns a loop that copies the rows of a strided read to consecutive
// cells, and the access to those, if l reads the same rows many times.
func (p *Program) pack(l *Loop, a Access) (*Loop, Access) {
	const minReuse = 3
	if a.Buf == NoBuffer || a.injective || a.Stride >= -1 && a.Stride <= 1 || l.Lanes() < p.For().MinPackedLanes {
		return nil, a
	}
	type row struct{ first, count int32 }
	var counts, sources []int32
	packed, offsets, end := make(map[row]int32), make([]int32, len(l.Counts)), int32(0)
	for r, count := range l.Counts {
		at, ok := packed[row{a.Offsets[r], count}]
		if !ok {
			at, end = end, end+count
			packed[row{a.Offsets[r], count}], counts, sources = at, append(counts, count), append(sources, a.Offsets[r])
		}
		offsets[r] = at
	}
	if minReuse*int(end) > l.Lanes() {
		return nil, a
	}
	buf, b := p.NewTemp(int(end)), p.NewBuilder(Vector, counts)
	b.Write(Access{buf, Packed(counts, 0)}, Store, b.Load(Access{a.Buf, Strided(counts, sources, a.Stride)}))
	return b.Finish(), Access{buf, Strided(l.Counts, offsets, 1)}
}

// isCopy reports whether l puts in consecutive cells what is cheaper to get from
// its operands: a copy, or the outer sum or difference of smaller arrays.
func (l *Loop) isCopy() bool {
	if w := l.Writes[0]; len(l.Writes) > 1 || w.Stride != 1 || !w.injective || len(l.Body) > 3 {
		return false
	}
	last := &l.Body[len(l.Body)-1]
	for _, a := range l.Reads {
		if a.Offsets == nil || a.Dynamic || len(l.Body) > 1 && a.injective {
			return false
		}
	}
	// A product would be fused into some sums and rounded for other uses.
	return len(l.Body) == 1 || len(l.Body) == 3 && (last.Is(prims.Add) || last.Is(prims.Sub)) && l.Body[1].N == 0
}

// copied lists the runs of a buffer that are copies.
type copied struct {
	runs   []copiedRun
	sorted bool
}

type copiedRun struct {
	lo, hi, row int32
	by          *Loop
}

func (c *copied) add(l *Loop) {
	for r, first := range l.Writes[0].Offsets {
		c.runs = append(c.runs, copiedRun{first, first + l.Counts[r], int32(r), l})
	}
	c.sorted = false
}

// bypass returns l with read i taken from the copy's operands, if it can do that
// without making its rows short or its loads slow.
func (c *copied) bypass(p *Program, l *Loop, i int) *Loop {
	a := l.Reads[i]
	by, pieces := c.cover(a, l.Counts, p.For().MinRefinedRow)
	if by == nil {
		return l
	}
	counts, original := countsOf(pieces), &Loop{Body: by.Body}
	for _, from := range by.Reads {
		stride, offsets := a.Stride*from.Stride, make([]int32, len(pieces))
		if stride != 0 && stride != 1 && l.Lanes() > by.Lanes() {
			return l
		}
		for r, piece := range pieces {
			offsets[r] = from.Offsets[piece.row] + piece.first*from.Stride
		}
		original.Reads = append(original.Reads, Access{from.Buf, Strided(counts, offsets, stride)})
	}
	l = l.refined(counts)
	return p.rebuilt(l, l.Writes, func(b *Builder, read Access) graph.Ref {
		if read != l.Reads[i] {
			return graph.None
		}
		return b.inline(original, nil)[by.Writes[0].Value]
	})
}

// cover returns the loop that has copied all the cells of an access, and the
// pieces of its rows that hold those. It returns nil if there are too many.
func (c *copied) cover(a Access, counts []int32, minRow int) (by *Loop, pieces []piece) {
	if a.Offsets == nil || a.Dynamic || a.Stride != 0 && a.Stride != 1 {
		return nil, nil
	}
	if !c.sorted {
		slices.SortFunc(c.runs, func(x, y copiedRun) int { return int(x.lo - y.lo) })
		c.sorted = true
	}
	most := max(len(counts), lanes(counts)/minRow)
	for r, left := range counts {
		for cell := a.Offsets[r]; left > 0; {
			k, _ := slices.BinarySearchFunc(c.runs, cell, func(run copiedRun, cell int32) int { return int(run.hi - 1 - cell) })
			if k == len(c.runs) || c.runs[k].lo > cell || len(pieces) == most || by != nil && c.runs[k].by != by {
				return nil, nil
			}
			run, n := c.runs[k], left
			if by = run.by; a.Stride == 1 {
				n = min(left, run.hi-cell)
			}
			pieces = append(pieces, piece{row: run.row, first: cell - run.lo, count: n})
			cell, left = cell+n, left-n
		}
	}
	return by, pieces
}
