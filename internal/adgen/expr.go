package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strconv"
	"strings"
	"unicode"
)

// expr translates an expression.
func (f *function) expr(e ast.Expr) value {
	t := f.typeAt(e)
	tuple, several := t.(*types.Tuple)
	_, isCall := ast.Unparen(e).(*ast.CallExpr)
	commaOK := several && !isCall
	if commaOK {
		t = tuple.At(0).Type()
	}
	var v value
	switch e := e.(type) {
	case *ast.BasicLit:
		v = value{typ: t, text: fixed(literalText(e))}
	case *ast.Ident:
		v = f.ident(e, t)
	case *ast.ParenExpr:
		return f.paren(e)
	case *ast.SelectorExpr:
		v = f.selector(e, t)
	case *ast.IndexExpr:
		v = f.index(e, t)
	case *ast.IndexListExpr:
		v = f.expr(e.X)
	case *ast.SliceExpr:
		v = f.slice(e, t)
	case *ast.StarExpr:
		v = f.dereference(f.expr(e.X))
	case *ast.UnaryExpr:
		v = f.unary(e, t)
	case *ast.BinaryExpr:
		v = f.binary(e, t)
	case *ast.CallExpr:
		v = f.call(e, t)
	case *ast.CompositeLit:
		v = f.composite(e, t)
	case *ast.FuncLit:
		v = f.funcLit(e, t)
	case *ast.TypeAssertExpr:
		v = f.assertion(e, t, commaOK)
	}
	if commaOK {
		v = value{typ: tuple, text: v.text, results: []value{v, {typ: tuple.At(1).Type()}}}
	}
	if f.info.Types[e].Value != nil {
		v.typ, v.bit = t, nil
	}
	f.values[e] = v
	return v
}

// literalText returns the source of a literal. A string that could be taken for
// the layout or the marks of a draft is written with escapes.
func literalText(e *ast.BasicLit) string {
	if !strings.ContainsFunc(e.Value, unicode.IsControl) && !strings.Contains(e.Value, lineMark) {
		return e.Value
	}
	text, _ := strconv.Unquote(e.Value) // it has been parsed
	if e.Kind == token.CHAR {
		return strconv.QuoteRune([]rune(text)[0])
	}
	return strings.ReplaceAll(strconv.Quote(text), "//", `/\x2f`)
}

func (f *function) exprs(list []ast.Expr) []value {
	values := make([]value, len(list))
	for i, e := range list {
		values[i] = f.expr(e)
	}
	return values
}

func (f *function) typeAt(e ast.Expr) types.Type {
	if t := f.info.TypeOf(e); t != nil {
		return f.subst.apply(t)
	}
	return nil
}

func (f *function) paren(e *ast.ParenExpr) value {
	v := f.expr(e.X)
	inner, text := v, v.text
	v.text = func() string {
		if inner.active() && isNumber(inner.typ) && !strings.Contains(types.ExprString(e.X), "{") {
			return text() // arithmetic has become calls of methods
		}
		return "(" + text() + ")"
	}
	f.values[e] = v
	return v
}

func (f *function) ident(id *ast.Ident, t types.Type) value {
	switch obj := f.info.ObjectOf(id).(type) {
	case nil:
		return value{text: fixed("_")}
	case *types.Nil:
		return value{typ: types.Typ[types.UntypedNil], text: fixed("nil")}
	case *types.Func:
		s := f.newSite(f.calleeOf(id), id.Pos())
		return f.funcValue(s, nil, s.sig)
	case *types.Var:
		if id.Name == "_" {
			return value{text: fixed("_")}
		}
		if isLocal(obj) {
			return f.variable(obj)
		}
		return f.global(obj, id.Pos())
	default:
		switch {
		case obj.Pkg() == nil:
			return value{typ: t, text: f.universal(id)}
		case isLocal(obj):
			return value{typ: t, text: fixed(local(id.Name))}
		}
		return f.global(obj, id.Pos())
	}
}

// universal returns the code of a predeclared name.
func (f *function) universal(id *ast.Ident) code {
	return func() string {
		if f.scope.Lookup(id.Name) != nil {
			f.at(id.Pos()).refuse(fmt.Sprintf("package %s has its own %s, which hides Go's from the twin; rename it", f.own.Name, id.Name))
		}
		return id.Name
	}
}

