// Package sparse finds a matrix from few products with it: it colours the
// pattern of the entries, and says where each of them turns up. It also has the sets
// and tables by which patterns are found, and finds a matrix from a tape's graph.
package sparse

import "slices"

// A Pattern is the places of a matrix's entries, in compressed-row form.
type Pattern struct {
	Cols  int
	Start []int32 // where each row starts in Index, and then where the last ends
	Index []int32 // the column of each entry, ascending within a row
}

// Rows returns the number of rows.
func (p *Pattern) Rows() int { return len(p.Start) - 1 }

// Row returns the columns of the entries in row i.
func (p *Pattern) Row(i int) []int32 { return p.Index[p.Start[i]:p.Start[i+1]] }

// Equal reports whether p and q are the same pattern.
func (p *Pattern) Equal(q *Pattern) bool {
	return p == q || p.Cols == q.Cols && slices.Equal(p.Start, q.Start) && slices.Equal(p.Index, q.Index)
}

// widest returns the most entries that a row has.
func (p *Pattern) widest() (most int) {
	for i := range p.Rows() {
		most = max(most, len(p.Row(i)))
	}
	return most
}

// grouped returns the pattern whose row k lists the positions that have key k.
func grouped(keys []int32, rows int) *Pattern {
	p := &Pattern{Cols: len(keys), Start: make([]int32, rows+1), Index: make([]int32, len(keys))}
	for _, k := range keys {
		p.Start[k+1]++
	}
	for k := range rows {
		p.Start[k+1] += p.Start[k]
	}
	next := slices.Clone(p.Start)
	for i, k := range keys {
		p.Index[next[k]] = int32(i)
		next[k]++
	}
	return p
}

// rowOfEach returns the row of each entry.
func (p *Pattern) rowOfEach() []int32 {
	rows := make([]int32, 0, len(p.Index))
	for i := range p.Rows() {
		for range p.Row(i) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

func (p *Pattern) transposed() *Pattern {
	t, rows := grouped(p.Index, p.Cols), p.rowOfEach()
	for k, entry := range t.Index {
		t.Index[k] = rows[entry]
	}
	t.Cols = p.Rows()
	return t
}

// Symmetrised returns the union of a square pattern and its transpose.
func (p *Pattern) Symmetrised() *Pattern {
	t := p.transposed()
	s := &Pattern{Cols: p.Cols, Start: make([]int32, 1, len(p.Start)), Index: make([]int32, 0, len(p.Index))}
	for i := range p.Rows() {
		s.Index = merge(s.Index, p.Row(i), t.Row(i))
		s.Start = append(s.Start, int32(len(s.Index)))
	}
	return s
}

// merge appends the union of two ascending lists to dst.
func merge(dst, a, b []int32) []int32 {
	for len(a) > 0 && len(b) > 0 {
		least := min(a[0], b[0])
		if a[0] == least {
			a = a[1:]
		}
		if b[0] == least {
			b = b[1:]
		}
		dst = append(dst, least)
	}
	return append(append(dst, a...), b...)
}
