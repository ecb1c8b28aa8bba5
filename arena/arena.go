// Package arena provides memory outside the Go heap: growable regions for
// data, and executable pages for generated code.
//
// Regions are mapped with mmap on Unix and VirtualAlloc on Windows. Elsewhere,
// and under the race detector, which cannot see mapped memory, they live on
// the heap.
//
// This package is a building block and exposes raw memory. A slice of a region
// is valid only until the region next grows or is released, and only while the
// region is reachable; end its use with [runtime.KeepAlive]. Using it later
// can crash the program. Package ad makes no such demands.
package arena

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
)

// ErrMap reports that the operating system refused a request for memory.
var ErrMap = errors.New("cannot map memory")

// A Region is a growable block of zeroed memory that holds no Go pointers. The
// zero Region is empty and ready to use. It must not be copied once it has grown.
//
// A region that becomes unreachable is released by a cleanup. The garbage
// collector does not see its size, so call Release as soon as it is done with.
type Region struct {
	m *mapping
}

// A mapping is apart from its Region so that the cleanup can hold it.
type mapping struct{ mem []byte }

// Len returns the size of the region in bytes.
func (r *Region) Len() int {
	if r.m == nil {
		return 0
	}
	return len(r.m.mem)
}

// Grow makes the region at least size bytes long. It keeps the contents but
// may move them. On failure, which wraps [ErrMap], the region is unchanged.
func (r *Region) Grow(size int) error {
	if size <= r.Len() {
		return nil
	}
	page := os.Getpagesize()
	if size > math.MaxInt-page {
		return fmt.Errorf("%w: %d bytes exceed the address space", ErrMap, size)
	}
	size = (size + page - 1) / page * page
	if r.m == nil {
		collectIfDue()
		r.m = new(mapping)
		runtime.AddCleanup(r, func(m *mapping) { _ = m.release() }, r.m)
	}
	mem, err := resize(r.m.mem, size)
	if err != nil {
		return fmt.Errorf("%w: %d bytes: %w", ErrMap, size, err)
	}
	account(len(mem) - len(r.m.mem))
	r.m.mem = mem
	runtime.KeepAlive(r)
	return nil
}

// Release gives the memory back to the operating system. The region is then
// empty and may grow again.
func (r *Region) Release() error {
	if r.m == nil {
		return nil
	}
	defer runtime.KeepAlive(r)
	return r.m.release()
}

func (m *mapping) release() error {
	mem := m.mem
	if mem == nil {
		return nil
	}
	m.mem = nil
	account(-len(mem))
	return free(mem)
}
