package loop

import (
	"cmp"
	"slices"
)

// initialise gives each cell its Fill before it is first updated or read. Where
// the first update meets each cell once, it becomes a store instead.
func (p *Program) initialise() {
	in := initialiser{p: p, written: make([]bitmap, len(p.Buffers))}
	for _, s := range p.takeStmts() {
		previous := max(len(p.Stmts)-1, 0)
		s = in.prepare(s)
		in.insertFew(previous)
		p.Append(s)
	}
	for id, b := range p.Buffers {
		if b.Role == Output {
			in.fill(BufferID(id), 0, int32(b.Len))
		}
	}
	in.insertFew(len(p.Stmts))
}

type initialiser struct {
	p       *Program
	written []bitmap // by buffer
	few     *Builder // the fills of a few cells each that the statement in hand needs
	// Within a Parallel, listFor returns the statements that a buffer's fill is to join.
	listFor func(BufferID) *[]Stmt
}

// insertFew puts the small fills at a position. They go a statement early, as a
// vector load must wait until a narrower store to its cells has reached the cache.
func (in *initialiser) insertFew(at int) {
	if in.few != nil {
		in.p.Stmts, in.few = slices.Insert(in.p.Stmts, at, Stmt(in.few.Finish())), nil
	}
}

// prepare appends the fills that s needs, and returns s with its first updates as stores.
func (in *initialiser) prepare(s Stmt) Stmt {
	switch s := s.(type) {
	case *Loop:
		return in.prepareLoop(s)
	case *Parallel:
		return in.prepareParts(s)
	}
	for a := range Inputs(s) {
		in.need(a, nil)
	}
	for a := range Outputs(s) {
		if _, hasGaps := s.(*Each); hasGaps {
			in.need(a, nil)
		} else if known := in.known(a.Buf); known != nil {
			known.set(a.Lo, a.Hi)
		}
	}
	return s
}

// prepareParts has each part fill the buffers that no other touches.
func (in *initialiser) prepareParts(s *Parallel) *Parallel {
	const several = -1
	users := make(map[BufferID]int)
	for k, part := range s.Parts {
		for a := range Accesses(&Parallel{[][]Stmt{part}}) {
			if user, ok := users[a.Buf]; ok && user != k {
				users[a.Buf] = several
			} else {
				users[a.Buf] = k
			}
		}
	}
	prepared := &Parallel{make([][]Stmt, len(s.Parts))}
	for k, part := range s.Parts {
		in.listFor = func(id BufferID) *[]Stmt {
			if users[id] == several {
				return &in.p.Stmts
			}
			return &prepared.Parts[k]
		}
		for _, inner := range part {
			inner = in.prepare(inner)
			prepared.Parts[k] = append(prepared.Parts[k], inner)
		}
	}
	in.listFor = nil
	return prepared
}

func (in *initialiser) prepareLoop(l *Loop) *Loop {
	for a := range Inputs(l) {
		in.need(a, l.Counts)
	}
	prepared, crowded := l, l.crowdedWrites()
	for i, w := range l.Writes {
		switch {
		case w.Mode == Store && !w.Dynamic:
		case w.Mode == AddTo && w.injective && !l.While && !crowded[i] && in.all(w.Access, l.Counts, false):
			if prepared == l {
				prepared = l.clone()
			}
			prepared.Writes[i].Mode = Store
		default:
			in.needWrite(l, i)
		}
	}
	for a := range Outputs(l) {
		if known := in.known(a.Buf); known != nil {
			a.runs(l.Counts, func(lo, hi int32) bool { known.set(lo, hi); return true })
		}
	}
	return prepared
}

// crowdedWrites reports, for each write of l, whether another may meet it.
func (l *Loop) crowdedWrites() []bool {
	crowded, order := make([]bool, len(l.Writes)), make([]int, len(l.Writes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(l.Writes[i].Buf, l.Writes[j].Buf), cmp.Compare(l.Writes[i].Lo, l.Writes[j].Lo))
	})
	furthest := -1 // of the writes so far to this buffer, the one that reaches furthest
	for _, i := range order {
		meets := furthest >= 0 && l.Writes[i].mayOverlap(l.Writes[furthest].Access)
		if meets {
			crowded[i], crowded[furthest] = true, true
		}
		if !meets || l.Writes[i].Hi > l.Writes[furthest].Hi {
			furthest = i
		}
	}
	return crowded
}

// known returns the cells of a buffer that hold a value, nil if all always do.
func (in *initialiser) known(id BufferID) bitmap {
	if b := &in.p.Buffers[id]; in.written[id] == nil && (b.Role == Temp || b.Role == Output) {
		in.written[id] = newBitmap(b.Len)
	}
	return in.written[id]
}

// all reports whether every cell of a holds a value, or whether none does.
// Without counts, it looks at the whole range of a.
func (in *initialiser) all(a Access, counts []int32, hold bool) bool {
	known := in.known(a.Buf)
	if known == nil {
		return hold
	}
	return known.find(a.Lo, a.Hi, !hold) == a.Hi ||
		counts != nil && a.runs(counts, func(lo, hi int32) bool { return known.find(lo, hi, !hold) == hi })
}

// need fills the range of a, unless every cell that a touches holds a value.
func (in *initialiser) need(a Access, counts []int32) {
	if !in.all(a, counts, true) {
		in.fill(a.Buf, a.Lo, a.Hi)
	}
}

// needWrite is need for write i of l. One fill serves the later writes too that
// overlap it in a vector loop, or are its neighbours among the sums of a serial one.
func (in *initialiser) needWrite(l *Loop, i int) {
	w := l.Writes[i]
	if in.all(w.Access, l.Counts, true) {
		return
	}
	lo, hi := w.Lo, w.Hi
	for _, other := range l.Writes[i:] {
		neighbour := l.Form == Serial && other.Buf == w.Buf && other.Mode == w.Mode && w.Uniform() && other.Uniform() &&
			int(max(other.Hi-w.Lo, w.Hi-other.Lo)) <= 2*len(l.Writes)
		if neighbour || l.Form == Vector && other.mayOverlap(w.Access) {
			lo, hi = min(lo, other.Lo), max(hi, other.Hi)
		}
	}
	in.fill(w.Buf, lo, hi)
}

// fill appends a loop that fills the cells in [lo, hi) that hold no value.
func (in *initialiser) fill(id BufferID, lo, hi int32) {
	known := in.known(id)
	counts, offsets := known.runs(lo, hi, false)
	if counts == nil {
		return
	}
	known.set(lo, hi)
	list := &in.p.Stmts
	if in.listFor != nil {
		list = in.listFor(id)
	} else if lanes(counts) <= in.p.For().MaxScalarFill {
		if in.few == nil {
			in.few = in.p.NewBuilder(Once, []int32{1})
		}
		for _, at := range Strided(counts, offsets, 1).laneCells(counts) {
			in.few.Write(Access{id, Cell(at)}, Store, in.few.Const(in.p.Buffers[id].Fill))
		}
		return
	}
	b := in.p.NewBuilder(Vector, counts)
	b.Write(Access{id, Strided(counts, offsets, 1)}, Store, b.Const(in.p.Buffers[id].Fill))
	*list = append(*list, b.Finish())
}
