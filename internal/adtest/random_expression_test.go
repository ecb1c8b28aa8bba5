package adtest

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/ad/ad"
)

// An expression is a function of some variables, called a, b, c and so on in its
// text, and of the number of an iteration.
type expression struct {
	text string
	eval func(v []num, i int) num
}

// A form is an operation on two operands and a number c that may vary with the iteration.
type form struct {
	name  string
	needs permit
	eval  func(a, b num, c float64) num
}

// forms has what is not simply a primitive.
var forms = []form{
	{"add", 0, func(a, b num, _ float64) num { return a.add(b) }},
	{"sub", 0, func(a, b num, _ float64) num { return a.sub(b) }},
	{"mul", 0, func(a, b num, _ float64) num { return a.mul(b) }},
	{"mix", 0, func(a, b num, c float64) num { return a.scale(c).sub(b.scale(0.4)) }},
	{"shift", 0, func(a, _ num, c float64) num { return a.neg().shift(c) }},
	{"constant operands", mayCall, func(a, b num, c float64) num {
		a = a.withConst("Sub", c, ad.Var.SubConst, ad.Tensor.SubConst).withConst("Max", -0.7, ad.Var.MaxConst, ad.Tensor.MaxConst)
		b = b.withConst("Div", 1+c, ad.Var.DivConst, ad.Tensor.DivConst).withConst("Min", 0.7, ad.Var.MinConst, ad.Tensor.MinConst)
		return a.add(b).withConst("Mod", 0.9, ad.Var.ModConst, ad.Tensor.ModConst)
	}},
	{"ratio", 0, func(a, b num, _ float64) num { return a.div(b.square().shift(1.5)) }},
	{"root", 0, func(a, b num, _ float64) num { return a.square().add(b.square()).shift(0.25).call("Sqrt") }},
	{"either", 0, func(a, b num, c float64) num { return map[bool]num{true: a, false: b}[c > 0.5] }},
	{"whole power", mayCall, func(a, _ num, c float64) num { return a.squash().power(math.Round(5 * c)) }},
	{"power", mayCall, func(a, _ num, c float64) num { return a.square().shift(0.5).power(math.Round(8*c-6) / 2) }},
	{"constant mask", mayCall, func(a, b num, c float64) num { return a.like(c).call("Where", a, b.call("Cos")) }},
	{"masked root", mayCall, func(a, b num, _ float64) num { return a.call("Step", a.like(0.3)).call("Where", a.call("Sqrt"), b) }},
	{"masked log", mayCall, func(a, b num, _ float64) num {
		return a.like(0.3).call("Step", a).call("Where", b, a.call("Log").mul(b))
	}},
	{"rectify", mayCall, func(a, _ num, _ float64) num { return a.max(a.like(0)) }},
	{"if", mayCall | mayScalar | mayCompare, branch},
	{"Branch", mayCall | mayScalar, merged},
	{"Value", mayCall | mayScalar | mayCompare, func(a, b num, _ float64) num {
		mask := a.call("Step", a.like(-0.25))
		if a.node == nil {
			mask = a.like(mask.variable.Value())
		}
		return mask.mul(b).add(a)
	}},
	{"Equal", mayCall | mayScalar | mayCompare, func(a, b num, _ float64) num {
		if a.node != nil {
			return a.call("Where", a.mul(b), b)
		} else if a.variable.Equal(ad.Var{}) {
			return b
		}
		return a.mul(b)
	}},
	{"NewCompound", mayCall | mayScalar, userOp(compoundOp)},
	{"NewRuleOp", mayCall | mayScalar | mayTensor, userOp(ruleOp)},
	{"NewOp", mayCall | mayScalar | mayOpaque, userOp(opaqueOp)},
	{"slope", mayCall | mayScalar | mayNest, func(a, b num, _ float64) num {
		return gradient(a, func(x []num) num { return x[0].mul(b).call("Sin") }, []num{a})[0]
	}},
}

