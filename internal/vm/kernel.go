// Package vm defines what the compiler's back ends run, and holds the portable
// one, an interpreter.
//
// A Kernel is a scalar body that runs over a count of lanes. A schedule is a
// flat []int32 of rows, run in order and closed by End. Each row is one call
// of a kernel:
//
//	kernel number, lane count (at least 1), one offset for each of the kernel's streams
//
// Memory is a list of spaces, each a []float64, and one read-only []int32
// table. Kernels hold no addresses or lengths, so one kernel serves every loop
// of its shape, and one schedule serves any number of goroutines.
//
// Back ends trust a schedule: whoever builds it keeps every access in bounds.
// In return they touch no cell but those that the lanes name.
package vm

import "github.com/ad/ad/prims"

// End closes a schedule. It stands where a kernel number would.
const End = -1

// A Kernel is a loop body in SSA form. Within a lane, its instructions take
// effect in order.
//
// A stream is uniform for an instruction if its stride is 0 and the instruction
// is not indexed. Unless the form is Once, a row never writes a cell that it
// reads uniformly, nor reads or stores to a cell that it updates uniformly. So
// a back end may load the former once and gather the updates in registers.
type Kernel struct {
	Form    Form
	Streams []Stream
	Code    []Instr
	// A kernel of the form Once has no carries. In one of the form Vector, each Next
	// comes before any Carried of its carry, and While is not set.
	Carries []Carry
	// If While is set, a row ends early, before a lane into which carry 0 would bring 0.
	While bool
	// Strict asks for the bits that running the lanes one by one would give, with
	// +, −, ×, ÷ and √ each rounded by itself. No product is fused with a sum, and
	// each AddTo goes straight to its cell, in the order of lanes and instructions.
	Strict bool
}

// Order returns the form in which a back end must run the kernel. That is its
// own, except that a strict kernel is Serial if its additions may meet in a cell.
func (k *Kernel) Order() Form {
	if !k.Strict || k.Form != Vector {
		return k.Form
	}
	additions := 0
	for i := range k.Code {
		if in := &k.Code[i]; in.Kind == AddTo {
			if additions++; additions > 1 || k.Streams[in.Stream].Stride == 0 {
				return Serial
			}
		}
	}
	return Vector
}

// A Form says in what order the lanes of a row may run.
type Form uint8

const (
	// Vector lanes may run in any order or together: none reads a cell that
	// another writes. Updates may meet in a cell in any pattern, from one
	// instruction or several. Stores from different lanes meet only within one
	// indexed instruction, and then the last lane wins.
	Vector Form = iota
	// Serial lanes run one after another, and may read what earlier ones wrote.
	Serial
	// Once is for straight-line code: the lane count is always 1.
	Once
)

// A Stream gives lane i the position offset + i·Stride, with the offset taken
// from the row. The stride may be zero or negative.
type Stream struct {
	Space  int32 // unused by Int and Position
	Stride int32
}

// A Ref is the position in Code of an earlier instruction, or None.
type Ref = int32

// None is the absent Ref or stream.
const None = -1

// An Instr is one instruction. Unused Args are None.
//
// Instructions that touch a space are indexed if Args[0] is not None. The
// stream's stride is then 0, and the cell is at the stream's offset plus the
// value of Args[0], a whole number that fits an int32. Those that write take
// their value from Args[1].
type Instr struct {
	Kind Kind
	Op   prims.Op // for Prim
	// InChain marks a product as a step of the chain rule, which even a difference may absorb.
	InChain bool
	Stream  int32 // for Carried, the number of the carry
	Args    [prims.MaxArity]Ref
	Value   float64 // for Const
}

// A Kind is the kind of an instruction.
type Kind uint8

// The kinds from Store on write memory and have no value. AddTo, MinTo and
// MaxTo are the updates.
const (
	Const    Kind = iota // Value
	Prim                 // Op applied to Args
	Load                 // the stream's cell
	Int                  // the int32 table at the stream's position
	Position             // the stream's position itself
	Carried              // the value that a carry brings into this lane
	Store                // cell = value
	AddTo                // cell += value
	MinTo                // if value < cell { cell = value }
	MaxTo                // if value > cell { cell = value }
)

// Writes reports whether instructions of this kind write memory.
func (k Kind) Writes() bool { return k >= Store }

// A Carry hands a value from each lane to the next. All carries advance together.
type Carry struct {
	Init  int32 // a stream of stride 0: the cell that lane 0 receives
	Next  Ref   // what the next lane receives; any instruction with a value
	Final int32 // a stream of stride 0 that stores the last lane's Next, or None
}

// Memory is what a schedule reads and writes. Spaces may overlap.
type Memory struct {
	Spaces [][]float64
	Ints   []int32
}

// A Backend is a list of kernels, ready to run. It may be shared by goroutines.
type Backend interface {
	// NewRunner returns a runner with scratch memory of its own.
	NewRunner() Runner
	// CodeBytes returns the size of the machine code, 0 for an interpreter.
	CodeBytes() int
	// Close frees the code. No runner may be running, or run afterwards.
	Close() error
}

// A Runner runs schedules for one goroutine at a time, without allocating.
type Runner interface {
	// Bind sets the memory for later runs, and keeps it reachable.
	Bind(m Memory)
	// Moved says that some of the bound spaces, from first up to end, have been
	// replaced in their list. It is a cheaper Bind.
	Moved(first, end int)
	// Run runs rows up to the first End.
	Run(rows []int32)
}
