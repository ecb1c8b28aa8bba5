// Package cholesky factorises sparse symmetric positive definite matrices.
//
// [Analyse] looks at a pattern once. It orders the variables to reduce fill, and
// groups the columns of the factor L into supernodes: runs of columns that share
// their rows, and so can be stored and multiplied as dense blocks. A [Factor] then
// factorises any matrix of that pattern, and allocates nothing.
package cholesky

import (
	"fmt"

	"github.com/ad/ad/tape"
)

// MaxCells is the most numbers that a factor may hold.
const MaxCells = 1 << 28

var errTooLarge = fmt.Errorf("%w: the Cholesky factor would hold more than %d numbers", tape.ErrFull, MaxCells)

// A Graph is the pattern of a symmetric matrix. Element i lists once each j ≠ i
// for which (i, j) is an entry.
type Graph [][]int32

// clone returns a copy whose lists share one allocation.
func (g Graph) clone() Graph {
	total := 0
	for _, list := range g {
		total += len(list)
	}
	all, c := make([]int32, 0, total), make(Graph, len(g))
	for i, list := range g {
		all = append(all, list...)
		c[i] = all[len(all)-len(list) : len(all) : len(all)]
	}
	return c
}

// A marker is a set of small integers that is emptied in constant time.
type marker struct {
	stamps []int
	now    int
}

func newMarker(n int) *marker { return &marker{make([]int, n), 1} }

func (m *marker) clear()           { m.now++ }
func (m *marker) has(i int32) bool { return m.stamps[i] == m.now }

// add reports whether i is new to the set.
func (m *marker) add(i int32) bool {
	isNew := !m.has(i)
	m.stamps[i] = m.now
	return isNew
}

// none stands for the absence of an index.
const none = -1
