package sparse

import (
	"math"
	"math/bits"
	"slices"
)

// A Scheme recovers a matrix from its products with a few directions, each a
// vector of zeros and ones. It is immutable.
type Scheme struct {
	Rows, Cols int
	Directions int
	ByRows     bool // the products are with the transposed matrix
	// If Bordered is set, a direction has a part for the columns and then one for the rows.
	// Its product is that of the matrix with the first, and then of the transpose with the second.
	Bordered bool
	Pattern  *Pattern // nil if the matrix is dense, and so in row-major order

	colours []int32 // by element of a direction, which direction is 1 there; Directions if none is
	// By entry, the direction whose product holds it, and the place in that.
	directions, places []int32
}

// Dense returns the scheme with a direction for each row or else each column.
func Dense(rows, cols int, byRows bool) Scheme {
	if byRows {
		return Scheme{Rows: rows, Cols: cols, Directions: rows, ByRows: true}
	}
	return Scheme{Rows: rows, Cols: cols, Directions: cols}
}

// Colours gives each column of p a colour that no other in any of its rows has,
// and returns the number of colours too.
func Colours(p *Pattern) (colours []int32, count int) { return colourRows(p.transposed()) }

func colourRows(p *Pattern) (colours []int32, count int) {
	colours = slices.Repeat([]int32{uncoloured}, p.Rows())
	return colours, colour(colours, 0, p, func(int32) bool { return false })
}

// General returns a scheme for any pattern. Columns that share no row share a
// direction, or the other way round if that promises fewer.
func General(p *Pattern) Scheme {
	s, t := Scheme{Rows: p.Rows(), Cols: p.Cols, Pattern: p}, p.transposed()
	seeded, read := p.Index, p.rowOfEach()
	if s.ByRows = t.widest() < p.widest(); s.ByRows {
		t, seeded, read = p, read, seeded
	}
	s.colours, s.Directions = colourRows(t)
	s.directions, s.places = make([]int32, len(seeded)), read
	for k, j := range seeded {
		s.directions[k] = s.colours[j]
	}
	return s
}

// Border returns a scheme for a pattern that has both full rows and full columns, for
// which [General] would need a direction for each of one or the other. Each full row is
// read from a product with the transpose, and the other rows by colouring the columns.
// It reports false unless that promises several times fewer directions, as given by gain.
func Border(p *Pattern, gain int) (Scheme, bool) {
	full, directions := p.fullest()
	t := p.transposed()
	if gain*directions >= min(p.widest(), t.widest()) {
		return Scheme{}, false
	}
	s := Scheme{Rows: p.Rows(), Cols: p.Cols, Bordered: true, Pattern: p}
	s.colours = slices.Repeat([]int32{uncoloured}, s.Cols+s.Rows)
	columns, rows := s.colours[:s.Cols], s.colours[s.Cols:]
	for c, i := range full {
		rows[i] = int32(c)
	}
	s.Directions = max(len(full), colour(columns, 0, t, func(i int32) bool { return rows[i] != uncoloured }))
	s.directions, s.places = make([]int32, len(p.Index)), p.rowOfEach()
	for k, j := range p.Index {
		if s.directions[k] = rows[s.places[k]]; s.directions[k] == uncoloured {
			s.directions[k] = columns[j]
		} else {
			s.places[k] = int32(s.Rows) + j
		}
	}
	for i, c := range rows {
		if c == uncoloured {
			rows[i] = int32(s.Directions)
		}
	}
	return s, true
}

// Symmetric returns a scheme for a symmetric matrix and pattern. A full row would give every
// column a direction of its own, so the fullest are read from their columns instead.
func Symmetric(p *Pattern) Scheme {
	s := Scheme{Rows: p.Cols, Cols: p.Cols, Pattern: p}
	colours := slices.Repeat([]int32{uncoloured}, p.Cols)
	full, _ := p.fullest()
	for c, j := range full {
		colours[j] = int32(c)
	}
	isFull := func(i int32) bool { return colours[i] != uncoloured && int(colours[i]) < len(full) }
	s.Directions = colour(colours, len(full), p, isFull)
	directions, read := make([]int32, len(p.Index)), p.rowOfEach()
	for k, j := range p.Index {
		if i := read[k]; isFull(i) {
			read[k], j = j, i
		}
		directions[k] = colours[j]
	}
	s.colours, s.directions, s.places = colours, directions, read
	return s
}

// fullest returns the rows to set apart, so that their number and the width of
// the others have the least sum, and that sum.
func (p *Pattern) fullest() (rows []int32, sum int) {
	widths := make([]int32, p.Rows())
	for i := range widths {
		widths[i] = int32(len(p.Row(i)))
	}
	order := grouped(widths, p.Cols+1).Index
	slices.Reverse(order)
	best, least := len(order), len(order)
	for k, i := range order {
		if cost := k + int(widths[i]); cost < least {
			best, least = k, cost
		}
	}
	return order[:best], least
}

const uncoloured = -1

// colour gives each uncoloured row of p the lowest colour, from first on, that no
// row has with which it shares a column that is not ignored. It returns the
// number of colours. Each pass gives out 64, as the bits of a word.
func colour(colours []int32, first int, p *Pattern, ignored func(col int32) bool) int {
	taken := make([]uint64, p.Cols)
	for count := first; ; first += 64 {
		left := false
		for i := range colours {
			if colours[i] != uncoloured {
				continue
			}
			var near uint64
			for _, j := range p.Row(i) {
				if near |= taken[j]; near == math.MaxUint64 {
					break
				}
			}
			c := bits.TrailingZeros64(^near)
			if c == 64 {
				left = true
				continue
			}
			colours[i], count = int32(first+c), max(count, first+c+1)
			for _, j := range p.Row(i) {
				if !ignored(j) {
					taken[j] |= 1 << c
				}
			}
		}
		if !left {
			return count
		}
		clear(taken)
	}
}

// Len returns the number of entries.
func (s *Scheme) Len() int {
	if s.Pattern == nil {
		return s.Rows * s.Cols
	}
	return len(s.Pattern.Index)
}
