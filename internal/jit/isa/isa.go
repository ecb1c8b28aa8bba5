// Package isa is the small instruction set that the code generator targets.
// Packages amd64 and arm64 encode it.
package isa

import "github.com/ad/ad/internal/jit/vmath"

// A Machine describes what the code generator must know of a processor.
type Machine struct {
	Lanes    int // float64s in a vector register, a power of two
	Regs     int // vector registers, not counting any that the assembler keeps for itself
	Pointers int // general registers from FirstPointer on
	// Reach is how many bytes a displacement can have at no extra instruction.
	Reach int32
	// FoldsLoads is set if a memory operand costs no extra instruction.
	FoldsLoads bool
	// OverwritesAddend is set if a fused multiply-add costs extra moves when
	// its destination is one of its factors.
	OverwritesAddend bool
	// Repeats is set if an operand may be [Mem.Repeated].
	Repeats bool
}

// A Reg is a vector register.
type Reg uint8

// A GPR is a 64-bit general register, named for its role.
type GPR uint8

// The general registers.
const (
	Index        GPR = iota // a temporary, and the result that Return gives
	Base                    // a temporary
	Frame                   // the runner's frame
	Row                     // the current row
	Left                    // the number of lanes still to run
	Fuel                    // the work that may be done before returning to Go
	FirstPointer            // this and those after it hold addresses of cells
)

// A Mem is the address Base + Index·Scale + Disp.
type Mem struct {
	Base GPR
	// Two pairs of fields are embedded, because Go keeps only a struct of up to
	// four in registers.
	scaled
	spread
	Disp int32
}

type scaled struct {
	Index GPR
	Scale uint8 // 0, 1, 4 or 8
}

type spread struct {
	Repeat  bool // every lane gets the one cell at the address
	Partial bool // the cells of the lanes outside Tail are not touched
}

// Indexed returns m, which has no index, plus index·scale.
func (m Mem) Indexed(index GPR, scale uint8) Mem {
	m.scaled = scaled{index, scale}
	return m
}

// Repeated returns m with Repeat set.
func (m Mem) Repeated() Mem {
	m.Repeat = true
	return m
}

// At returns the address base + disp.
func At(base GPR, disp int32) Mem { return Mem{Base: base, Disp: disp} }

// An Operand is a vector in a register or in memory.
type Operand struct {
	Mem      Mem
	Reg      Reg
	InMemory bool
}

// Operand returns the register's contents as an operand.
func (r Reg) Operand() Operand { return Operand{Reg: r} }

// Operand returns the memory at m as an operand.
func (m Mem) Operand() Operand { return Operand{Mem: m, InMemory: true} }

// Is reports whether the operand is the register r.
func (o Operand) Is(r Reg) bool { return !o.InMemory && o.Reg == r }

// A Jump is a jump whose target is yet to be given to [Assembler.Link].
type Jump int

// An Assembler appends instructions to a buffer.
//
// A count of lanes is a power of two, at most [Machine.Lanes]. An instruction
// touches exactly that many cells of memory, at any alignment, and leaves the
// other lanes of its destination register undefined. A destination may also be
// an operand.
type Assembler interface {
	// Machine describes the processor.
	Machine() Machine
	// Code returns the instructions so far.
	Code() []byte

	// Op applies any operation but a shift. At most one operand is in memory,
	// and those past the operation's arity are zero.
	Op(op vmath.Op, lanes int, dst Reg, x, y, z Operand)
	// Shift applies ShiftLeft or ShiftRight.
	Shift(op vmath.Op, lanes int, dst Reg, src Operand, n uint8)
	// Move copies src to dst.
	Move(lanes int, dst Reg, src Operand)
	// Store copies src to memory.
	Store(lanes int, dst Mem, src Reg)
	// Broadcast copies lane 0 of src to two or more lanes of dst.
	Broadcast(lanes int, dst Reg, src Operand)
	// Insert copies lane 0 of src to a lane of dst other than 0, and keeps the
	// lanes below that. Lanes are inserted in order, with at most loads between,
	// and an even one need not arrive until the next is inserted.
	Insert(dst Reg, lane int, src Operand)
	// Extract copies a lane of src other than 0 to lane 0 of dst. If the lane
	// is a power of two, as many lanes are copied, from that one on.
	Extract(dst, src Reg, lane int)
	// Slide sets two or more lanes of dst to the last lane of before, and then all but the last of src.
	Slide(lanes int, dst, before, src Reg)
	// LoadInts converts int32s in memory to float64s.
	LoadInts(lanes int, dst Reg, src Mem)
	// StoreInts converts whole numbers to int32s in memory.
	StoreInts(lanes int, dst Mem, src Reg)

	// Set sets dst to n.
	Set(dst GPR, n int64)
	// Address sets dst to the address m itself.
	Address(dst GPR, m Mem)
	// LoadInt loads an int32 and extends its sign.
	LoadInt(dst GPR, src Mem)
	// LoadWord loads 64 bits.
	LoadWord(dst GPR, src Mem)
	// StoreWord stores 64 bits.
	StoreWord(dst Mem, src GPR)

	// Jump always jumps.
	Jump() Jump
	// JumpIfLess jumps if r < n, signed.
	JumpIfLess(r GPR, n uint8) Jump
	// JumpIfAtLeast jumps if r ≥ n, signed.
	JumpIfAtLeast(r GPR, n uint8) Jump
	// JumpIfAny jumps if any lane of the mask is set. It overwrites Index.
	JumpIfAny(lanes int, mask Reg) Jump
	// Link aims a jump at a position in the code.
	Link(j Jump, target int)
	// JumpVia jumps to the address that is stored at m.
	JumpVia(m Mem)
	// Return returns to Go.
	Return()
}

// A Mask is a register with a bit for each lane.
type Mask uint8

// The mask registers.
const (
	NoMask    Mask = iota // stands for all lanes
	Tail                  // see [MaskAssembler.SetTail]
	FirstMask             // this and those after it are for comparisons
	LastMask  Mask = 6
)

// A MaskAssembler is the assembler of a machine with mask registers. Those are
// lost at a return to Go.
type MaskAssembler interface {
	Assembler

	// SetTail sets Tail to the first Left lanes, which are fewer than a vector
	// has. It overwrites Index.
	SetTail()
	// Compare applies Less, LessEq, Equal or NotEqual. The lanes outside within,
	// which is NoMask or Tail, come out clear. At most one operand is in memory.
	Compare(op vmath.Op, lanes int, dst, within Mask, x, y Operand)
	// Blend sets dst to x where m is set, else to y. At most one is in memory.
	Blend(lanes int, dst Reg, m Mask, x, y Operand)
	// OpWhere is Op for Add, Sub, Mul, Smaller, Larger and the multiply-adds, but
	// dst keeps what it has where m is clear. The addend of a multiply-add is dst.
	// If an operand is Partial, m lies within Tail.
	OpWhere(op vmath.Op, lanes int, dst Reg, m Mask, x, y, z Operand)
}
