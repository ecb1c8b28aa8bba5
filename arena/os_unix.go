//go:build unix

package arena

import (
	"errors"

	"golang.org/x/sys/unix"
)

func mapPages(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func unmap(mem []byte) error { return unix.Munmap(mem) }

// mapCode always takes fresh pages: Linux on arm64 synchronises the
// instruction cache only the first time a page becomes executable.
func mapCode(text []byte) ([]byte, error) {
	mem, err := mapPages(len(text))
	if err != nil {
		return nil, err
	}
	copy(mem, text)
	if err := unix.Mprotect(mem, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		return nil, errors.Join(err, unmap(mem))
	}
	return mem, nil
}
