package prims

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
func Chain[T any](b Builder[T], op Op, i int, args [MaxArity]T, result, seed T) T {
	in := instance[T]{b, args, result}
	switch rule := table[op].rules[i]; {
	case rule.kind == routeIf:
		return b.Apply(Where, [MaxArity]T{in.build(rule.args[0]), seed, b.Const(0)})
	case rule.kind == routeUnless:
		return b.Apply(Where, [MaxArity]T{in.build(rule.args[0]), b.Const(0), seed})
	case op == MulZero && i == 1:
		// A zero in either factor must hide the other. Both sides are the same
		// product, so higher derivatives survive where a factor is zero.
		bySeed := b.Apply(MulZero, [MaxArity]T{seed, args[0]})
		byOperand := b.Apply(MulZero, [MaxArity]T{args[0], seed})
		return b.Apply(Where, [MaxArity]T{args[0], bySeed, byOperand})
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
}

type exprKind uint8

const (
	operand     exprKind = iota // operand number index
	result                      // the primitive's own value
	literal                     // value
	call                        // op applied to args
	routeIf                     // the whole derivative if args[0] != 0, else none
	routeUnless                 // the whole derivative if args[0] == 0, else none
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
