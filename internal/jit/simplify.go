package jit

import (
	"math"

	"github.com/ad/ad/internal/jit/vmath"
)

// Bit patterns of constants.
const (
	allSet  = 1<<64 - 1
	signBit = 1 << 63
	one     = 0x3FF << 52
)

// simplify returns a cheaper value with the same bits as the operation, the
// payload of a NaN aside, or none. If x and y commute, a constant is in y.
func (b *builder) simplify(op vmath.Op, x, y, z value) value {
	if b.isConstant(x) && b.isConstant(y) && b.isConstant(z) {
		return b.Bits(fold(op, b.nodes[x].bits, b.nodes[y].bits, b.nodes[z].bits))
	}
	switch op {
	case vmath.Mul:
		if b.is(y, one) {
			return x
		}
	case vmath.Div:
		if c := math.Float64frombits(b.nodes[y].bits); b.isConstant(y) && hasExactReciprocal(c) {
			return b.Op(vmath.Mul, x, b.number(1/c))
		}
	case vmath.And:
		if b.is(y, 0) {
			return y
		}
		if b.is(y, allSet) {
			return x
		}
	case vmath.Or, vmath.Xor, vmath.AndNot:
		if b.is(y, 0) {
			return x
		}
	case vmath.NotEqual:
		if n := b.nodes[x]; b.is(y, 0) && n.kind == arithmetic && n.op == vmath.And &&
			b.is(n.args[1], one) && b.isComparison(n.args[0]) {
			return n.args[0]
		}
	case vmath.Select:
		return b.simplifySelect(x, y, z)
	}
	return none
}

func (b *builder) simplifySelect(mask, y, z value) value {
	switch {
	case y == z, b.is(mask, allSet):
		return y
	case b.is(mask, 0):
		return z
	case b.is(z, 0):
		return b.Op(vmath.And, y, mask)
	case b.is(y, 0):
		return b.Op(vmath.AndNot, z, mask)
	}
	return none
}

func (b *builder) number(c float64) value { return b.Bits(math.Float64bits(c)) }

// isConstant holds for none too.
func (b *builder) isConstant(v value) bool      { return b.nodes[v].kind == constant }
func (b *builder) is(v value, bits uint64) bool { return b.isConstant(v) && b.nodes[v].bits == bits }

func (b *builder) isComparison(v value) bool {
	n := &b.nodes[v]
	return n.kind == arithmetic && vmath.Less <= n.op && n.op <= vmath.NotEqual
}

func hasExactReciprocal(c float64) bool {
	fraction, _ := math.Frexp(c)
	return math.Abs(fraction) == 0.5 && !math.IsInf(1/c, 0)
}

// commutes reports whether the first two operands of op may change places.
func commutes(op vmath.Op) bool {
	switch op {
	case vmath.Add, vmath.Mul, vmath.MulAdd, vmath.MulSub, vmath.NegMulAdd,
		vmath.And, vmath.Or, vmath.Xor, vmath.Equal, vmath.NotEqual, vmath.AddInt:
		return true
	}
	return false
}

// fold applies op to one lane.
func fold(op vmath.Op, a, b, c uint64) uint64 {
	x, y, z := math.Float64frombits(a), math.Float64frombits(b), math.Float64frombits(c)
	switch op {
	case vmath.Smaller:
		return choose(x < y, a, b)
	case vmath.Larger:
		return choose(x > y, a, b)
	case vmath.And:
		return a & b
	case vmath.AndNot:
		return a &^ b
	case vmath.Or:
		return a | b
	case vmath.Xor:
		return a ^ b
	case vmath.Less:
		return choose(x < y, allSet, 0)
	case vmath.LessEq:
		return choose(x <= y, allSet, 0)
	case vmath.Equal:
		return choose(x == y, allSet, 0)
	case vmath.NotEqual:
		return choose(x != y, allSet, 0)
	case vmath.Select:
		return choose(a != 0, b, c)
	case vmath.AddInt:
		return a + b
	case vmath.SubInt:
		return a - b
	}
	return math.Float64bits(foldRounded(op, x, y, z))
}

func foldRounded(op vmath.Op, x, y, z float64) float64 {
	switch op {
	case vmath.Add:
		return x + y
	case vmath.Sub:
		return x - y
	case vmath.Mul:
		return x * y
	case vmath.Div:
		return x / y
	case vmath.Sqrt:
		return math.Sqrt(x)
	case vmath.MulAdd:
		return math.FMA(x, y, z)
	case vmath.MulSub:
		return math.FMA(x, y, -z)
	case vmath.NegMulAdd:
		return math.FMA(-x, y, z)
	}
	return math.RoundToEven(x)
}

func choose(cond bool, a, b uint64) uint64 {
	if cond {
		return a
	}
	return b
}
