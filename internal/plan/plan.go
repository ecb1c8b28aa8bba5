// Package plan compiles array routines for the eager tape, and caches them.
package plan

import (
	"math"
	"sync"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/dump"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/replay"
)

// A Plan is a routine with whatever has been derived from it so far. Goroutines
// share it. Its code is freed by the garbage collector.
type Plan struct {
	*array.Routine
	Row *Plan // of Routine.Row

	mu         sync.Mutex
	schedules  map[codeKey]*Code
	transposed map[uint64]*Plan
	gated      func() *Plan
}

type codeKey struct {
	active    uint64 // the set of inputs, which is empty for the forward code
	workers   int
	interpret bool
}

// New returns the plan of a routine.
func New(r *array.Routine) *Plan {
	p := &Plan{Routine: r, schedules: make(map[codeKey]*Code), transposed: make(map[uint64]*Plan)}
	if r.CallsUser {
		p.gated = sync.OnceValue(func() *Plan { return New(r.Gated()) })
	}
	if r.Row != nil {
		p.Row = New(r.Row)
	}
	return p
}

// planBytes is about what the smallest plan holds, with its code in both directions.
const planBytes = 16 << 10

// HeldBytes estimates the memory that the plan keeps alive once it is compiled.
func (p *Plan) HeldBytes() int64 { return planBytes + p.CompileBytes/2 }

// Transposed returns the plan of [array.Routine.Transposed].
func (p *Plan) Transposed(active uint64) *Plan {
	return memo(&p.mu, p.transposed, active, func() *Plan { return New(p.Routine.Transposed(active, array.MaxSize)) })
}

// Gated returns the plan of [array.Routine.Gated], for a routine that calls a user's code.
func (p *Plan) Gated() *Plan { return p.gated() }

// memo returns m[key], making it if need be. It does that without the lock, as a
// user's rule may come back to the same plan.
func memo[K comparable, V any](mu *sync.Mutex, m map[K]*V, key K, build func() *V) *V {
	mu.Lock()
	v := m[key]
	mu.Unlock()
	if v == nil {
		v = build()
		mu.Lock()
		m[key] = v
		mu.Unlock()
	}
	return v
}

// Code is a routine or its reverse, compiled. Space 0 is the workspace, and the
// methods of Plan give the others.
type Code struct {
	schedule  *replay.Schedule
	WorkCells int
	User      bool // it runs a user's code
}

// InputSpace returns the space of input i.
func (p *Plan) InputSpace(i int) int { return 3 + i }

// TotalSpace returns the space that the reverse adds the adjoint of input i to.
func (p *Plan) TotalSpace(i int) int { return 3 + len(p.Inputs) + i }

// The spaces of the results and of their adjoints.
const (
	OutSpace  = 1
	SeedSpace = 2
)

func (p *Plan) code(key codeKey) *Code {
	return memo(&p.mu, p.schedules, key, func() *Code { return p.compile(key) })
}

func (p *Plan) compile(key codeKey) *Code {
	checkMayCompile(p.Name)
	program := p.Program.Clone()
	if key.active != 0 {
		a := p.Adjoint(key.active)
		program = a.Program
		program.Buffers[a.Seed].External = SeedSpace
		for i, total := range a.Totals {
			if total != loop.NoBuffer {
				program.Buffers[total].External = p.TotalSpace(i)
			}
		}
	}
	program.Buffers[p.Out].External = OutSpace
	for i, buf := range p.Inputs {
		program.Buffers[buf].External = p.InputSpace(i)
	}
	program.NewBuffer(loop.Buffer{Role: loop.Input, External: p.TotalSpace(len(p.Inputs))}) // so that every space can be bound
	program.Target, program.Dump = target.For(key.workers, false), dump.Start("routine")
	schedule, err := replay.New(loop.Optimise(program), math.MaxInt64, key.interpret)
	if err != nil {
		panic(fault.Wrap(p.Name, err))
	}
	stats := schedule.Stats()
	charge(stats.DataBytes + int64(stats.CodeBytes))
	return &Code{schedule, stats.WorkCells, stats.User}
}
