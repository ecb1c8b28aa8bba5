// Package revision counts the replacements of data in the process, so that code
// that keeps a result of a function that it cannot see into knows when to drop it.
package revision

import "sync/atomic"

var count atomic.Uint64

// Advance records that some data have been replaced.
func Advance() { count.Add(1) }

// Current returns a number that changes with every call of Advance.
func Current() uint64 { return count.Load() }
