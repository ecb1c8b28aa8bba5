package tape

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A node is what a tape should hold at one slot.
type node struct {
	slots    []uint32
	partials []float64
}

// A mirror is a Tape with a plain copy of what was appended to it.
type mirror struct {
	Tape
	t    *testing.T
	rng  *rand.Rand
	want []node
}

func newMirror(t *testing.T, maxBytes int64) *mirror {
	m := &mirror{t: t, rng: rand.New(rand.NewPCG(1, 0))}
	m.SetMaxBytes(maxBytes)
	t.Cleanup(func() { assert.NoError(t, m.Release()) })
	return m
}

// add appends a node with random edges, making room as a caller must.
func (m *mirror) add(edges int) error {
	if edges > 2 || !m.HasRoom() {
		if err := m.Reserve(1, edges); err != nil {
			return err
		}
	}
	n := node{make([]uint32, edges), make([]float64, edges)}
	for e := range edges {
		n.slots[e], n.partials[e] = uint32(m.rng.IntN(len(m.want))), m.rng.Float64()
	}
	var slot int
	switch edges {
	case 0:
		slot = m.Append0()
	case 1:
		slot = m.Append1(n.slots[0], n.partials[0])
	case 2:
		slot = m.Append2(n.slots[0], n.partials[0], n.slots[1], n.partials[1])
	default:
		slots, partials := m.Spare(edges)
		copy(slots, n.slots)
		copy(partials, n.partials)
		slot = m.AppendN(edges)
	}
	if slot != len(m.want) {
		require.Equal(m.t, len(m.want), slot)
	}
	m.want = append(m.want, n)
	return nil
}

// someEdges returns a number of edges for the next node.
func (m *mirror) someEdges() int { return m.rng.IntN(min(len(m.want), 6) + 1) }

func (m *mirror) addMany(nodes int) {
	for range nodes {
		require.NoError(m.t, m.add(m.someEdges()))
	}
}

func (m *mirror) verify() {
	m.t.Helper()
	var counts, slots []uint32
	var partials []float64
	for _, n := range m.want {
		counts = append(counts, uint32(len(n.slots)))
		slots, partials = append(slots, n.slots...), append(partials, n.partials...)
	}
	require.True(m.t, slices.Equal(counts, m.nodeMem.ints[:m.Nodes()]), "nparams")
	require.True(m.t, slices.Equal(slots, m.edgeMem.ints[:m.Edges()]), "tapeidx")
	require.True(m.t, slices.Equal(partials, m.edgeMem.floats[:m.Edges()]), "tapeval")
	require.EqualValues(m.t, len(counts)*nodeBytes+len(slots)*edgeBytes, m.Bytes())
	require.GreaterOrEqual(m.t, m.MappedBytes(), m.Bytes())
}

func TestZeroTapeIsFull(t *testing.T) {
	var tape Tape
	assert.False(t, tape.HasRoom())
	assert.ErrorIs(t, tape.Reserve(1, 0), ErrFull)
	assert.Zero(t, tape.MappedBytes())
	assert.NoError(t, tape.Release())
}

func TestAppendsSurviveGrowth(t *testing.T) {
	m := newMirror(t, math.MaxInt64)
	for nodes := 1; nodes < 5000; nodes *= 2 {
		m.addMany(nodes)
		m.verify()
	}
}

func TestGrowthKeepsAdjoints(t *testing.T) {
	m := newMirror(t, math.MaxInt64)
	m.addMany(minCount)
	want := m.seedAdjoints()
	require.NoError(t, m.Reserve(10*minCount, 0))
	assert.Equal(t, want, m.Adjoints())
}

// A limit that allows less than double makes the old and new integer columns
// overlap, and a column this long is moved in several pieces.
func TestGrowthByLittle(t *testing.T) {
	const size = 2*chunkEdges + 7
	var c columns
	defer func() { assert.NoError(t, c.release()) }()
	require.NoError(t, c.grow(0, size, size))
	for i := range size {
		c.ints[i], c.floats[i] = uint32(i), float64(i)
	}
	ints, floats := slices.Clone(c.ints), slices.Clone(c.floats)
	require.NoError(t, c.grow(size, size+1, size+5))
	assert.Equal(t, size+5, c.size)
	assert.True(t, slices.Equal(ints, c.ints[:size]))
	assert.True(t, slices.Equal(floats, c.floats[:size]))
}

func TestLimitIsExact(t *testing.T) {
	for limit := int64(0); limit < 20000; limit += 1 + limit/16 {
		m := newMirror(t, limit)
		for limit-m.Bytes() >= nodeBytes {
			edges := m.someEdges()
			if m.Bytes()+nodeBytes+int64(edges)*edgeBytes <= limit {
				require.NoError(t, m.add(edges), "limit %d", limit)
			} else {
				require.ErrorIs(t, m.add(edges), ErrFull, "limit %d", limit)
			}
		}
		require.ErrorIs(t, m.add(0), ErrFull, "limit %d", limit)
		m.verify()
	}
}

func TestLimitCanChange(t *testing.T) {
	m := newMirror(t, math.MaxInt64)
	m.addMany(10)
	m.SetMaxBytes(m.Bytes() - 1)
	require.ErrorIs(t, m.add(0), ErrFull)
	m.SetMaxBytes(m.Bytes() + nodeBytes)
	require.NoError(t, m.add(0))
	m.verify()
}

func TestAbsurdReservationChangesNothing(t *testing.T) {
	m := newMirror(t, math.MaxInt64)
	m.addMany(10)
	assert.ErrorIs(t, m.Reserve(math.MaxInt, 0), ErrFull)
	assert.ErrorIs(t, m.Reserve(1, math.MaxInt), ErrFull)
	m.addMany(10)
	m.verify()
}

func TestResetKeepsMemoryAndReleaseDoesNot(t *testing.T) {
	m := newMirror(t, math.MaxInt64)
	m.addMany(1000)
	peak, mapped := m.Bytes(), m.MappedBytes()

	m.Reset()
	m.want = nil
	m.addMany(10)
	m.verify()
	assert.Equal(t, mapped, m.MappedBytes())

	require.NoError(t, m.Release())
	m.want = nil
	assert.Zero(t, m.MappedBytes())
	assert.False(t, m.HasRoom())
	m.addMany(10)
	m.verify()
	assert.Equal(t, peak, m.PeakBytes())
}
