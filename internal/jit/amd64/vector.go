package amd64

import (
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
)

const (
	vmovupdLoad  = p66 | m0F | 0x10
	vmovupdStore = p66 | m0F | 0x11 | merging
	vunpcklpd    = p66 | m0F | 0x14
	vunpckhpd    = p66 | m0F | 0x15
	vmovhpd      = p66 | m0F | 0x16 | oneCell
	vmovapd      = p66 | m0F | 0x28
	vmovmskpd    = p66 | m0F | 0x50
	vmovdLoad    = p66 | m0F | 0x6E | int32s
	vshiftq      = p66 | m0F | 0x73
	vmovdStore   = p66 | m0F | 0x7E | int32s
	vshufpd      = p66 | m0F | 0xC6
	vperm2f128   = p66 | m0F3A | 0x06
	vcvttpd2dq   = p66 | m0F | 0xE6
	vcvtdq2pd    = pF3 | m0F | 0xE6 | int32s
	vbroadcastsd = p66 | m0F38 | 0x19 | oneCell
	vpermpd      = p66 | m0F3A | 0x01 | w1
	vroundpd     = p66 | m0F3A | 0x09
	vblendpd     = p66 | m0F3A | 0x0D
	vextractf128 = p66 | m0F3A | 0x19
	vblendvpd    = p66 | m0F3A | 0x4B
	vsqrtpd      = p66 | m0F | 0x51
	vcmppd       = p66 | m0F | 0xC2
)

// A binaryOp is the encoding of an operation on two operands.
type binaryOp struct {
	opcode      opcode
	predicate   byte // for vcmppd
	commutative bool
	bitwise     bool // has no scalar form, so it reads at least 16 bytes
}

var binaryOps = [vmath.ShiftLeft]binaryOp{
	vmath.Add:      {opcode: p66 | m0F | 0x58, commutative: true},
	vmath.Mul:      {opcode: p66 | m0F | 0x59, commutative: true},
	vmath.Sub:      {opcode: p66 | m0F | 0x5C},
	vmath.Smaller:  {opcode: p66 | m0F | 0x5D},
	vmath.Div:      {opcode: p66 | m0F | 0x5E},
	vmath.Larger:   {opcode: p66 | m0F | 0x5F},
	vmath.And:      {opcode: p66 | m0F | 0x54, bitwise: true, commutative: true},
	vmath.AndNot:   {opcode: p66 | m0F | 0x55, bitwise: true},
	vmath.Or:       {opcode: p66 | m0F | 0x56, bitwise: true, commutative: true},
	vmath.Xor:      {opcode: p66 | m0F | 0x57, bitwise: true, commutative: true},
	vmath.AddInt:   {opcode: p66 | m0F | 0xD4, bitwise: true, commutative: true},
	vmath.SubInt:   {opcode: p66 | m0F | 0xFB, bitwise: true},
	vmath.Equal:    {opcode: vcmppd, predicate: 0, commutative: true},
	vmath.Less:     {opcode: vcmppd, predicate: 1},
	vmath.LessEq:   {opcode: vcmppd, predicate: 2},
	vmath.NotEqual: {opcode: vcmppd, predicate: 4, commutative: true},
}

// fusedOps holds the packed 132 form of each multiply-add.
var fusedOps = [...]opcode{
	vmath.MulAdd:    p66 | m0F38 | w1 | 0x98,
	vmath.MulSub:    p66 | m0F38 | w1 | 0x9A,
	vmath.NegMulAdd: p66 | m0F38 | w1 | 0x9C,
}

// sized turns a packed instruction into its scalar form if there is one lane.
func sized(packed opcode, lanes int) opcode {
	if lanes == 1 {
		return packed | pF2
	}
	return packed
}

// Op implements [isa.Assembler].
func (a *Assembler) Op(op vmath.Op, lanes int, dst isa.Reg, x, y, z isa.Operand) {
	switch op {
	case vmath.MulAdd, vmath.MulSub, vmath.NegMulAdd:
		a.fused(fusedOps[op], lanes, dst, x, y, z)
	case vmath.Sqrt:
		if lanes > 1 {
			a.encode(vsqrtpd, lanes, dst, 0, x)
			break
		}
		// The upper lane comes from the source, so as not to wait for dst.
		src := a.inRegister(lanes, x)
		a.encode(sized(vsqrtpd, lanes), lanes, dst, src, src.Operand())
	case vmath.Round:
		const nearestQuietly = 8
		a.encode(vroundpd, lanes, dst, 0, a.packed(lanes, x))
		a.bytes(nearestQuietly)
	case vmath.Select:
		mask := a.inRegister(lanes, x)
		a.encode(vblendvpd, lanes, dst, a.inRegister(lanes, z), a.packed(lanes, y))
		a.bytes(byte(mask) << 4)
	case vmath.AndNot: // vandnpd complements its first operand
		a.binary(binaryOps[op], lanes, dst, y, x)
	default:
		a.binary(binaryOps[op], lanes, dst, x, y)
	}
}

