package prims

import (
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/special"
)

// A Builder applies primitives to values of type T, which may be numbers or
// the nodes of a graph.
type Builder[T any] interface {
	// Const returns the constant c.
	Const(c float64) T
	// Apply applies op. Operands past its arity are to be ignored.
	Apply(op Op, args [MaxArity]T) T
}

// Chain returns seed times the partial derivative of op by operand i, where
// result is op applied to args. The seed is an adjoint of the result in
// reverse mode and a tangent of the operand in forward mode. A zero seed gives
// zero whatever the partial. The operand must be [Op.Differentiable].
//
// The incomplete gamma and beta functions have four orders of derivative by their
// shapes. For a fifth, Chain panics with an error that wraps ad.ErrDerivative.
func Chain[T any](b Builder[T], op Op, i int, args [MaxArity]T, result, seed T) T {
	in := instance[T]{b, args, result}
	switch rule := table[op].rules[i]; {
	case rule.kind == routeIf:
		return b.Apply(Where, [MaxArity]T{in.build(rule.args[0]), seed, b.Const(0)})
	case rule.kind == routeUnless:
		return b.Apply(Where, [MaxArity]T{in.build(rule.args[0]), b.Const(0), seed})
	case rule.kind == staged:
		seed = b.Apply(MulZero, [MaxArity]T{seed, in.build(rule.args[1])})
		return b.Apply(MulZero, [MaxArity]T{seed, in.build(rule.args[2])})
	case rule.kind == masking:
		return b.Apply(MulEitherZero, [MaxArity]T{seed, in.build(rule.args[0])})
	case rule.kind == unavailable:
		panic(fault.New(rule.owner, fault.ErrDerivative, "it has derivatives by its shapes up to order %d", special.MaxShapeOrder))
	case rule.is(1):
		return seed
	case rule.is(-1):
		return b.Apply(Neg, [MaxArity]T{seed})
	default:
		return b.Apply(MulZero, [MaxArity]T{seed, in.build(rule)})
	}
}

// An instance is one application of a primitive.
type instance[T any] struct {
	b      Builder[T]
	args   [MaxArity]T
	result T
}

func (in *instance[T]) build(e *expr) T {
	switch e.kind {
	case operand:
		return in.args[e.index]
	case result:
		return in.result
	case literal:
		return in.b.Const(e.value)
	default:
		var args [MaxArity]T
		for i, a := range e.args {
			args[i] = in.build(a)
		}
		return in.b.Apply(e.op, args)
	}
}

// An expr is a derivative rule, or part of one.
type expr struct {
	kind  exprKind
	op    Op
	index int
	value float64
	args  []*expr
	owner string
}

type exprKind uint8

const (
	operand     exprKind = iota // operand number index
	result                      // the primitive's own value
	literal                     // value
	call                        // op applied to args
	routeIf                     // the whole derivative if args[0] != 0, else none
	routeUnless                 // the whole derivative if args[0] == 0, else none
	staged                      // the partial args[0], as the factors args[1] and args[2]
	masking                     // the partial args[0], which hides any seed where it is 0
	unavailable                 // a derivative of the method owner that is not implemented
)

func (e *expr) is(c float64) bool { return e.kind == literal && e.value == c }
func (e *expr) routes() bool      { return e.kind == routeIf || e.kind == routeUnless }

// The vocabulary of the table: x, y and w are the operands, z is the result.
var (
	x   = &expr{kind: operand, index: 0}
	y   = &expr{kind: operand, index: 1}
	w   = &expr{kind: operand, index: 2}
	z   = &expr{kind: result}
	one = num(1)
)

func num(c float64) *expr            { return &expr{kind: literal, value: c} }
func (op Op) of(args ...*expr) *expr { return &expr{kind: call, op: op, args: args} }
func (e *expr) plus(f *expr) *expr   { return Add.of(e, f) }
func (e *expr) minus(f *expr) *expr  { return Sub.of(e, f) }
func (e *expr) times(f *expr) *expr  { return Mul.of(e, f) }
func (e *expr) over(f *expr) *expr   { return Div.of(e, f) }
func when(cond *expr) *expr          { return &expr{kind: routeIf, args: []*expr{cond}} }
func unless(cond *expr) *expr        { return &expr{kind: routeUnless, args: []*expr{cond}} }
func masked(partial *expr) *expr     { return &expr{kind: masking, args: []*expr{partial}} }

// inSteps is a partial that can be out of range where its product with a seed is
// not: for p = 1e-200, −1/p² overflows but p·(−1/p)·(1/p) does not. [Chain]
// multiplies the seed by one factor and then by the other. The eager methods
// have no seed yet, and compute the whole.
func inSteps(whole, first, second *expr) *expr {
	return &expr{kind: staged, args: []*expr{whole, first, second}}
}
