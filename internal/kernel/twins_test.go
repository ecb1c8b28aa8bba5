package kernel

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/cpu"
)

func needSIMD(t *testing.T) {
	if !cpu.SIMD() {
		t.Skip("no assembly runs here")
	}
}

func TestMultiplyStripMatchesItsTwin(t *testing.T) { eachPath(t, testMultiplyStrip) }

func testMultiplyStrip(t *testing.T) {
	needSIMD(t)
	rng := newRand()
	for m := 1; m <= stripRows; m++ {
		for n := 1; n <= 9*panelCols; n++ {
			for l := range layouts {
				for _, add := range []bool{false, true} {
					k, stride := 1+rng.IntN(9), n+rng.IntN(3)
					a := l.store(rng, integers(rng, m*k), m, k)
					b := panels{integers(rng, 9*100), panelCols + rng.IntN(3), 100}
					want, got := integers(rng, m*stride), newFenced(rng, m*stride)
					copy(got.cells, want)
					multiplyStripGo(want, stride, &a, &b, m, n, k, add)
					multiplyStrip(got.cells, stride, &a, &b, m, n, k, add)
					about := productCase{m: m, n: n, k: k, a: l, add: add}
					requireSameBits(t, want, got.cells, about)
					require.True(t, got.intact(), "%+v", about)
				}
			}
		}
	}
}

func TestPackMatchesItsTwin(t *testing.T) {
	needSIMD(t)
	rng := newRand()
	for rows := 1; rows <= 9; rows++ {
		for cols := 1; cols <= panelCols; cols++ {
			for l := range layouts {
				src := l.store(rng, integers(rng, rows*cols), rows, cols)
				want, got := make([]float64, rows*panelCols), newFenced(rng, rows*panelCols)
				packGo(want, &src, rows, cols)
				pack(got.cells, &src, rows, cols)
				if src.ColStride != 1 && src.RowStride == 1 {
					for row := range slices.Chunk(want, panelCols) {
						for j := cols; j < panelCols; j++ {
							row[j] = row[cols-1]
						}
					}
				}
				requireSameBits(t, want, got.cells, []int{rows, cols, int(l)})
				require.True(t, got.intact())
			}
		}
	}
}
