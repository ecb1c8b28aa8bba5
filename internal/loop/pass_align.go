package loop

// align copies each run of an input that many rows read, if it does not start at a
// whole vector, since loads from there straddle cache lines. NewAdjoint calls it too,
// before it differentiates, so that the adjoint of the run is aligned as well.
func (p *Program) align() {
	type run struct {
		buf    BufferID
		lo, hi int32
	}
	t, rows := p.For(), make(map[run]int)
	// askew reports whether all the rows of l read one long run of an input, from inside a vector.
	askew := func(l *Loop, a Access) bool {
		return a.Stride == 1 && a.Buf != NoBuffer && p.Buffers[a.Buf].Role == Input && int(a.Lo)%t.Lanes != 0 &&
			int(l.Counts[0]) >= t.MinAlignedLanes && l.Lanes() == len(l.Counts)*int(a.Hi-a.Lo)
	}
	for _, s := range p.Stmts {
		if l := loopOf(s, Vector); l != nil {
			for _, a := range l.Reads {
				if askew(l, a) {
					rows[run{a.Buf, a.Lo, a.Hi}] += len(l.Counts)
				}
			}
		}
	}
	if len(rows) == 0 {
		return
	}
	copies := make(map[run]BufferID)
	for _, s := range p.takeStmts() {
		l := loopOf(s, Vector)
		for i := 0; l != nil && i < len(l.Reads); i++ {
			a := l.Reads[i]
			r := run{a.Buf, a.Lo, a.Hi}
			if rows[r] < t.MinAlignedRows || !askew(l, a) {
				continue
			}
			if _, ok := copies[r]; !ok {
				copies[r] = p.NewTemp(int(a.Hi - a.Lo))
				p.Move(copies[r], 0, Store, a.Buf, int(a.Lo), int(a.Hi-a.Lo))
			}
			l = l.clone()
			l.Reads[i], s = Access{copies[r], a.shifted(-a.Lo)}, l
		}
		p.Append(s)
	}
}
