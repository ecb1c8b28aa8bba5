//go:build !race

package ad_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func TestLimitedAddressSpace(t *testing.T) {
	if !InChild(t) {
		return
	}
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: 4 << 30, Max: 4 << 30}))

	tp := NewTestTape(t)
	x := tp.Var(3)
	y := x.Square()
	_ = RequirePanicsWith(t, ErrMap, func() { tp.Reserve(1, (6<<30)/12) })
	tp.Backward(y.Mul(x))
	require.Equal(t, 27.0, x.Adjoint(), "a failed mapping loses nothing")

	for range 500 { // 12 GiB in all, never closed
		require.NotPanics(t, func() { NewTape().Reserve(1<<20, 1<<20) })
		runtime.Gosched()
	}
}
