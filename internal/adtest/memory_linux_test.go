//go:build !race

package adtest_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	. "github.com/ad/ad/internal/adtest"
)

func TestManyLiveTapesInLimitedAddressSpace(t *testing.T) {
	if !InChild(t) {
		return
	}
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: 4 << 30, Max: 4 << 30}))
	TestManyLiveTapes(t)
}
