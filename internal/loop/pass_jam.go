package loop

import (
	"cmp"
	"slices"
)

const jamWidth = 4 // rows in one pass

// jam makes small loops take several rows in one pass where those share a run
// of cells, as the rows of a matrix product do. The run is then loaded, or
// updated, once for all of them. A large body is not held up by memory.
func (p *Program) jam() {
	t := p.For()
	for _, s := range p.takeStmts() {
		var jammed, rest []int32
		l := loopOf(s, Vector)
		if l != nil && len(l.Counts) >= jamWidth && l.work() <= t.MaxJamWork && l.Lanes() >= t.MinJamLanes {
			jammed, rest = l.jammable()
		}
		if len(jammed) <= len(rest) {
			p.Append(s)
			continue
		}
		var b *Builder
		for k := range jamWidth {
			var rows []int32
			for i := k; i < len(jammed); i += jamWidth {
				rows = append(rows, jammed[i])
			}
			part := l.rows(rows)
			if b == nil {
				b = p.NewBuilder(Vector, part.Counts)
			}
			b.rewrite(part.Writes, b.inline(part, nil))
		}
		p.Append(b.Finish())
		if rest != nil {
			p.Append(l.rows(rest))
		}
	}
}

// jammable returns the rows that can be taken jamWidth at a time, in that order,
// and the others. It goes by the access that lets the most be taken; an update
// is worth two loads.
func (l *Loop) jammable() (jammed, rest []int32) {
	best := 0
	try := func(a Access, worth int) {
		if a.Stride == 0 || a.injective || a.Buf == NoBuffer {
			return
		}
		compare := func(r, s int32) int { return cmp.Or(int(a.Offsets[r]-a.Offsets[s]), int(l.Counts[r]-l.Counts[s])) }
		var order, fours, others []int32
		for r := range l.Counts {
			order = append(order, int32(r))
		}
		for slices.SortStableFunc(order, compare); len(order) > 0; {
			if len(order) >= jamWidth && compare(order[0], order[jamWidth-1]) == 0 {
				fours, order = append(fours, order[:jamWidth]...), order[jamWidth:]
			} else {
				others, order = append(others, order[0]), order[1:]
			}
		}
		if worth*len(fours) > best {
			best, jammed, rest = worth*len(fours), fours, others
		}
	}
	irregular := func(a Access) bool { return a.Cells != nil || a.Dynamic }
	if slices.ContainsFunc(l.Reads, irregular) || slices.ContainsFunc(l.Writes, func(w Write) bool { return irregular(w.Access) }) {
		return nil, nil
	}
	for _, w := range l.Writes {
		try(w.Access, 2)
	}
	for _, a := range l.Reads {
		try(a, 1)
	}
	return jammed, rest
}
