package amd64

import (
	"encoding/binary"
	"math/bits"

	"github.com/ad/ad/internal/jit/isa"
)

// gprs gives the hardware number of each isa.GPR. SP and BP belong to Go.
var gprs = [...]byte{
	isa.Index: 0, // AX
	isa.Base:  2, // DX
	isa.Frame: 7, // DI
	isa.Row:   6, // SI
	isa.Left:  1, // CX
	isa.Fuel:  3, // BX

	isa.FirstPointer: 8, 9, 10, 11, 12, 13, 14, 15,
}

// An opcode is a vector instruction's last opcode byte and the fields that select it.
type opcode uint32

const (
	p66 opcode = 1 << 8 // implied prefixes
	pF3 opcode = 2 << 8
	pF2 opcode = 3 << 8

	m0F   opcode = 1 << 10 // opcode maps
	m0F38 opcode = 2 << 10
	m0F3A opcode = 3 << 10

	w1 opcode = 1 << 12 // for VEX; EVEX has W set unless the elements are int32s

	// These matter only to EVEX.
	int32s   opcode = 1 << 13 // the elements in memory
	oneCell  opcode = 1 << 14 // the memory operand is one element, however many lanes there are
	merging  opcode = 1 << 15 // lanes outside a mask are kept, not zeroed
	evexOnly opcode = 1 << 16

	maskShift = 17
)

// under returns the instruction that works only on the lanes of a mask.
func (op opcode) under(m isa.Mask) opcode { return op | merging | opcode(m)<<maskShift }

// encode appends a vector instruction, in the shorter VEX form if it has one.
// The field v is 0 for instructions that do not use it.
func (a *Assembler) encode(op opcode, lanes int, reg, v isa.Reg, rm isa.Operand) {
	if op >= evexOnly || lanes > 4 || (reg|v) > 15 || !fitsVEX(lanes, rm) {
		a.evex(op, lanes, reg, v, rm)
	} else {
		a.vex(op, lanes, reg, v, rm)
	}
}

func fitsVEX(lanes int, x isa.Operand) bool {
	if x.InMemory {
		return !x.Mem.Partial && (!x.Mem.Repeat || lanes == 1)
	}
	return x.Reg < 16
}

// evex appends an instruction on xmm, ymm or zmm registers.
func (a *Assembler) evex(op opcode, lanes int, reg, v isa.Reg, rm isa.Operand) {
	const zeroing, broadcast = 0x80, 0x10
	extension, w, element := byte(rm.Reg)>>3, byte(1), int32(8)
	if op&int32s != 0 {
		w, element = 0, 4
	}
	last := byte(lanes/4)<<5 | ^byte(v)>>4&1<<3 | byte(op>>maskShift)
	size := element * int32(lanes)
	if rm.InMemory {
		extension = highBits(rm.Mem)
		if op&oneCell != 0 {
			size = element
		} else if rm.Mem.Repeat && lanes > 1 {
			size, last = element, last|broadcast
		}
		if rm.Mem.Partial && op>>maskShift == 0 {
			if last |= byte(isa.Tail); op&merging == 0 {
				last |= zeroing
			}
		}
	}
	extension |= byte(reg) >> 3 & 1 << 2
	a.code = append(a.code, 0x62, ^extension<<5|^byte(reg)&16|byte(op>>10&3), w<<7|^byte(v)&15<<3|4|byte(op>>8&3), last, byte(op))
	a.modRM(reg, rm, size)
}

// vex appends an instruction on ymm registers if lanes is 4, else on xmm registers.
func (a *Assembler) vex(op opcode, lanes int, reg, v isa.Reg, rm isa.Operand) {
	extension := byte(reg) >> 3 << 2
	if rm.InMemory {
		extension |= highBits(rm.Mem)
	} else {
		extension |= byte(rm.Reg) >> 3
	}
	opcodeMap, w := byte(op>>10&3), byte(op>>12&1)
	last := ^byte(v)&15<<3 | byte(lanes&4) | byte(op>>8&3)
	if opcodeMap == 1 && w == 0 && extension&3 == 0 {
		a.code = append(a.code, 0xC5, ^extension&4<<5|last, byte(op))
	} else {
		a.code = append(a.code, 0xC4, ^extension<<5|opcodeMap, w<<7|last, byte(op))
	}
	a.modRM(reg, rm, 1)
}

func (a *Assembler) modRM(reg isa.Reg, rm isa.Operand, unit int32) {
	if rm.InMemory {
		a.address(byte(reg), rm.Mem, unit)
	} else {
		a.bytes(direct(byte(reg), byte(rm.Reg)))
	}
}

// rex appends a 64-bit integer instruction between a register and memory.
func (a *Assembler) rex(op byte, r isa.GPR, m isa.Mem) {
	a.code = append(a.code, 0x48|gprs[r]>>3<<2|highBits(m), op)
	a.address(gprs[r], m, 1)
}

func (a *Assembler) compare(r isa.GPR, n uint8) {
	prefix, modRM := 0x48|gprs[r]>>3, direct(7, gprs[r])
	if n < 0x80 {
		a.bytes(prefix, 0x83, modRM, n)
	} else {
		a.bytes(prefix, 0x81, modRM, n, 0, 0, 0)
	}
}

// highBits returns the X and B bits of a prefix.
func highBits(m isa.Mem) byte {
	if m.Scale == 0 {
		return gprs[m.Base] >> 3
	}
	return gprs[m.Index]>>3<<1 | gprs[m.Base]>>3
}

// direct returns the ModRM byte for two registers.
func direct(reg, rm byte) byte { return 0xC0 | reg&7<<3 | rm&7 }

// address appends the ModRM byte, the SIB byte and the displacement. One that
// takes a single byte counts in the given unit, a power of two.
func (a *Assembler) address(reg byte, m isa.Mem, unit int32) {
	const (
		viaSIB = 4 // as a base in ModRM; as an index it means none
		needs8 = 5 // as a base with no displacement it means RIP
		disp8  = 0x40
		disp32 = 0x80
	)
	base := gprs[m.Base] & 7
	var mod byte
	short := int8(m.Disp >> bits.TrailingZeros32(uint32(unit)))
	switch {
	case m.Disp != int32(short)*unit:
		mod = disp32
	case m.Disp != 0 || base == needs8:
		mod = disp8
	}
	modRM := mod | reg&7<<3
	switch {
	case m.Scale != 0:
		a.bytes(modRM|viaSIB, byte(bits.TrailingZeros8(m.Scale))<<6|gprs[m.Index]&7<<3|base)
	case base == viaSIB:
		a.bytes(modRM|viaSIB, viaSIB<<3|base)
	default:
		a.bytes(modRM | base)
	}
	switch mod {
	case disp8:
		a.bytes(byte(short))
	case disp32:
		a.int32(m.Disp)
	}
}

func (a *Assembler) bytes(b ...byte) { a.code = append(a.code, b...) }
func (a *Assembler) int32(n int32)   { a.code = binary.LittleEndian.AppendUint32(a.code, uint32(n)) }
