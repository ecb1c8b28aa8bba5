package arena

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Linux limits a process's mappings, and counts each run of pages with the same
// protection as one. So pieces of code lie side by side in chunks. They share no
// page, which lets one be written while its neighbours run. A freed page loses
// its contents but stays executable, and the lowest free pages are used first.
// A chunk is thus two mappings: executable pages, then those never yet used.

const (
	chunkBytes = 1 << 20 // or as many as one piece of code needs
	maxChunks  = 1 << 13
)

type chunk struct {
	mem   []byte
	taken []byte // by page: 1 or 0
	free  int    // pages
}

var chunks struct {
	sync.Mutex
	list []*chunk
}

func pagesFor(size int) int { return roundUp(size, os.Getpagesize()) / os.Getpagesize() }

func mapCode(text []byte) ([]byte, error) {
	if len(text) == 0 {
		return nil, unix.EINVAL
	}
	mem, err := takePages(len(text))
	if err != nil {
		return nil, err
	}
	if err = unix.Mprotect(mem, unix.PROT_READ|unix.PROT_WRITE); err == nil {
		copy(mem, text)
		err = unix.Mprotect(mem, unix.PROT_READ|unix.PROT_EXEC)
	}
	if err != nil {
		return nil, errors.Join(err, unmapCode(mem))
	}
	return mem, nil
}

// takePages returns size bytes that start a page. Their capacity reaches the end
// of their chunk, which is how unmapCode finds it.
func takePages(size int) ([]byte, error) {
	chunks.Lock()
	defer chunks.Unlock()
	vacant := make([]byte, pagesFor(size))
	for _, c := range chunks.list {
		if c.free < len(vacant) {
			continue
		}
		if first := bytes.Index(c.taken, vacant); first >= 0 {
			return c.take(first, size), nil
		}
	}
	if len(chunks.list) == maxChunks {
		return nil, fmt.Errorf("all %d mappings for code are in use", maxChunks)
	}
	pages := pagesFor(max(size, chunkBytes))
	mem, err := mapPages(pages * os.Getpagesize())
	if err != nil {
		return nil, err
	}
	c := &chunk{mem: mem, taken: make([]byte, pages), free: pages}
	chunks.list = append(chunks.list, c)
	return c.take(0, size), nil
}

func (c *chunk) take(first, size int) []byte {
	for page := range pagesFor(size) {
		c.taken[first+page] = 1
		c.free--
	}
	return c.mem[first*os.Getpagesize():][:size]
}

func unmapCode(mem []byte) error {
	chunks.Lock()
	defer chunks.Unlock()
	end := &mem[:cap(mem)][cap(mem)-1]
	i := slices.IndexFunc(chunks.list, func(c *chunk) bool { return &c.mem[len(c.mem)-1] == end })
	c, pages := chunks.list[i], pagesFor(len(mem))
	if c.free+pages == len(c.taken) {
		chunks.list = slices.Delete(chunks.list, i, i+1)
		return unmap(c.mem)
	}
	// Pages are used again only if this succeeds: on arm64, the instruction cache
	// is synchronised only the first time that a physical page becomes executable.
	err := unix.Madvise(mem, unix.MADV_DONTNEED)
	if errors.Is(err, unix.EINVAL) { // the pages are locked, as by mlockall in a real-time process
		err = unix.Madvise(mem, unix.MADV_DONTNEED_LOCKED)
	}
	if err != nil {
		return err
	}
	clear(c.taken[pagesFor(len(c.mem)-cap(mem)):][:pages])
	c.free += pages
	return nil
}
