// Package data keeps numbers that can be replaced while other goroutines read
// them, and lets each run of a function see one version of them throughout.
package data

import (
	"slices"
	"sync/atomic"

	"github.com/ad/ad/internal/revision"
)

// A Holder has the current version of some numbers. The zero Holder has none.
type Holder struct {
	ID       uint64 // by which a recording counts its memory once
	Capacity int    // how many numbers it has, or if that varies, the most
	// If Varies is set, a version has the numbers padded with zeros to the capacity,
	// and then as long a mask, which is 1 for a number and 0 for padding.
	Varies  bool
	current atomic.Pointer[[]float64]
}

// Cells returns the length of a version.
func (h *Holder) Cells() int {
	if h.Varies {
		return 2 * h.Capacity
	}
	return h.Capacity
}

// Fits reports whether n numbers can make a version.
func (h *Holder) Fits(n int) bool { return n == h.Capacity || h.Varies && n < h.Capacity }

// Fill makes a version of numbers that fit, in cells that are zeros.
func Fill[T int | float64](h *Holder, cells []float64, numbers []T) {
	for i, number := range numbers {
		cells[i] = float64(number)
	}
	if h.Varies {
		for i := range numbers {
			cells[h.Capacity+i] = 1
		}
	}
}

// Set makes values the current version. No one may change them afterwards.
func (h *Holder) Set(values []float64) {
	h.current.Store(&values)
	revision.Advance()
}

// Current returns the current version.
func (h *Holder) Current() Version {
	if values := h.current.Load(); values != nil {
		return Version{h, *values}
	}
	return Version{Holder: h}
}

// A Version is the numbers that a holder has, or once had. They are immutable.
type Version struct {
	Holder *Holder
	Values []float64
}

// Seen lists the versions that one run of a function sees, one for each holder,
// in the order in which it first read them. The zero Seen is empty.
type Seen struct {
	versions  []Version
	positions map[*Holder]int // filled only when there are more than a few
}

// few is as many versions as are quicker to search than to look up.
const few = 8

// Read returns the position of a holder's version, which is the current one if
// the run has not seen the holder yet.
func (s *Seen) Read(h *Holder) int {
	if i := s.Find(h); i >= 0 {
		return i
	}
	s.Add(h.Current())
	return len(s.versions) - 1
}

// Find returns the position of a holder's version, or −1.
func (s *Seen) Find(h *Holder) int {
	if len(s.versions) <= few {
		return slices.IndexFunc(s.versions, func(v Version) bool { return v.Holder == h })
	} else if i, ok := s.positions[h]; ok {
		return i
	}
	return -1
}

// Peek returns the version that Read would find, and leaves s as it is.
func (s *Seen) Peek(h *Holder) Version {
	if i := s.Find(h); i >= 0 {
		return s.versions[i]
	}
	return h.Current()
}

// Put makes the run see a version, in place of any other of its holder.
func (s *Seen) Put(v Version) {
	i := s.Read(v.Holder)
	s.versions[i] = v
}

// Add makes the run see the given versions, of holders that it has not seen yet.
func (s *Seen) Add(versions ...Version) {
	s.versions = append(s.versions, versions...)
	if len(s.versions) <= few {
		return
	}
	if s.positions == nil {
		s.positions = make(map[*Holder]int)
	}
	for i := len(s.positions); i < len(s.versions); i++ {
		s.positions[s.versions[i].Holder] = i
	}
}

// Versions returns the list, which is valid until the next Reset.
func (s *Seen) Versions() []Version { return s.versions }

// Reset empties the list, and keeps its memory.
func (s *Seen) Reset() {
	clear(s.versions)
	clear(s.positions)
	s.versions = s.versions[:0]
}
