// Package loop is the form in which programs are differentiated and optimised:
// a list of statements that read and write the cells of buffers. Most are
// loops, each a scalar body that runs for a number of lanes.
//
// One invariant makes the passes simple. A cell is completely written before it
// is read: by one store, or by any number of updates in any order. So the only
// dependency between statements is a read after a write, and the adjoint of a
// program is its statements in reverse, with reads and writes exchanged.
// [Optimise] spends the invariant, so it comes last, and [Program.Verify] checks
// what holds at each stage.
package loop

import (
	"slices"

	"github.com/ad/ad/internal/dump"
	"github.com/ad/ad/internal/target"
)

// A Program is statements to be run in order. Nothing changes a statement or a
// Pattern once it is made, so programs share them.
type Program struct {
	Buffers []Buffer
	Stmts   []Stmt

	// Programs that are derived from this one inherit these.
	Target *target.Target // nil for [target.Current]
	Dump   *dump.Folder

	spare []*Builder
}

// A BufferID is a position in Program.Buffers.
type BufferID int32

// NoBuffer is the absent buffer. A read of it gives the number of the cell
// instead of its contents.
const NoBuffer BufferID = -1

// A Buffer is an array of cells.
type Buffer struct {
	Name string // for listings
	Role Role
	Len  int
	// External is 0 if the program owns the cells, else the number, from 1,
	// under which the caller binds them.
	External int
	Fill     float64   // what a cell holds before its first update
	Values   []float64 // of a Constant
}

// A Role says who writes and who reads a buffer.
type Role uint8

// The roles of buffers.
const (
	Temp     Role = iota // the program alone
	Constant             // nobody writes it
	Input                // the caller writes it
	Output               // the program writes all of it for the caller
	Total                // the program only adds to what the caller has in it; it may overlap another Total
)

// For returns the target that p is compiled for.
func (p *Program) For() *target.Target {
	if p.Target == nil {
		return target.Current()
	}
	return p.Target
}

// NewBuffer adds a buffer.
func (p *Program) NewBuffer(b Buffer) BufferID {
	if len(p.Buffers) == cap(p.Buffers) {
		p.Buffers = slices.Grow(p.Buffers, len(p.Buffers)+1) // append would grow by only a quarter
	}
	p.Buffers = append(p.Buffers, b)
	return BufferID(len(p.Buffers) - 1)
}

// NewTemp adds a temporary buffer of n cells.
func (p *Program) NewTemp(n int) BufferID { return p.NewBuffer(Buffer{Len: n}) }

// Append adds a statement. It ignores the nil loop that [Builder.Finish] returns
// when there is nothing to do.
func (p *Program) Append(s Stmt) {
	if l, ok := s.(*Loop); !ok || l != nil {
		p.Stmts = append(p.Stmts, s)
	}
}

// Clone returns a copy of p with its own lists of buffers and statements. The two
// share the statements themselves.
func (p *Program) Clone() *Program {
	q := p.emptied()
	q.Stmts = slices.Clone(p.Stmts)
	return q
}

// emptied returns a program like p but with no statements.
func (p *Program) emptied() *Program {
	return &Program{Buffers: slices.Clone(p.Buffers), Target: p.Target, Dump: p.Dump}
}

// takeStmts removes the statements and returns them, for a pass that then
// appends what they become.
func (p *Program) takeStmts() []Stmt {
	stmts := p.Stmts
	p.Stmts = make([]Stmt, 0, len(stmts))
	return stmts
}

// Reads reports whether any statement reads a buffer.
func (p *Program) Reads(buf BufferID) bool {
	for _, s := range p.Stmts {
		for in := range Inputs(s) {
			if in.Buf == buf {
				return true
			}
		}
	}
	return false
}

// Move appends a loop that stores or adds n cells of one buffer to another.
func (p *Program) Move(to BufferID, at int, mode Mode, from BufferID, first, n int) {
	if n > 0 {
		p.Append(p.move(Access{to, Run(int32(at), int32(n))}, mode, Access{from, Run(int32(first), int32(n))}))
	}
}

// move returns the loop that stores or adds one run of cells to another, which is not empty.
func (p *Program) move(to Access, mode Mode, from Access) *Loop {
	b := p.NewBuilder(Vector, []int32{to.Hi - to.Lo})
	b.Write(to, mode, b.Load(from))
	return b.Finish()
}

// Assume makes a buffer that p computes an input instead.
func (p *Program) Assume(buf BufferID) {
	p.Buffers[buf].Role = Input
	given := func(a Access) bool { return a.Buf == buf }
	for _, s := range p.takeStmts() {
		if !some(Outputs(s), given) {
			p.Append(s)
		} else if l, ok := s.(*Loop); ok {
			p.Append(p.without(l, func(w Write) bool { return given(w.Access) }))
		}
	}
}

// PadFronts puts at least so many more cells before the first of each buffer, in
// whole vectors, and renumbers every access to match. Until then the new cells have
// negative numbers. Only loops may touch these buffers.
func (p *Program) PadFronts(cells map[BufferID]int32) {
	if len(cells) == 0 {
		return
	}
	by, lanes := make([]int32, len(p.Buffers)), int32(p.For().Lanes)
	for buf, n := range cells {
		by[buf] = (n + lanes - 1) / lanes * lanes
		p.Buffers[buf].Len += int(by[buf])
	}
	moves := func(a Access) bool { return a.Pattern != nil && a.Buf != NoBuffer && by[a.Buf] > 0 }
	move := func(a Access) Access {
		if moves(a) {
			a.Pattern = a.shifted(by[a.Buf])
		}
		return a
	}
	for i, s := range p.Stmts {
		if l, ok := s.(*Loop); ok && some(Accesses(l), moves) {
			l = l.reshaped(l.Counts, move)
			l.Carries = slices.Clone(l.Carries)
			for k, c := range l.Carries {
				l.Carries[k].Init, l.Carries[k].Final = move(c.Init), move(c.Final)
			}
			p.Stmts[i] = l
		}
	}
}
