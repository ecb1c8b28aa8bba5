package graph

import (
	"math"

	"github.com/ad/ad/prims"
)

// Do is Apply with the operands listed.
func (g *Graph) Do(op prims.Op, operands ...Ref) Ref {
	var args [prims.MaxArity]Ref
	copy(args[:], operands)
	return g.Apply(op, args)
}

// Apply returns op of args, simplified. With Const, it makes a Graph a
// [prims.Builder].
//
// Traces do not use it: there, a datum that happens to be 1 would split a loop.
// In a loop body a constant is the same for every lane.
func (g *Graph) Apply(op prims.Op, args [prims.MaxArity]Ref) Ref { return g.apply(op, args, 0) }

// Reapply is Apply for the operation of n, which stays [Node.InChain] if it is.
func (g *Graph) Reapply(n *Node, args [prims.MaxArity]Ref) Ref {
	if n.InChain() {
		return g.apply(n.Op, args, chainMark)
	}
	return g.Apply(n.Op, args)
}

// product is apply for two factors.
func (g *Graph) product(op prims.Op, x, y, mark Ref) Ref {
	return g.apply(op, [prims.MaxArity]Ref{x, y}, mark)
}

// apply is Apply, and gives a product the mark, which is chainMark or 0.
func (g *Graph) apply(op prims.Op, args [prims.MaxArity]Ref, mark Ref) Ref {
	var values [prims.MaxArity]float64
	constants := 0
	for i, a := range args[:op.Arity()] {
		var ok bool
		if values[i], ok = g.Constant(a); ok {
			constants++
		}
	}
	if constants == op.Arity() {
		return g.Const(op.Eval(values[0], values[1], values[2]))
	}
	if r := g.simplify(op, args, mark); r != None {
		return r
	}
	n := PrimNode(op, args)
	if isProduct(op) {
		n.Args[2] = mark
	}
	return g.Intern(n)
}

// Constant returns the value of r and true if that is a constant.
func (g *Graph) Constant(r Ref) (float64, bool) {
	if n := g.At(r); n.Kind == Const {
		return n.Value(), true
	}
	return 0, false
}

// negated returns x if r is −x, else None.
func (g *Graph) negated(r Ref) Ref {
	if n := g.At(r); n.Is(prims.Neg) {
		return n.Args[0]
	}
	return None
}

// simplify returns something cheaper than op of args, or None. All but the
// powers are exact in IEEE arithmetic.
func (g *Graph) simplify(op prims.Op, args [prims.MaxArity]Ref, mark Ref) Ref {
	x, y := args[0], args[1]
	switch op {
	case prims.Neg:
		return g.negated(x)
	case prims.Add:
		if minus := g.negated(y); minus != None {
			return g.Do(prims.Sub, x, minus)
		}
		if minus := g.negated(x); minus != None {
			return g.Do(prims.Sub, y, minus)
		}
	case prims.Sub:
		if minus := g.negated(y); minus != None {
			return g.Do(prims.Add, x, minus)
		}
		if y == g.Const(0) {
			return x
		}
	case prims.Mul:
		if c, ok := g.Constant(x); ok {
			return g.scale(y, c, mark)
		}
		if c, ok := g.Constant(y); ok {
			return g.scale(x, c, mark)
		}
	case prims.MulZero:
		return g.mulZero(x, y, mark)
	case prims.MulEitherZero:
		return g.mulEitherZero(x, y)
	case prims.Div:
		c, _ := g.Constant(y)
		if fraction, _ := math.Frexp(c); math.Abs(fraction) == 0.5 && !math.IsInf(1/c, 0) {
			return g.Do(prims.Mul, x, g.Const(1/c))
		}
	case prims.Pow:
		if c, ok := g.Constant(y); ok {
			return g.power(x, c)
		}
	case prims.Where:
		if c, ok := g.Constant(x); ok && c == 0 {
			return args[2]
		} else if ok || y == args[2] {
			return y
		}
	}
	return None
}

func (g *Graph) scale(x Ref, c float64, mark Ref) Ref {
	switch minus := g.negated(x); {
	case c == 1:
		return x
	case c == -1:
		return g.Do(prims.Neg, x)
	case minus != None:
		return g.product(prims.Mul, minus, g.Const(-c), mark)
	case g.At(x).Is(prims.Add) && g.At(x).Args[0] == g.At(x).Args[1] && math.Abs(c) >= 1 && !math.IsInf(2*c, 0):
		return g.product(prims.Mul, g.At(x).Args[0], g.Const(2*c), mark)
	}
	return None
}

// mulZero drops the mask where it cannot matter, and moves a negation outwards,
// where a sum can absorb it.
func (g *Graph) mulZero(x, y, mark Ref) Ref {
	c, constant := g.Constant(x)
	switch {
	case constant && c == 0:
		return x
	case constant || g.finite(y):
		return g.product(prims.Mul, x, y, mark)
	case g.negated(x) != None:
		return g.Do(prims.Neg, g.product(prims.MulZero, g.negated(x), y, mark))
	case g.negated(y) != None:
		return g.Do(prims.Neg, g.product(prims.MulZero, x, g.negated(y), mark))
	}
	return None
}

// mulEitherZero drops the mask of a factor that is constant.
func (g *Graph) mulEitherZero(x, y Ref) Ref {
	if _, constant := g.Constant(x); constant {
		x, y = y, x
	}
	switch c, constant := g.Constant(y); {
	case !constant:
		return None
	case c == 0:
		return y
	}
	return g.Do(prims.MulZero, x, y)
}

func (g *Graph) finite(r Ref) bool {
	if c, ok := g.Constant(r); ok {
		return c-c == 0
	}
	return g.At(r).Finite
}

// power multiplies out the powers that then stay within 2 ulp.
func (g *Graph) power(x Ref, exponent float64) Ref {
	switch exponent {
	case 0:
		return g.Const(1)
	case 1:
		return x
	case 2:
		return g.Do(prims.Square, x)
	case 3:
		return g.Do(prims.Mul, g.Do(prims.Square, x), x)
	case 4:
		return g.Do(prims.Square, g.Do(prims.Square, x))
	case -1:
		return g.Do(prims.Recip, x)
	case -2:
		return g.Do(prims.Square, g.Do(prims.Recip, x))
	}
	return None
}

// Numbers is the [prims.Builder] that folds everything: it computes.
type Numbers struct{}

// Const returns c.
func (Numbers) Const(c float64) float64 { return c }

// Apply returns op of x.
func (Numbers) Apply(op prims.Op, x [prims.MaxArity]float64) float64 {
	return op.Eval(x[0], x[1], x[2])
}
