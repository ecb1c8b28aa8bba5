//go:build unix || windows

package arena

import (
	"bytes"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/cpu"
)

func needCode(t *testing.T) {
	if cpu.Limit == cpu.Interpreter {
		t.Skip("AD_BACKEND forbids executable memory")
	}
}

func TestCodeIsAReadOnlyCopy(t *testing.T) {
	needCode(t)
	text := bytes.Repeat([]byte{1, 2, 3}, 2000)
	c, err := NewCode(text)
	require.NoError(t, err)
	defer func() { assert.NoError(t, c.Release()) }()

	want := bytes.Clone(text)
	clear(text)
	assert.Equal(t, want, c.mem)
	assert.Equal(t, uintptr(unsafe.Pointer(&c.mem[0])), c.Addr())

	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	assert.Panics(t, func() { c.mem[0] = 0 })
}

func TestReleasedCodeHasNoAddress(t *testing.T) {
	needCode(t)
	c, err := NewCode([]byte{1})
	require.NoError(t, err)
	require.NoError(t, c.Release())
	assert.Zero(t, c.Addr())
	assert.NoError(t, c.Release())
}

func TestEmptyCodeIsAnError(t *testing.T) {
	_, err := NewCode(nil)
	assert.ErrorIs(t, err, ErrMap)
}
