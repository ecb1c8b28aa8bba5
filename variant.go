package ad

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/dump"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/reentry"
	"github.com/ad/ad/internal/reroll"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/replay"
)

// A variant is one trace of a program's function: one path through it.
type variant struct {
	primal     *loop.Program
	result     loop.BufferID // the values, then the first guard to fail
	operations int
	guardSites []uintptr
	origin     *origin

	building sync.Mutex
	plans    [planKinds]atomic.Pointer[compiled]
}

const inputBuffer loop.BufferID = 0

// An origin is the call that a variant was traced from.
type origin struct {
	x      []float64
	pins   []pin
	values []float64
	path   uint64
}

// A compiled is a variant made ready for one kind of result.
type compiled struct {
	schedule                 *replay.Schedule
	user                     bool // it runs a user's code
	x, result, seed, product span
	matrix                   *sparse.Batches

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

// compile traces the function at x and compiles its main plan.
func (p *Program) compile(op string, x []float64) (v *variant, err error) {
	defer fault.Catch(&err)
	r := newTracer(p.config.maxBytes)
	r.plans.Interpret = p.config.interpret
	t := r.trace.Trace
	defer r.trace.end()
	t.Program.Target, t.Program.Dump = target.For(p.config.workers, p.config.strict), dump.Start("program")

	v = &variant{origin: &origin{x: slices.Clone(x)}}
	y := p.f.call(r, op, x)
	n := y.Len()
	v.result = t.Program.NewBuffer(loop.Buffer{Name: "result", Role: loop.Output, Len: n + 1})
	if n == 1 {
		v.operations = reroll.Recover(t, t.Pack(v.result, []graph.Ref{r.ref(op, y.scalar(op)), t.Failure()}))
	} else {
		block, at := r.locate(op, y)
		values, guard := t.Buffer(block), t.Program.NewTemp(1)
		v.operations = reroll.Recover(t, block, t.Pack(guard, []graph.Ref{t.Failure()}))
		t.Program.Move(v.result, 0, loop.Store, values, int(at), n)
		t.Program.Move(v.result, n, loop.Store, guard, 0, 1)
	}
	v.primal = t.Program.Clone()
	v.guardSites, v.origin.values, v.origin.path = r.trace.guardSites, unobserved(nil, op, y), r.path
	v.origin.pins = versions(nil, r.pins)
	r.trace.end()
	if _, err := v.plan(op, v.mainPlan(), p.config); err != nil {
		return nil, err
	}
	return v, nil
}

// unobserved is [Tensor.Values] for the library's own use, which steers nothing.
func unobserved(dst []float64, op string, t Tensor) []float64 {
	if t.form == single {
		return append(dst, t.v.v)
	}
	defer runtime.KeepAlive(t.v.r)
	return append(dst, t.cells(op)...)
}

// versions appends to dst the versions of data that are pinned.
func versions(dst, pins []pin) []pin {
	for i := range pins {
		dst = append(dst, pin{source: pins[i].source, values: pins[i].values})
	}
	return dst
}

// mainPlan returns the plan that is compiled at once, and that reports describe.
func (v *variant) mainPlan() planKind {
	if len(v.origin.values) == 1 {
		return gradientPlan
	}
	return valuePlan
}

// plan returns the plan of a kind, compiling it on first use.
func (v *variant) plan(op string, kind planKind, c config) (_ *compiled, err error) {
	if p := v.plans[kind].Load(); p != nil {
		return p, nil
	}
	defer fault.Catch(&err)
	v.building.Lock()
	defer v.building.Unlock()
	if v.plans[kind].Load() == nil {
		// Deriving takes less than compiling what it starts from, so that is checked first.
		if err := array.CheckCompile(v.primal.CompileBytes(), c.maxBytes); err != nil {
			return nil, fault.Wrap(op, err)
		}
		d := v.derive(op, kind, c.maxBytes)
		if err := array.CheckCompile(d.CompileBytes(), c.maxBytes); err != nil {
			return nil, fault.Wrap(op, err)
		}
		d.Dump = d.Dump.Sub(planNames[kind])
		schedule, err := replay.New(loop.Optimise(d.Program), c.maxBytes, c.interpret)
		if err != nil {
			return nil, fault.Wrap(op, err)
		}
		locate := func(buf loop.BufferID) span {
			if buf == loop.NoBuffer {
				return span{}
			}
			return span{schedule.Offset(buf), schedule.Offset(buf) + d.Buffers[buf].Len}
		}
		v.plans[kind].Store(&compiled{
			schedule: schedule, user: schedule.Stats().User, matrix: d.matrix,
			x: locate(inputBuffer), result: locate(d.result), seed: locate(d.Seed), product: locate(d.Product),
		})
	}
	return v.plans[kind].Load(), nil
}

// What run returns in place of the number of a guard.
const (
	noFailure   = -1
	userFailure = -2 // an index or a user's operation has failed, perhaps only on a stale path
)

// survives runs a user's operations, and reports whether none failed. If one
// does, the eager tape finds out whether it had any business to run.
func (w *workspace) survives() (ok bool) {
	defer func() { ok = recover() == nil }()
	w.runner.Run()
	return true
}

// run replays the variant. Unless it returns the number of a guard that failed,
// the request is answered.
func (v *variant) run(q *request, c config, pins *[]pin, inside *reentry.Section) (value float64, failed int, err error) {
	if p := v.plans[q.kind].Load(); p != nil && !p.user {
		return v.runPlan(p, q, pins)
	}
	inside.Run(func() {
		var p *compiled
		if p, err = v.plan(q.op, q.kind, c); err == nil {
			value, failed, err = v.runPlan(p, q, pins)
		}
	})
	return value, failed, err
}

func (v *variant) runPlan(p *compiled, q *request, pins *[]pin) (value float64, failed int, err error) {
	w, err := p.acquire()
	if err != nil {
		return 0, 0, fault.Wrap(q.op, err)
	}
	defer p.release(w)
	if pins != nil {
		*pins = nil
	}
	for i, data := range v.origin.pins {
		data.values = data.source.get()
		w.runner.Bind(1+i, data.values)
		if pins != nil {
			*pins = append(*pins, data)
		}
	}
	copy(w.at(p.x), q.x)
	if p.matrix != nil && p.matrix.Count > 0 && !w.marked {
		p.matrix.Mark(w.at(p.seed), 0, 1)
		w.marked = true
	} else if len(q.seed) > 0 {
		copy(w.at(p.seed), q.seed)
	}
	if !p.user {
		w.runner.Run()
	} else if !w.survives() {
		return 0, userFailure, nil
	}
	result := w.at(p.result)
	if guard := result[len(result)-1]; !math.IsInf(guard, 1) {
		if failed = int(guard); v.guardSites[failed] == noSite {
			failed = userFailure
		}
		return 0, failed, nil
	}
	if p.matrix == nil {
		copy(q.dst, w.at(p.product))
	} else if !p.collect(q.entries(p.matrix), w) {
		return 0, userFailure, nil
	}
	if len(q.y) > 0 {
		copy(q.y, result)
	}
	return result[0], noFailure, nil
}

// collect fills a matrix from the batch that has just run and from the others,
// which it runs. It reports whether they survived.
func (p *compiled) collect(entries []float64, w *workspace) bool {
	m, seeds := p.matrix, w.at(p.seed)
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
		m.Recover(entries, batch, w.at(p.product))
	}
	return true
}

func (p *compiled) acquire() (*workspace, error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		w := p.idle[n-1]
		p.idle = p.idle[:n-1]
		p.mu.Unlock()
		return w, nil
	}
	p.mu.Unlock()
	w := &workspace{runner: p.schedule.NewRunner()}
	if err := w.region.Grow(8 * p.schedule.Stats().WorkCells); err != nil {
		return nil, err
	}
	w.cells = arena.Slice[float64](&w.region)
	w.runner.Bind(0, w.cells)
	clear(w.at(p.seed))
	return w, nil
}

// release keeps a bounded number of workspaces for later calls.
func (p *compiled) release(w *workspace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) < 2*runtime.NumCPU() {
		p.idle = append(p.idle, w)
	} else {
		_ = w.region.Release() // the call has succeeded, and there is no one to tell
	}
}

func (v *variant) close() (err error) {
	for kind := range v.plans {
		if p := v.plans[kind].Load(); p != nil {
			err = errors.Join(err, p.schedule.Close())
			for _, w := range p.idle {
				err = errors.Join(err, w.region.Release())
			}
		}
	}
	return err
}
