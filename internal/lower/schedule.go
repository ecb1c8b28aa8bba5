// Package lower turns an optimised program of loops into a schedule: kernels,
// and flat lists of calls of them. A schedule is plain data, which names no
// back end; package replay loads it into one.
package lower

import (
	"fmt"
	"math"
	"slices"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/tape"
)

// A Schedule is steps to be run in order, on memory that is a list of spaces.
// Space 0 is the workspace, the external buffers follow under their numbers,
// and then come constants and the ports of repeats.
type Schedule struct {
	Block
	Kernels [Sets][]vm.Kernel
	Ints    []int32     // the lists of cells
	Spaces  [][]float64 // with only the constant ones set
	Lens    []int       // by space; the first is that of the workspace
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
	Stmt loop.Opaque // a Product, a Call or a Repeat
	// Extents are where the first run has the statement's reads, then its writes,
	// and then, for a product, scratch memory.
	Extents []Extent
	Levels  []Level // the innermost first
	Region  *Region // of a Repeat
}

// A Level makes an exit run several times, as a [loop.Each] does.
type Level struct {
	Runs  int32
	Steps []int32 // by which each of the statement's reads and writes moves on
}

// Runs returns how many times the statement runs.
func (e *Exit) Runs() int32 {
	runs := int32(1)
	for _, r := range e.Levels {
		runs *= r.Runs
	}
	return runs
}

// Extent returns extent i of a run.
func (e *Exit) Extent(i int, run int32) Extent {
	extent := e.Extents[i]
	for _, r := range e.Levels {
		if i < len(r.Steps) {
			extent.Offset += run % r.Runs * r.Steps[i]
		}
		run /= r.Runs
	}
	return extent
}

// A Region is the body of a [loop.Repeat], and the memory that running it takes.
// Whoever runs it points the space of each port at the cells for the step in hand.
type Region struct {
	Body, Rewind Block
	FirstSpace   int32 // that of port 0. The others follow, and then that of Rewind's next state
	Index        int32 // the cell of the workspace for the number of the step
	// Spare is the cell of the workspace where there is room for a state, and for a
	// rewind, two of its states and then its snapshots.
	Spare int32
}

// A Block is the steps of a program, and where its buffers are.
type Block struct {
	Steps []Step
	Homes []Home
}

// Parts are lists of steps that may run at the same time.
type Parts [][]Step

// Lower returns the schedule of an optimised program. It fails with
// [tape.ErrFull] if the workspace would pass maxBytes.
func Lower(p *loop.Program, maxBytes int64) (*Schedule, error) {
	externals := 0
	for _, b := range p.Buffers {
		externals = max(externals, b.External)
	}
	s := &Schedule{Spaces: make([][]float64, 1+externals), Lens: make([]int, 1+externals)}
	given := make(map[loop.BufferID]Home)
	for id, b := range p.Buffers {
		if b.External > 0 {
			given[loop.BufferID(id)], s.Lens[b.External] = Home{Space: int32(b.External)}, b.Len
		}
	}
	w := &lowerer{s: s, to: p.For(), known: map[string]kernelID{}, specialised: map[string]int{}, tables: map[tableID]int32{}}
	w.literalSpace, w.limit = s.newSpace(nil, 0), min(maxBytes/8, math.MaxInt32)
	s.Block = w.block(p, given, 0)
	if w.cells > w.limit {
		return nil, fmt.Errorf("%w: the workspace needs %d bytes and the limit is %d", tape.ErrFull, 8*w.cells, 8*w.limit)
	}
	s.Lens[0] = int(w.cells)
	s.Spaces[w.literalSpace], s.Lens[w.literalSpace] = w.literals, len(w.literals)
	for step := range s.Leaves {
		if rows, ok := step.(*Rows); ok {
			rows.Rows = append(rows.Rows, vm.End)
		}
	}

	p.Dump.Write("kernels", s.kernelListing)
	p.Dump.Write("schedule", func() string { return s.listing(p) })
	if p.For().Verify {
		if err := s.Verify(p); err != nil {
			panic("ad: internal error: after lowering: " + err.Error())
		}
	}
	return s, nil
}

// newSpace adds a space, and returns its number.
func (s *Schedule) newSpace(constants []float64, cells int) int32 {
	s.Spaces, s.Lens = append(s.Spaces, constants), append(s.Lens, cells)
	return int32(len(s.Spaces) - 1)
}

// Leaves yields every step but Parts: theirs instead, and those of regions too.
func (s *Schedule) Leaves(yield func(Step) bool) { leaves(s.Steps, yield) }

func leaves(steps []Step, yield func(Step) bool) bool {
	for _, step := range steps {
		var more bool
		switch step := step.(type) {
		case Parts:
			more = leaves(slices.Concat(step...), yield)
		case *Exit:
			more = yield(step) && (step.Region == nil || leaves(step.Region.Body.Steps, yield) && leaves(step.Region.Rewind.Steps, yield))
		default:
			more = yield(step)
		}
		if !more {
			return false
		}
	}
	return true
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
