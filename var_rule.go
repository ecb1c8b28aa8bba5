package ad

import (
	"math"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)

// A nest applies a derivative rule for every operand of every operation, which
// prims.Chain is too general to do quickly. So Chain runs once for each rule, on a
// builder that writes down what it is asked to do, and the result is replayed.

// A formula is an expression in the operands of a primitive, its result and a seed.
type formula struct {
	kind  formulaKind
	op    prims.Op // of a call
	arity uint8    // of op
	value float64  // of a literal
	args  [prims.MaxArity]*formula
	err   error // why a rule is missing
}

// The kinds below formulaResult stand for the operand with that number.
type formulaKind uint8

const (
	formulaResult formulaKind = prims.MaxArity + iota
	formulaSeed
	formulaLiteral
	formulaCall
	formulaMissing
)

// formulas is the prims.Builder that makes them.
type formulas struct{}

func (formulas) Const(c float64) *formula { return &formula{kind: formulaLiteral, value: c} }

func (formulas) Apply(op prims.Op, args [prims.MaxArity]*formula) *formula {
	return &formula{kind: formulaCall, op: op, arity: uint8(op.Arity()), args: args}
}

// A chainRule is the rule of a primitive.
type chainRule struct {
	by [prims.MaxArity]*formula // what prims.Chain does for each operand, or nil
	// direct is set if, for each operand, that is to multiply the seed by the partial
	// that the primitive's method computes.
	direct bool
}

// chainRules has room for every prims.Op, so that looking one up needs no check.
var chainRules = func() (rules [math.MaxUint8 + 1]chainRule) {
	for _, op := range prims.All() {
		rule := &rules[op]
		rule.direct = true
		for i := range op.Arity() {
			if op.Differentiable(i) {
				rule.by[i] = chainFormula(op, i)
			}
			rule.direct = rule.direct && rule.by[i] != nil && rule.by[i].scalesSeedOnce()
		}
	}
	return rules
}()

func chainFormula(op prims.Op, i int) (f *formula) {
	f = &formula{kind: formulaMissing}
	defer fault.Catch(&f.err)
	operands := [prims.MaxArity]*formula{{kind: 0}, {kind: 1}, {kind: 2}}
	return prims.Chain(formulas{}, op, i, operands, &formula{kind: formulaResult}, &formula{kind: formulaSeed})
}

// scalesSeedOnce reports whether a rule is the seed, its negative, or its product with one factor.
func (f *formula) scalesSeedOnce() bool {
	if f.kind == formulaCall && (f.op == prims.Neg || f.op == prims.MulZero) {
		f = f.args[0]
	}
	return f.kind == formulaSeed
}

// formulaInputs holds the numbers that a formula is in, by their kinds.
type formulaInputs [formulaLiteral]float64

// number returns the value of f.
func (f *formula) number(in *formulaInputs) float64 {
	if f.kind < formulaLiteral {
		return in[f.kind]
	}
	return f.compute(in)
}

// compute is the part of number that does not inline.
func (f *formula) compute(in *formulaInputs) float64 {
	switch {
	case f.kind == formulaLiteral:
		return f.value
	case f.kind == formulaMissing:
		panic(f.err)
	case f.arity == 1:
		return f.op.Eval(f.args[0].number(in), 0, 0)
	case f.op == prims.MulZero:
		return special.MulZero(f.args[0].number(in), f.args[1].number(in))
	case f.arity == 2:
		return f.op.Eval(f.args[0].number(in), f.args[1].number(in), 0)
	}
	return f.op.Eval(f.args[0].number(in), f.args[1].number(in), f.args[2].number(in))
}

// variable applies f to the operands and the result of a node, and to a seed.
func (f *formula) variable(n *nestNode, seed Var) Var {
	switch f.kind {
	case formulaSeed:
		return seed
	case formulaResult:
		return n.value
	case formulaLiteral:
		return Const(f.value)
	case formulaMissing:
		panic(f.err)
	case formulaCall:
	default:
		return n.args[f.kind]
	}
	a := seed
	if first := f.args[0]; first.kind != formulaSeed {
		a = first.variable(n, seed)
	}
	switch f.arity {
	case 1:
		return applyBinary(f.op, a, Var{})
	case 2:
		return applyBinary(f.op, a, f.args[1].variable(n, seed))
	}
	return variables{}.Apply(f.op, [3]Var{a, f.args[1].variable(n, seed), f.args[2].variable(n, seed)})
}

// applyBinary is [variables.Apply] for at most two operands. It has short cuts for
// the primitives that most rules are made of.
func applyBinary(op prims.Op, a, b Var) Var {
	switch op {
	case prims.Add:
		return a.Add(b)
	case prims.Sub:
		return a.Sub(b)
	case prims.Neg:
		return a.Neg()
	case prims.Mul, prims.MulZero, prims.MulEitherZero:
		// These differ only where a factor is zero.
		if isNormal(a.v) && isNormal(b.v) && !isUnitSeed(op, a) {
			return a.binary(op, b, a.v*b.v, b.v, a.v)
		}
	}
	return applyByRule(op, a, b)
}

// applyKnown is applyBinary for a caller that has the value z, and the partials
// that a generated method computes. A tape takes those if its rule would give the same.
func applyKnown(op prims.Op, a, b Var, z, da, db float64) Var {
	if chainRules[op].direct && !isSubnormal(da) && !isSubnormal(db) {
		return a.binary(op, b, z, da, db)
	}
	return applyBinary(op, a, b)
}

//go:noinline
func applyByRule(op prims.Op, a, b Var) Var { return variables{}.Apply(op, [3]Var{a, b}) }

// isUnitSeed reports whether op multiplies its second operand by a, the constant 1.
// That is the commonest seed, and a tape records nothing for it.
func isUnitSeed(op prims.Op, a Var) bool {
	return a.r == nil && a.v == 1 && (op == prims.MulZero || op == prims.MulEitherZero)
}

// Shifted left by one, the bits of a float64 are in the order of its magnitude.
const (
	leastNormalBits = 1 << 53
	infinityBits    = 0x7ff << 53
)

func isNormal(x float64) bool {
	return math.Float64bits(x)<<1-leastNormalBits < infinityBits-leastNormalBits
}

func isSubnormal(x float64) bool { return math.Float64bits(x)<<1-1 < leastNormalBits-1 }
