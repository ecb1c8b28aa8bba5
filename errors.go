package ad

import (
	"math"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/tape"
)

// The kinds of misuse. The errors and panics of this package wrap them.
// Test for them with [errors.Is].
var (
	// ErrStale reports a variable used after its tape was reset or its trace ended.
	ErrStale = fault.ErrStale
	// ErrMixedTapes reports variables of unrelated tapes or traces used together.
	ErrMixedTapes = fault.ErrMixedTapes
	// ErrTapeFull reports a tape, trace, workspace or result that would pass its
	// size limit.
	ErrTapeFull = tape.ErrFull
	// ErrClosed reports a tape or program used after Close.
	ErrClosed = fault.ErrClosed
	// ErrNil reports a nil function, option or pointer, or the zero value of a type
	// that must come from its constructor.
	ErrNil = fault.ErrNil
	// ErrShape reports lengths or shapes that do not fit the operation.
	ErrShape = fault.ErrShape
	// ErrIndex reports an index out of range.
	ErrIndex = fault.ErrIndex
	// ErrTrace reports something that a traced function must not do.
	ErrTrace = fault.ErrTrace
	// ErrChanged reports a compiled function that no longer computes what was
	// traced, most likely because something that it captures has changed.
	ErrChanged = fault.ErrChanged
	// ErrDomain reports an operand for which an operation is not defined, such as
	// a singular matrix.
	ErrDomain = fault.ErrDomain
	// ErrDerivative reports an operation that lacks a derivative that is needed: a
	// user's, or an incomplete gamma or beta function beyond the fourth order.
	ErrDerivative = fault.ErrDerivative
	// ErrBusy reports a tape used by a user's operation or a [StepFunc] that the
	// tape is running, or a [Program] or [Shards] called or closed by its own function.
	ErrBusy = tape.ErrPinned
	// ErrUnread reports data that are set for a program whose function does not read them.
	ErrUnread = fault.ErrUnread
	// ErrNotPrepared reports a call that would have to compile, in spite of [WithPreparedOnly].
	ErrNotPrepared = fault.ErrNotPrepared
	// ErrMap reports that the operating system refused memory.
	ErrMap = arena.ErrMap
)

// checkLen returns an error unless the named slice has the wanted length.
func checkLen(op, name string, got, want int) error {
	if got == want {
		return nil
	}
	return fault.New(op, ErrShape, "%s has length %d, want %d", name, got, want)
}

// errNil is the error for a nil argument, such as "the function".
func errNil(op, what string) error { return fault.New(op, ErrNil, "%s is nil", what) }

// errUnmade is the error for a nil pointer to a type, or its zero value.
func errUnmade(op, typeName, constructor string) error {
	return fault.New(op, ErrNil, "the %s is nil or zero; make one with %s", typeName, constructor)
}

// needFunction panics unless the user has given a function.
func needFunction(op string, given bool) {
	if !given {
		panic(errNil(op, "the function"))
	}
}

// nanOnError, when deferred, makes NaN the value that is returned beside an error.
func nanOnError(value *float64, err *error) {
	if *err != nil {
		*value = math.NaN()
	}
}

// must panics on misuse, as indexing a slice does.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
