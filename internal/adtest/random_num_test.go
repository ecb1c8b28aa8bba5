package adtest

import (
	"math"
	"slices"

	"github.com/ad/ad"
)

// A num is a node of a model, a tensor taken element by element, or else a
// variable. Code written on nums thus runs in the model and in the library.
type num struct {
	node     *node
	tensor   *ad.Tensor
	variable ad.Var
}

func ofVar(v ad.Var) num       { return num{variable: v} }
func ofTensor(t ad.Tensor) num { return num{tensor: &t} }
func ofVars(x []ad.Var) []num  { return mapped(x, ofVar) }
func vars(x []num) []ad.Var    { return mapped(x, func(a num) ad.Var { return a.variable }) }

// vectorFunc returns f as the library wants it.
func vectorFunc(f func(x []num) []num) ad.VectorFunc {
	return func(y, x []ad.Var) { copy(y, vars(f(ofVars(x)))) }
}

// like returns the constant c as the same kind of num as a.
func (a num) like(c float64) num {
	switch {
	case a.node != nil:
		return a.node.model.constant(exactly(c))
	case a.tensor != nil:
		return ofTensor(ad.Const(c).Tensor())
	}
	return ofVar(ad.Const(c))
}

// call applies the primitive of the given name to a and the other operands.
func (a num) call(name string, others ...num) num {
	p, b, c := primitives[name], a, a
	if len(others) > 0 {
		b, c = others[0], others[len(others)-1]
	}
	switch {
	case a.node != nil:
		return p.model(a, b, c)
	case a.tensor != nil:
		return ofTensor(p.onTensors(*a.tensor, *b.tensor, *c.tensor))
	}
	return ofVar(p.onVars(a.variable, b.variable, c.variable))
}

// withConst applies a method such as AddConst.
func (a num) withConst(name string, c float64, onVar func(ad.Var, float64) ad.Var, onTensor func(ad.Tensor, float64) ad.Tensor) num {
	switch {
	case a.node != nil:
		return a.call(name, a.like(c))
	case a.tensor != nil:
		return ofTensor(onTensor(*a.tensor, c))
	}
	return ofVar(onVar(a.variable, c))
}

func (a num) shift(c float64) num { return a.withConst("Add", c, ad.Var.AddConst, ad.Tensor.AddConst) }
func (a num) scale(c float64) num { return a.withConst("Mul", c, ad.Var.MulConst, ad.Tensor.MulConst) }
func (a num) power(c float64) num { return a.withConst("Pow", c, ad.Var.PowConst, ad.Tensor.PowConst) }
func (a num) add(b num) num       { return a.call("Add", b) }
func (a num) sub(b num) num       { return a.call("Sub", b) }
func (a num) mul(b num) num       { return a.call("Mul", b) }
func (a num) div(b num) num       { return a.call("Div", b) }
func (a num) max(b num) num       { return a.call("Max", b) }
func (a num) min(b num) num       { return a.call("Min", b) }
func (a num) neg() num            { return a.call("Neg") }
func (a num) square() num         { return a.mul(a) }
func (a num) recip() num          { return a.like(1).div(a) }

// squash returns a number of magnitude below 1, by arithmetic alone.
func (a num) squash() num { return a.div(a.square().shift(1.5)) }

// fold combines x from first to last, and is the constant empty, of the same
// kind as kind, if there is nothing to combine.
func fold(kind num, empty float64, x []num, op func(a, b num) num) num {
	if len(x) == 0 {
		return kind.like(empty)
	}
	total := x[0]
	for _, a := range x[1:] {
		total = op(total, a)
	}
	return total
}

func chain(kind num, x []num) num    { return fold(kind, 0, x, num.add) }
func greatest(kind num, x []num) num { return fold(kind, math.Inf(-1), x, num.max) }
func least(kind num, x []num) num    { return fold(kind, math.Inf(1), x, num.min) }
func mean(kind num, x []num) num     { return sum(kind, x).div(kind.like(float64(len(x)))) }

func sum(kind num, x []num) num {
	if kind.node == nil {
		return ofVar(ad.Sum(vars(x)))
	}
	return chain(kind, x)
}

func dot(kind num, x, y []num) num {
	if kind.node == nil {
		return ofVar(ad.Dot(vars(x), vars(y)))
	}
	return chain(kind, tabulate(len(x), func(i int) num { return x[i].mul(y[i]) }))
}

func dotConst(kind num, x []num, c []float64) num {
	if kind.node == nil {
		return ofVar(ad.DotConst(vars(x), c))
	}
	return dot(kind, x, mapped(c, kind.like))
}

func norm(kind num, x []num) num {
	if kind.node == nil {
		return ofVar(ad.Norm(vars(x)))
	}
	if slices.ContainsFunc(x, func(a num) bool { return !a.node.isZero() }) {
		return dot(kind, x, x).call("Sqrt")
	}
	// At the origin the gradient is 0 by convention, and there is no Hessian.
	flat := func(_, _, _ num) []num { return slices.Repeat([]num{rough(bounded{}, x...)}, len(x)) }
	return operation(bounded{}, flat, append(slices.Clone(x), kind.like(0))...) // the constant, in case x is empty
}

func logSumExp(kind num, x []num) num {
	if kind.node == nil {
		return ofVar(ad.LogSumExp(vars(x)))
	} else if len(x) == 0 {
		return kind.like(math.Inf(-1))
	}
	top := slices.Max(mapped(x, func(a num) float64 { return a.node.value }))
	total := chain(kind, mapped(x, func(a num) num { return a.shift(-top).call("Exp") }))
	total.node.bounded = total.node.rounded() // even where it is 1
	return total.call("Log").shift(top)
}

// gradient is ad.Grad on nums.
func gradient(kind num, f func(x []num) num, x []num) []num {
	if kind.node == nil {
		return ofVars(ad.Grad(func(x []ad.Var) ad.Var { return f(ofVars(x)).variable }, vars(x)))
	}
	x = kind.node.model.fresh(x)
	return kind.node.model.pullback([]num{f(x)}, []num{kind.like(1)}, x)
}

// tangent is ad.Tangent on nums. It returns the results and then their derivatives.
func tangent(kind num, results int, f func(x []num) []num, x, v []num) []num {
	if kind.node == nil {
		both := make([]ad.Var, 2*results)
		ad.Tangent(both[:results], both[results:], vectorFunc(f), vars(x), vars(v))
		return ofVars(both)
	}
	x = kind.node.model.fresh(x)
	y := f(x)
	return slices.Concat(y, kind.node.model.pushforward(y, x, v))
}
