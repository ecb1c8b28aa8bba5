package data

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRunSeesOneVersionUntilReset(t *testing.T) {
	for _, n := range []int{1, few, few + 1, 5 * few} {
		var seen Seen
		holders := make([]Holder, n)
		read := func(want float64) {
			for i := range holders {
				require.Equal(t, i, seen.Read(&holders[i]))
				require.Equal(t, []float64{want, float64(i)}, seen.Versions()[i].Values)
			}
			require.Len(t, seen.Versions(), n)
		}
		set := func(version float64) {
			for i := range holders {
				holders[i].Set([]float64{version, float64(i)})
			}
		}
		set(1)
		read(1)
		first := append([]Version(nil), seen.Versions()...)
		set(2)
		read(1)
		seen.Reset()
		read(2)
		seen.Reset()
		seen.Add(first...)
		read(1)
		require.Zero(t, testing.AllocsPerRun(3, func() { seen.Reset(); seen.Add(first...) }))
	}
}

func TestZeroHolderIsEmpty(t *testing.T) {
	h := new(Holder)
	require.Empty(t, h.Current().Values)
	require.Same(t, h, h.Current().Holder)
}
