package program

import (
	"fmt"
	"math"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/replay"
	"github.com/ad/ad/tape"
)

// A workspace is the memory of one call of an executable.
type workspace struct {
	*executable
	region arena.Region
	memory []float64
	runner *replay.Runner
	marked bool // whether the seeds hold the first batch of directions; if not, they are zeros
	// borrows is set if a run works in some of the caller's slices. A user's
	// operation must not be given those.
	borrows bool
}

func checkWorkspace(cells int, maxBytes int64) error {
	if bytes := 8 * int64(cells); bytes > maxBytes {
		return fmt.Errorf("%w: the workspace needs %d bytes and the limit is %d", tape.ErrFull, bytes, maxBytes)
	}
	return nil
}

func newWorkspace(e *executable) (*workspace, error) {
	w := &workspace{executable: e, runner: e.schedule.NewRunner()}
	if err := w.region.Grow(8 * e.cells); err != nil {
		return nil, err
	}
	w.memory, w.borrows = arena.Slice[float64](&w.region), e.x.space+e.seed.space+e.product.space > 0 && !e.callsUser
	w.runner.Bind(0, w.memory)
	w.bindOwn()
	return w, nil
}

func (w *workspace) at(s span) []float64 { return w.memory[s.from:s.to] }

// bindOwn binds each external buffer to the workspace's own cells for it.
func (w *workspace) bindOwn() {
	for _, s := range [...]span{w.x, w.seed, w.product} {
		if s.space > 0 {
			w.runner.Bind(s.space, w.at(s))
		}
	}
}

// A failure says why a replay gave no answer: the number of the first guard that
// failed, or one of the constants below.
type failure int

const (
	noFailure failure = -1
	// An index or a user's operation has failed, perhaps only because the path was
	// the wrong one. The tape finds out whether it had any business to run.
	userFailure failure = -2
)

// failureOf returns what the last cell of a result says.
func (v *variant) failureOf(guard float64) failure {
	if guard > math.MaxFloat64 {
		return noFailure
	} else if v.guardSites[int(guard)] == callsite.None && v.errors[int(guard)] == nil {
		return userFailure
	}
	return failure(guard)
}

// answer replays the variant. Unless it returns a failure, the request is
// answered. If seen is not nil, it receives the versions of data that were used.
func (w *workspace) answer(q *Request, seen *[]data.Version) (value float64, failed failure) {
	e, dst := w.executable, q.Dst
	if len(e.variant.reads) > 0 || seen != nil {
		w.bindData(q, seen)
	}
	if w.borrows {
		dst = w.runBorrowing(q)
	} else {
		copyFew(w.at(e.x), q.X)
		copyFew(w.at(e.seed), q.Seed)
		copyFew(w.at(e.weights), q.Weights)
		if !w.start() {
			return 0, userFailure
		}
	}
	result := w.at(e.result)
	if failed = e.variant.failureOf(result[len(result)-1]); failed != noFailure {
		return 0, failed
	}
	if e.matrix == nil {
		copyFew(dst, w.at(e.product))
	} else if entries := q.entries(e.matrix.Pattern); !w.collect(func(batch int) { e.matrix.Recover(entries, batch, w.at(e.product)) }) {
		return 0, userFailure
	}
	copyFew(q.Y, result)
	return result[0], noFailure
}

// copyFew is copy for slices that do not overlap, and quicker if they are short.
func copyFew(dst, src []float64) {
	if n := min(len(dst), len(src)); n > 4 {
		copy(dst, src)
	} else {
		for i := range n {
			dst[i] = src[i]
		}
	}
}

// runBorrowing runs the code in the caller's slices where it can. It returns
// where the product is still to be copied to, which is nil if it is there.
func (w *workspace) runBorrowing(q *Request) (dst []float64) {
	give := func(s span, cells []float64) {
		if s.space > 0 {
			w.runner.Bind(s.space, cells)
		} else {
			copy(w.at(s), cells)
		}
	}
	give(w.x, q.X)
	give(w.seed, q.Seed)
	if dst = q.Dst; w.product.space > 0 && !overlap(dst, q.X) && !overlap(dst, q.Seed) {
		w.runner.Bind(w.product.space, dst)
		dst = nil
	}
	w.runner.Run()
	w.bindOwn()
	return dst
}

// start runs the code, with the first batch of directions if it is for a matrix.
// It reports whether the user's operations survived.
func (w *workspace) start() bool {
	if m := w.matrix; m != nil && m.Count > 0 && !w.marked {
		m.Mark(w.at(w.seed), 0, 1)
		w.marked = true
	}
	if w.callsUser {
		return w.survives()
	}
	w.runner.Run()
	return true
}

// survives runs the code, and reports whether none of a user's operations panicked.
func (w *workspace) survives() (ok bool) {
	defer func() { ok = recover() == nil }()
	w.runner.Run()
	return true
}

// collect calls take with the products of each batch of directions in place: of
// the one that has just run, and of the others, which it runs. It reports whether they survived.
func (w *workspace) collect(take func(batch int)) bool {
	m, seeds := w.matrix, w.at(w.seed)
	for batch := range m.Count {
		ok := true
		if batch > 0 {
			m.Mark(seeds, batch, 1)
			ok = w.survives()
		}
		if m.Count > 1 {
			m.Mark(seeds, batch, 0)
			w.marked = false
		}
		if !ok {
			return false
		}
		take(batch)
	}
	return true
}
