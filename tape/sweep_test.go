package tape

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// seedAdjoints gives every node a positive adjoint and returns a copy.
func (m *mirror) seedAdjoints() []float64 {
	for i := range m.Adjoints() {
		m.Adjoints()[i] = 1 + m.rng.Float64()
	}
	return slices.Clone(m.Adjoints())
}

// verifyBackward compares Backward with a sweep of the plain copy.
func (m *mirror) verifyBackward(later, earlier Mark) {
	m.t.Helper()
	want := m.seedAdjoints()
	for i := later.nodes - 1; i >= earlier.nodes; i-- {
		for e, slot := range m.want[i].slots {
			want[slot] += want[i] * m.want[i].partials[e]
		}
	}
	m.Backward(Sweep, later, earlier)
	// All terms are positive, so their order matters only to rounding.
	require.InEpsilonSlice(m.t, want, m.Adjoints(), 1e-10)
	m.verify()
}

func TestBackwardBetweenMarks(t *testing.T) {
	m := newMirror(t, math.MaxInt64)
	marks := []Mark{{}}
	for _, nodes := range []int{1, 30, 400, 5} {
		m.addMany(nodes)
		marks = append(marks, m.Mark())
	}
	for i, later := range marks {
		for _, earlier := range marks[:i+1] {
			m.verifyBackward(later, earlier)
		}
	}
}

func TestBackwardAcrossChunks(t *testing.T) {
	m := newMirror(t, math.MaxInt64)
	m.addMany(100)
	earlier := m.Mark()
	m.addMany(chunkNodes + 100)
	for _, edges := range []int{chunkEdges, 1, 2*chunkEdges + 1, 2} {
		require.NoError(t, m.add(edges))
	}
	m.verifyBackward(m.Mark(), earlier)
}

func TestZeroAdjointContributesNothing(t *testing.T) {
	m := newMirror(t, math.MaxInt64)
	require.NoError(t, m.Reserve(3, 3))
	x := uint32(m.Append0())
	unused := uint32(m.Append1(x, math.NaN()))
	y := m.Append2(x, 3, unused, 0)
	m.ClearAdjoints()
	m.Adjoints()[y] = 2
	m.Backward(Sweep, m.Mark(), Mark{})
	assert.Equal(t, []float64{6, 0, 2}, m.Adjoints())
}

func TestClearAdjointsReachesTheEnd(t *testing.T) {
	const nodes = chunkEdges + 3
	m := newMirror(t, math.MaxInt64)
	require.NoError(t, m.Reserve(nodes, 0))
	for range nodes {
		m.Append0()
	}
	m.seedAdjoints()
	m.ClearAdjoints()
	assert.True(t, slices.Equal(make([]float64, nodes), m.Adjoints()))
}

func TestSweepStopsAtAWideNodeBelowTheFloor(t *testing.T) {
	derivs := []float64{0, 0, 1}
	nodes, edges := Sweep(derivs, derivs, []uint32{0, 3, 1}, []uint32{0, 0, 0, 1}, []float64{1, 1, 1, 5}, 1)
	assert.Equal(t, 2, nodes)
	assert.Equal(t, 3, edges)
	assert.Equal(t, []float64{0, 5, 1}, derivs)
}
