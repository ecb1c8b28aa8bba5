// Package closure is the usual way to write reverse mode in Go, kept as a
// baseline: each operation allocates its result, and a closure that passes the
// result's adjoint on to its operands. A [Var] is a scalar, a [Vector] many.
//
// It is as fast as that design allows. The list of closures is reused and is
// already in order, nodes hold no pointers for the collector to scan, constants
// have operations of their own, and nothing is checked.
package closure

import "math"

// A Tape records operations. The zero Tape is ready to use.
type Tape struct {
	steps  []func()
	inputs []Var
}

// A Var is a value on a tape.
type Var struct {
	tape *Tape
	*node
}

type node struct{ value, adjoint float64 }

// Gradient returns f(x) and stores its gradient in grad.
func (t *Tape) Gradient(grad []float64, f func(x []Var) Var, x []float64) float64 {
	t.inputs = t.inputs[:0]
	for _, v := range x {
		t.inputs = append(t.inputs, Var{t, &node{value: v}})
	}
	y := f(t.inputs)
	y.adjoint = 1
	t.sweep()
	for i, v := range t.inputs {
		grad[i] = v.adjoint
	}
	return y.value
}

// sweep runs the closures from last to first, and drops them.
func (t *Tape) sweep() {
	for i := len(t.steps) - 1; i >= 0; i-- {
		t.steps[i]()
	}
	clear(t.steps)
	t.steps = t.steps[:0]
}

// Const returns the constant c on a's tape.
func (a Var) Const(c float64) Var { return Var{a.tape, &node{value: c}} }

// unary records a function of a, given its value and its derivative.
func (a Var) unary(value, da float64) Var {
	r, x := &node{value: value}, a.node
	a.tape.steps = append(a.tape.steps, func() { x.adjoint += r.adjoint * da })
	return Var{a.tape, r}
}

// binary records a function of a and b, given its value and its partials.
func (a Var) binary(b Var, value, da, db float64) Var {
	r, x, y := &node{value: value}, a.node, b.node
	a.tape.steps = append(a.tape.steps, func() {
		x.adjoint += r.adjoint * da
		y.adjoint += r.adjoint * db
	})
	return Var{a.tape, r}
}

// Add returns a + b.
func (a Var) Add(b Var) Var { return a.binary(b, a.value+b.value, 1, 1) }

// Sub returns a - b.
func (a Var) Sub(b Var) Var { return a.binary(b, a.value-b.value, 1, -1) }

// Mul returns a * b.
func (a Var) Mul(b Var) Var { return a.binary(b, a.value*b.value, b.value, a.value) }

// Div returns a / b.
func (a Var) Div(b Var) Var {
	q := a.value / b.value
	return a.binary(b, q, 1/b.value, -q/b.value)
}

// Max returns the greater of a and b.
func (a Var) Max(b Var) Var {
	if a.value >= b.value {
		return a
	}
	return b
}

// AddConst returns a + c.
func (a Var) AddConst(c float64) Var { return a.unary(a.value+c, 1) }

// MulConst returns a * c.
func (a Var) MulConst(c float64) Var { return a.unary(a.value*c, c) }

// Neg returns -a.
func (a Var) Neg() Var { return a.unary(-a.value, -1) }

// Square returns a * a.
func (a Var) Square() Var { return a.unary(a.value*a.value, 2*a.value) }

// Exp returns the exponential of a.
func (a Var) Exp() Var {
	e := math.Exp(a.value)
	return a.unary(e, e)
}

// Log returns the natural logarithm of a.
func (a Var) Log() Var { return a.unary(math.Log(a.value), 1/a.value) }

// Sigmoid returns 1 / (1 + exp(-a)).
func (a Var) Sigmoid() Var {
	s := 1 / (1 + math.Exp(-a.value))
	return a.unary(s, s*(1-s))
}

// Softplus returns log(1 + exp(a)).
func (a Var) Softplus() Var {
	e := math.Exp(-math.Abs(a.value))
	if a.value < 0 {
		return a.unary(math.Log1p(e), e/(1+e))
	}
	return a.unary(a.value+math.Log1p(e), 1/(1+e))
}
