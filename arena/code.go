package arena

import (
	"fmt"
	"runtime"

	"github.com/ad/ad/internal/cpu"
)

// Code is machine code in pages that are executable and, until it is released, never writable.
// It must stay reachable while it runs. Unreachable code is released by a cleanup.
type Code struct {
	mem     []byte
	cleanup runtime.Cleanup
}

// NewCode copies text into executable memory. It fails with an error that
// wraps [ErrMap] where the platform or a security policy forbids that, and
// when AD_BACKEND is interpreter.
func NewCode(text []byte) (*Code, error) {
	if cpu.Limit == cpu.Interpreter {
		return nil, fmt.Errorf("%w: AD_BACKEND forbids executable memory", ErrMap)
	}
	mem, err := mapCode(text)
	if err != nil {
		return nil, fmt.Errorf("%w: %d executable bytes: %w", ErrMap, len(text), err)
	}
	c := &Code{mem: mem}
	c.cleanup = runtime.AddCleanup(c, func(mem []byte) { _ = unmapCode(mem) }, mem)
	return c, nil
}

// Release gives back the pages of the code, which no goroutine may be running.
func (c *Code) Release() error {
	mem := c.mem
	if mem == nil {
		return nil
	}
	c.cleanup.Stop()
	c.mem = nil
	return unmapCode(mem)
}
