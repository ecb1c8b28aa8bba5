package paged

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListMatchesASlice(t *testing.T) {
	var l List[int]
	for _, n := range []int{1, pageLen, 3*pageLen + 1, pageLen - 1, 2 * pageLen} {
		want := make([]int, n)
		for i := range want {
			want[i] = i + n
		}
		require.Zero(t, l.Append(want[0]))
		require.Equal(t, 1, l.AppendAll(want[1:]))
		require.Equal(t, want, l.Read(nil, 0, l.Len()))
		require.Panics(t, func() { l.At(n) })
		require.Zero(t, testing.AllocsPerRun(1, func() { l.Reset(); l.AppendAll(want) }))
		l.Reset()
	}
}
