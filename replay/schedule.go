// Package replay loads the flat schedule of a program of loops into a back end,
// and runs it: as machine code or, failing that, in an interpreter.
//
// This package is a building block of package ad, which alone can make its
// input. It works on raw memory and trusts its caller.
package replay

import (
	"errors"
	"fmt"

	"github.com/ad/ad/internal/cpu"
	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/lower"
	"github.com/ad/ad/internal/vm"
)

// A Schedule is a compiled program. It is immutable, and goroutines share it by
// having a [Runner] each.
type Schedule struct {
	lowered  *lower.Schedule
	backends [lower.Sets]vm.Backend // nil if unused
	stats    Stats
}

// Stats describes a schedule.
type Stats struct {
	Backend   string // as AD_BACKEND names it
	Loops     int
	Kernels   int // distinct loop bodies
	CodeBytes int
	DataBytes int64 // of rows, indices and constants
	User      bool  // it runs a user's code
	WorkCells int   // the length of the workspace

	// Interpreted says why some or all kernels are not machine code, if any is not.
	Interpreted string
}

// New compiles an optimised program. It fails with [tape.ErrFull] if the
// workspace would pass maxBytes.
func New(p *loop.Program, maxBytes int64, interpret bool) (*Schedule, error) {
	lowered, err := lower.Lower(p, maxBytes)
	if err != nil {
		return nil, err
	}
	s := load(lowered, interpret)
	s.stats.Loops = len(p.Stmts)
	return s, nil
}

// load hands the kernels of a schedule to the back ends, which take their place.
func load(lowered *lower.Schedule, interpret bool) *Schedule {
	s := &Schedule{lowered: lowered}
	s.stats = Stats{Backend: "interpreter", WorkCells: lowered.Lens[0], DataBytes: lowered.DataBytes(), User: lowered.CallsUser()}
	for set, kernels := range lowered.Kernels {
		if len(kernels) == 0 {
			continue
		}
		s.stats.Kernels += len(kernels)
		switch {
		case interpret:
			s.stats.Interpreted = "the interpreter was asked for"
		case lower.Set(set) == lower.Main:
			code, err := jit.Compile(kernels, rowsOf(lowered, lower.Main)...)
			if err == nil {
				s.backends[set], s.stats.Backend, s.stats.CodeBytes = code, cpu.Active.String(), code.CodeBytes()
				continue
			}
			s.stats.Interpreted = err.Error()
		case s.stats.Interpreted == "":
			s.stats.Interpreted = fmt.Sprintf("%d loop bodies come after the most code that is generated", len(kernels))
		}
		s.backends[set] = vm.NewInterpreter(kernels)
	}
	clear(lowered.Kernels[:])
	return s
}

// rowsOf returns all the rows that call the kernels of a set.
func rowsOf(lowered *lower.Schedule, set lower.Set) (all [][]int32) {
	for step := range lowered.Leaves {
		if rows, ok := step.(*lower.Rows); ok && rows.Set == set {
			all = append(all, rows.Rows)
		}
	}
	return all
}

// Stats describes the schedule.
func (s *Schedule) Stats() Stats { return s.stats }

// Offset returns where an input or output of the program lies in the workspace.
func (s *Schedule) Offset(buf loop.BufferID) int { return int(s.lowered.Homes[buf].Offset) }

// Close frees the machine code. No runner may be running, or run afterwards.
func (s *Schedule) Close() error {
	var err error
	for _, b := range s.backends {
		if b != nil {
			err = errors.Join(err, b.Close())
		}
	}
	return err
}
