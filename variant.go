package ad

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/replay"
)

// A variant is one trace of a program's function: one path through it.
type variant struct {
	primal     *loop.Program
	result     loop.BufferID // the value, then the first guard to fail
	operations int
	guardSites []uintptr
	origin     *origin

	building sync.Mutex
	plans    [planKinds]atomic.Pointer[compiled]
}

const inputBuffer loop.BufferID = 0

// An origin is the call that a variant was traced from.
type origin struct {
	x     []float64
	pins  []pin
	value float64
	path  uint64
}

// A compiled is a variant made ready for one kind of result.
type compiled struct {
	schedule   *replay.Schedule
	derivative loop.BufferID
	user       bool // it runs a user's code

	mu   sync.Mutex
	idle []*workspace
}

type planKind int

const (
	valuePlan planKind = iota
	gradientPlan
	planKinds
)

// A workspace is the memory of one call.
type workspace struct {
	region arena.Region
	cells  []float64
	runner *replay.Runner
}

// compile traces the function at x and compiles its gradient.
func (p *Program) compile(op string, x []float64) (v *variant, err error) {
	defer fault.Catch(&err)
	r := newTracer(p.config.maxBytes)
	t := r.trace.Trace
	defer r.trace.end()

	v = &variant{origin: &origin{x: slices.Clone(x)}}
	result := p.f.call(r, op, x)
	y := result.scalar(op)
	v.result = t.Program.NewBuffer(loop.Buffer{Name: "result", Role: loop.Output, Len: 2})
	v.operations = t.Recover(t.Pack(v.result, []graph.Ref{r.ref(op, y), t.Failure()}))
	v.primal = &loop.Program{Buffers: t.Program.Buffers, Loops: t.Program.Loops}
	v.guardSites, v.origin.value, v.origin.path = r.trace.guardSites, y.v, r.path
	for _, p := range r.pins {
		v.origin.pins = append(v.origin.pins, pin{source: p.source, values: p.values})
	}
	r.trace.end()
	if _, err := v.plan(op, gradientPlan, p.config); err != nil {
		return nil, err
	}
	return v, nil
}

// derive returns the optimised loops of a plan, and the buffer of its derivative.
func (v *variant) derive(kind planKind) (*loop.Program, loop.BufferID) {
	if kind == valuePlan {
		return loop.Optimise(v.primal), loop.NoBuffer
	}
	d := loop.NewAdjoint(v.primal)
	grad := d.Want(inputBuffer, loop.Buffer{Name: "grad", Role: loop.Output})
	b := d.NewBuilder(vm.Once, []int32{1})
	b.Write(loop.Access{Buf: d.Seed(v.result, loop.Buffer{}), Pattern: loop.Cell(0)}, vm.AddTo, b.Const(1))
	d.Append(b.Finish())
	d.Sweep()
	return loop.Optimise(d.Program), grad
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
		loops, derivative := v.derive(kind)
		schedule, err := replay.New(loops, c.maxBytes, c.interpret)
		if err != nil {
			return nil, fault.Wrap(op, err)
		}
		v.plans[kind].Store(&compiled{schedule: schedule, derivative: derivative, user: schedule.Stats().User})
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
func (v *variant) run(q request, c config, pins *[]pin) (value float64, failed int, err error) {
	p, err := v.plan(q.op, q.kind, c)
	if err != nil {
		return 0, 0, err
	}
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
	copy(w.cells[p.schedule.Offset(inputBuffer):], q.x)
	if !p.user {
		w.runner.Run()
	} else if !w.survives() {
		return 0, userFailure, nil
	}
	result := w.cells[p.schedule.Offset(v.result):]
	if !math.IsInf(result[1], 1) {
		if failed = int(result[1]); v.guardSites[failed] == noSite {
			failed = userFailure
		}
		return 0, failed, nil
	}
	if q.kind != valuePlan {
		copy(q.dst, w.cells[p.schedule.Offset(p.derivative):])
	}
	return result[0], noFailure, nil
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
