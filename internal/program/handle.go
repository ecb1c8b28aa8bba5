package program

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
)

// A Handle is one user's hold on a program: the one that compiled it, or a clone.
// It has data of its own and is closed by itself. The last to close closes the program.
//
// A handle has a seat for one call at a time, with a workspace for each kind. A
// call that finds the seat free and the likeliest variant right waits for nothing,
// and writes to nothing that other handles use.
type Handle struct {
	*Program
	own atomic.Pointer[ownData]

	seat sync.Mutex // only Close waits for it
	kept [kindCount]*workspace

	mu        sync.RWMutex // held for reading by each call that is not in the seat
	closed    atomic.Bool
	replacing sync.Mutex                // held while own is replaced
	idleBatch atomic.Pointer[batchCall] // the memory of the latest batch
}

func (p *Program) newHandle(own *ownData) *Handle {
	p.handles.Add(1)
	h := &Handle{Program: p}
	h.own.Store(own)
	return h
}

// Clone returns another handle on the program, which starts with the data of h.
func (h *Handle) Clone(op string) (*Handle, error) {
	if err := h.enter(op); err != nil {
		return nil, err
	}
	defer h.leave()
	return h.newHandle(h.own.Load()), nil
}

// enter keeps h open until leave is called, unless it is closed already.
func (h *Handle) enter(op string) error {
	h.mu.RLock()
	if h.closed.Load() {
		h.mu.RUnlock()
		return errClosed(op)
	}
	return nil
}

func (h *Handle) leave() { h.mu.RUnlock() }

// Call answers a request, whose slices have the right lengths. It returns the
// first of the function's values if the request is of a kind that has them, and
// NaN beside an error.
func (h *Handle) Call(q *Request) (float64, error) {
	q.data = &h.own.Load().versions
	if !h.seat.TryLock() {
		return h.callUnseated(q)
	}
	w := h.kept[q.Kind]
	if w == nil || w.variant != h.likeliest.Load() || !h.replays() {
		h.seat.Unlock()
		return h.callUnseated(q)
	}
	value, failed := w.answer(q, nil)
	h.seat.Unlock()
	if failed != noFailure && w.variant.errors[int(failed)] != nil {
		return math.NaN(), w.variant.errors[int(failed)]
	} else if h.score(w.variant, failed) {
		return value, nil
	}
	q.tried = w.variant
	return h.callUnseated(q)
}

func (h *Handle) callUnseated(q *Request) (float64, error) {
	if err := h.enter(q.Op); err != nil {
		return math.NaN(), err
	}
	defer h.leave()
	value, err := h.call(q)
	h.furnish(q.Kind)
	return value, err
}

// furnish gives the seat a workspace for the likeliest variant, if calls of a
// kind can be answered there: that is, if they run no user's code.
func (h *Handle) furnish(kind Kind) {
	if h.Checked || !h.seat.TryLock() {
		return
	}
	defer h.seat.Unlock()
	old, v := h.kept[kind], h.likeliest.Load()
	if old != nil && old.variant == v {
		return
	}
	h.kept[kind] = nil
	if old != nil {
		_ = old.release() // no concern of the call in progress
	}
	if e := v.executables[kind].Load(); e != nil && !e.callsUser {
		h.kept[kind] = e.takeIdle()
	}
}

// Close waits for the calls of h in progress, and frees what no other handle
// needs. Closing again does nothing.
func (h *Handle) Close() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed.Swap(true) {
		return nil
	}
	h.seat.Lock()
	defer h.seat.Unlock()
	for kind, w := range h.kept {
		if h.kept[kind] = nil; w != nil {
			err = errors.Join(err, w.release())
		}
	}
	h.own.Store(new(ownData))
	h.idleBatch.Store(nil)
	if h.handles.Add(-1) == 0 {
		err = errors.Join(err, h.close())
	}
	return err
}

// described returns the variant that reports describe, which is nil once h is closed.
func (h *Handle) described() *variant {
	if h.closed.Load() {
		return nil
	}
	return h.likeliest.Load()
}
