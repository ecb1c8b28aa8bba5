// Package replay turns a program of loops into a flat schedule of kernel calls,
// and runs that as machine code or, failing that, in an interpreter.
//
// This package is a building block of package ad, which alone can make its
// input. It works on raw memory and trusts its caller.
package replay

import (
	"errors"
	"fmt"
	"math"

	"github.com/ad/ad/internal/cpu"
	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/tape"
)

// A Schedule is a compiled program. It is immutable, and goroutines share it by
// having a [Runner] each.
type Schedule struct {
	steps    []step
	backends [2]vm.Backend // by step.interpreted; nil if unused
	ints     []int32
	spaces   [][]float64 // with only the constant ones set
	homes    []home      // by buffer
	stats    Stats
}

// A step is rows for one back end, a call of Go code, or parts to run at the same time.
type step struct {
	parts []step

	rows        []int32
	interpreted int

	call          *loop.Call
	reads, writes []extent
}

// A home is where a buffer starts.
type home struct{ space, offset int32 }

// An extent is a run of cells.
type extent struct {
	home
	len int32
}

// Stats describes a schedule.
type Stats struct {
	Backend   string // "avx2", "neon" or "interpreter"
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
	s := &Schedule{stats: Stats{Backend: "interpreter", Loops: len(p.Loops)}}
	cells := s.allocate(p)
	if limit := min(maxBytes/8, math.MaxInt32); cells > limit {
		return nil, fmt.Errorf("%w: the workspace needs %d bytes and the limit is %d", tape.ErrFull, 8*cells, 8*limit)
	}
	s.stats.WorkCells = int(cells)
	for i, kernels := range s.lower(p) {
		if len(kernels) == 0 {
			continue
		}
		s.stats.Kernels += len(kernels)
		switch {
		case interpret:
			s.stats.Interpreted = "the interpreter was asked for"
		case i == 0:
			code, err := jit.Compile(kernels)
			if err == nil {
				s.backends[i], s.stats.Backend, s.stats.CodeBytes = code, cpu.Active.String(), code.CodeBytes()
				continue
			}
			s.stats.Interpreted = err.Error()
		case s.stats.Interpreted == "":
			s.stats.Interpreted = fmt.Sprintf("%d loop bodies come after the first %d instructions", len(kernels), maxNative)
		}
		s.backends[i] = vm.NewInterpreter(kernels)
	}
	s.stats.DataBytes += 4 * int64(len(s.ints))
	for _, constants := range s.spaces {
		s.stats.DataBytes += 8 * int64(len(constants))
	}
	return s, nil
}

// Stats describes the schedule.
func (s *Schedule) Stats() Stats { return s.stats }

// Offset returns where an input or output of the program lies in the workspace.
func (s *Schedule) Offset(buf loop.BufferID) int { return int(s.homes[buf].offset) }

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
