package vmath_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/internal/jit/vmath/vmathtest"
	"github.com/ad/ad/prims"
)

// A machine is a Builder that records operations and runs them on one lane.
// The first values are the operands.
type machine struct {
	code  []instruction
	known map[instruction]vmath.Value
	regs  []uint64
	exits int // how many times a Patch has called Go
}

type instruction struct {
	kind kind
	op   vmath.Op
	prim prims.Op
	bits uint64 // a constant, or a shift count
	n    int    // of args
	args [1 + prims.MaxArity]vmath.Value
}

type kind int

const (
	leaf kind = iota
	operation
	patch
)

var operands = []vmath.Value{0, 1, 2}

func newMachine() *machine {
	return &machine{
		code:  make([]instruction, len(operands)),
		regs:  make([]uint64, len(operands)),
		known: map[instruction]vmath.Value{},
	}
}

func (m *machine) emit(in instruction, args ...vmath.Value) vmath.Value {
	in.n = copy(in.args[:], args)
	if _, ok := m.known[in]; !ok {
		m.known[in] = vmath.Value(len(m.code))
		m.code, m.regs = append(m.code, in), append(m.regs, in.bits)
	}
	return m.known[in]
}

func (m *machine) Bits(bits uint64) vmath.Value { return m.emit(instruction{bits: bits}) }

func (m *machine) Op(op vmath.Op, args ...vmath.Value) vmath.Value {
	return m.emit(instruction{kind: operation, op: op}, args...)
}

func (m *machine) Shift(op vmath.Op, a vmath.Value, n uint8) vmath.Value {
	return m.emit(instruction{kind: operation, op: op, bits: uint64(n)}, a)
}

func (m *machine) Patch(fast, mask vmath.Value, op prims.Op, args ...vmath.Value) vmath.Value {
	return m.emit(instruction{kind: patch, prim: op, bits: uint64(mask)}, append([]vmath.Value{fast}, args...)...)
}

// lower builds the named primitive.
func (m *machine) lower(t *testing.T, name string, args ...vmath.Value) vmath.Value {
	t.Helper()
	op := named(t, name)
	v, ok := vmath.Lower(m, op, args[:op.Arity()]...)
	require.True(t, ok, "%s has no vector form", name)
	return v
}

func named(t *testing.T, name string) prims.Op {
	t.Helper()
	for _, op := range prims.All() {
		if op.String() == name {
			return op
		}
	}
	require.FailNow(t, "no primitive is named "+name)
	return 0
}

// cost counts the operations that the results depend on.
func (m *machine) cost(results ...vmath.Value) int {
	live := map[vmath.Value]bool{}
	var visit func(vs ...vmath.Value)
	visit = func(vs ...vmath.Value) {
		for _, v := range vs {
			if in := m.code[v]; in.kind != leaf && !live[v] {
				live[v] = true
				visit(in.args[:in.n]...)
				if in.kind == patch {
					visit(vmath.Value(in.bits))
				}
			}
		}
	}
	visit(results...)
	return len(live)
}

func (m *machine) run(result vmath.Value, args vmathtest.Args) float64 {
	for i, x := range args {
		m.regs[i] = math.Float64bits(x)
	}
	float := func(v vmath.Value) float64 { return math.Float64frombits(m.regs[v]) }
	for i := range m.code {
		switch in := &m.code[i]; {
		case in.kind == operation:
			m.regs[i] = execute(in.op, m.regs[in.args[0]], m.regs[in.args[1]], m.regs[in.args[2]], in.bits)
		case in.kind == patch && isSet(m.regs[in.bits]):
			m.exits++
			m.regs[i] = math.Float64bits(in.prim.Eval(float(in.args[1]), float(in.args[2]), float(in.args[3])))
		case in.kind == patch:
			m.regs[i] = m.regs[in.args[0]]
		}
	}
	return float(result)
}

// isSet insists on a whole mask, since the architectures read different bits of one.
func isSet(mask uint64) bool {
	if mask != 0 && mask != math.MaxUint64 {
		panic("not a mask")
	}
	return mask != 0
}

func pick[T any](cond bool, a, b T) T {
	if cond {
		return a
	}
	return b
}

func execute(op vmath.Op, a, b, c, shift uint64) uint64 {
	const set = uint64(math.MaxUint64)
	x, y, w := math.Float64frombits(a), math.Float64frombits(b), math.Float64frombits(c)
	bits := math.Float64bits
	switch op {
	case vmath.Add:
		return bits(x + y)
	case vmath.Sub:
		return bits(x - y)
	case vmath.Mul:
		return bits(x * y)
	case vmath.Div:
		return bits(x / y)
	case vmath.Sqrt:
		return bits(math.Sqrt(x))
	case vmath.MulAdd:
		return bits(math.FMA(x, y, w))
	case vmath.MulSub:
		return bits(math.FMA(x, y, -w))
	case vmath.NegMulAdd:
		return bits(math.FMA(-x, y, w))
	case vmath.Round:
		return bits(math.RoundToEven(x))
	case vmath.Smaller:
		return pick(x < y, a, b)
	case vmath.Larger:
		return pick(x > y, a, b)
	case vmath.And:
		return a & b
	case vmath.AndNot:
		return a &^ b
	case vmath.Or:
		return a | b
	case vmath.Xor:
		return a ^ b
	case vmath.Less:
		return pick(x < y, set, 0)
	case vmath.LessEq:
		return pick(x <= y, set, 0)
	case vmath.Equal:
		return pick(x == y, set, 0)
	case vmath.NotEqual:
		return pick(x != y, set, 0)
	case vmath.Select:
		return pick(isSet(a), b, c)
	case vmath.AddInt:
		return a + b
	case vmath.SubInt:
		return a - b
	case vmath.ShiftLeft:
		return a << shift
	case vmath.ShiftRight:
		return a >> shift
	}
	panic("unknown operation")
}