func (a *Assembler) binary(op binaryOp, lanes int, dst isa.Reg, x, y isa.Operand) {
	if x.InMemory && op.commutative {
		x, y = y, x
	}
	if op.bitwise {
		a.encode(op.opcode, lanes, dst, a.inRegister(lanes, x), a.packed(lanes, y))
		return
	}
	a.encode(sized(op.opcode, lanes), lanes, dst, a.inRegister(lanes, x), y)
	if byte(op.opcode) == byte(vcmppd&0xFF) {
		a.bytes(op.predicate)
	}
}

// fused appends a multiply-add of x·y and z.
func (a *Assembler) fused(op opcode, lanes int, dst isa.Reg, x, y, z isa.Operand) {
	const form132, form213, form231, scalar = 0, 0x10, 0x20, 1
	if lanes == 1 {
		op |= scalar
	}
	if x.InMemory || y.Is(dst) {
		x, y = y, x
	}
	switch {
	case x.Is(dst) && y.InMemory:
		a.encode(op+form132, lanes, dst, z.Reg, y)
	case x.Is(dst):
		a.encode(op+form213, lanes, dst, y.Reg, z)
	default:
		a.Move(lanes, dst, z)
		a.encode(op+form231, lanes, dst, x.Reg, y)
	}
}

// Shift implements [isa.Assembler].
func (a *Assembler) Shift(op vmath.Op, lanes int, dst isa.Reg, src isa.Operand, n uint8) {
	const right, left = 2, 6
	direction := isa.Reg(right)
	if op == vmath.ShiftLeft {
		direction = left
	}
	a.encode(vshiftq, lanes, direction, dst, a.inRegister(lanes, src).Operand())
	a.bytes(n)
}

// inRegister returns a register that holds x.
func (a *Assembler) inRegister(lanes int, x isa.Operand) isa.Reg {
	if !x.InMemory {
		return x.Reg
	}
	a.Move(lanes, a.scratch, x)
	return a.scratch
}

// packed returns x in a form that an instruction with no scalar form may read.
func (a *Assembler) packed(lanes int, x isa.Operand) isa.Operand {
	if lanes == 1 {
		return a.inRegister(lanes, x).Operand()
	}
	return x
}

// Move implements [isa.Assembler].
func (a *Assembler) Move(lanes int, dst isa.Reg, src isa.Operand) {
	switch {
	case src.InMemory && src.Mem.Repeat && lanes > 1:
		a.Broadcast(lanes, dst, src)
	case src.InMemory:
		a.encode(sized(vmovupdLoad, lanes), lanes, dst, 0, src)
	case src.Reg != dst:
		a.encode(vmovapd, lanes, dst, 0, src)
	}
}

// Store implements [isa.Assembler].
func (a *Assembler) Store(lanes int, dst isa.Mem, src isa.Reg) {
	a.encode(sized(vmovupdStore, lanes), lanes, src, 0, dst.Operand())
}

// Broadcast implements [isa.Assembler].
func (a *Assembler) Broadcast(lanes int, dst isa.Reg, src isa.Operand) {
	src.Mem.Repeat = false
	a.encode(vbroadcastsd, max(lanes, 4), dst, 0, src)
}

// Insert implements [isa.Assembler].
func (a *Assembler) Insert(dst isa.Reg, lane int, src isa.Operand) {
	switch {
	case lane > 1:
		a.Broadcast(4, a.scratch, src)
		a.encode(vblendpd, 4, dst, dst, a.scratch.Operand())
		a.bytes(1 << lane)
	case src.InMemory:
		a.encode(vmovhpd, 2, dst, dst, src)
	default:
		a.encode(vunpcklpd, 2, dst, dst, src)
	}
}

// Extract implements [isa.Assembler].
func (a *Assembler) Extract(dst, src isa.Reg, lane int) {
	switch lane {
	case 1:
		a.encode(vunpckhpd, 2, dst, src, src.Operand())
	case 2:
		a.encode(vextractf128, 4, src, 0, dst.Operand())
		a.bytes(1)
	default:
		a.encode(vpermpd, 4, dst, 0, src.Operand())
		a.bytes(byte(lane))
	}
}

// Slide implements [isa.Assembler].
func (a *Assembler) Slide(lanes int, dst, before, src isa.Reg) {
	const upperThenLower, oddThenEven = 0x21, 5
	if lanes == 4 {
		a.encode(vperm2f128, 4, a.scratch, before, src.Operand())
		a.bytes(upperThenLower)
		before = a.scratch
	}
	a.encode(vshufpd, lanes, dst, before, src.Operand())
	a.bytes(oddThenEven)
}

// LoadInts implements [isa.Assembler].
func (a *Assembler) LoadInts(lanes int, dst isa.Reg, src isa.Mem) {
	ints := src.Operand()
	if lanes == 1 {
		a.encode(vmovdLoad, 1, dst, 0, ints)
		ints = dst.Operand()
	}
	a.encode(vcvtdq2pd, lanes, dst, 0, ints)
}

// StoreInts implements [isa.Assembler].
func (a *Assembler) StoreInts(lanes int, dst isa.Mem, src isa.Reg) {
	a.encode(vcvttpd2dq, lanes, a.scratch, 0, src.Operand())
	if lanes == 1 {
		a.encode(vmovdStore, 1, a.scratch, 0, dst.Operand())
	} else {
		a.Store(lanes/2, dst, a.scratch)
	}
}
