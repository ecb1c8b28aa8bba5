package mpi

import (
	"bytes"
	"context"
	"errors"

	"github.com/ad/ad"
)

// kinds are the errors that keep their identity from one rank to another.
var kinds = [...]error{
	ad.ErrStale, ad.ErrMixedTapes, ad.ErrTapeFull, ad.ErrClosed, ad.ErrShape, ad.ErrIndex,
	ad.ErrTrace, ad.ErrChanged, ad.ErrDomain, ad.ErrDerivative, ad.ErrBusy, ad.ErrMap, ad.ErrNil,
	ad.ErrUnread, ad.ErrNotPrepared,
	context.Canceled, context.DeadlineExceeded,
}

// An error travels as a byte for each kind, 1 if it is of that kind, and then
// the start of its text, padded with zeros.
const messageBytes = len(kinds) + 1024

// A remoteError stands for the error of another rank.
type remoteError struct {
	text  string
	kinds []error
}

func (e *remoteError) Error() string   { return e.text }
func (e *remoteError) Unwrap() []error { return e.kinds }

// encodeError stores err in message, which is zero.
func encodeError(message []byte, err error) {
	for i, kind := range kinds {
		if errors.Is(err, kind) {
			message[i] = 1
		}
	}
	copy(message[len(kinds):], err.Error())
}

func decodeError(message []byte) error {
	e := &remoteError{text: string(bytes.TrimRight(message[len(kinds):], "\x00"))}
	for i, kind := range kinds {
		if message[i] == 1 {
			e.kinds = append(e.kinds, kind)
		}
	}
	return e
}
