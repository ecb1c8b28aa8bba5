// Package program is the run time of a compiled function.
//
// A [Program] keeps a few variants of a [Function], each traced along one path
// through it (variant.go). For each kind of call, a variant derives loops
// (derive.go) and compiles them to an executable (executable.go). A call tries
// the variants in turn. If a guard fails in each, it falls back on the tape
// (fallback.go, evaluate.go), which also decides when a path is worth compiling.
//
// Callers hold a [Handle], of which clones have one each, with data of their own
// (data.go). A handle also takes many points in one call (batch.go).
//
// The package never sees a variable: package ad runs the user's function for it.
package program

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/reentry"
	"github.com/ad/ad/tape"
)

// A Config is the options of a program.
type Config struct {
	MaxBytes  int64
	Workers   int
	Strict    bool // scalar code keeps the order of its source
	Interpret bool // no machine code is made
	// PreparedOnly lets nothing be compiled but by Compile and Prepare.
	PreparedOnly bool
	// Checked has every replay compared with the tape, to Tolerance.
	Checked   bool
	Tolerance float64
}

// A Program answers calls for the values and derivatives of a function.
// Goroutines may call it at the same time.
type Program struct {
	Config
	Inputs, Outputs int
	function        Function
	handles         atomic.Int64 // that are open
	read            sync.Map     // has the ID of all data that a trace has read

	// mu is held for reading by each replay but those in the seat of a handle, so
	// that no variant is closed under it.
	// Writers hold fallback.mu too, so either lock allows reading.
	mu       sync.RWMutex
	variants []*variant // the likeliest first
	// likeliest is variants[0], for seats and reports, which must not wait for a lock.
	likeliest atomic.Pointer[variant]

	// credit rises when a replay succeeds and falls when one fails. Without any,
	// calls go straight to the tape. A program that is PreparedOnly never loses any,
	// so that a prepared path is always answered by its code.
	credit atomic.Int32
	// merged is set once a run has been Merged. The tape then cannot tell which variant
	// would have served, so all are tried, whatever the credit.
	merged   atomic.Bool
	fallback fallback
	counts   counts
	// userCode surrounds whatever may call the user's code while it holds a lock.
	userCode reentry.Section
}

const (
	maxVariants = 4
	maxCredit   = 8
)

// Compile traces f at x and compiles the trace. Errors name the call op.
func Compile(op string, f Function, x []float64, c Config) (*Handle, error) {
	p := &Program{Config: c, Inputs: len(x), function: f}
	p.fallback.preparing = true
	v, err := p.trace(Point{Op: op, X: x})
	p.fallback.preparing = false
	if err != nil {
		return nil, err
	}
	p.Outputs, p.fallback.origin = len(v.origin.Values), v.origin
	p.promote(v)
	p.credit.Store(maxCredit)
	h := p.newHandle(new(ownData))
	if c.PreparedOnly {
		if err := h.Prepare(op, x, nil); err != nil {
			return nil, errors.Join(err, h.Close())
		}
	}
	return h, nil
}

// CheckCaller returns an error if the caller is code that p itself is running,
// whose call would wait for its own end. Call and Close need that ruled out.
func (p *Program) CheckCaller(op string) error {
	if p.userCode.Inside() {
		return errBusy(op)
	}
	return nil
}

func errBusy(op string) error {
	return fault.New(op, tape.ErrPinned, "the program is used by its own function")
}

// call is [Handle.Call] by way of the locks.
func (p *Program) call(q *Request) (value float64, err error) {
	var done bool
	if p.Checked {
		p.userCode.Run(func() { value, err = p.checkedCall(q) })
	} else if value, done, err = p.replay(q, nil); !done {
		p.userCode.Run(func() { value, err = p.fallBack(q) })
	}
	if err != nil {
		return math.NaN(), err
	}
	return value, nil
}

// replay tries the variants, and reports whether that settled the call. If seen
// is not nil, it receives the versions of data that the answer is for.
func (p *Program) replay(q *Request, seen *[]data.Version) (value float64, done bool, err error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.PreparedOnly && !slices.ContainsFunc(p.variants, func(v *variant) bool { return v.executables[q.Kind].Load() != nil }) {
		return 0, true, errNotPrepared(q.Op)
	}
	for _, v := range p.variants {
		if !p.replays() {
			break
		}
		var failed failure
		switch e := v.executables[q.Kind].Load(); {
		case v == q.tried, e == nil && p.PreparedOnly:
			continue
		case e != nil && !e.callsUser:
			value, failed, err = e.run(q, seen)
		default:
			value, failed, err = p.runWithUserCode(v, q, seen)
		}
		if err == nil && failed >= 0 {
			err = v.errors[int(failed)] // as all the guards before that one hold
		}
		if err != nil || p.score(v, failed) {
			return value, true, err
		}
	}
	return 0, false, nil
}

// replays reports whether calls try the variants before the tape.
func (p *Program) replays() bool { return p.credit.Load() > 0 || p.merged.Load() }

// score counts a replay of v, and reports whether it succeeded.
func (p *Program) score(v *variant, failed failure) bool {
	if failed == noFailure {
		p.earn(2)
	} else if failed != userFailure {
		if !p.merged.Load() && !p.PreparedOnly {
			p.credit.Add(-1)
		}
		p.counts.guardFailed(v.guardSites[failed], v.advice, 1)
	}
	return failed == noFailure
}

// runWithUserCode replays a variant whose executable calls a user's operation, or
// is yet to be made, which may trace a user's rule.
func (p *Program) runWithUserCode(v *variant, q *Request, seen *[]data.Version) (value float64, failed failure, err error) {
	p.userCode.Run(func() {
		var e *executable
		if e, err = v.executable(q.Op, q.Kind, p.Config); err == nil {
			value, failed, err = e.run(q, seen)
		}
	})
	return value, failed, err
}

func (p *Program) earn(credit int32) {
	if p.credit.Load() < maxCredit {
		p.credit.Add(credit)
	}
}

// promote puts a variant first, and closes the last if there are too many.
func (p *Program) promote(v *variant) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.variants = slices.Insert(slices.DeleteFunc(p.variants, func(w *variant) bool { return w == v }), 0, v)
	p.likeliest.Store(v)
	if len(p.variants) > maxVariants {
		_ = p.variants[maxVariants].close() // no concern of the call in progress
		p.variants = slices.Delete(p.variants, maxVariants, maxVariants+1)
	}
}

func errClosed(op string) error { return fault.New(op, fault.ErrClosed, "the program is closed") }

// close frees the code, the workspaces and the function's tape, once no handle is open.
func (p *Program) close() error {
	err := p.function.Close()
	for _, v := range p.variants {
		err = errors.Join(err, v.close())
	}
	p.variants = nil
	p.likeliest.Store(nil)
	return err
}
