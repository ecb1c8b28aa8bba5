package jit

import (
	"math"

	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// A term is an operand of a sum, with any negation taken off.
type term struct {
	ref     vm.Ref
	negated bool
	product bool // and nothing else reads it, so the sum may absorb it
}

func (l *lowerer) term(ref vm.Ref) term {
	t := term{ref: ref}
	in, private := &l.kernel.Code[ref], l.readers[ref] == 1
	if in.Kind == vm.Prim && in.Op == prims.Neg {
		t = term{ref: in.Args[0], negated: true}
		in, private = &l.kernel.Code[t.ref], private && l.readers[t.ref] == 1
	}
	isProduct := in.Kind == vm.Prim && (in.Op == prims.Mul || in.Op == prims.Square || in.Op == prims.MulZero)
	t.product = !l.kernel.Strict && private && isProduct && !l.isConstant(l.values[t.ref])
	return t
}

// sum builds x + y or x − y, absorbing a product or a negation if it can.
func (l *lowerer) sum(x, y vm.Ref, subtract bool) value {
	tx, ty := l.term(x), l.term(y)
	ty.negated = ty.negated != subtract
	// A product that is known before the other term is better made before it:
	// outside the loop, or off the path from one lane to the next.
	levelX, levelY := l.nodes[l.values[x]].level, l.nodes[l.values[y]].level
	tx.product = tx.product && levelX >= levelY
	ty.product = ty.product && levelY >= levelX
	switch {
	case ty.product:
	case !subtract && (tx.product || tx.negated):
		return l.addTerm(tx, l.values[y])
	case tx.product && !tx.negated:
		a, b := l.factors(tx.ref)
		return l.Op(vmath.MulSub, a, b, l.values[y])
	}
	return l.addTerm(ty, l.values[x])
}

func (l *lowerer) addTerm(t term, total value) value {
	op, a, b := l.addition(t)
	a, b, c := combine(op, a, b, total)
	return l.Op(op, a, b, c)
}

// addition returns the operation and operands that add t to a total.
func (l *lowerer) addition(t term) (op vmath.Op, a, b value) {
	op, negated, a := vmath.Add, vmath.Sub, l.values[t.ref]
	if t.product {
		op, negated = vmath.MulAdd, vmath.NegMulAdd
		a, b = l.factors(t.ref)
	}
	if t.negated {
		op = negated
	}
	return op, a, b
}

// combine orders the operands with which op takes a, or a·b, into a total.
func combine[T any](op vmath.Op, a, b, total T) (x, y, z T) {
	switch op {
	case vmath.MulAdd, vmath.NegMulAdd:
		return a, b, total
	case vmath.Sub:
		return total, a, z
	}
	return a, total, z
}

// factors returns two values whose plain product is the given instruction's.
func (l *lowerer) factors(ref vm.Ref) (a, b value) {
	in := &l.kernel.Code[ref]
	a = l.values[in.Args[0]]
	if in.Op == prims.Square {
		return a, a
	}
	b = l.values[in.Args[1]]
	finite := l.isConstant(b) && math.Abs(math.Float64frombits(l.nodes[b].bits)) <= math.MaxFloat64
	if in.Op == prims.MulZero && !finite {
		b = l.Op(vmath.And, b, l.Op(vmath.NotEqual, a, l.Bits(0)))
	}
	return a, b
}
