package amd64

import (
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
)

// AVX512 is the [isa.MaskAssembler] for AVX-512 F, DQ and VL. Most instructions
// are those of AVX2, which take a longer prefix where their operands need it.
// The methods here replace the ones that have no such form.
type AVX512 struct{ Assembler }

// NewAVX512 is [New] for AVX-512.
func NewAVX512(size int) *AVX512 { return &AVX512{Assembler{code: make([]byte, 0, size), scratch: 31}} }

// scratchMask holds a comparison on its way to or from a vector register.
const scratchMask = isa.LastMask + 1

const (
	kmovwFromGPR = m0F | 0x92
	kmovwToGPR   = m0F | 0x93
	bzhi         = m0F38 | 0xF5

	vptestmq     = p66 | m0F38 | 0x27 | evexOnly
	vpmovm2q     = pF3 | m0F38 | 0x38 | evexOnly
	vblendmpd    = p66 | m0F38 | 0x65 | evexOnly
	valignq      = p66 | m0F3A | 0x03 | evexOnly
	vinsertf64x2 = p66 | m0F3A | 0x18 | evexOnly
	vextract64x4 = p66 | m0F3A | 0x1B | evexOnly
	vpternlogq   = p66 | m0F3A | 0x25 | evexOnly
)

// Machine implements [isa.Assembler].
func (a *AVX512) Machine() isa.Machine {
	m := a.Assembler.Machine()
	m.Lanes, m.Repeats = 8, true
	return m
}

// Op implements [isa.Assembler].
func (a *AVX512) Op(op vmath.Op, lanes int, dst isa.Reg, x, y, z isa.Operand) {
	switch {
	case op == vmath.Select:
		a.choose(lanes, dst, x, y, z)
	case binaryOps[op].opcode != vcmppd,
		lanes <= 4 && dst < 16 && !x.InMemory && x.Reg < 16 && fitsVEX(lanes, y):
		a.Assembler.Op(op, lanes, dst, x, y, z)
	default:
		a.Compare(op, lanes, scratchMask, isa.NoMask, x, y)
		a.encode(vpmovm2q, lanes, dst, 0, isa.Reg(scratchMask).Operand())
	}
}

// choose selects bit by bit, with an instruction that can be any function of its
// destination and two operands.
func (a *AVX512) choose(lanes int, dst isa.Reg, mask, x, y isa.Operand) {
	args := [...]isa.Operand{mask, x, y}
	order := [...]int{0, 1, 2} // the argument in each place of the instruction
	for i, arg := range args {
		if arg.Is(dst) {
			order = [...]int{i, (i + 1) % 3, (i + 2) % 3}
		}
	}
	if args[order[1]].InMemory {
		order[1], order[2] = order[2], order[1]
	}
	var truth [3]byte // the table of the function that gives each argument
	truth[order[0]], truth[order[1]], truth[order[2]] = 0xF0, 0xCC, 0xAA

	a.Move(lanes, dst, args[order[0]])
	a.encode(vpternlogq, lanes, dst, args[order[1]].Reg, a.packed(lanes, args[order[2]]))
	a.bytes(truth[0]&truth[1] | ^truth[0]&truth[2])
}

// SetTail implements [isa.MaskAssembler].
func (a *AVX512) SetTail() {
	index := isa.Reg(gprs[isa.Index])
	a.Set(isa.Index, -1)
	a.vex(bzhi, 1, index, isa.Reg(gprs[isa.Left]), index.Operand())
	a.vex(kmovwFromGPR, 1, isa.Reg(isa.Tail), 0, index.Operand())
}

// Compare implements [isa.MaskAssembler].
func (a *AVX512) Compare(op vmath.Op, lanes int, dst, within isa.Mask, x, y isa.Operand) {
	const greaterEq, greater = 13, 14
	predicate := binaryOps[op].predicate
	if x.InMemory {
		x, y = y, x
		switch op {
		case vmath.Less:
			predicate = greater
		case vmath.LessEq:
			predicate = greaterEq
		}
	}
	a.evex(sized(vcmppd, lanes).under(within), lanes, isa.Reg(dst), x.Reg, y)
	a.bytes(predicate)
}

// Blend implements [isa.MaskAssembler].
func (a *AVX512) Blend(lanes int, dst isa.Reg, m isa.Mask, x, y isa.Operand) {
	if x.Mem.Partial {
		x = a.inRegister(lanes, x).Operand()
	}
	a.encode(vblendmpd.under(m), lanes, dst, a.inRegister(lanes, y), a.packed(lanes, x))
}

// OpWhere implements [isa.MaskAssembler].
func (a *AVX512) OpWhere(op vmath.Op, lanes int, dst isa.Reg, m isa.Mask, x, y, z isa.Operand) {
	if vmath.MulAdd <= op && op <= vmath.NegMulAdd {
		a.fused(fusedOps[op].under(m), lanes, dst, x, y, z)
		return
	}
	masked := binaryOps[op]
	masked.opcode = masked.opcode.under(m)
	a.binary(masked, lanes, dst, x, y)
}

// Insert implements [isa.Assembler]. It puts two lanes together, and inserts the pair.
func (a *AVX512) Insert(dst isa.Reg, lane int, src isa.Operand) {
	switch {
	case lane == 1:
		a.Assembler.Insert(dst, 1, src)
	case lane%2 == 0:
		a.Move(1, a.scratch, src)
	default:
		a.Assembler.Insert(a.scratch, 1, src)
		a.encode(vinsertf64x2, lanesThrough(lane), dst, dst, a.scratch.Operand())
		a.bytes(byte(lane / 2))
	}
}

// Extract implements [isa.Assembler].
func (a *AVX512) Extract(dst, src isa.Reg, lane int) {
	switch lane {
	case 1, 2, 3:
		a.Assembler.Extract(dst, src, lane)
	case 4:
		a.encode(vextract64x4, 8, src, 0, dst.Operand())
		a.bytes(1)
	default:
		a.encode(valignq, 8, dst, src, src.Operand())
		a.bytes(byte(lane))
	}
}

// Slide implements [isa.Assembler].
func (a *AVX512) Slide(lanes int, dst, before, src isa.Reg) {
	a.encode(valignq, lanes, dst, src, before.Operand())
	a.bytes(byte(lanes - 1))
}

// lanesThrough returns the lanes of the narrowest register of at least 4 that has the given one.
func lanesThrough(lane int) int { return 4 << (lane / 4) }

// JumpIfAny implements [isa.Assembler].
func (a *AVX512) JumpIfAny(lanes int, mask isa.Reg) isa.Jump {
	if lanes <= 4 && mask < 16 {
		return a.Assembler.JumpIfAny(lanes, mask)
	}
	a.encode(vptestmq, lanes, isa.Reg(scratchMask), mask, mask.Operand())
	a.vex(kmovwToGPR, 1, isa.Reg(gprs[isa.Index]), 0, isa.Reg(scratchMask).Operand())
	return a.jumpIfAnyBit(lanes)
}
