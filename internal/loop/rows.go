package loop

import "slices"

// clone returns a copy of l whose reads and writes can be changed.
func (l *Loop) clone() *Loop {
	c := *l
	c.Reads, c.Writes = slices.Clone(l.Reads), slices.Clone(l.Writes)
	return &c
}

// reshaped returns l with other rows, and with f of each read and write. It leaves
// the carries as they are, so a loop that has some must keep its rows.
func (l *Loop) reshaped(counts []int32, f func(Access) Access) *Loop {
	c := l.clone()
	c.Counts = counts
	for i, a := range l.Reads {
		c.Reads[i] = f(a)
	}
	for i, w := range l.Writes {
		c.Writes[i].Access = f(w.Access)
	}
	return c
}

// A piece is some consecutive lanes of a row.
type piece struct {
	row, first, count int32
	lane              int // the position of the first in the whole loop
}

func countsOf(pieces []piece) []int32 {
	counts := make([]int32, len(pieces))
	for r, piece := range pieces {
		counts[r] = piece.count
	}
	return counts
}

// part returns the loop that has a row for each piece of l.
func (l *Loop) part(pieces []piece) *Loop {
	counts := countsOf(pieces)
	return l.reshaped(counts, func(a Access) Access {
		cells := make([]int32, 0, len(pieces))
		for _, piece := range pieces {
			if a.Cells != nil {
				cells = append(cells, a.Cells[piece.lane:][:piece.count]...)
			} else {
				cells = append(cells, a.Offsets[piece.row]+piece.first*a.Stride)
			}
		}
		switch {
		case a.Dynamic:
			return Access{a.Buf, &Pattern{Offsets: cells, Dynamic: true, Lo: a.Lo, Hi: a.Hi}}
		case a.Cells != nil:
			return Access{a.Buf, Listed(counts, cells)}
		}
		return Access{a.Buf, Strided(counts, cells, a.Stride)}
	})
}

// rows returns the loop over some rows of l.
func (l *Loop) rows(rows []int32) *Loop {
	starts := Packed(l.Counts, 0).Offsets
	pieces := make([]piece, len(rows))
	for i, r := range rows {
		pieces[i] = piece{r, 0, l.Counts[r], int(starts[r])}
	}
	return l.part(pieces)
}

// refines reports whether the rows fine are the rows coarse cut into pieces.
func refines(fine, coarse []int32) bool {
	for _, n := range coarse {
		for ; n > 0 && len(fine) > 0; fine = fine[1:] {
			n -= fine[0]
		}
		if n != 0 {
			return false
		}
	}
	return len(fine) == 0
}

// refined returns l with rows that refine its own.
func (l *Loop) refined(counts []int32) *Loop {
	if len(counts) == len(l.Counts) {
		return l
	}
	return l.reshaped(counts, func(a Access) Access { return Access{a.Buf, a.refined(l.Counts, counts)} })
}
