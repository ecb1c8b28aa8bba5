package loop

import (
	"slices"

	"github.com/ad/ad/internal/vm"
)

// initialise gives each cell its Fill before it is first updated or read. Where
// the first update meets each cell once, it becomes a store instead.
func (p *Program) initialise() {
	in := initialiser{p, make([]bitmap, len(p.Buffers))}
	loops := p.Loops
	p.Loops = make([]*Loop, 0, len(loops))
	for _, l := range loops {
		if l.Parts == nil {
			p.Append(in.prepare(l))
			continue
		}
		for k, part := range l.Parts {
			l.Parts[k] = in.prepare(part)
		}
		p.Append(l)
	}
	for id, b := range p.Buffers {
		if b.Role == Output {
			in.fill(BufferID(id), 0, int32(b.Len))
		}
	}
}

// prepare appends the fills that l needs, and returns l with its first updates as stores.
func (in *initialiser) prepare(l *Loop) *Loop {
	for a := range l.Inputs {
		in.need(a, l.Counts)
	}
	// The builder has merged the updates that straight-line code makes to one cell.
	apart := l.Form == vm.Once && !slices.ContainsFunc(l.Writes, func(w Write) bool { return w.Dynamic })
	changed := l
	for i, w := range l.Writes {
		if w.Mode == vm.Store && !w.Dynamic && (l.Call == nil || !l.Call.Sparse) {
			continue
		}
		if w.Mode != vm.AddTo || !w.injective || !in.all(w.Access, l.Counts, false) || !apart && l.crowds(i) {
			in.needWrite(l, i)
			continue
		}
		if changed == l {
			copied := *l
			copied.Writes, changed = slices.Clone(l.Writes), &copied
		}
		changed.Writes[i].Mode = vm.Store
	}
	for a := range l.Outputs {
		if known := in.known(a.Buf); known != nil {
			a.runs(rowsOf(l, a), func(lo, hi int32) bool { known.set(lo, hi); return true })
		}
	}
	return changed
}

// crowds reports whether another write of l may meet write i.
func (l *Loop) crowds(i int) bool {
	for j, w := range l.Writes {
		if j != i && w.mayOverlap(l.Writes[i].Access) {
			return true
		}
	}
	return false
}

type initialiser struct {
	p       *Program
	written []bitmap
}

// known returns the cells of a buffer that hold a value, nil if all always do.
func (in *initialiser) known(id BufferID) bitmap {
	if b := &in.p.Buffers[id]; in.written[id] == nil && (b.Role == Temp || b.Role == Output) {
		in.written[id] = newBitmap(b.Len)
	}
	return in.written[id]
}

// all reports whether every cell of a holds a value, or whether none does.
func (in *initialiser) all(a Access, counts []int32, hold bool) bool {
	known := in.known(a.Buf)
	if known == nil {
		return hold
	}
	return known.find(a.Lo, a.Hi, !hold) == a.Hi ||
		counts != nil && a.runs(counts, func(lo, hi int32) bool { return known.find(lo, hi, !hold) == hi })
}

func (in *initialiser) need(a Access, counts []int32) {
	if !in.all(a, counts, true) {
		in.fill(a.Buf, a.Lo, a.Hi)
	}
}

// needWrite is need for write i of l. In a vector loop, one fill serves the later
// writes that overlap it too.
func (in *initialiser) needWrite(l *Loop, i int) {
	w := l.Writes[i]
	if in.all(w.Access, l.Counts, true) {
		return
	}
	lo, hi := w.Lo, w.Hi
	for _, other := range l.Writes[i:] {
		if l.Form == vm.Vector && other.mayOverlap(w.Access) {
			lo, hi = min(lo, other.Lo), max(hi, other.Hi)
		}
	}
	in.fill(w.Buf, lo, hi)
}

// fill appends a loop that fills the cells in [lo, hi) that hold no value.
func (in *initialiser) fill(id BufferID, lo, hi int32) {
	known := in.known(id)
	var counts, offsets []int32
	for first := known.find(lo, hi, false); first < hi; {
		end := known.find(first, hi, true)
		counts, offsets = append(counts, end-first), append(offsets, first)
		first = known.find(end, hi, false)
	}
	if counts == nil {
		return
	}
	known.set(lo, hi)
	b := in.p.NewBuilder(vm.Vector, counts)
	b.Write(Access{id, Strided(counts, offsets, 1)}, vm.Store, b.Const(in.p.Buffers[id].Fill))
	in.p.Append(b.Finish())
}

// rowsOf returns the rows of an access of l. Each of a call's has its own.
func rowsOf(l *Loop, a Access) []int32 {
	if l.Call != nil {
		return []int32{a.Hi - a.Lo}
	}
	return l.Counts
}
