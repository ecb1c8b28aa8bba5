package loop

import (
	"maps"
	"slices"
)

// A band is loops whose rows all have one length, and in which a lane depends
// only on the same lane of other rows, as when all are over the rows of a data
// set. It can be run a few lanes at a time, from its first loop to its last, and
// then needs temporaries for only so many.
type band struct {
	lanes   int32
	loops   []*Loop
	later   []Stmt            // statements among them that must wait for the whole band
	written map[BufferID]bool // for each buffer that it writes, whether only by whole rows
	reread  map[BufferID]bool // read by a loop after an earlier one wrote it
	waiting map[BufferID]bool // written by the later statements
}

// tile runs each band that would not fit the cache in tiles. With several
// workers it leaves that to divide.
func (p *Program) tile() {
	if p.For().Workers <= 1 {
		p.cutBands()
	}
}

// cutBands finds the bands, and cuts each into shares for the workers and those into tiles.
func (p *Program) cutBands() {
	t := p.For()
	users := make([]int, len(p.Buffers))
	for _, s := range p.Stmts {
		for a := range Accesses(s) {
			users[a.Buf]++
		}
	}
	budget := &tileBudget{baseTileBytes, make([]bool, len(p.Buffers))}
	var b *band
	for _, s := range p.takeStmts() {
		l := loopOf(s, Vector)
		switch n := bandLanes(l, t.MinTileLanes); {
		case b != nil && n == b.lanes && b.admits(l):
			b.add(l)
		case b != nil && n < b.lanes && len(b.later) < t.MaxOpenLoops:
			if !b.defers(s) {
				p.Append(s)
			}
		case n == 0:
			p.appendBand(b, users, budget)
			p.Append(s)
			b = nil
		default:
			p.appendBand(b, users, budget)
			b = &band{lanes: n, written: map[BufferID]bool{}, reread: map[BufferID]bool{}, waiting: map[BufferID]bool{}}
			b.add(l)
		}
	}
	p.appendBand(b, users, budget)
}

// bandLanes returns the length of l's rows if it is a loop that could be in a band, else 0.
func bandLanes(l *Loop, minTile int) int32 {
	if l == nil || int(l.Counts[0]) < 2*minTile || slices.Min(l.Counts) != slices.Max(l.Counts) {
		return 0
	}
	return l.Counts[0]
}

// aligned reports whether each row of a is one of a grid of rows that never
// overlap in part.
func (b *band) aligned(a Access) bool {
	return a.Stride == 1 && !slices.ContainsFunc(a.Offsets, func(first int32) bool { return first%b.lanes != 0 })
}

// admits reports whether l can be the band's next loop. A buffer that the band
// writes and then reads must be touched only by whole rows, even after the read:
// where the workers' updates meet, they are put off until the band has ended.
func (b *band) admits(l *Loop) bool {
	writesAcross := func(buf BufferID) bool {
		return some(Outputs(l), func(a Access) bool { return a.Buf == buf && !b.aligned(a) })
	}
	for a := range Inputs(l) {
		byRows, written := b.written[a.Buf]
		if b.waiting[a.Buf] || written && (!byRows || !b.aligned(a) || writesAcross(a.Buf)) {
			return false
		}
	}
	return !some(Outputs(l), func(a Access) bool { return b.reread[a.Buf] && !b.aligned(a) })
}

func (b *band) add(l *Loop) {
	b.loops = append(b.loops, l)
	for a := range Inputs(l) {
		if _, written := b.written[a.Buf]; written {
			b.reread[a.Buf] = true
		}
	}
	for a := range Outputs(l) {
		byRows, written := b.written[a.Buf]
		b.written[a.Buf] = b.aligned(a) && (byRows || !written)
	}
}

// defers puts a statement after the band if it cannot go before.
func (b *band) defers(s Stmt) bool {
	waits := some(Inputs(s), func(a Access) bool {
		_, written := b.written[a.Buf]
		return written || b.waiting[a.Buf]
	})
	if waits {
		for out := range Outputs(s) {
			b.waiting[out.Buf] = true
		}
		b.later = append(b.later, s)
	}
	return waits
}

