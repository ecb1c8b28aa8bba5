package program

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/callsite"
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
	errors     map[int]error
	advice     map[callsite.Site]string
	origin     *origin
	reads      []dataRead

	building    sync.Mutex
	executables [kindCount]atomic.Pointer[executable]
	batches     atomic.Pointer[[]*batchCode]
}

const inputBuffer loop.BufferID = 0

// An origin is the call that a variant was traced from.
type origin struct {
	x []float64
	Outcome
}

// takes reports whether v is known to be the variant for a path of the tape.
func (v *variant) takes(path uint64) bool { return v.origin.Path == path && !v.origin.Merged }

// trace makes a variant for the path at a point, with the executable of its main kind.
func (p *Program) trace(at Point) (_ *variant, err error) {
	defer fault.Catch(&err)
	at.X = slices.Clone(at.X)
	v := p.recoverLoops(at)
	if v.origin.Merged {
		p.merged.Store(true)
		p.checkMerged(at.Op, v.origin)
	}
	p.findReads(v)
	if _, err := v.executable(at.Op, mainKind(len(v.origin.Values)), p.Config); err != nil {
		return nil, err
	}
	return v, nil
}

// recoverLoops traces the function. The graph is garbage by the time it returns.
func (p *Program) recoverLoops(at Point) *variant {
	t := new(trace.Trace)
	t.Program.Target, t.Program.Dump = target.For(p.Workers, p.Strict), dump.Start("program")
	t.Program.Target.MaxBytes = p.MaxBytes
	traced := p.function.Trace(at, t)
	n := len(traced.Values)
	v := &variant{
		result:     t.Program.NewBuffer(loop.Buffer{Name: "result", Role: loop.Output, Len: n + 1}),
		guardSites: traced.GuardSites,
		advice:     traced.Advice,
		errors:     traced.Errors,
		origin:     &origin{at.X, Outcome{slices.Clone(traced.Values), slices.Clone(traced.Data), traced.Path, traced.Merged}},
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
	d, err := v.deriveWithin(op, kind, c)
	if err != nil {
		return nil, fault.Wrap(op, err)
	}
	d.Dump = d.Dump.Sub(kinds[kind].name)
	if e, err = v.newExecutable(d, c); err != nil {
		return nil, fault.Wrap(op, err)
	}
	e.call = op
	v.executables[kind].Store(e)
	return e, nil
}

// deriveWithin is derive within the limit on memory. Deriving takes less than
// compiling what it starts from, so that is what is checked.
func (v *variant) deriveWithin(op string, kind Kind, c Config) (derivation, error) {
	if err := array.CheckCompile(v.primal.CompileBytes(), c.MaxBytes); err != nil {
		return derivation{}, err
	}
	return v.derive(op, kind, c.MaxBytes), nil
}

func (v *variant) close() (err error) {
	for kind := range v.executables {
		if e := v.executables[kind].Load(); e != nil {
			err = errors.Join(err, e.close())
		}
	}
	for _, b := range v.batchCodes() {
		err = errors.Join(err, b.close())
	}
	return err
}
