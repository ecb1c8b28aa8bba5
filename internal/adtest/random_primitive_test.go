package adtest

import (
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/special"
)

// A primitive is the method of Var and of Tensor that has its name, and its
// meaning in the model. Each function ignores the operands that it does not need.
type primitive struct {
	model     func(x, y, w num) num
	domain    func(x, y num) (num, num) // moves any operands to where it is smooth; nil for no need
	third     func(w num) num           // domain for a third operand
	onVars    func(x, y, w ad.Var) ad.Var
	onTensors func(x, y, w ad.Tensor) ad.Tensor
	operands  int
}

var (
	primitives     map[string]*primitive
	primitiveNames []string
)

// The rules are those of a textbook, and on purpose not taken from package prims.
func init() {
	positive := func(x, y num) (num, num) { return x.square().shift(0.25), y.call("Sin") }
	aboveThree := func(x, y num) (num, num) { return x.square().shift(3), y }
	divisor := func(x, y num) (num, num) { return x, y.square().shift(0.5) }
	small := func(x, y num) (num, num) { return x.squash().scale(2), y }
	cosine := func(x num) num { return x.square().neg().shift(1).call("Sqrt") }
	primitives = map[string]*primitive{
		"Add": {model: func(x, y, _ num) num {
			return operation(x.node.plus(y.node.bounded), func(z, _, _ num) []num { return []num{z.like(1), z.like(1)} }, x, y)
		}},
		"Mul": {model: func(x, y, _ num) num {
			return operation(x.node.times(y.node.bounded), func(_, x, y num) []num { return []num{y, x} }, x, y)
		}},
		"Neg": {model: func(x, _, _ num) num {
			return operation(bounded{-x.node.value, x.node.err, x.node.size}, func(z, _, _ num) []num { return []num{z.like(-1)} }, x)
		}},
		"Sub":       {model: func(x, y, _ num) num { return x.add(y.neg()) }},
		"Square":    {model: func(x, _, _ num) num { return x.square() }},
		"MulAdd":    {model: func(x, y, w num) num { return x.mul(y).add(w) }},
		"Div":       {model: func(x, y, _ num) num { return x.mul(y.call("Recip")) }, domain: divisor},
		"Hypot":     {model: func(x, y, _ num) num { return norm(x, []num{x, y}) }},
		"LogAddExp": {model: func(x, y, _ num) num { return logSumExp(x, []num{x, y}) }},
		"Log2":      {model: func(x, _, _ num) num { return x.call("Log").scale(math.Log2E) }, domain: positive},
		"Log10":     {model: func(x, _, _ num) num { return x.call("Log").scale(math.Log10E) }, domain: positive},
		"Lgamma":    unary(special.Lgamma, func(_, x num) num { return x.call("Digamma") }, aboveThree),
		"Digamma":   unary(special.Digamma, func(_, x num) num { return polygamma(1, x) }, aboveThree),
		"Pow":       {model: modelPow, domain: positive},
		"Atan2": {domain: divisor, model: func(y, x, _ num) num {
			return operation(through(math.Atan2, y.node.bounded, x.node.bounded), func(_, y, x num) []num {
				r := x.square().add(y.square())
				return []num{x.div(r), y.neg().div(r)}
			}, y, x)
		}},

		"Recip":    unary(func(x float64) float64 { return 1 / x }, func(z, _ num) num { return z.square().neg() }, positive),
		"Sqrt":     unary(math.Sqrt, func(z, _ num) num { return z.recip().scale(0.5) }, positive),
		"Cbrt":     unary(math.Cbrt, func(z, _ num) num { return z.square().scale(3).recip() }, positive),
		"Exp":      unary(math.Exp, func(z, _ num) num { return z }, small),
		"Exp2":     unary(math.Exp2, func(z, _ num) num { return z.scale(math.Ln2) }, small),
		"Expm1":    unary(math.Expm1, func(z, _ num) num { return z.shift(1) }, small),
		"Log":      unary(math.Log, func(_, x num) num { return x.recip() }, positive),
		"Log1p":    unary(math.Log1p, func(_, x num) num { return x.shift(1).recip() }, small),
		"Sin":      unary(special.Sin, func(_, x num) num { return x.call("Cos") }, nil),
		"Cos":      unary(special.Cos, func(_, x num) num { return x.call("Sin").neg() }, nil),
		"Tan":      unary(math.Tan, func(z, _ num) num { return z.square().shift(1) }, small),
		"Asin":     unary(math.Asin, func(_, x num) num { return cosine(x).recip() }, small),
		"Acos":     unary(math.Acos, func(_, x num) num { return cosine(x).recip().neg() }, small),
		"Atan":     unary(math.Atan, func(_, x num) num { return x.square().shift(1).recip() }, nil),
		"Sinh":     unary(math.Sinh, func(_, x num) num { return x.call("Cosh") }, small),
		"Cosh":     unary(math.Cosh, func(_, x num) num { return x.call("Sinh") }, small),
		"Tanh":     unary(math.Tanh, func(z, _ num) num { return z.square().neg().shift(1) }, nil),
		"Asinh":    unary(math.Asinh, func(_, x num) num { return x.square().shift(1).call("Sqrt").recip() }, nil),
		"Acosh":    unary(math.Acosh, func(_, x num) num { return x.square().shift(-1).call("Sqrt").recip() }, aboveThree),
		"Atanh":    unary(math.Atanh, func(_, x num) num { return x.square().neg().shift(1).recip() }, small),
		"Erf":      unary(math.Erf, func(_, x num) num { return x.call("ErfDerivative") }, nil),
		"Erfc":     unary(math.Erfc, func(_, x num) num { return x.call("ErfDerivative").neg() }, nil),
		"Sigmoid":  unary(func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, func(z, _ num) num { return z.sub(z.square()) }, nil),
		"Softplus": unary(func(x float64) float64 { return math.Log1p(math.Exp(x)) }, func(_, x num) num { return x.call("Sigmoid") }, nil),

		"Floor":       staircase(math.Floor),
		"Ceil":        staircase(math.Ceil),
		"Trunc":       staircase(math.Trunc),
		"Round":       staircase(math.Round),
		"RoundToEven": staircase(math.RoundToEven),
		"Logb":        {model: staircase(math.Logb).model, domain: positive},
		"Mod":         {model: leftover("Trunc"), domain: divisor},
		"Remainder":   {model: leftover("RoundToEven"), domain: divisor},
		"Copysign":    {model: modelCopysign, domain: func(x, y num) (num, num) { return x, y.shift(0.3) }},

		"ErfDerivative": {model: func(x, _, _ num) num { return x.square().neg().call("Exp").scale(2 / math.SqrtPi) }},
		"StopGradient":  {model: func(x, _, _ num) num { return x.node.model.constant(x.node.bounded) }},
		"Max":           {model: func(x, y, _ num) num { return choose(x, y, x.node.value >= y.node.value) }},
		"Min":           {model: func(x, y, _ num) num { return choose(x, y, x.node.value <= y.node.value) }},
		"Abs":           {model: modelAbs},
		"Step":          {model: modelStep},
		"Where":         {model: modelWhere, onVars: ad.Where},
	}
	maps.Copy(primitives, specialPrimitives())
	primitiveNames = slices.Sorted(maps.Keys(primitives))
	for name, p := range primitives {
		if p.onTensors == nil {
			p.onTensors, p.operands = method[ad.Tensor](name)
		}
		if p.onVars == nil {
			p.onVars, _ = method[ad.Var](name)
		}
	}
}

