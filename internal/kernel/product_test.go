package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type productCase struct {
	m, n, k int
	a, b    layout
	add     bool
}

// run returns a·b, or old + a·b, having checked the guard cells.
func (p productCase) run(t *testing.T, rng *rand.Rand, old, a, b []float64) []float64 {
	c, scratch := newFenced(rng, p.m*p.n), newFenced(rng, Scratch(p.m, p.n, p.k))
	if p.add {
		copy(c.cells, old)
	}
	Product(c.cells, p.a.store(rng, a, p.m, p.k), p.b.store(rng, b, p.k, p.n), p.m, p.n, p.k, p.add, scratch.cells)
	require.True(t, c.intact() && scratch.intact(), "%+v wrote out of bounds", p)
	return c.cells
}

// checkSize compares a product with the definition, in the four fast layouts
// and in a random one.
func checkSize(t *testing.T, rng *rand.Rand, m, n, k int) {
	a, b, old := integers(rng, m*k), integers(rng, k*n), integers(rng, m*n)
	want := map[bool][]float64{false: make([]float64, m*n), true: slices.Clone(old)}
	addProduct(want[false], Matrix{a, k, 1}, Matrix{b, n, 1}, m, n, k)
	for i, v := range want[false] {
		want[true][i] += v
	}
	for _, l := range [][2]layout{
		{rowMajor, rowMajor}, {rowMajor, transposed}, {transposed, rowMajor}, {transposed, transposed},
		{layout(rng.IntN(int(layouts))), layout(rng.IntN(int(layouts)))},
	} {
		p := productCase{m, n, k, l[0], l[1], rng.IntN(2) == 0}
		requireSameBits(t, want[p.add], p.run(t, rng, old, a, b), p)
	}
}

func TestProductOfEverySmallSize(t *testing.T) {
	depths := 10
	if testing.Short() {
		depths = 4
	}
	eachPath(t, func(t *testing.T) {
		rng := newRand()
		for m := range 2*stripRows + 3 {
			for n := range 2*panelCols + 3 {
				for k := range depths {
					checkSize(t, rng, m, n, k)
				}
			}
		}
	})
}

func TestProductAcrossBlocks(t *testing.T) {
	sizes := [][3]int{
		{1, 1, 1000}, {1, 300, 70}, {300, 1, 70},
		{7, 9, blockDepth}, {7, 9, blockDepth + 1}, {7, 9, 2*blockDepth + 1},
		{blockRows + 1, 35, 9}, {2*blockRows + 1, 3, 2},
		{2, blockCells + 9, 1}, {19, 171, 230},
	}
	if !testing.Short() {
		sizes = append(sizes, [3]int{blockRows, 129, blockDepth}, [3]int{blockRows + 7, 261, blockDepth + 3})
		rng := newRand()
		for range 20 {
			sizes = append(sizes, [3]int{rng.IntN(100), rng.IntN(300), rng.IntN(600)})
		}
	}
	eachPath(t, func(t *testing.T) {
		rng := newRand()
		for _, s := range sizes {
			checkSize(t, rng, s[0], s[1], s[2])
		}
	})
}

func TestProductWithZeroStrides(t *testing.T) {
	const m, n, k = 20, 43, 230
	eachPath(t, func(t *testing.T) {
		data := integers(newRand(), k)
		views := []Matrix{{data, 0, 1}, {data, 1, 0}, {data, 0, 0}}
		for _, a := range views {
			for _, b := range views {
				got, want := make([]float64, m*n), make([]float64, m*n)
				Product(got, a, b, m, n, k, false, make([]float64, Scratch(m, n, k)))
				addProduct(want, a, b, m, n, k)
				require.Equal(t, want, got)
			}
		}
	})
}

