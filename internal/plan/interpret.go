package plan

import "github.com/ad/ad/internal/reentry"

// An operation on constants alone has no tape or trace to say whether it may
// use machine code. All that ties it to a program is that the program's function
// is further up the stack, so that is where the answer is kept.
var interpreted reentry.Section

// WithInterpreter calls f. During the call, [Interpreting] is true in this goroutine.
func WithInterpreter(f func()) { interpreted.Run(f) }

// Interpreting reports whether the caller is inside a call of [WithInterpreter].
func Interpreting() bool { return interpreted.Inside() }
