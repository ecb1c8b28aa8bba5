package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/vm"
)

// arrange adds the copies that pay and bypasses those that do not. It keeps the
// invariant, and goes before differentiation so that adjoints gain as well.
func (p *Program) arrange() {
	loops, copies := p.Loops, make(map[BufferID]*copied)
	p.Loops = make([]*Loop, 0, len(loops))
	add := func(l *Loop) {
		if p.Append(l); l.isCopy() {
			w := l.Writes[0]
			if copies[w.Buf] == nil {
				copies[w.Buf] = new(copied)
			}
			copies[w.Buf].add(l)
		}
	}
	for _, l := range loops {
		for i := 0; i < len(l.Reads) && l.Call == nil && l.Form == vm.Vector; i++ {
			if c := copies[l.Reads[i].Buf]; c != nil {
				l = c.bypass(l, i)
			}
			if gather, packed := p.pack(l, l.Reads[i]); gather != nil {
				p.Append(gather)
				l = l.reading(i, packed)
			}
		}
		add(l)
	}
}

// reading returns l with one read replaced.
func (l *Loop) reading(i int, a Access) *Loop {
	changed := *l
	changed.Reads = slices.Clone(l.Reads)
	changed.Reads[i] = a
	return &changed
}

// pack returns a loop that copies the rows of a strided read to consecutive
// cells, and the access to those, if l reads the same rows many times.
func (p *Program) pack(l *Loop, a Access) (*Loop, Access) {
	const minReuse = 3
	if a.Buf == NoBuffer || a.injective || a.Stride >= -1 && a.Stride <= 1 || l.Lanes() < minJamLanes {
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
	buf, b := p.NewTemp(int(end)), p.NewBuilder(vm.Vector, counts)
	b.Write(Access{buf, Packed(counts, 0)}, vm.Store, b.Load(Access{a.Buf, Strided(counts, sources, a.Stride)}))
	return b.Finish(), Access{buf, Strided(l.Counts, offsets, 1)}
}

// isCopy reports whether l copies strided cells to consecutive ones.
func (l *Loop) isCopy() bool {
	return l.Call == nil && l.Form == vm.Vector && len(l.Body) == 1 && len(l.Writes) == 1 &&
		l.Body[0].Kind == graph.Load && l.Reads[0].Cells == nil && l.Writes[0].Mode == vm.Store && l.Writes[0].Stride == 1
}

// copied lists the runs of a buffer that are copies.
type copied struct {
	runs   []copiedRun
	sorted bool
	cells  int
}

type copiedRun struct {
	lo, hi        int32
	from          BufferID
	first, stride int32
}

func (c *copied) add(l *Loop) {
	to, from := l.Writes[0], l.Reads[0]
	for r, count := range l.Counts {
		c.runs = append(c.runs, copiedRun{to.Offsets[r], to.Offsets[r] + count, from.Buf, from.Offsets[r], from.Stride})
	}
	c.sorted, c.cells = false, c.cells+l.Lanes()
}

// bypass returns l with read i taken from the original cells, if it can do that
// without making its rows short or its loads slow.
func (c *copied) bypass(l *Loop, i int) *Loop {
	a := l.Reads[i]
	if a.Offsets == nil || a.Dynamic || a.Stride != 0 && a.Stride != 1 {
		return l
	}
	if !c.sorted {
		slices.SortFunc(c.runs, func(x, y copiedRun) int { return int(x.lo - y.lo) })
		c.sorted = true
	}
	var counts, offsets []int32
	var like copiedRun
	most := max(len(l.Counts), l.Lanes()/minRefinedRow)
	for r, left := range l.Counts {
		for cell := a.Offsets[r]; left > 0; {
			k, _ := slices.BinarySearchFunc(c.runs, cell, func(run copiedRun, cell int32) int { return int(run.hi - 1 - cell) })
			if k == len(c.runs) || c.runs[k].lo > cell || len(counts) == most {
				return l
			}
			run, n := c.runs[k], left
			if counts == nil {
				like = run
			} else if run.from != like.from || run.stride != like.stride {
				return l
			}
			if a.Stride == 1 {
				n = min(left, run.hi-cell)
			}
			counts, offsets = append(counts, n), append(offsets, run.first+(cell-run.lo)*run.stride)
			cell, left = cell+n, left-n
		}
	}
	stride := a.Stride * like.stride
	if stride != 0 && stride != 1 && l.Lanes() > c.cells {
		return l
	}
	return l.refined(counts).reading(i, Access{like.from, Strided(counts, offsets, stride)})
}
