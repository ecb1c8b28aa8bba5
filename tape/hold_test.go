package tape

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHeldBytesShareTheLimit(t *testing.T) {
	const limit = 10_000
	var tp Tape
	tp.SetMaxBytes(limit)
	defer func() { require.NoError(t, tp.Release()) }()
	for _, held := range []int64{0, 1, roomBytes, 500} {
		for tp.Hold(held) == nil && tp.Reserve(1, 2) == nil {
			tp.Append2(0, 1, 0, 1)
			require.LessOrEqual(t, tp.Bytes(), int64(limit))
		}
		full := tp.Bytes()
		require.InDelta(t, limit, full, float64(max(held, roomBytes)))
		require.ErrorIs(t, tp.Hold(limit-full+1), ErrFull)

		tp.Drop(held)
		require.Equal(t, full-held, tp.Bytes())
		require.GreaterOrEqual(t, tp.PeakBytes(), full)
		tp.Reset()
		require.Zero(t, tp.Bytes())
	}
}
