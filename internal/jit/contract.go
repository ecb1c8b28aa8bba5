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
	if l.negates(ref) {
		t = term{ref: in.Args[0], negated: true}
		in, private = &l.kernel.Code[t.ref], private && l.readers[t.ref] == 1
	}
	t.product = !l.kernel.Strict && private && isProduct(in) && !l.isConstant(l.values[t.ref])
	return t
}

// sum builds an addition or a subtraction, absorbing a product or a negation if it may.
func (l *lowerer) sum(ref vm.Ref) value {
	in := &l.kernel.Code[ref]
	x, y, subtract := in.Args[0], in.Args[1], in.Op == prims.Sub
	tx, ty := l.term(x), l.term(y)
	ty.negated = ty.negated != subtract
	// A product that is known before the other term is better made before it:
	// outside the loop, or off the path from one lane to the next.
	levelX, levelY := l.nodes[l.values[x]].level, l.nodes[l.values[y]].level
	own := l.hazards[ref] &^ opposing
	tx.product = tx.product && levelX >= levelY && l.mayFuse(tx.ref, own|l.hazards[y]&opposing)
	ty.product = ty.product && levelY >= levelX && l.mayFuse(ty.ref, own|l.hazards[x]&opposing)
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

// added returns the term that an AddTo with the node n adds to its cell.
func (l *lowerer) added(ref vm.Ref, n *node) term {
	t := l.term(ref)
	switch in := &l.kernel.Code[t.ref]; {
	case n.kind == accumulate && in.Kind == vm.Prim && in.Op == prims.Square:
		// The terms of an accumulator of squares cannot cancel. Every one is fused,
		// whatever else reads the squares, so that two equal sums come out equal.
		t.product = true
	case n.kind == update && !l.contiguous(n):
		// A scatter takes its values apart lane by lane, and one is cheaper than two.
		t.product = false
	default:
		t.product = t.product && l.mayFuse(t.ref, opposing) // anything may be in the cell
	}
	return t
}

// A square is a term scale·root² of a sum, where scale is the bits of a constant, or 0 for none.
type square struct {
	root  value
	scale uint64
}

// accumulateSquares gives each term of a sum of a few weighted squares an accumulator
// like n, if the instruction is such a sum. A term is then one multiply-add, as its
// weight waits for the end of the row. No weight is negative, so nothing can cancel.
func (l *lowerer) accumulateSquares(ref vm.Ref, n node) bool {
	var room [4]square
	squares, ok := l.appendSquares(room[:0], ref, len(room))
	if !ok || len(squares) > len(room) {
		return false
	}
	for _, s := range squares {
		n.op, n.level, n.args[1], n.args[2], n.bits = vmath.MulAdd, varying, s.root, s.root, s.scale
		l.add(n)
	}
	return true
}

// appendSquares looks through so many levels of sums.
func (l *lowerer) appendSquares(squares []square, ref vm.Ref, depth int) (_ []square, ok bool) {
	code := l.kernel.Code
	is := func(ref vm.Ref, op prims.Op) bool { return code[ref].Kind == vm.Prim && code[ref].Op == op }
	args := code[ref].Args
	switch {
	case is(ref, prims.Square):
		return append(squares, square{root: l.values[code[ref].Args[0]]}), true
	case is(ref, prims.Add) && depth > 0:
		if squares, ok = l.appendSquares(squares, args[0], depth-1); ok {
			return l.appendSquares(squares, args[1], depth-1)
		}
	case is(ref, prims.Mul):
		for i, factor := range args[:2] {
			if weight := &code[args[1-i]]; is(factor, prims.Square) && weight.Kind == vm.Const && weight.Value > 0 && weight.Value <= math.MaxFloat64 {
				return append(squares, square{l.values[code[factor].Args[0]], math.Float64bits(weight.Value)}), true
			}
		}
	}
	return nil, false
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
