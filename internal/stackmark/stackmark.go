// Package stackmark lets code find out what it is running inside.
//
// Go gives goroutines no identity that is cheap to read. So a [Mark] writes its
// number on the stack, as a call for each binary digit, and [Enclosing] reads it
// back from the return addresses. Writing costs a few calls, and reading a walk.
package stackmark

import (
	"runtime"
	"sync/atomic"
)

// A Mark is a positive number. Small ones are the cheapest.
type Mark uint64

var last atomic.Uint64

// New returns a mark that it has not returned before.
func New() Mark { return Mark(last.Add(1)) }

// Run calls f from under a frame for each binary digit of m, the lowest
// outermost. Each of its three calls has a return address of its own.
//
//go:noinline
func (m Mark) Run(f func()) {
	switch {
	case m == 1:
		f()
	case m%2 == 0:
		(m / 2).Run(f)
	default:
		((m - 1) / 2).Run(f)
	}
}

// The return addresses in Run that stand for each digit.
var leadingOne, zero, one = func() (leadingOne, zero, one uintptr) {
	var pcs [3]uintptr
	Mark(0b101).Run(func() { runtime.Callers(2, pcs[:]) }) // past Callers and this closure
	return pcs[0], pcs[1], pcs[2]
}()

// Enclosing yields the marks that the calling goroutine is under, the innermost first.
func Enclosing(yield func(Mark) bool) {
	var pcs [256]uintptr
	var read Mark
	// Each batch walks from the top again, and the first is usually enough.
	for skip, size := 2, 16; ; skip, size = skip+size, min(4*size, len(pcs)) {
		n := runtime.Callers(skip, pcs[:size])
		for _, pc := range pcs[:n] {
			switch {
			case pc == leadingOne:
				read = 1
			case pc == zero:
				read = 2 * read
			case pc == one:
				read = 2*read + 1
			case read != 0:
				if !yield(read) {
					return
				}
				read = 0
			}
		}
		if n < size {
			return
		}
	}
}
