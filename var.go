package ad

import (
	"strconv"

	"github.com/ad/ad/prims"
)

// A Var is a real number whose derivatives are tracked. It is a constant, or it
// belongs to one tape or trace and is valid until that is reset or ends. The
// zero Var is the constant 0.
//
// Vars are small; pass them by value. They cannot be compared with ==; use
// [Var.Equal].
type Var struct {
	// With more than four fields, Go would not keep a Var in registers.
	_  [0]func()
	v  float64
	r  *recorder // nil for a constant
	id uint64    // r.base plus the slot
}

// A Func is a function to differentiate. It must not keep x or its elements.
type Func = func(x []Var) Var

// A VectorFunc is a function with several results, which it stores in y. The
// elements of y start as the constant 0.
type VectorFunc = func(y, x []Var)

// Const returns the constant c, which belongs to no tape and costs no edge.
func Const(c float64) Var { return Var{v: c} }

// Value returns the number that a holds.
func (a Var) Value() float64 {
	if a.r != nil {
		observe(a)
	}
	return a.v
}

// Adjoint returns the derivative by a of the output last given to
// [Tape.Backward]. It is 0 for a constant, and for a variable that is newer
// than that sweep.
func (a Var) Adjoint() float64 {
	if a.r == nil {
		return 0
	}
	return a.r.adjoint(a)
}

// String formats the value of a, for debugging. It does not check a, and a
// compiled program does not notice that it was called.
func (a Var) String() string { return strconv.FormatFloat(a.v, 'g', -1, 64) }

// Where returns a if mask != 0, else b, and gives the whole derivative to the
// one returned. Unlike an if statement, it leaves a compiled program no branch
// to guard. [Var.Step] makes a mask.
func Where(mask, a, b Var) Var {
	if mask.v != 0 {
		return route(prims.Where, [3]Var{mask, a, b}, 1)
	}
	return route(prims.Where, [3]Var{mask, a, b}, 2)
}

// Less reports whether a < b.
func (a Var) Less(b Var) bool { return compare(prims.Less, a, b, a.v < b.v) }

// LessEq reports whether a ≤ b.
func (a Var) LessEq(b Var) bool { return compare(prims.Step, b, a, a.v <= b.v) }

// Greater reports whether a > b.
func (a Var) Greater(b Var) bool { return compare(prims.Less, b, a, a.v > b.v) }

// GreaterEq reports whether a ≥ b.
func (a Var) GreaterEq(b Var) bool { return compare(prims.Step, a, b, a.v >= b.v) }

// Equal reports whether a and b have equal values.
func (a Var) Equal(b Var) bool { return compare(prims.Equal, a, b, a.v == b.v) }