// expression draws an expression that does without the denied permits.
func (g *generator) expression(depth, variables int, denied permit) expression {
	if depth == 0 {
		k := g.intn(variables)
		return expression{string(rune('a' + k)), func(v []num, _ int) num { return v[k] }}
	}
	defer g.without(denied)()
	isPrimitive := g.can(mayCall) && g.oneIn(2)
	a, b := g.expression(depth-1, variables, 0), g.expression(g.intn(depth), variables, 0)
	if isPrimitive {
		return g.primitive(a, b, g.expression(0, variables, 0))
	}
	f := pick(g, forms...)
	for !g.can(f.needs) {
		f = forms[g.more.IntN(len(forms))]
	}
	g.used[f.name] = true
	g.compares = g.compares || f.needs&mayCompare != 0
	g.opaque = g.opaque || f.needs&mayOpaque != 0
	// The number is the same throughout, or 0 and 1, or takes many values.
	salt, levels := g.intn(256), pick(g, 1, 2, 256)
	c := func(i int) float64 { return float64((salt+scramble(salt+i)%levels)%256) / 255 }
	if levels == 2 {
		c = func(i int) float64 { return float64(scramble(salt+i) % 2) }
	}
	return expression{fmt.Sprintf("%s(%s, %s, %.3g…)", f.name, a.text, b.text, c(0)),
		func(v []num, i int) num { return f.eval(a.eval(v, i), b.eval(v, i), c(i)) }}
}

func (g *generator) primitive(a, b, c expression) expression {
	name := pick(g, primitiveNames...)
	p := primitives[name]
	g.used[name] = true
	text := name + "(" + strings.Join([]string{a.text, b.text, c.text}[:p.operands], ", ") + ")"
	if p.domain != nil {
		text = "safe" + text
	}
	return expression{text, func(v []num, i int) num {
		x := a.eval(v, i)
		y := x
		if p.operands > 1 {
			y = b.eval(v, i)
		}
		if p.domain != nil {
			x, y = p.domain(x, y)
		}
		w := c.eval(v, i)
		if p.third != nil {
			w = p.third(w)
		}
		return x.call(name, y, w)
	}}
}

func scramble(i int) int { return int(uint32(i) * 0x9e3779b1 >> 12) }

// branch is a comparison in Go, which a compiled program must guard.
func branch(a, b num, c float64) num {
	edge := a.like(0.25)
	if a.node != nil {
		below := edge.call("Step", a)
		if c < 0.5 {
			below = a.call("Step", edge).neg().shift(1)
		}
		return below.call("Where", b.call("Erf"), a)
	}
	x, y := a.variable, edge.variable
	if c < 0.25 && x.Less(y) || c >= 0.25 && c < 0.5 && !x.GreaterEq(y) || c >= 0.5 && c < 0.75 && x.LessEq(y) || c >= 0.75 && !x.Greater(y) {
		return b.call("Erf")
	}
	return a
}

// merged is the same comparison inside a Branch.
func merged(a, b num, c float64) num {
	if a.node != nil {
		return branch(a, b, c)
	}
	return ofVar(ad.Branch(func() ad.Var { return branch(a, b, c).variable }))
}

// polar is the function that each kind of user's operation computes.
func polar(x []num) []num { return []num{x[0].mul(x[1].call("Cos")), x[0].mul(x[1].call("Sin"))} }

var (
	compoundOp = func() *ad.Op { return must(ad.NewCompound("polar", 2, 2, vectorFunc(polar))) }
	opaqueOp   = func() *ad.Op {
		return must(ad.NewOp("polar", 2, 2, func(y, jac, x []float64) {
			sin, cos := math.Sincos(x[1])
			y[0], y[1] = x[0]*cos, x[0]*sin
			copy(jac, []float64{cos, -y[1], sin, y[0]})
		}))
	}
	ruleOp = func() *ad.Op {
		return must(ad.NewRuleOp("polar", 2, 2,
			func(y, x []float64) { y[0], y[1] = x[0]*math.Cos(x[1]), x[0]*math.Sin(x[1]) },
			func(jac, y, x []ad.Var) { copy(jac, []ad.Var{x[1].Cos(), y[1].Neg(), x[1].Sin(), y[0]}) }))
	}
)

// userOp returns the form that applies an operation, and uses one output or both.
func userOp(define func() *ad.Op) func(a, b num, c float64) num {
	op := sync.OnceValue(define)
	return func(a, b num, c float64) num {
		y := []num{a, b.squash()}
		if a.node != nil {
			y = polar(y)
		} else {
			v := vars(y)
			op().Apply(v, v)
			y = ofVars(v)
		}
		if c < 0.3 {
			return y[1]
		}
		return y[0].sub(y[1])
	}
}

func must[T any](v T, err error) T {
	mustNot(err)
	return v
}

func mustNot(err error) {
	if err != nil {
		panic(err)
	}
}
