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
	ID      uint64 // by which a recording counts its memory once
	current atomic.Pointer[[]float64]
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

// Len returns the length of the current version.
func (h *Holder) Len() int { return len(h.Current().Values) }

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
	if len(s.versions) <= few {
		if i := slices.IndexFunc(s.versions, func(v Version) bool { return v.Holder == h }); i >= 0 {
			return i
		}
	} else if i, ok := s.positions[h]; ok {
		return i
	}
	s.Add(h.Current())
	return len(s.versions) - 1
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
