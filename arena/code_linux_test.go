package arena

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestCodeComesAndGoesWithoutHarmToItsNeighbours(t *testing.T) {
	needCode(t)
	r, page := rand.New(rand.NewPCG(1, 2)), os.Getpagesize()
	var codes [300]*Code
	var texts [len(codes)][]byte
	release := func(i int) {
		if codes[i] != nil {
			require.True(t, bytes.Equal(texts[i], codes[i].mem))
			require.NoError(t, codes[i].Release())
		}
	}
	for step := range 2000 {
		i, size := r.IntN(len(codes)), 1+r.IntN(3*page)
		if step%500 == 0 {
			size += chunkBytes
		}
		release(i)
		var err error
		texts[i] = bytes.Repeat([]byte{byte(1 + step%255)}, size)
		codes[i], err = NewCode(texts[i])
		require.NoError(t, err)
	}
	assert.LessOrEqual(t, len(chunks.list), 4+3*len(codes)*page/chunkBytes, "freed pages are used again")
	for i := range codes {
		release(i)
	}
	assert.Empty(t, chunks.list)
}

func TestReleasedCodeLeavesNothingInItsChunk(t *testing.T) {
	needCode(t)
	neighbour, err := NewCode([]byte{1})
	require.NoError(t, err)
	c, err := NewCode([]byte{2})
	require.NoError(t, err)
	mem := c.mem
	require.NoError(t, c.Release())
	assert.Zero(t, mem[0])
	require.NoError(t, neighbour.Release())
}

func TestCodeInLockedMemoryIsReleased(t *testing.T) {
	needCode(t)
	probe, err := mapPages(os.Getpagesize())
	require.NoError(t, err)
	probe[0] = 1
	err = errors.Join(unix.Mlock(probe), unix.Madvise(probe, unix.MADV_DONTNEED_LOCKED))
	dropped := probe[0] == 0 // qemu reports success and does nothing
	require.NoError(t, unmap(probe))
	if err != nil || !dropped {
		t.Skip("it needs the right to lock memory, and a system that drops locked pages, as Linux 5.18 does:", err)
	}
	neighbour, err := NewCode([]byte{1})
	require.NoError(t, err)
	c, err := NewCode([]byte{2})
	require.NoError(t, err)
	mem := c.mem
	require.NoError(t, unix.Mlock(mem))
	require.NoError(t, c.Release())
	assert.Zero(t, mem[0])
	require.NoError(t, neighbour.Release())
}