// method returns a method of T, and the number of its operands.
func method[T any](name string) (func(x, y, w T) T, int) {
	m, _ := reflect.TypeFor[T]().MethodByName(name)
	switch f := m.Func.Interface().(type) {
	case func(T) T:
		return func(x, _, _ T) T { return f(x) }, 1
	case func(T, T) T:
		return func(x, y, _ T) T { return f(x, y) }, 2
	}
	return m.Func.Interface().(func(T, T, T) T), 3
}

// unary returns the primitive z = f(x) with the given derivative.
func unary(f func(float64) float64, derivative func(z, x num) num, domain func(x, y num) (num, num)) *primitive {
	value := func(x, _ float64) float64 { return f(x) }
	r := func(z, x, _ num) []num { return []num{derivative(z, x)} }
	return &primitive{domain: domain, model: func(x, _, _ num) num {
		return operation(through(value, x.node.bounded, bounded{}), r, x)
	}}
}

func polygamma(order float64, x num) num {
	f := func(x float64) float64 { return special.Polygamma(order, x) }
	return unary(f, func(_, x num) num { return polygamma(order+1, x) }, nil).model(x, x, x)
}

func modelPow(x, p, _ num) num {
	if p.node.id < 0 && p.node.isZero() {
		return x.like(1)
	}
	return operation(through(math.Pow, x.node.bounded, p.node.bounded), func(z, x, p num) []num {
		return []num{p.mul(x.call("Pow", p.shift(-1))), z.mul(x.call("Log"))}
	}, x, p)
}

// choose returns x or y, whichever wins a comparison of the two. If rounding
// could change the winner, the value is known but not the derivatives.
func choose(x, y num, xWins bool) num {
	a, b := x.node.bounded, y.node.bounded
	switch {
	case x.node != y.node && !decided(a, b):
		return rough(bounded{a.value, a.err + b.err + math.Abs(a.value-b.value), a.size}, x, y)
	case xWins:
		return x
	}
	return y
}

func modelAbs(x, _, _ num) num {
	if x.node.isZero() {
		return norm(x, []num{x})
	}
	return x.max(x.neg())
}

func modelStep(x, y, _ num) num {
	switch {
	case !decided(x.node.bounded, y.node.bounded):
		return x.node.model.constant(unknown)
	case x.node.value >= y.node.value:
		return x.like(1)
	}
	return x.like(0)
}

// staircase returns a primitive that is monotonic, and constant between its jumps.
func staircase(f func(float64) float64) *primitive {
	return &primitive{model: func(x, _, _ num) num {
		if a := x.node.bounded; f(a.value-2*a.err) == f(a.value+2*a.err) {
			return x.like(f(a.value))
		}
		return x.node.model.constant(unknown)
	}}
}

// leftover returns the model of x − q·y, where q is x/y rounded by the named primitive.
func leftover(rounding string) func(x, y, _ num) num {
	return func(x, y, _ num) num { return x.sub(x.div(y).call(rounding).mul(y)) }
}

func modelCopysign(x, y, _ num) num {
	return x.call("Abs").mul(y.call("Step", y.like(0)).scale(2).shift(-1))
}

func modelWhere(mask, x, y num) num {
	switch {
	case !decided(mask.node.bounded, bounded{}):
		return rough(unknown, x, y)
	case mask.node.value != 0:
		return x
	}
	return y
}
