package arena

import (
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newRegion(t *testing.T) *Region {
	r := new(Region)
	t.Cleanup(func() { assert.NoError(t, r.Release()) })
	return r
}

// scribble fills r with noise and returns a copy.
func scribble(r *Region) []uint8 {
	_, _ = rand.NewChaCha8([32]byte{}).Read(Slice[uint8](r))
	return slices.Clone(Slice[uint8](r))
}

// assertHolds checks that r is prefix followed by zeros.
func assertHolds(t *testing.T, r *Region, prefix []uint8) {
	t.Helper()
	want := make([]uint8, r.Len())
	copy(want, prefix)
	assert.True(t, string(want) == string(Slice[uint8](r)), "contents at %d bytes", r.Len())
}

func mapped() int64 {
	pacing.Lock()
	defer pacing.Unlock()
	return pacing.mapped
}

func TestZeroRegionIsEmpty(t *testing.T) {
	var r Region
	require.NoError(t, r.Grow(0))
	require.NoError(t, r.Grow(-1))
	assert.Zero(t, r.Len())
	assert.Empty(t, Slice[float64](&r))
	assert.NoError(t, r.Release())
}

func TestGrowKeepsContentsAndZeroesTheRest(t *testing.T) {
	r, page := newRegion(t), os.Getpagesize()
	var contents []uint8
	for _, size := range []int{1, page, page + 1, 1, maxOnHeap, maxOnHeap + 1, 5 << 20} {
		require.NoError(t, r.Grow(size))
		require.GreaterOrEqual(t, r.Len(), max(size, len(contents)))
		assertHolds(t, r, contents)
		contents = scribble(r)
	}
}

func TestSlicesShareTheWholeRegion(t *testing.T) {
	r := newRegion(t)
	require.NoError(t, r.Grow(1))
	assert.Len(t, Slice[uint32](r), r.Len()/4)
	last := r.Len()/8 - 1
	Slice[float64](r)[last] = math.Pi
	assert.Equal(t, math.Float64bits(math.Pi), Slice[uint64](r)[last])
}

func TestReleasedRegionStartsAfresh(t *testing.T) {
	r, before := newRegion(t), mapped()
	require.NoError(t, r.Grow(maxOnHeap+1))
	assert.Equal(t, before+int64(r.Len()), mapped())
	scribble(r)

	require.NoError(t, r.Release())
	require.NoError(t, r.Release())
	assert.Zero(t, r.Len())
	assert.Equal(t, before, mapped())

	require.NoError(t, r.Grow(100))
	assertHolds(t, r, nil)
}

func TestSmallRegionsTakeNoMappingAndStartOnACacheLine(t *testing.T) {
	before := mappings.Load()
	for size := 1; size <= maxOnHeap; size += 1 + size/9 {
		r := newRegion(t)
		require.NoError(t, r.Grow(size))
		assert.Zero(t, reflect.ValueOf(r.bytes()).Pointer()%64, "%d bytes", size)
	}
	assert.Equal(t, before, mappings.Load())
}

func TestRunningOutOfMappings(t *testing.T) {
	taken := maxMappings - 1 - mappings.Load()
	mappings.Add(taken)
	defer mappings.Add(-taken)
	last, r := newRegion(t), newRegion(t)
	require.NoError(t, last.Grow(maxOnHeap+1))

	require.NoError(t, r.Grow(1<<20), "the heap serves")
	contents := scribble(r)
	err := r.Grow(maxOnHeapIfShort + 1)
	require.ErrorIs(t, err, ErrMap)
	require.ErrorContains(t, err, "all 32768 mappings are in use")
	require.NoError(t, last.Grow(maxOnHeapIfShort+1), "it has its mapping")

	require.NoError(t, last.Release())
	require.NoError(t, r.Grow(maxOnHeapIfShort+1))
	assertHolds(t, r, contents)
}

func TestDroppedRegionIsReleased(t *testing.T) {
	before, r := mapped(), new(Region)
	require.NoError(t, r.Grow(1<<20))
	runtime.GC()
	require.Equal(t, before+1<<20, mapped())
	runtime.KeepAlive(r)

	// The deadline only turns a hang into a failure.
	require.Eventually(t, func() bool {
		runtime.GC()
		return mapped() == before
	}, time.Minute, time.Millisecond)
}

func TestImpossibleSizeLeavesRegionUnchanged(t *testing.T) { testFailedGrowth(t, math.MaxInt) }

func testFailedGrowth(t *testing.T, size int) {
	r := newRegion(t)
	require.ErrorIs(t, r.Grow(size), ErrMap)
	assert.Zero(t, r.Len())

	for _, held := range []int{1, 2 * maxOnHeap} {
		require.NoError(t, r.Grow(held))
		contents, bytes, count := scribble(r), mapped(), mappings.Load()
		require.ErrorIs(t, r.Grow(size), ErrMap)
		assert.Equal(t, contents, Slice[uint8](r))
		assert.Equal(t, bytes, mapped())
		assert.Equal(t, count, mappings.Load())

		require.NoError(t, r.Grow(2*r.Len()))
		assertHolds(t, r, contents)
	}
}
