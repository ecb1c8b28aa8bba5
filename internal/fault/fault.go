// Package fault carries the library's errors through code that cannot return
// one, such as arithmetic, to a call that can.
package fault

import (
	"errors"
	"fmt"
)

// The kinds of misuse. Package ad exports and documents them.
var (
	ErrStale       = errors.New("stale variable")
	ErrMixedTapes  = errors.New("variables of different tapes")
	ErrClosed      = errors.New("use after Close")
	ErrNil         = errors.New("missing argument")
	ErrShape       = errors.New("wrong shape")
	ErrIndex       = errors.New("index out of range")
	ErrDomain      = errors.New("outside the operation's domain")
	ErrDerivative  = errors.New("no derivative of this order")
	ErrTrace       = errors.New("cannot be traced")
	ErrChanged     = errors.New("the function has changed since it was traced")
	ErrUnread      = errors.New("data that the program does not read")
	ErrNotPrepared = errors.New("not prepared")
)

// A fault is an error of the library's own, as opposed to a user's panic.
type fault struct {
	op  string
	err error
}

func (f *fault) Error() string { return "ad: " + f.op + ": " + f.err.Error() }
func (f *fault) Unwrap() error { return f.err }

// Wrap returns err as the failure of the named operation. Catch recovers a
// panic with the result.
func Wrap(op string, err error) error { return &fault{op, err} }

// New is Wrap for an error of the given kind, followed by a formatted detail.
func New(op string, kind error, format string, args ...any) error {
	return Wrap(op, fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...)))
}

// From returns the value of a panic if it is an error from this package, and else nil.
func From(cause any) error {
	if f, ok := cause.(*fault); ok {
		return f
	}
	return nil
}

// Catch turns a panic with an error from this package into *err, if it is
// deferred. Any other panic goes on.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *fault:
		*err = r
	default:
		panic(r)
	}
}