func (f *function) variable(v *types.Var) value {
	t := f.subst.apply(v.Type())
	if _, ok := f.vars[v]; !ok {
		f.vars[v] = f.newBit(t)
	}
	result := value{typ: t, bit: f.vars[v], addressable: true, text: fixed(local(v.Name()))}
	if f.usage.addressed[v] {
		result.memory = &memory{result.bit, t}
	}
	if lit := f.usage.literal(v); lit != nil {
		result.text = func() string {
			f.current.decisions = append(f.current.decisions, f.postponed[lit]...)
			return local(v.Name())
		}
	}
	return result
}

// calleeOf returns the function that id names, with the type arguments that it has there.
func (f *function) calleeOf(id *ast.Ident) callee {
	return newCallee(f.info.Uses[id].(*types.Func), f.subst.list(f.info.Instances[id].TypeArgs))
}

func (f *function) index(e *ast.IndexExpr, t types.Type) value {
	if f.info.Types[e.Index].IsType() {
		return f.expr(e.X)
	}
	x := f.expr(e.X)
	i := f.mapKey(f.expr(e.Index), e.Index.Pos())
	v := value{typ: t}
	if !is[*types.Basic](x.typ) {
		v = f.element(f.autoDereference(x))
	}
	v.text = func() string { return x.text() + "[" + i() + "]" }
	return v
}

func (f *function) mapKey(key value, pos token.Pos) code {
	return f.plain(key, pos, "a differentiated value is the key of a map; use an int, such as int(math.Floor(x))")
}

func (f *function) slice(e *ast.SliceExpr, t types.Type) value {
	x := f.expr(e.X)
	var bounds []code
	for _, bound := range []ast.Expr{e.Low, e.High, e.Max} {
		if bound != nil {
			bounds = append(bounds, f.expr(bound).text)
		} else if len(bounds) < 2 {
			bounds = append(bounds, fixed(""))
		}
	}
	return value{typ: t, bit: x.bit, text: func() string { return x.text() + "[" + strings.Join(printAll(bounds), ":") + "]" }}
}

func (f *function) dereference(p value) value {
	v := f.element(p)
	v.text = func() string { return "*" + p.text() }
	return v
}

// autoDereference returns what x points to, with the same text, if x is a pointer.
func (f *function) autoDereference(x value) value {
	if !is[*types.Pointer](x.typ) {
		return x
	}
	v := f.element(x)
	v.text = x.text
	return v
}

func (f *function) address(x value) value {
	p := value{typ: types.NewPointer(x.typ), bit: x.bit, literal: x.literal}
	p.text = func() string { return "&" + x.text() }
	return p
}

const refusalChannel = "a differentiated value passes through a channel, but a tape belongs to one goroutine; use a slice, and ad.WithWorkers or ad.Shards for parallel work"

func (f *function) receive(channel value, pos token.Pos) value {
	v := f.fresh(elem(channel.typ))
	f.outside(v.bit, pos, "a value from a channel")
	text := f.plain(channel, pos, refusalChannel)
	v.text = func() string { return "<-" + text() }
	return v
}

const refusalUnsafe = "package unsafe is used on a differentiated value, whose twin is laid out differently; use ordinary Go"

// conversion translates T(x).
func (f *function) conversion(e *ast.CallExpr, t types.Type) value {
	x := f.expr(e.Args[0])
	v := value{typ: t, bit: x.bit, literal: x.literal}
	operand := x.text
	switch {
	case types.IsInterface(t) || hasKind(x.typ, types.UntypedNil):
		v = f.fresh(t)
		v.literal, operand = hasKind(x.typ, types.UntypedNil), f.assign(v, x, e.Pos())
	case hasKind(t, types.UnsafePointer):
		v.bit, operand = nil, f.plain(x, e.Pos(), refusalUnsafe)
	case hasKind(x.typ, types.UnsafePointer):
		v = f.fresh(t)
		f.outside(v.bit, e.Pos(), "memory that comes through package unsafe")
	case hasKind(t, types.Float32, types.Complex64):
		v.bit, operand = nil, f.plain(x, e.Pos(), "a differentiated value is converted to "+typeName(t.Underlying())+", which has no twin; keep it in float64")
	case isFloat(x.typ) && !isFloat(t):
		v.bit, operand = nil, either(x.bit, func() string {
			f.decide(e.Pos(), onValue, "the integer part of a differentiated value")
			return primary(x.text()) + ".Trunc().Value()"
		}, x.text)
	}
	v.text = func() string {
		to := f.typeOf(v)
		if v.active() && x.active() && to == f.typeOf(x) {
			return operand()
		}
		return converting(to, operand())
	}
	return v
}

// converting returns the code of a conversion.
func converting(to, text string) string {
	if strings.HasPrefix(to, "func(") {
		to = "(" + to + ")"
	}
	return primary(to) + "(" + text + ")"
}
