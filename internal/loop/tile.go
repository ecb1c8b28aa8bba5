package loop

import (
	"maps"
	"slices"

	"github.com/ad/ad/internal/vm"
)

const (
	tileCells    = 24 << 10 // that are used again, so that they stay in the second cache
	minTileLanes = 128      // which repays the start of a row
)

// A band is loops whose rows all have one length, and in which a lane depends
// only on the same lane of other rows, as when all are over the rows of a data
// set. It can be run a few lanes at a time, from its first loop to its last, and
// then needs temporaries for only so many.
type band struct {
	lanes   int32
	loops   []*Loop
	later   []*Loop           // those among them that must wait for the whole band
	written map[BufferID]bool // for each buffer that it writes, whether only by whole rows
	waiting map[BufferID]bool // written by the later loops
}

// tile finds the bands, and runs each that would not fit the cache in tiles.
func (p *Program) tile() {
	users := make([]int, len(p.Buffers))
	for _, l := range p.Loops {
		for a := range l.Accesses {
			users[a.Buf]++
		}
	}
	loops := p.Loops
	p.Loops = make([]*Loop, 0, len(loops))
	var b *band
	for _, l := range loops {
		switch n := bandLanes(l); {
		case b != nil && n == b.lanes && b.admits(l):
		case b != nil && n < b.lanes && len(b.later) < maxOpen:
			if !b.defers(l) {
				p.Append(l)
			}
			continue
		default:
			if p.appendBand(b, users); n == 0 {
				b = nil
				p.Append(l)
				continue
			}
			b = &band{lanes: n, written: make(map[BufferID]bool), waiting: make(map[BufferID]bool)}
		}
		b.add(l)
	}
	p.appendBand(b, users)
}

// bandLanes returns the length of l's rows if it could be in a band, else 0.
func bandLanes(l *Loop) int32 {
	if l.Call != nil || l.Form != vm.Vector || l.Counts[0] < 2*minTileLanes || slices.Min(l.Counts) != slices.Max(l.Counts) {
		return 0
	}
	return l.Counts[0]
}

// aligned reports whether each row of a is one of a grid of rows that never
// overlap in part.
func (b *band) aligned(a Access) bool {
	return a.Stride == 1 && !slices.ContainsFunc(a.Offsets, func(first int32) bool { return first%b.lanes != 0 })
}

func (b *band) admits(l *Loop) bool {
	for a := range l.Inputs {
		if byRows, written := b.written[a.Buf]; b.waiting[a.Buf] || written && (!byRows || !b.aligned(a)) {
			return false
		}
	}
	return true
}

func (b *band) add(l *Loop) {
	b.loops = append(b.loops, l)
	for a := range l.Outputs {
		byRows, written := b.written[a.Buf]
		b.written[a.Buf] = b.aligned(a) && (byRows || !written)
	}
}

// defers puts a loop after the band if it cannot go before.
func (b *band) defers(l *Loop) bool {
	for a := range l.Inputs {
		if _, written := b.written[a.Buf]; written || b.waiting[a.Buf] {
			for out := range l.Outputs {
				b.waiting[out.Buf] = true
			}
			b.later = append(b.later, l)
			return true
		}
	}
	return false
}

func (p *Program) appendBand(b *band, users []int) {
	if b == nil {
		return
	}
	locals, rows := b.locals(p, users), b.reusedRows()
	size := b.lanes
	if rows > 0 {
		size = int32(max(tileCells/rows, minTileLanes))
	}
	if size > b.lanes/2 {
		p.Loops = append(append(p.Loops, b.loops...), b.later...)
		return
	}
	tiles := (b.lanes + size - 1) / size
	size = ((b.lanes+tiles-1)/tiles + 15) &^ 15 // even, and whole vectors
	for first := int32(0); first < b.lanes; first += size {
		own := make(map[BufferID]BufferID)
		for _, buf := range locals {
			small := p.Buffers[buf]
			small.Len = small.Len / int(b.lanes) * int(size)
			own[buf] = p.NewBuffer(small)
		}
		for _, l := range b.loops {
			p.Append(b.tileOf(l, first, size, own))
		}
	}
	p.Loops = append(p.Loops, b.later...)
}

// reusedRows returns the number of rows of cells that the band touches more than once.
func (b *band) reusedRows() (n int) {
	type row struct {
		buf   BufferID
		first int32
	}
	touches := make(map[row]int)
	for _, l := range b.loops {
		for a := range l.Accesses {
			for i := 0; i < len(a.Offsets) && a.Stride == 1; i++ {
				if touches[row{a.Buf, a.Offsets[i]}]++; touches[row{a.Buf, a.Offsets[i]}] == 2 {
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
		for a := range l.Accesses {
			if b.aligned(a) {
				inside[a.Buf]++
			}
		}
	}
	maps.DeleteFunc(inside, func(buf BufferID, n int) bool { return n != users[buf] || p.Buffers[buf].Role != Temp })
	return slices.Sorted(maps.Keys(inside))
}

// tileOf returns l for some lanes of each row, with its own temporaries.
func (b *band) tileOf(l *Loop, first, size int32, own map[BufferID]BufferID) *Loop {
	pieces := make([]piece, len(l.Counts))
	for r := range pieces {
		pieces[r] = piece{int32(r), first, min(size, b.lanes-first), r*int(b.lanes) + int(first)}
	}
	tile := l.part(pieces)
	move := func(a *Access) {
		if buf, ok := own[a.Buf]; ok {
			for r, cell := range a.Offsets {
				a.Offsets[r] = cell / b.lanes * size
			}
			*a = Access{buf, Strided(tile.Counts, a.Offsets, 1)}
		}
	}
	for i := range tile.Reads {
		move(&tile.Reads[i])
	}
	for i := range tile.Writes {
		move(&tile.Writes[i].Access)
	}
	return tile
}
