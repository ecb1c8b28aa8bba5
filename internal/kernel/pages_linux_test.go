package kernel

import (
	"os"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// lonePage returns a page of cells whose neighbours fault when touched.
func lonePage(t *testing.T) []float64 {
	size := os.Getpagesize()
	mem, err := syscall.Mmap(-1, 0, 3*size, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, syscall.Munmap(mem)) })
	require.NoError(t, syscall.Mprotect(mem[size:2*size], syscall.PROT_READ|syscall.PROT_WRITE))
	return unsafe.Slice((*float64)(unsafe.Pointer(&mem[size])), size/8)
}

// Guard cells cannot catch a stray read whose value is thrown away.
func TestNothingOutsideTheSlicesIsRead(t *testing.T) {
	pageA, pageB, pageC, pageScratch := lonePage(t), lonePage(t), lonePage(t), lonePage(t)
	first := func(page []float64, n int) []float64 { return page[:n] }
	last := func(page []float64, n int) []float64 { return page[len(page)-n:] }
	for _, place := range []func([]float64, int) []float64{first, last} {
		for m := range 2*stripRows + 2 {
			for n := range 2*panelCols + 2 {
				for k := range 4 {
					a, b, c := place(pageA, m*k), place(pageB, k*n), place(pageC, m*n)
					scratch := place(pageScratch, Scratch(m, n, k))
					Product(c, Matrix{a, k, 1}, Matrix{b, n, 1}, m, n, k, true, scratch)
					Product(c, Matrix{a, 1, m}, Matrix{b, 1, k}, m, n, k, false, scratch)
					require.False(t, HasNaN(c))
				}
			}
		}
	}
}
