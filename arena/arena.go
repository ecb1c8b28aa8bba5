// Package arena provides memory outside the Go heap: growable regions for
// data, and executable pages for generated code.
//
// Regions over 64 KiB are mapped with mmap on Unix and VirtualAlloc on Windows.
// Smaller ones live on the heap, since a process may have only so many mappings.
// So do all on other platforms, and under the race detector, which cannot see
// mapped memory.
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

// The Go runtime dies if it finds the process out of mappings, of which Linux
// allows 65,530. Regions take at most half of those.
const (
	maxMappings = 1 << 15
	maxOnHeap   = 64 << 10
	// maxOnHeapIfShort stands in for maxOnHeap while all mappings are taken.
	maxOnHeapIfShort = 16 << 20
)

// A Region is a growable block of zeroed memory that holds no Go pointers. The
// zero Region is empty and ready to use. It must not be copied once it has grown.
//
// A region that becomes unreachable is released by a cleanup. The garbage
// collector does not see its size, so call Release as soon as it is done with.
type Region struct {
	// A pointer, as programs may compare regions. The memory is on the heap, or is m's.
	mem *[]byte
	m   *mapping // nil until the region is first mapped
}

// A mapping is apart from its Region so that the cleanup can hold it.
type mapping struct{ mem []byte }

// Len returns the size of the region in bytes.
func (r *Region) Len() int { return len(r.bytes()) }

func (r *Region) bytes() []byte {
	if r.mem == nil {
		return nil
	}
	return *r.mem
}

// Grow makes the region at least size bytes long. It keeps the contents but
// may move them. On failure, which wraps [ErrMap], the region is unchanged.
func (r *Region) Grow(size int) error {
	switch {
	case size <= r.Len():
		return nil
	case size > math.MaxInt-os.Getpagesize():
		return fmt.Errorf("%w: %d bytes exceed the address space", ErrMap, size)
	case r.m != nil && r.m.mem != nil:
		return r.growMapping(size)
	case size > maxOnHeap && claimMapping():
		return r.moveToMapping(size)
	case size > maxOnHeapIfShort:
		return fmt.Errorf("%w: %d bytes: all %d mappings are in use", ErrMap, size, maxMappings)
	}
	// The heap aligns a whole number of cache lines to one.
	const cacheLine = 64
	mem := make([]byte, roundUp(size, cacheLine))
	copy(mem, r.bytes())
	r.mem = &mem
	return nil
}

func roundUp(size, unit int) int { return (size + unit - 1) / unit * unit }

// moveToMapping takes a region off the heap, with a mapping that has been claimed.
func (r *Region) moveToMapping(size int) error {
	if r.m == nil {
		collectIfDue()
		r.m = new(mapping)
		runtime.AddCleanup(r, func(m *mapping) { _ = m.release() }, r.m)
	}
	contents := r.bytes()
	if err := r.growMapping(size); err != nil {
		returnMapping()
		return err
	}
	copy(r.bytes(), contents)
	runtime.KeepAlive(r)
	return nil
}

func (r *Region) growMapping(size int) error {
	size = roundUp(size, os.Getpagesize())
	mem, err := resize(r.m.mem, size)
	if err != nil {
		return fmt.Errorf("%w: %d bytes: %w", ErrMap, size, err)
	}
	account(len(mem) - len(r.m.mem))
	r.m.mem, r.mem = mem, &r.m.mem
	return nil
}

// Release gives the memory back: to the operating system if it is mapped, and
// else to the garbage collector. The region is then empty and may grow again.
func (r *Region) Release() error {
	r.mem = nil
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
	returnMapping()
	return free(mem)
}
