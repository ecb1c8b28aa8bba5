// Package prims is the table of scalar primitives: for each one its name, its
// arity, its value and its derivative rule.
//
// A rule is an expression in other primitives, so the table is closed under
// differentiation. [Chain] runs a rule on any representation of numbers, which
// gives the compiler its derivatives. The eager methods of package ad are
// generated from the same table.
//
// This package is a building block. Most programs need only package ad.
package prims

//go:generate go test -run TestGeneratedCodeIsCurrent -update

import "strconv"

// An Op identifies a primitive. The numeric values may change between
// releases; store the name instead.
type Op uint8

// MaxArity is the largest number of operands that a primitive takes.
const MaxArity = 3

// All returns every primitive, including those that only rules use.
func All() []Op {
	ops := make([]Op, len(table))
	for i := range ops {
		ops[i] = Op(i)
	}
	return ops
}

// String returns the primitive's name, such as "log1p".
func (op Op) String() string {
	if int(op) >= len(table) {
		return "Op(" + strconv.Itoa(int(op)) + ")"
	}
	return table[op].name
}

// Arity returns the number of operands.
func (op Op) Arity() int { return len(table[op].rules) }

// Eval returns the primitive's value. Operands past its arity are ignored.
func (op Op) Eval(x, y, w float64) float64 {
	switch v := &table[op].value; {
	case v.unary != nil:
		return v.unary(x)
	case v.binary != nil:
		return v.binary(x, y)
	default:
		return v.ternary(x, y, w)
	}
}

// Differentiable reports whether a derivative flows through operand i.
func (op Op) Differentiable(i int) bool { return table[op].rules[i] != nil }

// Routes reports whether the primitive returns one of its operands, and so
// hands a derivative to that operand instead of multiplying by 0 and 1.
func (op Op) Routes() bool {
	for _, r := range table[op].rules {
		if r != nil && r.routes() {
			return true
		}
	}
	return false
}
