//go:build !race

package arena

import "golang.org/x/sys/unix"

// Huge pages make first touch three times cheaper. Below this size they would
// waste more memory than they save time.
const hugeFrom = 4 << 20

func resize(old []byte, size int) (mem []byte, err error) {
	if old == nil {
		mem, err = mapPages(size)
	} else {
		mem, err = unix.Mremap(old, size, unix.MREMAP_MAYMOVE)
	}
	if err == nil && size >= hugeFrom {
		_ = unix.Madvise(mem, unix.MADV_HUGEPAGE) // only advice
	}
	return mem, err
}

func free(mem []byte) error { return unmap(mem) }