func TestProductBitsIgnoreLayoutAndAlignment(t *testing.T) {
	const m, n, k = 15, 43, 2*blockDepth + 50
	eachPath(t, func(t *testing.T) {
		rng := newRand()
		x := make([]float64, n*k)
		for i := range x {
			x[i] = rng.NormFloat64()
		}
		want := productCase{m, n, k, rowMajor, rowMajor, true}.run(t, rng, x, x[:m*k], x)
		for l := range layouts * layouts {
			p := productCase{m, n, k, l / layouts, l % layouts, true}
			requireSameBits(t, want, p.run(t, rng, x, x[:m*k], x), p)
		}
	})
}

func TestProductKeepsInfinitiesInPlace(t *testing.T) {
	const m, k = 7, 3
	eachPath(t, func(t *testing.T) {
		rng := newRand()
		for n := 1; n <= 2*panelCols; n++ {
			for q := range m*k + k*n {
				x := slices.Repeat([]float64{1}, m*k+k*n)
				x[q] = math.Inf(1)
				a, b, want := x[:m*k], x[m*k:], make([]float64, m*n)
				addProduct(want, Matrix{a, k, 1}, Matrix{b, n, 1}, m, n, k)
				for _, l := range []layout{rowMajor, transposed} {
					p := productCase{m, n, k, l, l, false}
					requireSameBits(t, want, p.run(t, rng, nil, a, b), p)
				}
			}
		}
	})
}

func TestProductSkipsNoZero(t *testing.T) {
	eachPath(t, func(t *testing.T) {
		c := productCase{m: 1, n: 1, k: 1}.run(t, newRand(), nil, []float64{0}, []float64{math.Inf(1)})
		assert.True(t, math.IsNaN(c[0]))
	})
}

func TestProductRefusesBadArguments(t *testing.T) {
	const size = 5
	c, scratch := make([]float64, size*size), make([]float64, Scratch(size, size, size))
	good := Matrix{slices.Repeat([]float64{1}, size*size), size, 1}
	refuses := func(problem string, c []float64, a, b Matrix, k int, scratch []float64) {
		t.Helper()
		want := fmt.Sprintf("kernel: product of 5×%d and %[1]d×5 with %s", k, problem)
		assert.PanicsWithValue(t, want, func() { Product(c, a, b, size, size, k, false, scratch) })
	}
	refuses("a negative size", c, good, good, -1, scratch)
	refuses("too short a result", c[:len(c)-1], good, good, size, scratch)
	refuses("too little scratch memory", c, good, good, size, scratch[:len(scratch)-1])
	for _, bad := range []Matrix{
		{good.Data[:size*size-1], size, 1},
		{good.Data, size, -1},
		{good.Data, math.MaxInt/2 + 1, 1},                 // the product wraps round to 0
		{good.Data, math.MaxInt/4 + 1, math.MaxInt/4 + 1}, // the sum does
	} {
		refuses("an operand that leaves its slice", c, bad, good, size, scratch)
		refuses("an operand that leaves its slice", c, good, bad, size, scratch)
	}
	assert.Equal(t, make([]float64, size*size), c)
}

func TestScratchIsBounded(t *testing.T) {
	assert.Equal(t, 212_992, Scratch(math.MaxInt, math.MaxInt, math.MaxInt))
}

func TestProductDoesNotAllocate(t *testing.T) {
	const m, n, k = 20, 43, 230
	data, c, scratch := make([]float64, n*k), make([]float64, m*n), make([]float64, Scratch(m, n, k))
	assert.Zero(t, testing.AllocsPerRun(2, func() {
		Product(c, Matrix{data, 1, m}, Matrix{data, 1, k}, m, n, k, false, scratch)
	}))
}

func BenchmarkProduct(b *testing.B) {
	for _, n := range []int{2, 8, 64, 512} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			x := Matrix{integers(newRand(), n*n), n, 1}
			c, scratch := make([]float64, n*n), make([]float64, Scratch(n, n, n))
			for b.Loop() {
				Product(c, x, x, n, n, n, false, scratch)
			}
			b.ReportMetric(2*float64(n*n*n)*float64(b.N)/float64(b.Elapsed()), "GFLOPS")
		})
	}
}
