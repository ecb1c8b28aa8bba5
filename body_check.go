package ad

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/fault"
)

// A body checks its indices as it runs, and gives the number of the first guard
// that fails. Bodies at different places share code, so only the trace of the
// present call can tell which Take that is.

// An indexFailure is the failure of a guard in a body.
type indexFailure struct{ guard int }

func (indexFailure) Error() string {
	return ErrIndex.Error() + ": a Take in its body is given a position that is not a whole number in range"
}

func (indexFailure) Unwrap() error { return ErrIndex }

// A takeSite is a call of Take in a body.
type takeSite struct {
	guard, length int
	site          callsite.Site
}

// noteTake notes that the latest guard checks a position below length.
func (t *tracer) noteTake(length int) {
	t.takes = append(t.takes, takeSite{guard: len(t.guardSites) - 1, length: length, site: callsite.Find()})
}

// inheritTakes notes that the latest guard stands for all those of an inner body.
func (t *tracer) inheritTakes(inner *tracer) {
	for _, site := range inner.takes {
		site.guard = len(t.guardSites) - 1
		t.takes = append(t.takes, site)
	}
}

// blameTake, when deferred, replaces an indexFailure with an error that names the Take.
func (t *tracer) blameTake() {
	cause := recover()
	if cause == nil {
		return
	}
	var failure indexFailure
	var suspects []string
	if err, ok := cause.(error); ok && errors.As(err, &failure) {
		for _, site := range t.takes {
			if site.guard == failure.guard {
				suspects = append(suspects, site.String())
			}
		}
	}
	if suspects == nil {
		panic(cause)
	}
	panic(fault.New(t.op, ErrIndex, "%s", strings.Join(suspects, ", or ")))
}

func (s takeSite) String() string {
	return fmt.Sprintf("the Take at %v is given a position that is not a whole number in [0, %d)", s.site, s.length)
}
