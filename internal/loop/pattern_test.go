package loop

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOneCellHasOneSpelling(t *testing.T) {
	one := []int32{1}
	for _, p := range []*Pattern{Listed(one, []int32{3}), Strided(one, []int32{3}, 7), Run(3, 1), Packed(one, 3)} {
		assert.Equal(t, Cell(3), p)
	}
}

// However a pattern is made, it is equal to the one made from its cells.
func TestPatternsWithTheSameCellsAreEqual(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var coarse, fine, cells []int32
		stride := random.Int32N(5) - 2
		for range 1 + random.IntN(3) {
			coarse = append(coarse, 0)
			for range 1 + random.IntN(2) {
				n, first := 1+random.Int32N(3), 10+random.Int32N(3)
				fine, coarse[len(coarse)-1] = append(fine, n), coarse[len(coarse)-1]+n
				for i := range n {
					cells = append(cells, first+i*stride)
				}
			}
		}
		p := Listed(coarse, cells)
		require.Equal(t, cells, p.laneCells(coarse))
		require.NoError(t, p.verify(coarse))
		require.True(t, Listed(backwards(coarse), backwards(cells)).equal(p.reversed(coarse)))
		refined := p.refined(coarse, fine)
		require.Nil(t, refined.Cells)
		require.True(t, Listed(fine, cells).equal(refined))
		require.Equal(t, len(slices.Compact(slices.Sorted(slices.Values(cells)))) == len(cells), p.injective)
	}
}

func TestHistoryErrsTowardsAnOverlap(t *testing.T) {
	h := history{make([][]touch, 1), 3}
	at := func(cell int32) Access { return Access{0, Cell(cell)} }
	for by := range 5 {
		h.add(at(2*int32(by)), by)
	}
	assert.Equal(t, 4, h.latest(at(8)))
	assert.True(t, h.only(at(8), 4))
	assert.Equal(t, -1, h.latest(at(7)))
	assert.Equal(t, 2, h.latest(at(1)), "the oldest three are merged")
	assert.False(t, h.only(at(4), 2))
}
