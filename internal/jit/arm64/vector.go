package arm64

import (
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
)

// The assembler's own vector registers.
const (
	temp    isa.Reg = 30 // an intermediate result
	scratch isa.Reg = 31 // an operand from memory
)

// The instructions on two float64s or on 16 bytes.
const (
	fneg  = 0x6EE0F800
	fcmeq = 0x4E60E400
	fcmge = 0x6E60E400
	fcmgt = 0x6EE0E400
	fmla  = 0x4E60CC00
	fmls  = 0x4EE0CC00
	not   = 0x6E205800
	orr   = 0x4EA01C00
	bsl   = 0x6E601C00
	bit   = 0x6EA01C00
	bif   = 0x6EE01C00
	xtn   = 0x0EA12800
)

// opcodes holds the operations that are one instruction. The scalar form is
// listed where it may be the faster.
var opcodes = [...]struct{ vector, scalar uint32 }{
	vmath.Add:       {0x4E60D400, 0x1E602800},
	vmath.Sub:       {0x4EE0D400, 0x1E603800},
	vmath.Mul:       {0x6E60DC00, 0x1E600800},
	vmath.Div:       {0x6E60FC00, 0x1E601800},
	vmath.Sqrt:      {0x6EE1F800, 0x1E61C000},
	vmath.Round:     {0x4E618800, 0x1E644000},
	vmath.MulAdd:    {fmla, 0x1F400000},
	vmath.MulSub:    {fmla, 0x1F608000}, // once the addend is negated
	vmath.NegMulAdd: {fmls, 0x1F408000},
	vmath.And:       {vector: 0x4E201C00},
	vmath.AndNot:    {vector: 0x4E601C00},
	vmath.Or:        {vector: orr},
	vmath.Xor:       {vector: 0x6E201C00},
	vmath.Equal:     {vector: fcmeq},
	vmath.AddInt:    {vector: 0x4EE08400},
	vmath.SubInt:    {vector: 0x6EE08400},
}

func (a *Assembler) emit(opcode uint32, d, n, m isa.Reg) {
	a.word(opcode | uint32(m)<<16 | uint32(n)<<5 | uint32(d))
}

// Op implements [isa.Assembler].
func (a *Assembler) Op(op vmath.Op, lanes int, dst isa.Reg, x, y, z isa.Operand) {
	n, m := a.inRegister(lanes, x), a.inRegister(lanes, y)
	switch op {
	case vmath.MulAdd, vmath.MulSub, vmath.NegMulAdd:
		a.fused(op, lanes, dst, n, m, z)
	case vmath.Select:
		a.choose(dst, n, m, a.inRegister(lanes, z))
	case vmath.Smaller: // fmin and fminnm treat NaN and zeros differently
		a.emit(fcmgt, temp, m, n)
		a.choose(dst, temp, n, m)
	case vmath.Larger:
		a.emit(fcmgt, temp, n, m)
		a.choose(dst, temp, n, m)
	case vmath.Less:
		a.emit(fcmgt, dst, m, n)
	case vmath.LessEq:
		a.emit(fcmge, dst, m, n)
	case vmath.NotEqual:
		a.emit(fcmeq, dst, n, m)
		a.emit(not, dst, dst, 0)
	default:
		opcode := opcodes[op].vector
		if lanes == 1 && opcodes[op].scalar != 0 {
			opcode = opcodes[op].scalar
		}
		a.emit(opcode, dst, n, m)
	}
}

func (a *Assembler) fused(op vmath.Op, lanes int, dst, x, y isa.Reg, z isa.Operand) {
	if lanes == 1 {
		a.emit(opcodes[op].scalar|uint32(a.inRegister(lanes, z))<<10, dst, x, y)
		return
	}
	sum := dst
	if (dst == x || dst == y) && (op == vmath.MulSub || !z.Is(dst)) {
		sum = temp
	}
	if op == vmath.MulSub {
		a.emit(fneg, sum, a.inRegister(lanes, z), 0)
	} else {
		a.Move(lanes, sum, z)
	}
	a.emit(opcodes[op].vector, sum, x, y)
	a.Move(lanes, dst, sum.Operand())
}

// choose sets dst to x where the mask is set, else to y.
func (a *Assembler) choose(dst, mask, x, y isa.Reg) {
	switch dst {
	case x:
		a.emit(bif, dst, y, mask)
	case y:
		a.emit(bit, dst, x, mask)
	default:
		a.Move(2, dst, mask.Operand())
		a.emit(bsl, dst, x, y)
	}
}

// Shift implements [isa.Assembler].
func (a *Assembler) Shift(op vmath.Op, lanes int, dst isa.Reg, src isa.Operand, n uint8) {
	const shl, ushr = 0x4F005400, 0x6F000400
	opcode := ushr | (128-uint32(n))<<16
	if op == vmath.ShiftLeft {
		opcode = shl | (64+uint32(n))<<16
	}
	a.emit(opcode, dst, a.inRegister(lanes, src), 0)
}

// inRegister returns a register that holds x.
func (a *Assembler) inRegister(lanes int, x isa.Operand) isa.Reg {
	if !x.InMemory {
		return x.Reg
	}
	a.Move(lanes, scratch, x)
	return scratch
}

// Move implements [isa.Assembler].
func (a *Assembler) Move(lanes int, dst isa.Reg, src isa.Operand) {
	switch {
	case src.InMemory:
		a.access(loadVector[lanes], uint32(dst), src.Mem)
	case src.Reg != dst:
		a.emit(orr, dst, src.Reg, src.Reg)
	}
}

// Store implements [isa.Assembler].
func (a *Assembler) Store(lanes int, dst isa.Mem, src isa.Reg) {
	a.access(storeVector[lanes], uint32(src), dst)
}

// Broadcast implements [isa.Assembler].
func (a *Assembler) Broadcast(_ int, dst isa.Reg, src isa.Operand) {
	const dupLane0 = 0x4E080400
	a.emit(dupLane0, dst, a.inRegister(1, src), 0)
}

// Insert implements [isa.Assembler].
func (a *Assembler) Insert(dst isa.Reg, _ int, src isa.Operand) {
	const insLane1 = 0x6E180400
	a.emit(insLane1, dst, a.inRegister(1, src), 0)
}

// Extract implements [isa.Assembler].
func (a *Assembler) Extract(dst, src isa.Reg, _ int) {
	const dupLane1 = 0x5E180400
	a.emit(dupLane1, dst, src, 0)
}

// Slide implements [isa.Assembler].
func (a *Assembler) Slide(_ int, dst, before, src isa.Reg) {
	const extFromByte8 = 0x6E004000
	a.emit(extFromByte8, dst, before, src)
}

// LoadInts implements [isa.Assembler].
func (a *Assembler) LoadInts(lanes int, dst isa.Reg, src isa.Mem) {
	const sxtl, scvtf = 0x0F20A400, 0x4E61D800
	a.access(loadVector[lanes/2], uint32(dst), src)
	a.emit(sxtl, dst, dst, 0)
	a.emit(scvtf, dst, dst, 0)
}

// StoreInts implements [isa.Assembler].
func (a *Assembler) StoreInts(lanes int, dst isa.Mem, src isa.Reg) {
	const fcvtzs = 0x4EE1B800
	a.emit(fcvtzs, temp, src, 0)
	a.emit(xtn, temp, temp, 0)
	a.access(storeVector[lanes/2], uint32(temp), dst)
}
