// Package lower turns an optimised program of loops into a schedule: kernels,
// and flat lists of calls of them. A schedule is plain data, which names no
// back end; package replay loads it into one.
package lower

import (
	"fmt"
	"math"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/tape"
)

// A Schedule is steps to be run in order, on memory that is a list of spaces.
// Space 0 is the workspace, the external buffers follow under their numbers,
// and then come constants.
type Schedule struct {
	Steps     []Step
	Kernels   [Sets][]vm.Kernel
	Ints      []int32     // the lists of cells
	Spaces    [][]float64 // with only the constant ones set
	Homes     []Home      // by buffer
	WorkCells int
}

// A Set is kernels that are loaded together.
type Set uint8

// The sets of kernels.
const (
	Main Set = iota
	// Overflow has the kernels that come after too much code, and so are
	// interpreted. Only a long trace with no regularity has any.
	Overflow
	Sets
)

// A Home is a position in memory.
type Home struct{ Space, Offset int32 }

// An Extent is a run of cells.
type Extent struct {
	Home
	Len int32
}

// A Step is [*Rows], an [*Exit] or [Parts].
type Step interface{ isStep() }

func (*Rows) isStep() {}
func (*Exit) isStep() {}
func (Parts) isStep() {}

// Rows are calls of the kernels of one set, in the form that package vm describes.
type Rows struct {
	Set  Set
	Rows []int32
}

// An Exit is work for Go code.
type Exit struct {
	Stmt loop.Opaque // a Product or a Call
	// Extents are where the first run has the statement's reads, then its writes,
	// and then, for a product, scratch memory.
	Extents []Extent
	Repeats []Repeat // the innermost first
}

// A Repeat makes an exit run several times.
type Repeat struct {
	Runs  int32
	Steps []int32 // by which each of the statement's reads and writes moves on
}

// Runs returns how many times the statement runs.
func (e *Exit) Runs() int32 {
	runs := int32(1)
	for _, r := range e.Repeats {
		runs *= r.Runs
	}
	return runs
}

// Extent returns extent i of a run.
func (e *Exit) Extent(i int, run int32) Extent {
	extent := e.Extents[i]
	for _, r := range e.Repeats {
		if i < len(r.Steps) {
			extent.Offset += run % r.Runs * r.Steps[i]
		}
		run /= r.Runs
	}
	return extent
}

// Parts are steps that may run at the same time.
type Parts []Step

// Lower returns the schedule of an optimised program. It fails with
// [tape.ErrFull] if the workspace would pass maxBytes.
func Lower(p *loop.Program, maxBytes int64) (*Schedule, error) {
	s := new(Schedule)
	scratch := newScratch(p, s.allocate(p))
	if limit := min(maxBytes/8, math.MaxInt32); scratch.end() > limit {
		return nil, fmt.Errorf("%w: the workspace needs %d bytes and the limit is %d", tape.ErrFull, 8*scratch.end(), 8*limit)
	}
	s.WorkCells = int(scratch.end())
	w := &lowerer{s: s, to: p.For(), known: map[string]kernelID{}, specialised: map[string]int{}, tables: map[*int32]int32{}}
	for _, stmt := range p.Stmts {
		s.Steps = w.appendStep(s.Steps, stmt, scratch)
	}
	for step := range s.Leaves {
		if rows, ok := step.(*Rows); ok {
			rows.Rows = append(rows.Rows, vm.End)
		}
	}
	s.Spaces = append(s.Spaces, w.literals)

	p.Dump.Write("kernels", s.kernelListing)
	p.Dump.Write("schedule", func() string { return s.listing(p) })
	if p.For().Verify {
		if err := s.Verify(p); err != nil {
			panic("ad: internal error: after lowering: " + err.Error())
		}
	}
	return s, nil
}

// Leaves yields the steps in order, with Parts replaced by theirs.
func (s *Schedule) Leaves(yield func(Step) bool) {
	for i, step := range s.Steps {
		leaves, ok := step.(Parts)
		if !ok {
			leaves = s.Steps[i : i+1]
		}
		for _, leaf := range leaves {
			if !yield(leaf) {
				return
			}
		}
	}
}

// DataBytes returns the size of the rows, the lists of cells and the constants.
func (s *Schedule) DataBytes() int64 {
	bytes := 4 * int64(len(s.Ints))
	for step := range s.Leaves {
		if rows, ok := step.(*Rows); ok {
			bytes += 4 * int64(len(rows.Rows))
		}
	}
	for _, constants := range s.Spaces {
		bytes += 8 * int64(len(constants))
	}
	return bytes
}

// CallsUser reports whether the schedule runs a user's code.
func (s *Schedule) CallsUser() bool {
	for step := range s.Leaves {
		if exit, ok := step.(*Exit); ok {
			if _, ok := exit.Stmt.(*loop.Call); ok {
				return true
			}
		}
	}
	return false
}
