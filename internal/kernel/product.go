package kernel

import "fmt"

// The product is cut up so that each operand is read from the nearest cache
// that can hold it. A strip of a (L1) meets every panel of a block of b (L2),
// and each meeting makes a tile of c (registers).
const (
	stripRows  = 6        // the most rows in a strip of a
	panelCols  = 8        // the columns in a panel of b
	blockDepth = 256      // the most columns in a strip, and rows in a panel
	blockCells = 32 << 10 // the most cells in a block of b
	blockRows  = 528      // the most rows of a that are kept packed

	nearCells = 4 << 10 // a block this small stays in L1 without being packed
)

// Scratch returns how many cells of scratch memory Product needs. The number
// never falls as a size grows, and is at most 212,992 (1.7 MB).
func Scratch(m, n, k int) int {
	return stripsCells(m, k) + panelsCells(n, k)
}

// stripsCells is the room for the packed strips of a, each as large as a panel.
func stripsCells(m, k int) int {
	return ceilDiv(min(m, blockRows), stripRows) * panelCols * min(k, blockDepth)
}

// panelsCells is the room for a packed block of b.
func panelsCells(n, k int) int {
	return min(ceilDiv(min(n, blockCells), panelCols)*panelCols*min(k, blockDepth), blockCells)
}

// Product sets the dense row-major m×n matrix c to a·b, where a is m×k and b is
// k×n, or adds a·b to it if add is set. Otherwise the old contents of c do not
// matter, and those of scratch never do. Neither may overlap another argument.
//
// Product is fast when each of a and b has a stride of 1. The bits of the
// result depend on the sizes, the values and the instruction set, but not on
// strides or alignment. It panics if a size or a stride is negative, or a slice
// is too short.
func Product(c []float64, a, b Matrix, m, n, k int, add bool, scratch []float64) {
	dst := &Matrix{c, n, 1}
	switch {
	case m < 0 || n < 0 || k < 0:
		badProduct("a negative size", m, n, k)
	case m == 0 || n == 0:
		return
	case !dst.holds(m, n):
		badProduct("too short a result", m, n, k)
	case k == 0:
		if !add {
			clear(c[:m*n])
		}
		return
	case !a.holds(m, k) || !b.holds(k, n):
		badProduct("an operand that leaves its slice", m, n, k)
	case len(scratch) < Scratch(m, n, k):
		badProduct("too little scratch memory", m, n, k)
	}

	for p, depth := 0, 0; p < k; p += depth {
		depth = nextCut(k-p, blockDepth)
		for i, rows := 0, 0; i < m; i += rows {
			rows = nextCut(m-i, blockRows)
			multiplyBlocks(c[i*n:], a.from(i, p), b.from(p, 0), rows, n, depth, add || p > 0, scratch)
		}
	}
}

func badProduct(problem string, m, n, k int) {
	panic(fmt.Sprintf("kernel: product of %d×%d and %d×%d with %s", m, k, k, n, problem))
}

// multiplyBlocks is Product for m ≤ blockRows and k ≤ blockDepth.
func multiplyBlocks(c []float64, a, b *Matrix, m, n, k int, add bool, scratch []float64) {
	strips, packed := scratch[:stripsCells(m, k)], scratch[stripsCells(m, k):]
	panelCells := k * panelCols

	// Packing is a pass over an operand. It pays if the operand is read often
	// and is too spread out to stay in cache as it lies.
	packA := a.ColStride != 1 && n > 4*panelCols && m*k > nearCells
	packB := b.ColStride != 1 || m > 2*stripRows && n > panelCols && k*min(n, blockCells/blockDepth) > nearCells

	for j, cols := 0, 0; j < n; j += cols {
		cols = n - j
		if cols > blockCells/blockDepth {
			cols = min(cols, blockCells/panelCells*panelCols)
		}

		// Panels are read whole, so a partial one is always packed.
		inPlace := 0
		if !packB {
			inPlace = cols - cols%panelCols
		}
		for q := inPlace; q < cols; q += panelCols {
			pack(packed[(q-inPlace)*k:], b.from(0, j+q), k, min(cols-q, panelCols))
		}

		for i, s, rows := 0, 0, 0; i < m; i, s = i+rows, s+panelCells {
			rows = nextCut(m-i, stripRows)
			strip := a.from(i, 0)
			if packA {
				if j == 0 {
					pack(strips[s:], strip.transposed(), k, rows)
				}
				strip = &Matrix{strips[s:], 1, panelCols}
			}
			dst := c[i*n+j:]
			if inPlace > 0 {
				multiplyStrip(dst, n, strip, &panels{b.Data[j:], b.RowStride, panelCols}, rows, inPlace, k, add)
			}
			if inPlace < cols {
				multiplyStrip(dst[inPlace:], n, strip, &panels{packed, panelCols, panelCells}, rows, cols-inPlace, k, add)
			}
		}
	}
}

// nextCut returns how much of what is left to take next, at most limit. The
// last two cuts share evenly, because a sliver runs slowly.
func nextCut(left, limit int) int {
	switch {
	case left <= limit:
		return left
	case left < 2*limit:
		return left - left/2
	}
	return limit
}

func ceilDiv(x, y int) int {
	return (x + y - 1) / y
}
