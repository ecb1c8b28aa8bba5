// Package amd64 encodes the instruction set of package isa with AVX2 and FMA,
// or with AVX-512. It builds on every platform.
package amd64

import (
	"encoding/binary"

	"github.com/ad/ad/internal/jit/isa"
)

// An Assembler is the [isa.Assembler] for AVX2.
type Assembler struct {
	code []byte
	// scratch is the last vector register. It holds a memory operand that an
	// instruction cannot take.
	scratch isa.Reg
}

// New returns an assembler with room for about size bytes. It grows as needed.
func New(size int) *Assembler { return &Assembler{code: make([]byte, 0, size), scratch: 15} }

// Machine implements [isa.Assembler].
func (a *Assembler) Machine() isa.Machine {
	return isa.Machine{Lanes: 4, Regs: int(a.scratch), Pointers: len(gprs) - int(isa.FirstPointer), Reach: 1 << 30, FoldsLoads: true}
}

// Code implements [isa.Assembler].
func (a *Assembler) Code() []byte { return a.code }

// Set implements [isa.Assembler].
func (a *Assembler) Set(dst isa.GPR, n int64) {
	r := gprs[dst]
	if n == int64(int32(n)) {
		a.bytes(0x48|r>>3, 0xC7, direct(0, r))
		a.int32(int32(n))
		return
	}
	a.bytes(0x48|r>>3, 0xB8|r&7)
	a.code = binary.LittleEndian.AppendUint64(a.code, uint64(n))
}

// Address implements [isa.Assembler].
func (a *Assembler) Address(dst isa.GPR, m isa.Mem) { a.rex(0x8D, dst, m) }

// LoadInt implements [isa.Assembler].
func (a *Assembler) LoadInt(dst isa.GPR, src isa.Mem) { a.rex(0x63, dst, src) }

// LoadWord implements [isa.Assembler].
func (a *Assembler) LoadWord(dst isa.GPR, src isa.Mem) { a.rex(0x8B, dst, src) }

// StoreWord implements [isa.Assembler].
func (a *Assembler) StoreWord(dst isa.Mem, src isa.GPR) { a.rex(0x89, src, dst) }

// Jump implements [isa.Assembler].
func (a *Assembler) Jump() isa.Jump { return a.jump(0xE9) }

// JumpIfLess implements [isa.Assembler].
func (a *Assembler) JumpIfLess(r isa.GPR, n uint8) isa.Jump {
	a.compare(r, n)
	return a.jump(0x0F, 0x8C)
}

// JumpIfAtLeast implements [isa.Assembler].
func (a *Assembler) JumpIfAtLeast(r isa.GPR, n uint8) isa.Jump {
	a.compare(r, n)
	return a.jump(0x0F, 0x8D)
}

// JumpIfAny implements [isa.Assembler].
func (a *Assembler) JumpIfAny(lanes int, mask isa.Reg) isa.Jump {
	a.vex(vmovmskpd, lanes, isa.Reg(gprs[isa.Index]), 0, mask.Operand())
	return a.jumpIfAnyBit(lanes)
}

// jumpIfAnyBit jumps if Index has the bit of any lane set.
func (a *Assembler) jumpIfAnyBit(lanes int) isa.Jump {
	a.bytes(0xA8, 1<<lanes-1) // test al
	return a.jump(0x0F, 0x85)
}

// jump appends a jump and returns the position after it, from which its
// displacement counts.
func (a *Assembler) jump(op ...byte) isa.Jump {
	a.bytes(op...)
	a.int32(0)
	return isa.Jump(len(a.code))
}

// Link implements [isa.Assembler].
func (a *Assembler) Link(j isa.Jump, target int) {
	binary.LittleEndian.PutUint32(a.code[j-4:], uint32(target-int(j)))
}

// JumpVia implements [isa.Assembler].
func (a *Assembler) JumpVia(m isa.Mem) {
	if high := highBits(m); high != 0 {
		a.bytes(0x40 | high)
	}
	a.bytes(0xFF)
	a.address(4, m, 1)
}

// Return implements [isa.Assembler].
func (a *Assembler) Return() {
	a.bytes(0xC5, 0xF8, 0x77) // vzeroupper, or Go's SSE code would be slow
	a.bytes(0xC3)
}
