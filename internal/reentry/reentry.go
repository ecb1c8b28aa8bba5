// Package reentry tells a call that comes back into an object, from a function
// which that object is running, from a call by another goroutine. The second
// should wait for the object's lock; the first would wait for ever.
//
// Go gives goroutines no identity that is cheap to read. So a [Section] writes
// its number on the stack, as a call for each binary digit, and reads it back
// from the return addresses.
package reentry

import (
	"runtime"
	"sync/atomic"
)

// A Section is a stretch of code that goroutines can ask whether they are in.
// The zero Section is ready for use.
type Section struct {
	number atomic.Uint64 // given by the first Run
	runs   atomic.Int32  // in progress, on any goroutine
}

var sections atomic.Uint64

// Run calls f inside the section.
func (s *Section) Run(f func()) {
	if s.number.Load() == 0 {
		s.number.CompareAndSwap(0, sections.Add(1))
	}
	s.runs.Add(1)
	defer s.runs.Add(-1)
	spell(s.number.Load(), f)
}

// Inside reports whether the calling goroutine is within a Run of s. It costs
// one load unless some goroutine is.
func (s *Section) Inside() bool { return s.runs.Load() > 0 && onStack(s.number.Load()) }

// spell calls f from under a frame for each binary digit of n, the lowest
// outermost. Each of its three calls has a return address of its own.
//
//go:noinline
func spell(n uint64, f func()) {
	switch {
	case n == 1:
		f()
	case n%2 == 0:
		spell(n/2, f)
	default:
		spell((n-1)/2, f)
	}
}

// The return addresses in spell that stand for each digit.
var leadingOne, zero, one = func() (leadingOne, zero, one uintptr) {
	var pcs [3]uintptr
	spell(0b101, func() { runtime.Callers(2, pcs[:]) }) // past Callers and this closure
	return pcs[0], pcs[1], pcs[2]
}()

// onStack reports whether the calling goroutine is under spell(number, …).
func onStack(number uint64) bool {
	var pcs [64]uintptr
	var spelt uint64
	for skip, n := 0, len(pcs); n == len(pcs); skip += n {
		n = runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			switch pc {
			case leadingOne:
				spelt = 1
			case zero:
				spelt = 2 * spelt
			case one:
				spelt = 2*spelt + 1
			default:
				if spelt == number {
					return true
				}
				spelt = 0
			}
		}
	}
	return false
}
