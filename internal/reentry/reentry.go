// Package reentry lets a goroutine ask whether it is inside a section of code.
//
// An object that runs a user's function under its lock needs that when it is called:
// another goroutine should wait for the lock, but the function itself would wait for ever.
package reentry

import (
	"sync/atomic"

	"github.com/ad/ad/internal/stackmark"
)

// A Section is a stretch of code that goroutines can ask whether they are in.
// The zero Section is ready for use.
type Section struct {
	mark atomic.Uint64 // given by the first Run
	runs atomic.Int32  // in progress, on any goroutine
}

// Rules is the section in which package ad traces derivative rules. Code that is
// traced there cannot have guards.
var Rules Section

// Run calls f inside the section.
func (s *Section) Run(f func()) {
	if s.mark.Load() == 0 {
		s.mark.CompareAndSwap(0, uint64(stackmark.New()))
	}
	s.runs.Add(1)
	defer s.runs.Add(-1)
	stackmark.Mark(s.mark.Load()).Run(f)
}

// Inside reports whether the calling goroutine is within a Run of s. It costs
// one load unless some goroutine is.
func (s *Section) Inside() bool {
	if s.runs.Load() > 0 {
		for m := range stackmark.Enclosing {
			if uint64(m) == s.mark.Load() {
				return true
			}
		}
	}
	return false
}
