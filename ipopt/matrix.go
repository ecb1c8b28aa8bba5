package ipopt

import (
	"errors"

	"github.com/ad/ad"
)

// errOutgrown ends a solve so that it can begin again with a larger pattern.
var errOutgrown = errors.New("the function's comparisons keep adding entries to its sparse derivatives; use ad.Where")

// A matrix hands part of a program's sparse matrix to Ipopt.
//
// Ipopt needs one pattern for a whole solve, but a program's changes with the
// outcomes of its comparisons. So Ipopt is told of every place seen so far.
type matrix struct {
	ad.Sparse
	firstRow  int  // those before it are left out
	lowerOnly bool // as is the upper triangle

	places []place       // of Ipopt's entries
	index  map[place]int // into places
	target []int         // for each of Values, its entry of Ipopt's, or −1
}

type place struct{ row, col int }

// remap follows a change in the program's pattern. It reports whether that added places.
func (m *matrix) remap() (grew bool) {
	known := len(m.places)
	m.target = m.target[:0]
	for i := range m.Rows {
		for _, j := range m.ColIndex[m.RowStart[i]:m.RowStart[i+1]] {
			if i < m.firstRow || m.lowerOnly && j > i {
				m.target = append(m.target, -1)
			} else {
				m.target = append(m.target, m.entry(place{i - m.firstRow, j}))
			}
		}
	}
	return len(m.places) > known
}

// entry returns the number of the entry at p, which it adds if it is new.
func (m *matrix) entry(p place) int {
	k, ok := m.index[p]
	if !ok {
		if m.index == nil {
			m.index = make(map[place]int)
		}
		k, m.places = len(m.places), append(m.places, p)
		m.index[p] = k
	}
	return k
}

// refreshed takes the results of the call that filled m.Sparse.
func (m *matrix) refreshed(changed bool, err error) error {
	if changed && m.remap() && (err == nil || errors.Is(err, ad.ErrDomain)) {
		return errOutgrown
	}
	return err
}

// excuse replaces by 0 each value that is not finite, where Ipopt has no use for it.
func (m *matrix) excuse(unused func(row, col int) bool) {
	for i := range m.Rows {
		for k := m.RowStart[i]; k < m.RowStart[i+1]; k++ {
			if notFinite(m.Values[k]) && unused(i, m.ColIndex[k]) {
				m.Values[k] = 0
			}
		}
	}
}

// store copies the values to Ipopt's entries.
func (m *matrix) store(entries []float64) error {
	clear(entries)
	for k, at := range m.target {
		if at >= 0 {
			entries[at] = m.Values[k]
		}
	}
	return checkFinite(entries)
}
