package arm64

import (
	"math/bits"

	"github.com/ad/ad/internal/jit/isa"
)

// A transfer is a load or a store.
type transfer struct {
	opcode uint32 // of the form with an unscaled offset, ldur or stur
	size   int32
}

var (
	loadInt     = transfer{0xB8800000, 4}
	loadWord    = transfer{0xF8400000, 8}
	storeWord   = transfer{0xF8000000, 8}
	loadVector  = [...]transfer{{0xBC400000, 4}, {0xFC400000, 8}, {0x3CC00000, 16}} // by size/8
	storeVector = [...]transfer{{0xBC000000, 4}, {0xFC000000, 8}, {0x3C800000, 16}}
)

// LoadInt implements [isa.Assembler].
func (a *Assembler) LoadInt(dst isa.GPR, src isa.Mem) { a.access(loadInt, gprs[dst], src) }

// LoadWord implements [isa.Assembler].
func (a *Assembler) LoadWord(dst isa.GPR, src isa.Mem) { a.access(loadWord, gprs[dst], src) }

// StoreWord implements [isa.Assembler].
func (a *Assembler) StoreWord(dst isa.Mem, src isa.GPR) { a.access(storeWord, gprs[src], dst) }

// access transfers the register r, with as few instructions as m allows.
func (a *Assembler) access(t transfer, r uint32, m isa.Mem) {
	const scaledOffset, registerOffset, scaledRegister = 0x01000000, 0x00206800, 0x1000
	base := gprs[m.Base]
	if m.Disp == 0 && int32(m.Scale) == t.size {
		a.word(t.opcode | registerOffset | scaledRegister | gprs[m.Index]<<16 | base<<5 | r)
		return
	}
	if m.Scale != 0 {
		a.add(partial, base, gprs[m.Index], m.Scale)
		base = partial
	}
	switch {
	case m.Disp >= 0 && m.Disp%t.size == 0 && m.Disp/t.size < 1<<12:
		a.word(t.opcode | scaledOffset | uint32(m.Disp/t.size)<<10 | base<<5 | r)
	case -1<<8 <= m.Disp && m.Disp < 1<<8:
		a.word(t.opcode | uint32(m.Disp)&(1<<9-1)<<12 | base<<5 | r)
	default:
		a.set(literal, int64(m.Disp))
		a.word(t.opcode | registerOffset | literal<<16 | base<<5 | r)
	}
}

// Address implements [isa.Assembler].
func (a *Assembler) Address(r isa.GPR, m isa.Mem) {
	const addImmediate, subImmediate = 0x91000000, 0xD1000000
	dst, base := gprs[r], gprs[m.Base]
	if m.Scale != 0 {
		a.add(dst, base, gprs[m.Index], m.Scale)
		if m.Disp == 0 {
			return
		}
		base = dst
	}
	switch {
	case 0 <= m.Disp && m.Disp < 1<<12:
		a.word(addImmediate | uint32(m.Disp)<<10 | base<<5 | dst)
	case -1<<12 < m.Disp && m.Disp < 0:
		a.word(subImmediate | uint32(-m.Disp)<<10 | base<<5 | dst)
	default:
		a.set(literal, int64(m.Disp))
		a.add(dst, base, literal, 1)
	}
}

// add sets dst to base + index·scale.
func (a *Assembler) add(dst, base, index uint32, scale uint8) {
	const addShifted = 0x8B000000
	a.word(addShifted | index<<16 | uint32(bits.TrailingZeros8(scale))<<10 | base<<5 | dst)
}
