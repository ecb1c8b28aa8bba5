package program

import (
	"errors"
	"runtime"
	"sync"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/replay"
)

// An executable is a variant compiled for one kind of call.
type executable struct {
	call                              string // the method that it was compiled for, such as "SparseJacobian"
	schedule                          *replay.Schedule
	callsUser                         bool
	x, weights, result, seed, product span
	matrix                            *sparse.Batches // how the products make up a matrix, if they do

	variant *variant
	cells   int // of a workspace

	mu     sync.Mutex
	idle   []*workspace
	lent   int // workspaces that are in use or in a seat
	closed bool
}

// A span is where a buffer lies in a workspace. If it has a space, then the
// caller's slice can be bound to that in place of those cells.
type span struct{ from, to, space int }

// optimise returns the loops of a derivation, ready to load.
func (d *derivation) optimise(c Config) (*loop.Program, error) {
	if err := array.CheckCompile(d.CompileBytes(), c.MaxBytes); err != nil {
		return nil, err
	}
	return loop.Optimise(d.Program), nil
}

func (v *variant) newExecutable(d derivation, c Config) (*executable, error) {
	if d.matrix == nil {
		v.externalise(d)
	}
	loops, err := d.optimise(c)
	if err != nil {
		return nil, err
	}
	return v.load(loops, d, c)
}

// externalise makes external buffers of the long vectors of a call, so that they
// need not be copied. A guard may fail after the product is written, and an error
// must leave the caller's as it was.
func (v *variant) externalise(d derivation) {
	for i, buf := range []loop.BufferID{inputBuffer, d.Seed, d.Product} {
		if buf != loop.NoBuffer && d.Buffers[buf].Len >= d.For().MinBoundCells && (buf != d.Product || len(v.guardSites) == 0) {
			d.Buffers[buf].External = len(v.origin.Data) + 1 + i
		}
	}
}

// load returns the executable of optimised loops, whose buffers have the numbers that they have in d.
func (v *variant) load(loops *loop.Program, d derivation, c Config) (*executable, error) {
	schedule, err := replay.New(loops, c.MaxBytes, c.Interpret)
	if err != nil {
		return nil, err
	}
	stats := schedule.Stats()
	e := &executable{schedule: schedule, callsUser: stats.User, matrix: d.matrix, variant: v, cells: stats.WorkCells}
	e.x, e.weights, e.result = e.locate(loops, inputBuffer), e.locate(loops, d.weights), e.locate(loops, d.result)
	e.seed, e.product = e.locate(loops, d.Seed), e.locate(loops, d.Product)
	if err := checkWorkspace(e.cells, c.MaxBytes); err != nil {
		return nil, errors.Join(err, schedule.Close())
	}
	return e, nil
}

// locate returns the span of an input or output. It makes room for one that is external.
func (e *executable) locate(loops *loop.Program, buf loop.BufferID) span {
	if buf == loop.NoBuffer {
		return span{}
	}
	b := &loops.Buffers[buf]
	if b.External == 0 {
		return span{from: e.schedule.Offset(buf), to: e.schedule.Offset(buf) + b.Len}
	}
	const cacheLine = 8
	from := (e.cells + cacheLine - 1) / cacheLine * cacheLine
	e.cells = from + b.Len
	return span{from, e.cells, b.External}
}

// run is [workspace.answer] in a workspace that it acquires.
func (e *executable) run(q *Request, seen *[]data.Version) (value float64, failed failure, err error) {
	w, err := e.acquire()
	if err != nil {
		return 0, 0, fault.Wrap(q.Op, err)
	}
	defer func() { _ = w.release() }() // the replay is over, and there is no one to tell
	value, failed = w.answer(q, seen)
	return value, failed, nil
}

// acquire returns an idle workspace, or else a new one. The executable must not be closed.
func (e *executable) acquire() (*workspace, error) {
	if w := e.takeIdle(); w != nil {
		return w, nil
	}
	w, err := newWorkspace(e)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lent++
	return w, nil
}

// takeIdle returns an idle workspace, or nil. The code lasts until that is released.
func (e *executable) takeIdle() *workspace {
	e.mu.Lock()
	defer e.mu.Unlock()
	n := len(e.idle)
	if n == 0 {
		return nil
	}
	w := e.idle[n-1]
	e.idle, e.lent = e.idle[:n-1], e.lent+1
	return w
}

// release gives w back to its executable, which keeps a bounded number for later calls.
func (w *workspace) release() error {
	e := w.executable
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lent--
	if !e.closed && len(e.idle) < max(2*runtime.NumCPU(), e.variant.primal.For().Workers) {
		e.idle = append(e.idle, w)
		return nil
	}
	return errors.Join(w.region.Release(), e.freeCode())
}

// close frees the idle workspaces, and the code once the others are released.
func (e *executable) close() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, w := range e.idle {
		err = errors.Join(err, w.region.Release())
	}
	e.idle, e.closed = nil, true
	return errors.Join(err, e.freeCode())
}

func (e *executable) freeCode() error {
	if e.closed && e.lent == 0 {
		return e.schedule.Close()
	}
	return nil
}
