package cholesky

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/ad/ad/tape"
)

// A sparseMatrix is built row by row, with random values.
type sparseMatrix struct {
	n            int
	start, index []int
	values       []float64
}

func (m *sparseMatrix) addRow(rng *rand.Rand, columns ...int) {
	for _, j := range slices.Compact(slices.Sorted(slices.Values(columns))) {
		m.index, m.values = append(m.index, j), append(m.values, rng.NormFloat64())
	}
	m.start = append(m.start, len(m.index))
}

// randomMatrix has blocks of columns that go together, and sometimes a full column or row.
func randomMatrix(rng *rand.Rand) *sparseMatrix {
	block, blocks := 1+rng.IntN(4), 1+rng.IntN(1<<rng.IntN(8))
	m, fullColumn := &sparseMatrix{n: block * blocks, start: []int{0}}, rng.IntN(3) == 0
	for range rng.IntN(3 * blocks) {
		var columns []int
		for range rng.IntN(4) {
			first := block * rng.IntN(blocks)
			for j := range block {
				columns = append(columns, first+j)
			}
		}
		if fullColumn {
			columns = append(columns, m.n/2)
		}
		m.addRow(rng, columns...)
	}
	if rng.IntN(10) == 0 {
		m.addRow(rng, rng.Perm(m.n)...)
	}
	return m
}

// residual returns (JᵀJ + I)·x − b.
func (m *sparseMatrix) residual(x, b []float64) []float64 {
	r := make([]float64, m.n)
	for j := range r {
		r[j] = x[j] - b[j]
	}
	for i := range len(m.start) - 1 {
		var sum float64
		for k := m.start[i]; k < m.start[i+1]; k++ {
			sum += m.values[k] * x[m.index[k]]
		}
		for k := m.start[i]; k < m.start[i+1]; k++ {
			r[m.index[k]] += m.values[k] * sum
		}
	}
	return r
}

func TestSolvesRandomSystems(t *testing.T) {
	rng, trials := rand.New(rand.NewPCG(1, 2)), 1000
	if testing.Short() {
		trials = 60
	}
	for range trials {
		m := randomMatrix(rng)
		g, err := NewGram(m.n, m.start, m.index)
		require.NoError(t, err)
		f, b := g.NewFactor(make([]float64, g.Cells())), make([]float64, m.n)
		for _, removed := range []int{rng.IntN(m.n), none} {
			g.Form(f.Cells, m.values)
			for j := range b {
				b[j] = rng.NormFloat64()
				f.Cells[g.Cell(j, j)]++
			}
			if removed != none {
				f.Cells[g.Cell(removed, removed)] = math.Inf(1)
			}
			require.True(t, f.Factorise())
			x := slices.Clone(b)
			f.Solve(x)
			r := m.residual(x, b)
			if removed != none {
				r[removed] = x[removed]
			}
			require.Less(t, mat.Norm(mat.NewVecDense(m.n, r), 2), 1e-10)
		}
	}
}

func TestRefusesWhatIsNotPositiveDefinite(t *testing.T) {
	a, err := Analyse(Graph{{1}, {0}})
	require.NoError(t, err)
	f := a.NewFactor(make([]float64, a.Cells()))
	for off, want := range map[float64]bool{0.999: true, 1: false, -2: false, math.NaN(): false} {
		f.Cells[a.Cell(0, 0)], f.Cells[a.Cell(1, 1)], f.Cells[a.Cell(0, 1)] = 0.1, 10, off
		assert.Equal(t, want, f.Factorise(), off)
	}
}

func grid(side int) *sparseMatrix {
	m, rng := &sparseMatrix{n: side * side, start: []int{0}}, rand.New(rand.NewPCG(1, 2))
	name := rng.Perm(m.n)
	for i := range m.n {
		m.addRow(rng, name[i])
		if i%side > 0 {
			m.addRow(rng, name[i], name[i-1])
		}
		if i >= side {
			m.addRow(rng, name[i], name[i-side])
		}
	}
	return m
}

func TestOrderReducesFill(t *testing.T) {
	m := grid(100)
	g, err := gramGraph(m.n, m.start, m.index)
	require.NoError(t, err)
	entries := func(g Graph) (total int32) {
		a, err := Analyse(g)
		require.NoError(t, err)
		counts, _ := a.countEntries(g, a.tree(g))
		for _, count := range counts {
			total += count
		}
		return total
	}
	assert.Less(t, entries(g), int32(250_000), "a band would have 1,000,000")

	star := make(Graph, 5000)
	for i := 1; i < len(star); i++ {
		star[0], star[i] = append(star[0], int32(i)), []int32{0}
	}
	assert.EqualValues(t, 2*len(star)-1, entries(star))
}

func TestRefusesAHugeFactor(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	m := &sparseMatrix{n: 30_000, start: []int{0}}
	m.addRow(rng, rng.Perm(m.n)...)
	_, err := NewGram(m.n, m.start, m.index)
	assert.ErrorIs(t, err, tape.ErrFull)
}

func BenchmarkGrid(b *testing.B) {
	m := grid(300)
	g, err := NewGram(m.n, m.start, m.index)
	require.NoError(b, err)
	b.Run("analyse", func(b *testing.B) {
		for b.Loop() {
			_, _ = NewGram(m.n, m.start, m.index)
		}
	})
	b.Run("factorise", func(b *testing.B) {
		f := g.NewFactor(make([]float64, g.Cells()))
		for b.Loop() {
			g.Form(f.Cells, m.values)
			require.True(b, f.Factorise())
		}
	})
}
