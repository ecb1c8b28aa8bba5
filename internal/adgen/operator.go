package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

var (
	arithmeticMethods = map[token.Token]string{token.ADD: "Add", token.SUB: "Sub", token.MUL: "Mul", token.QUO: "Div"}
	orderMethods      = map[token.Token]string{token.LSS: "Less", token.LEQ: "LessEq", token.GTR: "Greater", token.GEQ: "GreaterEq"}
)

func (f *function) unary(e *ast.UnaryExpr, t types.Type) value {
	x := f.expr(e.X)
	switch e.Op {
	case token.AND:
		return f.address(x)
	case token.ARROW:
		return f.receive(x, e.Pos())
	}
	return value{typ: t, bit: x.bit, text: func() string {
		switch {
		case !x.active() && (e.Op == token.ADD || e.Op == token.SUB):
			return e.Op.String() + " " + x.text()
		case !x.active():
			return e.Op.String() + x.text()
		case e.Op == token.SUB:
			return primary(x.text()) + ".Neg()"
		}
		return x.text()
	}}
}

// An operand is a side of a binary operation.
type operand struct {
	value
	syntax ast.Expr
}

func (f *function) operand(e ast.Expr) operand { return operand{f.expr(e), e} }

// bare returns o without the parentheses that only an operator needs.
func (f *function) bare(o operand) value {
	if v, ok := f.values[ast.Unparen(o.syntax)]; ok && !o.active() {
		return v
	}
	return o.value
}

func (f *function) binary(e *ast.BinaryExpr, t types.Type) value {
	gap := f.gap(e.X.End(), e.Y.Pos())
	if isLogical(e) {
		x, y := f.exprInOrder(e.X), f.exprInOrder(e.Y)
		return f.hoistable(e, value{typ: t, text: func() string { return x.text() + " " + e.Op.String() + " " + gap + y.text() }})
	}
	x, y := f.operand(e.X), f.operand(e.Y)
	switch {
	case e.Op == token.EQL || e.Op == token.NEQ:
		return value{typ: t, text: f.equality(x, y, e.Op, e.OpPos)}
	case orderMethods[e.Op] != "":
		return value{typ: t, text: func() string {
			if !x.active() && !y.active() {
				return x.text() + " " + e.Op.String() + " " + y.text()
			}
			f.decide(e.OpPos, comparison, "the comparison "+types.ExprString(e))
			return primary(f.lifted(f.bare(x))) + "." + orderMethods[e.Op] + "(" + f.lifted(f.bare(y)) + ")"
		}}
	}
	return f.arithmetic(x, y, e.Op, t, gap)
}

// gap returns a line break if the source has one between two positions.
func (f *function) gap(from, to token.Pos) string {
	if f.lineOf(to) > f.lineOf(from) {
		return "\n"
	}
	return ""
}

func (f *function) lineOf(pos token.Pos) int { return f.fset.PositionFor(pos, false).Line }

func (f *function) arithmetic(x, y operand, op token.Token, t types.Type, gap string) value {
	v := f.fresh(t)
	f.feed(v.bit, x.bit)
	f.feed(v.bit, y.bit)
	v.text = func() string {
		if !v.active() {
			return x.text() + " " + op.String() + " " + gap + y.text()
		}
		method := "." + gap + arithmeticMethods[op]
		a, b := f.bare(x), f.bare(y)
		switch {
		case isComplex(t):
		case op == token.MUL && f.same(x, y):
			return primary(a.text()) + ".Square()"
		case !b.active():
			return primary(a.text()) + method + "Const(" + f.number(b) + ")"
		case !a.active() && op == token.QUO && f.isConstant(x.syntax, "1"):
			return primary(b.text()) + ".Recip()"
		case !a.active() && (op == token.ADD || op == token.MUL) && f.inEitherOrder(x.syntax, y.syntax):
			return primary(b.text()) + method + "Const(" + f.number(a) + ")"
		}
		return primary(f.lifted(a)) + method + "(" + f.lifted(b) + ")"
	}
	return v
}

func (f *function) isConstant(e ast.Expr, text string) bool {
	c := f.info.Types[e].Value
	return c != nil && c.ExactString() == text
}

// same reports whether x and y are the same expression, and sure to have the same value.
func (f *function) same(x, y operand) bool {
	if x.syntax == nil || y.syntax == nil {
		return false
	}
	text := types.ExprString(ast.Unparen(x.syntax))
	// ExprString shortens literals, so two that differ may have one text.
	return text == types.ExprString(ast.Unparen(y.syntax)) && !strings.ContainsAny(text, "{…") && f.harmless(x.syntax)
}

// inEitherOrder reports whether it cannot matter which of x and y is evaluated first.
func (f *function) inEitherOrder(x, y ast.Expr) bool {
	return f.info.Types[x].Value != nil || f.harmless(x) && f.harmless(y)
}

// equality translates == or !=.
func (f *function) equality(x, y operand, op token.Token, pos token.Pos) code {
	asWritten := func(a, b string) string { return a + " " + op.String() + " " + b }
	if hasKind(x.typ, types.UntypedNil) || hasKind(y.typ, types.UntypedNil) {
		return func() string { return asWritten(x.text(), y.text()) }
	}
	t := x.typ
	if types.IsInterface(y.typ) {
		t = y.typ
	}
	if types.IsInterface(t) {
		const refusal = "an interface that holds a differentiated value is compared; compare what it holds"
		a, b := f.plain(x.value, pos, refusal), f.plain(y.value, pos, refusal)
		return func() string { return asWritten(a(), b()) }
	}
	both := f.fresh(t)
	if is[*types.Pointer](t) {
		f.mayWrite(both, pos) // a copy would have another address
	}
	a, b := f.assign(both, x.value, pos), f.assign(both, y.value, pos)
	return func() string {
		if !both.active() || isReference(t) {
			return asWritten(a(), b())
		}
		f.decide(pos, comparison, "a test of equality")
		// A value that is active only because it was merged has no derivative to lose.
		if !f.same(x, y) && f.pkg.Module != nil && both.bit.mergeChoice() == (choice{}) {
			f.warnings = append(f.warnings, f.at(pos).note(
				"a differentiated value is tested for equality; where it is equal, the derivative is that of the special case, which may differ"))
		}
		if op == token.NEQ {
			return "!" + f.equal(t, a(), b())
		}
		return f.equal(t, a(), b())
	}
}
