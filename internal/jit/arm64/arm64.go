// Package arm64 encodes the instruction set of package isa with NEON. It builds
// on every platform.
package arm64

import (
	"encoding/binary"

	"github.com/ad/ad/internal/jit/isa"
)

// gprs gives the hardware number of each isa.GPR. X18 and X27 to X30 belong to
// the platform or to Go.
var gprs = [...]uint32{
	isa.Index: 0,
	isa.Base:  1,
	isa.Frame: 2,
	isa.Row:   3,
	isa.Left:  4,
	isa.Fuel:  5,

	isa.FirstPointer: 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25, 26,
}

// The assembler's own general registers.
const (
	partial = 16 // part of an address that one instruction cannot express
	literal = 17 // a number too large for an instruction
)

const (
	jump   = 0x14000000 // b
	jumpIf = 0x54000000 // b.cond
	nop    = 0xD503201F

	notEqual = 0x1
	atLeast  = 0xA
	less     = 0xB
)

// An Assembler is an [isa.Assembler].
type Assembler struct{ code []byte }

// New returns an assembler with room for about size bytes. It grows as needed.
func New(size int) *Assembler { return &Assembler{code: make([]byte, 0, size)} }

// Machine implements [isa.Assembler].
func (*Assembler) Machine() isa.Machine {
	return isa.Machine{Lanes: 2, Regs: int(temp), Pointers: len(gprs) - int(isa.FirstPointer), Reach: 128, OverwritesAddend: true}
}

// Code implements [isa.Assembler].
func (a *Assembler) Code() []byte { return a.code }

func (a *Assembler) word(w uint32) { a.code = binary.LittleEndian.AppendUint32(a.code, w) }

// Set implements [isa.Assembler].
func (a *Assembler) Set(dst isa.GPR, n int64) { a.set(gprs[dst], n) }

func (a *Assembler) set(dst uint32, n int64) {
	const movn, movz, movk = 0x92800000, 0xD2800000, 0xF2800000
	if n < 0 {
		a.word(movn | uint32(^uint16(n))<<5 | dst)
	} else {
		a.word(movz | uint32(uint16(n))<<5 | dst)
	}
	for i := uint32(1); i < 4; i++ {
		if part := uint16(n >> (16 * i)); part != uint16(n>>63) {
			a.word(movk | i<<21 | uint32(part)<<5 | dst)
		}
	}
}

// Jump implements [isa.Assembler].
func (a *Assembler) Jump() isa.Jump {
	a.word(jump)
	return isa.Jump(len(a.code) - 4)
}

// JumpIfLess implements [isa.Assembler].
func (a *Assembler) JumpIfLess(r isa.GPR, n uint8) isa.Jump { return a.jumpIf(gprs[r], less, n) }

// JumpIfAtLeast implements [isa.Assembler].
func (a *Assembler) JumpIfAtLeast(r isa.GPR, n uint8) isa.Jump { return a.jumpIf(gprs[r], atLeast, n) }

// JumpIfAny implements [isa.Assembler].
func (a *Assembler) JumpIfAny(lanes int, mask isa.Reg) isa.Jump {
	const fmovToGeneral = 0x9E660000
	if lanes > 1 {
		a.emit(xtn, temp, mask, 0)
		mask = temp
	}
	a.word(fmovToGeneral | uint32(mask)<<5 | gprs[isa.Index])
	return a.jumpIf(gprs[isa.Index], notEqual, 0)
}

// jumpIf leaves room for Link to reach past the megabyte that a conditional
// jump spans.
func (a *Assembler) jumpIf(r, condition uint32, n uint8) isa.Jump {
	const cmp = 0xF100001F
	a.word(cmp | uint32(n)<<10 | r<<5)
	a.word(jumpIf | condition)
	a.word(nop)
	return isa.Jump(len(a.code) - 8)
}

// Link implements [isa.Assembler].
func (a *Assembler) Link(j isa.Jump, target int) {
	at, words := a.code[j:], (target-int(j))/4
	switch w := binary.LittleEndian.Uint32(at); {
	case w == jump:
		binary.LittleEndian.PutUint32(at, jump|uint32(words)&(1<<26-1))
	case -1<<18 <= words && words < 1<<18:
		binary.LittleEndian.PutUint32(at, w|uint32(words)&(1<<19-1)<<5)
	default: // the opposite condition skips an unconditional jump
		binary.LittleEndian.PutUint32(at, w^1|2<<5)
		binary.LittleEndian.PutUint32(at[4:], jump|uint32(words-1)&(1<<26-1))
	}
}

// JumpVia implements [isa.Assembler].
func (a *Assembler) JumpVia(m isa.Mem) {
	const br = 0xD61F0000
	a.access(loadWord, partial, m)
	a.word(br | partial<<5)
}

// Return implements [isa.Assembler].
func (a *Assembler) Return() { a.word(0xD65F03C0) }
