//go:build !race

package ad

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// inChild reports whether the test is running in a process of its own. If not,
// it runs it in one.
func inChild(t *testing.T) bool {
	const marker = "AD_TEST_CHILD"
	if os.Getenv(marker) != "" {
		return true
	}
	if testing.Short() {
		t.Skip("starts a process, which an emulator may not do")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), marker+"=1")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return false
}

func TestLimitedAddressSpace(t *testing.T) {
	if !inChild(t) {
		return
	}
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: 4 << 30, Max: 4 << 30}))
	TestManyLiveTapes(t)

	tp := newTestTape(t)
	x := tp.Var(3)
	y := x.Square()
	_ = requirePanicsWith(t, ErrMap, func() { tp.r.reserve("test", 1, (6<<30)/12) })
	tp.Backward(y.Mul(x))
	require.Equal(t, 27.0, x.Adjoint(), "a failed mapping loses nothing")

	for range 500 { // 12 GiB in all, never closed
		require.NotPanics(t, func() { NewTape().r.reserve("test", 1<<20, 1<<20) })
		runtime.Gosched()
	}
}
