package sparse

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func patternOf(rows, cols int, has func(i, j int) bool) *Pattern {
	p := &Pattern{Cols: cols, Start: []int32{0}}
	for i := range rows {
		for j := range cols {
			if has(i, j) {
				p.Index = append(p.Index, int32(j))
			}
		}
		p.Start = append(p.Start, int32(len(p.Index)))
	}
	return p
}

// requireRecovers checks a scheme on a matrix whose entries are symmetric in their place.
func requireRecovers(t *testing.T, s Scheme) {
	var want []float64
	rows := s.Pattern.rowOfEach()
	for k, j := range s.Pattern.Index {
		want = append(want, float64(1+1000*max(rows[k], j)+min(rows[k], j)))
	}
	for _, most := range []int{1, 7, 1000} {
		b, got := s.InBatches(most), slices.Clone(want)
		clear(got)
		for batch := range b.Count {
			seeds, products := make([]float64, b.Width*b.SeedLen), make([]float64, b.Width*b.ProductLen)
			b.Mark(seeds, batch, 1)
			for d := range b.Size(batch) {
				seed, product := seeds[d*b.SeedLen:], products[d*b.ProductLen:]
				for k, j := range s.Pattern.Index {
					if i := rows[k]; s.ByRows {
						product[j] += want[k] * seed[i]
					} else {
						product[i] += want[k] * seed[j]
					}
				}
			}
			b.Recover(got, batch, products)
		}
		require.Equal(t, want, got)
	}
}

func TestSchemesRecoverRandomMatrices(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 12 {
		density, full := rng.Float64()*rng.Float64(), rng.IntN(4)
		has := func(i, _ int) bool { return i < full || rng.Float64() < density*density }
		m, n := rng.IntN(150), rng.IntN(150)
		requireRecovers(t, General(patternOf(m, n, has)))
		requireRecovers(t, Symmetric(patternOf(n, n, has).Symmetrised()))
	}
}

func TestSchemesNeedFewDirections(t *testing.T) {
	band := patternOf(100, 100, func(i, j int) bool { return max(i-j, j-i) <= 2 })
	require.Equal(t, 5, General(band).Directions)
	require.Equal(t, 5, Symmetric(band).Directions)
	fullRow := patternOf(100, 100, func(i, j int) bool { return i == j || i == 7 })
	require.Equal(t, 2, General(fullRow).Directions)
	require.Equal(t, 2, General(fullRow.transposed()).Directions)
	require.Equal(t, 2, Symmetric(fullRow.Symmetrised()).Directions)
}

func TestUnionsMatchMaps(t *testing.T) {
	const cols = 60
	rng, s := rand.New(rand.NewPCG(3, 4)), NewSets(cols)
	sets, want := []Set{0}, []map[int32]bool{{}}
	for j := range cols {
		sets, want = append(sets, s.Only(j)), append(want, map[int32]bool{int32(j): true})
	}
	for range 2000 {
		a, b := len(sets)-1-rng.IntN(3), rng.IntN(cols/2)
		if rng.IntN(100) == 0 {
			a, b = rng.IntN(len(sets)), rng.IntN(len(sets))
		}
		union := maps.Clone(want[a])
		maps.Copy(union, want[b])
		sets, want = append(sets, s.Union(sets[a], sets[b])), append(want, union)
	}
	require.Nil(t, s.Pattern(sets, 1000))
	p := s.Pattern(sets, 1<<20)
	for i := range sets {
		require.True(t, slices.Equal(slices.Sorted(maps.Keys(want[i])), p.Row(i)), i)
	}
}

func TestLongSumsTakeLinearMemory(t *testing.T) {
	const n = 100_000
	s := NewSets(n)
	var all, few Set
	for j := range n {
		all, few = s.Union(all, s.Only(j)), s.Union(few, s.Only(j%20))
		require.Less(t, s.nodes[few].depth, int32(50))
	}
	require.Len(t, s.Pattern([]Set{all, few}, 2*n).Index, n+20)
	require.Less(t, s.Bytes(), int64(100*n))
}
