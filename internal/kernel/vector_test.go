package kernel

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVectorRoutinesMatchTheirTwins(t *testing.T) {
	lengths := []int{vectorCells, 2*vectorCells + 5}
	for n := range 70 {
		lengths = append(lengths, n)
	}
	eachPath(t, func(t *testing.T) {
		rng := newRand()
		for _, n := range lengths {
			a, b, got, want := newFenced(rng, n), newFenced(rng, n), newFenced(rng, n), make([]float64, n)
			copy(a.cells, integers(rng, n))
			copy(b.cells, integers(rng, n))
			require.Equal(t, dotGo(a.cells, b.cells), Dot(a.cells, b.cells), n)

			addScaledGo(want, a.cells, -3, b.cells)
			AddScaled(got.cells, a.cells, -3, b.cells)
			requireSameBits(t, want, got.cells, n)

			mulGo(want, 5, slices.Clone(want), b.cells)
			Mul(got.cells, 5, got.cells, b.cells)
			requireSameBits(t, want, got.cells, n)
			require.True(t, a.intact() && b.intact() && got.intact(), n)
		}
	})
}

func TestVectorRoutinesRefuseShortOperands(t *testing.T) {
	x := make([]float64, 4)
	assert.Panics(t, func() { Dot(x, x[:3]) })
	assert.Panics(t, func() { AddScaled(x, x[:3], 1, x) })
	assert.Panics(t, func() { Mul(x, 1, x, x[:3]) })
}
