package plan

import (
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/reentry"
)

var forbidden reentry.Section

// WithoutCompiling calls f, in which an operation that has no code yet fails.
func WithoutCompiling(f func()) { forbidden.Run(f) }

// checkMayCompile panics inside a call of [WithoutCompiling].
func checkMayCompile(op string) {
	if forbidden.Inside() {
		panic(fault.New(op, fault.ErrNotPrepared, "the program has WithPreparedOnly, and has left the paths that were prepared for one that needs this compiled"))
	}
}