// appendBand appends a band, which may be nil: in shares and tiles if those pay,
// and else as it was. For each buffer, users is how many accesses the program has to it.
func (p *Program) appendBand(b *band, users []int, budget *tileBudget) {
	if b == nil {
		return
	}
	t, size, workers := p.For(), b.lanes, int32(p.workersFor(b.loops...))
	if rows := b.reusedRows(); rows > 0 {
		size = budget.spend(p, b, int32(max(t.CacheCells/rows, t.MinTileLanes)))
	}
	fitsCache := workers == 1 && size > b.lanes/2
	tooShort := int(b.lanes/workers) < max(t.MinTileLanes, t.Grain) // divide then deals out whole rows
	if fitsCache || tooShort {
		for _, l := range b.loops {
			p.Append(l)
		}
		p.Stmts = append(p.Stmts, b.later...)
		return
	}
	locals, parts := b.locals(p, users), make([][]*Loop, workers)
	edge := func(k int) int32 {
		return int32(int64(b.lanes)*int64(k)/int64(workers)) / int32(t.Grain) * int32(t.Grain)
	}
	for k := range parts {
		end := b.lanes
		if k+1 < len(parts) {
			end = edge(k + 1)
		}
		parts[k] = b.tiles(p, edge(k), end, size, locals)
	}
	loops := parts[0]
	if workers > 1 {
		loops = p.appendParts(parts)
	}
	for _, l := range loops {
		p.Append(l)
	}
	p.Stmts = append(p.Stmts, b.later...)
}

// tiles returns the band's loops for the lanes from first up to end, tile after
// tile. The tiles are of about equal length, which is at most size rounded up to
// the target's Grain, and each has its own copy of the local buffers.
func (b *band) tiles(p *Program, first, end, size int32, locals []BufferID) (loops []*Loop) {
	ceilDiv, grain := func(a, b int32) int32 { return (a + b - 1) / b }, int32(p.For().Grain)
	size = ceilDiv(ceilDiv(end-first, ceilDiv(end-first, size)), grain) * grain
	for ; first < end; first += size {
		own := make(map[BufferID]BufferID)
		for _, buf := range locals {
			small := p.Buffers[buf]
			small.Len = small.Len / int(b.lanes) * int(size)
			own[buf] = p.NewBuffer(small)
		}
		for _, l := range b.loops {
			loops = append(loops, b.tileOf(l, first, min(size, end-first), size, own))
		}
	}
	return loops
}

// A tileBudget bounds the memory of tiles. Each repeats its band's rows, and those
// of overlapping windows could then far outweigh the arrays. So the tiles of a
// program may take a few megabytes, and a share of the arrays that they work on.
type tileBudget struct {
	bytes   int64
	counted []bool // by buffer
}

const (
	baseTileBytes    = 16 << 20
	tileBytesPerCell = 2
)

// spend returns the fewest lanes, from size up, that a tile of the band can have.
func (t *tileBudget) spend(p *Program, b *band, size int32) int32 {
	var each int64
	for _, l := range b.loops {
		each += tableBytes(l)
		for a := range Accesses(l) {
			if !t.counted[a.Buf] {
				t.counted[a.Buf] = true
				t.bytes += tileBytesPerCell * int64(p.Buffers[a.Buf].Len)
			}
		}
	}
	size = max(size, int32(int64(b.lanes)/max(t.bytes/each, 1)))
	if tiles := int64(b.lanes / size); tiles > 1 {
		t.bytes -= tiles * each
	}
	return size
}

// reusedRows returns the number of rows of cells that the band touches more than once.
func (b *band) reusedRows() (n int) {
	type row struct {
		buf   BufferID
		first int32
	}
	touches := make(map[row]int)
	for _, l := range b.loops {
		for a := range Accesses(l) {
			for i := 0; i < len(a.Offsets) && a.Stride == 1; i++ {
				r := row{a.Buf, a.Offsets[i]}
				touches[r]++
				if touches[r] == 2 {
					n++
				}
			}
		}
	}
	return n
}

// locals returns the temporaries that only the band uses, and only by whole rows.
func (b *band) locals(p *Program, users []int) []BufferID {
	inside := make(map[BufferID]int)
	for _, l := range b.loops {
		for a := range Accesses(l) {
			if b.aligned(a) {
				inside[a.Buf]++
			}
		}
	}
	maps.DeleteFunc(inside, func(buf BufferID, n int) bool { return n != users[buf] || p.Buffers[buf].Role != Temp })
	return slices.Sorted(maps.Keys(inside))
}

// tileOf returns l for some lanes of each row, with its own temporaries, whose rows have size cells.
func (b *band) tileOf(l *Loop, first, count, size int32, own map[BufferID]BufferID) *Loop {
	pieces := make([]piece, len(l.Counts))
	for r := range pieces {
		pieces[r] = piece{int32(r), first, count, r*int(b.lanes) + int(first)}
	}
	tile := l.part(pieces)
	return tile.reshaped(tile.Counts, func(a Access) Access {
		buf, ok := own[a.Buf]
		if !ok {
			return a
		}
		for r, cell := range a.Offsets {
			a.Offsets[r] = cell / b.lanes * size
		}
		return Access{buf, Strided(tile.Counts, a.Offsets, 1)}
	})
}
