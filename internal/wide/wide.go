// Package wide sweeps a tape with several seeds at once, one in each lane of a vector.
package wide

// Lanes is the number of seeds in a sweep. Their derivatives at a node fill a cache line.
const Lanes = 8

// A List is the nodes of a tape, as [tape.Tape.Arrays] gives them.
type List struct {
	Counts   []uint32  // by node, its number of edges
	Sources  []uint32  // by edge, an earlier node
	Partials []float64 // by edge
}

// A position is a place between two nodes of a list.
type position struct{ node, edge int }

// A kernel sweeps from a position with the meaning of [forward] or [backward].
type kernel func(cells []float64, l List, from position, work int) position

// chunkWork is how many nodes and edges a kernel takes before it returns to Go, where the
// runtime can stop the goroutine. That is well under a millisecond's worth.
const chunkWork = 1 << 15

// forwardSeed is where a forward sweep starts, in place of 1. A derivative that underflows
// on the way is lost without a sign, whereas one that overflows shows in its rows, so the
// sweep keeps near the top of the range. A power of two changes no digits.
const forwardSeed = 0x1p896

// Jacobian stores in jac, row by row, the derivatives of the given number of nodes from first
// on by the first cols nodes, which must have no edges. It sweeps in the direction that takes
// fewer passes, and works in cells, which must have Lanes elements for each node.
//
// It does not leave out the product of a zero and a partial that is not finite, and going
// forward it overflows at derivatives of about 1e38. A row that either has reached
// is not finite, and any other is right.
func (l List) Jacobian(jac []float64, cols, first, rows int, cells []float64) {
	cells = cells[:Lanes*len(l.Counts)]
	if passes(cols) < passes(rows) {
		l.byColumns(jac, cols, first, rows, cells)
	} else {
		l.byRows(jac, cols, first, rows, cells)
	}
}

func passes(seeds int) int { return (seeds + Lanes - 1) / Lanes }

func (l List) byColumns(jac []float64, cols, first, rows int, cells []float64) {
	zero(cells[:Lanes*cols])
	for col := 0; col < cols; col += Lanes {
		n := min(Lanes, cols-col)
		for k := range n {
			cells[Lanes*(col+k)+k] = forwardSeed
		}
		for at := (position{node: cols}); at.node < len(l.Counts); {
			at = l.chunk(fastForward, forward, cells, at, l.Counts[at.node])
		}
		for i := range rows {
			block := jac[i*cols+col:][:n]
			for k, d := range cellsOf(cells, first+i)[:n] {
				block[k] = d / forwardSeed
			}
		}
		clear(cells[Lanes*col:][:Lanes*n])
	}
}

func (l List) byRows(jac []float64, cols, first, rows int, cells []float64) {
	zero(cells)
	for row := 0; row < rows; row += Lanes {
		n := min(Lanes, rows-row)
		for k := range n {
			cells[Lanes*(first+row+k)+k] = 1
		}
		for at := (position{len(l.Counts), len(l.Sources)}); at.node > 0; {
			at = l.chunk(fastBackward, backward, cells, at, l.Counts[at.node-1])
		}
		block := jac[row*cols:][:n*cols]
		for j := range cols {
			input := (*[Lanes]float64)(cells[Lanes*j:])
			for k, d := range input[:n] {
				block[k*cols+j] = d
			}
			*input = [Lanes]float64{}
		}
	}
}

// chunk sweeps some nodes, of which the first has so many edges. If that is too
// many for assembly, which cannot be preempted, it is left to the twin in Go.
//
//go:noinline
func (l List) chunk(fast, twin kernel, cells []float64, from position, edges uint32) position {
	if edges >= chunkWork {
		return twin(cells, l, from, int(edges)+1)
	}
	return fast(cells, l, from, chunkWork)
}

// zero clears cells a node at a time, since a single clear cannot be preempted either.
func zero(cells []float64) {
	for node := range len(cells) / Lanes {
		*cellsOf(cells, node) = [Lanes]float64{}
	}
}

// forward sets the cells of each node after a position to the sum over its edges of the
// partial times the cells of the source. It stops before the node that would make the nodes and
// edges done more than work, or at the end, and returns that position.
func forward(cells []float64, l List, at position, work int) position {
	for ; at.node < len(l.Counts); at.node++ {
		n := int(l.Counts[at.node])
		if work -= n + 1; work < 0 {
			break
		}
		var sum [Lanes]float64
		for end := at.edge + n; at.edge < end; at.edge++ {
			addScaled(&sum, l.Partials[at.edge], cellsOf(cells, int(l.Sources[at.edge])))
		}
		*cellsOf(cells, at.node) = sum
	}
	return at
}

// backward takes the nodes before a position, the last first, and stops as forward does. A node
// that has edges and a cell that is not ±0 adds its cells times each edge's partial to
// those of the source. It then clears its own, which leaves them ready for the next pass.
func backward(cells []float64, l List, at position, work int) position {
	for ; at.node > 0; at.node-- {
		n := int(l.Counts[at.node-1])
		if work -= n + 1; work < 0 {
			break
		}
		at.edge -= n
		if own := cellsOf(cells, at.node-1); n > 0 && *own != [Lanes]float64{} {
			for e := at.edge; e < at.edge+n; e++ {
				addScaled(cellsOf(cells, int(l.Sources[e])), l.Partials[e], own)
			}
			*own = [Lanes]float64{}
		}
	}
	return at
}

func cellsOf(cells []float64, node int) *[Lanes]float64 { return (*[Lanes]float64)(cells[Lanes*node:]) }

func addScaled(sum *[Lanes]float64, factor float64, x *[Lanes]float64) {
	for k := range sum {
		sum[k] += factor * x[k]
	}
}
