//go:build race || !(unix || windows)

package arena

func resize(old []byte, size int) ([]byte, error) {
	mem := make([]byte, size)
	copy(mem, old)
	return mem, nil
}

func free([]byte) error { return nil }
