package program

import (
	"errors"
	"runtime"
	"sync"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/replay"
)

// An executable is a variant compiled for one kind of call.
type executable struct {
	call                              string // the name of that which it was made for
	schedule                          *replay.Schedule
	callsUser                         bool
	x, weights, result, seed, product span
	matrix                            *sparse.Batches // how the products make up a matrix, if they do

	mu   sync.Mutex
	idle []*workspace
}

// A span is where a buffer lies in a workspace.
type span struct{ from, to int }

// A workspace is the memory of one call.
type workspace struct {
	region arena.Region
	cells  []float64
	runner *replay.Runner
	marked bool // the seeds hold the first batch of directions, and else zeros
}

func (w *workspace) at(s span) []float64 { return w.cells[s.from:s.to] }

func newExecutable(d derivation, c Config) (*executable, error) {
	if err := array.CheckCompile(d.CompileBytes(), c.MaxBytes); err != nil {
		return nil, err
	}
	schedule, err := replay.New(loop.Optimise(d.Program), c.MaxBytes, c.Interpret)
	if err != nil {
		return nil, err
	}
	locate := func(buf loop.BufferID) span {
		if buf == loop.NoBuffer {
			return span{}
		}
		return span{schedule.Offset(buf), schedule.Offset(buf) + d.Buffers[buf].Len}
	}
	return &executable{
		schedule: schedule, callsUser: schedule.Stats().User, matrix: d.matrix,
		x: locate(inputBuffer), weights: locate(d.weights), result: locate(d.result), seed: locate(d.Seed), product: locate(d.Product),
	}, nil
}

// start runs the code at x, with the caller's seed or else the first batch of a
// matrix's. It reports whether the user's operations survived.
func (e *executable) start(w *workspace, x, seed []float64) bool {
	copy(w.at(e.x), x)
	if e.matrix != nil && e.matrix.Count > 0 && !w.marked {
		e.matrix.Mark(w.at(e.seed), 0, 1)
		w.marked = true
	} else if len(seed) > 0 {
		copy(w.at(e.seed), seed)
	}
	if e.callsUser {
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

// collect fills a matrix from the batch that has just run and from the others,
// which it runs. It reports whether they survived.
func (e *executable) collect(entries []float64, w *workspace) bool {
	m, seeds := e.matrix, w.at(e.seed)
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
		m.Recover(entries, batch, w.at(e.product))
	}
	return true
}

// acquire returns an idle workspace, or else a new one.
func (e *executable) acquire() (*workspace, error) {
	e.mu.Lock()
	if n := len(e.idle); n > 0 {
		w := e.idle[n-1]
		e.idle = e.idle[:n-1]
		e.mu.Unlock()
		return w, nil
	}
	e.mu.Unlock()
	w := &workspace{runner: e.schedule.NewRunner()}
	if err := w.region.Grow(8 * e.schedule.Stats().WorkCells); err != nil {
		return nil, err
	}
	w.cells = arena.Slice[float64](&w.region)
	w.runner.Bind(0, w.cells)
	clear(w.at(e.seed))
	return w, nil
}

// release keeps a bounded number of workspaces for later calls.
func (e *executable) release(w *workspace) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.idle) < 2*runtime.NumCPU() {
		e.idle = append(e.idle, w)
	} else {
		_ = w.region.Release() // the call has succeeded, and there is no one to tell
	}
}

// close frees the code and the workspaces, none of which may be in use.
func (e *executable) close() error {
	err := e.schedule.Close()
	for _, w := range e.idle {
		err = errors.Join(err, w.region.Release())
	}
	return err
}
