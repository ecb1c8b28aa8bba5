package plan

import (
	"runtime"
	"slices"
	"sync/atomic"
)

// An operation on constants alone has no tape or trace to say whether it may
// use machine code. All that ties it to a program is that the program's function
// is further up the stack, so that is where the answer is kept.

// interpreters counts the calls of WithInterpreter in progress. While there are
// none, no stack is searched.
var interpreters atomic.Int32

// WithInterpreter calls f. During the call, [Interpreting] is true in this goroutine.
//
//go:noinline
func WithInterpreter(f func()) {
	interpreters.Add(1)
	defer interpreters.Add(-1)
	f()
}

// marker is the return address that WithInterpreter leaves on the stack.
var marker = func() uintptr {
	var pc [1]uintptr
	WithInterpreter(func() { runtime.Callers(2, pc[:]) })
	return pc[0]
}()

// Interpreting reports whether the caller is inside a call of [WithInterpreter].
func Interpreting() bool {
	if interpreters.Load() == 0 {
		return false
	}
	for stack := make([]uintptr, 128); ; stack = make([]uintptr, 4*len(stack)) {
		n := runtime.Callers(0, stack)
		if found := slices.Contains(stack[:n], marker); found || n < len(stack) {
			return found
		}
	}
}
