package cholesky

import (
	"math"

	"github.com/ad/ad/internal/kernel"
)

// A Factor is a matrix and then, in its place, its Cholesky factor. One goroutine
// may use it at a time.
type Factor struct {
	// Cells is for the caller to fill with the matrix, as [Analysis.Cell] says.
	// The cells that no entry has must be zero.
	Cells []float64

	a *Analysis

	// A finished supernode waits in a list for the next one that it updates, which
	// is the one that has its row number done as a column.
	waiting, next, done []int32

	place            []int32 // of each row in the current supernode
	places           []int32 // there, of the rows of the one that updates it
	product, scratch []float64
	vector           []float64
}

// NewFactor returns a factor that works in the given cells, which are [Analysis.Cells]
// many. The caller may supply them later instead.
func (a *Analysis) NewFactor(cells []float64) *Factor {
	n, nodes := len(a.variable), len(a.nodes)
	return &Factor{
		Cells: cells, a: a,
		waiting: make([]int32, nodes), next: make([]int32, nodes), done: make([]int32, nodes),
		place: make([]int32, n), places: make([]int32, a.tallest), vector: make([]float64, n),
		product: make([]float64, maxWidth*a.tallest), scratch: make([]float64, kernel.Scratch(maxWidth, a.tallest, maxWidth)),
	}
}

// Factorise replaces the matrix by its factor. It reports false if the matrix is
// not positive definite, or a pivot is no larger than the rounding error in it.
// An infinite diagonal entry takes its variable out of the system, and solutions
// have 0 there.
func (f *Factor) Factorise() bool {
	for k := range f.waiting {
		f.waiting[k] = none
	}
	for k := range f.a.nodes {
		s := &f.a.nodes[k]
		block, height := s.block(f.Cells), len(s.rows)
		diagonal := f.vector[:s.width]
		for j := range diagonal {
			diagonal[j] = block[j*height+j]
		}
		for i, row := range s.rows {
			f.place[row] = int32(i)
		}
		for d := f.waiting[k]; d != none; {
			next := f.next[d]
			f.wait(d, f.update(s, &f.a.nodes[d], int(f.done[d])))
			d = next
		}
		if !f.factoriseBlock(block, height, diagonal) {
			return false
		}
		f.wait(int32(k), s.width)
	}
	return true
}

// wait queues supernode k, whose first done rows have made their updates.
func (f *Factor) wait(k int32, done int) {
	if rows := f.a.nodes[k].rows; done < len(rows) {
		target := f.a.nodeOf[rows[done]]
		f.done[k], f.next[k], f.waiting[target] = int32(done), f.waiting[target], k
	}
}

// update subtracts from s the product of d's rows, from the given one on, with
// those of them that are columns of s. It returns where the latter end.
func (f *Factor) update(s, d *supernode, from int) int {
	rows, columns := d.rows[from:], 0
	places := f.places[:len(rows)]
	for i, row := range rows {
		places[i] = f.place[row]
		if int(places[i]) < s.width {
			columns++
		}
	}
	cells, stride := d.block(f.Cells)[from:], len(d.rows)
	kernel.Product(f.product, kernel.Matrix{Data: cells, RowStride: 1, ColStride: stride},
		kernel.Matrix{Data: cells, RowStride: stride, ColStride: 1}, columns, len(rows), d.width, false, f.scratch)

	block := s.block(f.Cells)
	for j := range columns {
		column, product := block[int(places[j])*len(s.rows):], f.product[j*len(rows):][j:len(rows)]
		for i, place := range places[j:][:len(product)] {
			column[place] -= product[i]
		}
	}
	return from + columns
}

// panelWidth is how many columns of a supernode are updated by one product.
const panelWidth = 6

// factoriseBlock factorises a supernode that has had all its updates, given its
// diagonal before those.
func (f *Factor) factoriseBlock(block []float64, height int, diagonal []float64) bool {
	for first := 0; first < len(diagonal); first += panelWidth {
		width, rows := min(panelWidth, len(diagonal)-first), height-first
		if first > 0 {
			kernel.Product(f.product, kernel.Matrix{Data: block[first:], RowStride: 1, ColStride: height},
				kernel.Matrix{Data: block[first:], RowStride: height, ColStride: 1}, width, rows, first, false, f.scratch)
		}
		for j := first; j < first+width; j++ {
			column := block[j*height:][j:height]
			if first > 0 {
				kernel.AddScaled(column, column, -1, f.product[(j-first)*(rows+1):])
			}
			for k := first; k < j; k++ {
				kernel.AddScaled(column, column, -block[k*height+j], block[k*height+j:])
			}
			pivot := column[0]
			if !(pivot > 0 && pivot >= lostPivot*diagonal[j]) {
				return false
			}
			root := math.Sqrt(pivot)
			column[0] = root
			scale := 1 / root
			for i := 1; i < len(column); i++ {
				column[i] *= scale
			}
		}
	}
	return true
}

// lostPivot is the share of its diagonal entry below which a pivot counts as rounding error.
const lostPivot = 0x1p-48

// Solve replaces b by the solution x of A·x = b, after a successful Factorise.
func (f *Factor) Solve(b []float64) {
	x := f.vector
	for k, i := range f.a.variable {
		x[k] = b[i]
	}
	for k := range f.a.nodes {
		s := &f.a.nodes[k]
		block, local := s.block(f.Cells), f.gather(s)
		for j := range s.width {
			column := block[j*len(local):][:len(local)]
			local[j] /= column[j]
			kernel.AddScaled(local[j+1:], local[j+1:], -local[j], column[j+1:])
		}
		for i, row := range s.rows {
			x[row] = local[i]
		}
	}
	for k := len(f.a.nodes) - 1; k >= 0; k-- {
		s := &f.a.nodes[k]
		block, local := s.block(f.Cells), f.gather(s)
		for j := s.width - 1; j >= 0; j-- {
			column := block[j*len(local):][:len(local)]
			local[j] = (local[j] - kernel.Dot(local[j+1:], column[j+1:])) / column[j]
		}
		copy(x[s.first:], local[:s.width])
	}
	for k, i := range f.a.variable {
		b[i] = x[k]
	}
}

// gather returns a copy of the elements of f.vector at the rows of s.
func (f *Factor) gather(s *supernode) []float64 {
	local := f.product[:len(s.rows)]
	for i, row := range s.rows {
		local[i] = f.vector[row]
	}
	return local
}
