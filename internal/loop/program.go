// Package loop is the form in which programs are differentiated and optimised:
// a list of loops, each a scalar body over lanes, that read and write buffers.
//
// One invariant makes the passes simple. A cell is completely written before it
// is read: by one Set, or by any number of updates in any order. So the only
// dependency between loops is a read after a write, and the adjoint of a
// program is its loops in reverse, with reads and writes exchanged. [Optimise]
// spends the invariant, so it comes last.
package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/vm"
)

// A Program is loops to be run in order. Passes never change a Loop or a
// Pattern, so programs share them.
type Program struct {
	Buffers []Buffer
	Loops   []*Loop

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

// A Loop runs a body for each lane of each row, or else is a call of Go code.
type Loop struct {
	Form    vm.Form
	Counts  []int32 // the lanes in each row, at least 1
	Body    []graph.Node
	Reads   []Access
	Writes  []Write
	Carries []Carry // each row has its own

	// If Call is set, there is no body, and each access is one run of cells.
	Call *Call
	// If Parts is set, nothing else is: the loop is those, which may run at the
	// same time. Only an optimised program has such loops.
	Parts []*Loop
}

// A Write puts a value of the body in memory.
type Write struct {
	Access
	Mode  vm.Kind // Store, or an update
	Value graph.Ref
	At    graph.Ref // the displacement if the access is Dynamic, else None
}

// A Carry hands a value from each lane of a Serial loop to the next. Its
// accesses have one cell per row.
type Carry struct {
	Init  Access
	Next  graph.Ref
	Final Access // stores the last Next, unless it is the zero Access
}

// A Call is an operation that Go code performs. It does not depend on where its
// cells are, and if it writes a result of a routine it writes no other that is read.
type Call struct {
	Name string
	User bool // it runs a user's code
	// Sparse is set if Run leaves some of the cells that its writes span untouched.
	Sparse bool
	// Run computes the cells written from the cells read. It keeps no slice.
	Run func(reads, writes [][]float64)
	// Reverse appends to p the loops that add to the adjoints of l's reads,
	// given those of its writes. Adjoints that are not wanted, or are zero, have
	// NoBuffer. It is nil if no derivative flows through the call.
	Reverse func(p *Program, l *Loop, reads, writes []Access)
	// Divide, if not nil, returns at most so many calls that do l's work together.
	Divide func(p *Program, l *Loop, workers int) []*Loop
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

// Append adds a loop, unless it is nil.
func (p *Program) Append(l *Loop) {
	if l != nil {
		p.Loops = append(p.Loops, l)
	}
}

// Clone returns a copy of p that can be changed, short of its loops and patterns.
func (p *Program) Clone() *Program {
	return &Program{Buffers: slices.Clone(p.Buffers), Loops: slices.Clone(p.Loops)}
}

// derived returns a program with p's buffers and no loops.
func (p *Program) derived() *Program { return &Program{Buffers: slices.Clone(p.Buffers)} }

// Lanes returns the number of lanes in all rows.
func (l *Loop) Lanes() int { return lanes(l.Counts) }

func lanes(counts []int32) int {
	n := 0
	for _, c := range counts {
		n += int(c)
	}
	return n
}

// Inputs yields the cells that l reads, carries included.
func (l *Loop) Inputs(yield func(Access) bool) {
	for _, a := range l.Reads {
		if a.Buf != NoBuffer && !yield(a) {
			return
		}
	}
	for _, c := range l.Carries {
		if !yield(c.Init) {
			return
		}
	}
}

// Outputs yields the cells that l writes, carries included.
func (l *Loop) Outputs(yield func(Access) bool) {
	for _, w := range l.Writes {
		if !yield(w.Access) {
			return
		}
	}
	for _, c := range l.Carries {
		if c.Final.Pattern != nil && !yield(c.Final) {
			return
		}
	}
}

// Accesses yields the cells that l or its parts read or write.
func (l *Loop) Accesses(yield func(Access) bool) {
	more := true
	each := func(a Access) bool { more = more && yield(a); return more }
	l.Inputs(each)
	l.Outputs(each)
	for _, part := range l.Parts {
		part.Inputs(each)
		part.Outputs(each)
	}
}
