//go:build !race && !linux && (unix || windows)

package arena

import "errors"

func resize(old []byte, size int) ([]byte, error) {
	mem, err := mapPages(size)
	if err != nil || old == nil {
		return mem, err
	}
	copy(mem, old)
	if err := unmap(old); err != nil {
		return nil, errors.Join(err, unmap(mem))
	}
	return mem, nil
}

func free(mem []byte) error { return unmap(mem) }
