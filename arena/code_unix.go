//go:build unix && !linux

package arena

import (
	"errors"

	"golang.org/x/sys/unix"
)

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

func unmapCode(mem []byte) error { return unmap(mem) }
