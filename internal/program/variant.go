package program

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/dump"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/reroll"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/internal/trace"
)

// A variant is one trace of a program's function: one path through it.
type variant struct {
	primal     *loop.Program
	result     loop.BufferID // the values, then the first guard to fail
	operations int
	guardSites []callsite.Site
	origin     *origin

	building    sync.Mutex
	executables [kindCount]atomic.Pointer[executable]
}

const inputBuffer loop.BufferID = 0

// An origin is the call that a variant was traced from.
type origin struct {
	x []float64
	Outcome
}

// trace makes a variant for the path at x, with the executable of its main kind.
func (p *Program) trace(op string, x []float64) (_ *variant, err error) {
	defer fault.Catch(&err)
	v := p.recoverLoops(op, slices.Clone(x))
	if v.origin.Merged {
		p.merged.Store(true)
		p.checkMerged(op, v.origin)
	}
	if _, err := v.executable(op, mainKind(len(v.origin.Values)), p.Config); err != nil {
		return nil, err
	}
	return v, nil
}

// recoverLoops traces the function. The graph is garbage by the time it returns.
func (p *Program) recoverLoops(op string, x []float64) *variant {
	t := new(trace.Trace)
	t.Program.Target, t.Program.Dump = target.For(p.Workers, p.Strict), dump.Start("program")
	t.Program.Target.MaxBytes = p.MaxBytes
	traced := p.function.Trace(Point{Op: op, X: x}, t)
	n := len(traced.Values)
	v := &variant{
		result:     t.Program.NewBuffer(loop.Buffer{Name: "result", Role: loop.Output, Len: n + 1}),
		guardSites: traced.GuardSites,
		origin:     &origin{x, Outcome{slices.Clone(traced.Values), slices.Clone(traced.Data), traced.Path, traced.Merged}},
	}
	if n == 1 {
		v.operations = reroll.Recover(t, t.Pack(v.result, []graph.Ref{traced.Result, t.Failure()}))
	} else {
		values, guard := t.Buffer(traced.Result), t.Program.NewTemp(1)
		v.operations = reroll.Recover(t, traced.Result, t.Pack(guard, []graph.Ref{t.Failure()}))
		t.Program.Move(v.result, 0, loop.Store, values, traced.First, n)
		t.Program.Move(v.result, n, loop.Store, guard, 0, 1)
	}
	t.Program.Straighten()
	v.primal = t.Program.Clone()
	return v
}

// executable returns the executable for a kind of call, compiling it on first use.
func (v *variant) executable(op string, kind Kind, c Config) (e *executable, err error) {
	if e = v.executables[kind].Load(); e != nil {
		return e, nil
	}
	defer fault.Catch(&err)
	v.building.Lock()
	defer v.building.Unlock()
	if e = v.executables[kind].Load(); e != nil {
		return e, nil
	}
	// Deriving takes less than compiling what it starts from, so that is checked first.
	if err := array.CheckCompile(v.primal.CompileBytes(), c.MaxBytes); err != nil {
		return nil, fault.Wrap(op, err)
	}
	d := v.derive(op, kind, c.MaxBytes)
	d.Dump = d.Dump.Sub(kinds[kind].name)
	if e, err = newExecutable(d, c); err != nil {
		return nil, fault.Wrap(op, err)
	}
	e.call = op
	v.executables[kind].Store(e)
	return e, nil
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

// run replays e, which is one of v's executables. Unless it returns a failure or
// an error, the request is answered.
func (v *variant) run(e *executable, q *Request, seen *[]data.Version) (value float64, failed failure, err error) {
	w, err := e.acquire()
	if err != nil {
		return 0, 0, fault.Wrap(q.Op, err)
	}
	defer e.release(w)
	v.bindData(w, seen)
	copy(w.at(e.weights), q.Weights)
	if !e.start(w, q.X, q.Seed) {
		return 0, userFailure, nil
	}
	result := w.at(e.result)
	if guard := result[len(result)-1]; !math.IsInf(guard, 1) {
		if v.guardSites[int(guard)] == callsite.None {
			return 0, userFailure, nil
		}
		return 0, failure(guard), nil
	}
	if e.matrix == nil {
		copy(q.Dst, w.at(e.product))
	} else if !e.collect(q.entries(e.matrix.Pattern), w) {
		return 0, userFailure, nil
	}
	if len(q.Y) > 0 {
		copy(q.Y, result)
	}
	return result[0], noFailure, nil
}

// bindData gives a workspace the current version of all the data that v reads,
// and lists those in seen unless that is nil.
func (v *variant) bindData(w *workspace, seen *[]data.Version) {
	if seen != nil {
		*seen = nil
	}
	for i, traced := range v.origin.Data {
		current := traced.Holder.Current()
		w.runner.Bind(1+i, current.Values)
		if seen != nil {
			*seen = append(*seen, current)
		}
	}
}

func (v *variant) close() (err error) {
	for kind := range v.executables {
		if e := v.executables[kind].Load(); e != nil {
			err = errors.Join(err, e.close())
		}
	}
	return err
}
