package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

func (f *function) call(e *ast.CallExpr, t types.Type) value {
	switch fun := f.info.Types[e.Fun]; {
	case fun.IsType():
		return f.hoistable(e, f.conversion(e, t))
	case fun.IsBuiltin():
		return f.hoistable(e, f.builtin(e, t))
	}
	return f.hoistable(e, f.functionCall(e))
}

// calledName returns the name that a call's function has, without its package,
// receiver or type arguments. It is nil if there is none.
func calledName(info *types.Info, e *ast.CallExpr) (name *ast.Ident, receiver ast.Expr) {
	fun := ast.Unparen(e.Fun)
	switch index := fun.(type) {
	case *ast.IndexListExpr:
		fun = index.X
	case *ast.IndexExpr:
		if info.Types[index.Index].IsType() {
			fun = index.X
		}
	}
	switch fun := fun.(type) {
	case *ast.Ident:
		return fun, nil
	case *ast.SelectorExpr:
		if selection := info.Selections[fun]; selection == nil {
			return fun.Sel, nil
		} else if selection.Kind() == types.MethodVal {
			return fun.Sel, fun.X
		}
	}
	return nil, nil
}

func (f *function) functionCall(e *ast.CallExpr) value {
	name, x := calledName(f.info, e)
	fn, isStatic := f.info.Uses[name].(*types.Func)
	if !isStatic {
		return f.valueCall(e)
	}
	var s *site
	var arguments []value
	if x == nil {
		s = f.newSite(f.calleeOf(name), name.Pos())
	} else {
		arguments = make([]value, 1)
		s, arguments[0] = f.method(f.expr(x), fn, name.Pos())
	}
	return f.withArguments(e, func(given []value) value {
		if ok, comesBack := formats(fn); ok {
			given, f.inFormat = f.forPrinting(e, given, comesBack), true
			defer func() { f.inFormat = false }()
		}
		if fullName(fn) == "errors.As" || fullName(fn) == "errors.AsType" {
			return f.errorsAs(s, e, f.invoke(s, given, false, e))
		}
		return f.invoke(s, append(arguments, given...), e.Ellipsis.IsValid(), e)
	})
}

// withArguments translates a call, given how to make it of its arguments. In
// f(g()), where g has several results, those first go to variables.
func (f *function) withArguments(e *ast.CallExpr, makeCall func([]value) value) value {
	arguments := f.exprs(e.Args)
	if len(arguments) != 1 || arguments[0].results == nil {
		return makeCall(arguments)
	}
	names, results := f.arguments(arguments[0].results)
	v := makeCall(results)
	inner := v
	v.text = func() string {
		text, outputs, prefix := inner.text(), inner.results, "return "
		if before, ok := strings.CutSuffix(text, "("+strings.Join(names, ", ")+")"); ok && !strings.Contains(before, names[0]) && f.info.Selections[asSelector(e.Fun)] == nil {
			return before + "(" + arguments[0].text() + ")"
		}
		if !is[*types.Tuple](inner.typ) {
			outputs = []value{inner}
		} else if outputs == nil {
			prefix = ""
		}
		return "func" + f.signature(append(results, outputs...), len(results), false, names) + " { " + prefix + text + " }(" + arguments[0].text() + ")"
	}
	return v
}

func asSelector(e ast.Expr) *ast.SelectorExpr {
	selector, _ := ast.Unparen(e).(*ast.SelectorExpr)
	return selector
}

// invoke returns the value of a call. The receiver is the first argument. The
// syntax may be nil.
func (f *function) invoke(s *site, arguments []value, spread bool, syntax *ast.CallExpr) value {
	passed := f.pass(s.slots[:s.inputs()], arguments, s.sig.Variadic(), spread, s.pos)
	return resultOf(s.slots[s.inputs():], func() string {
		texts := passed()
		if s.template == nil && syntax != nil && len(syntax.Args) <= len(texts) {
			first := len(texts) - len(syntax.Args)
			for i := 1; i < len(syntax.Args); i++ {
				texts[first+i] = f.gap(syntax.Args[i-1].End(), syntax.Args[i].Pos()) + texts[first+i]
			}
		}
		return s.print(texts)
	})
}

// valueCall translates a call of a func value.
func (f *function) valueCall(e *ast.CallExpr) value {
	// A func from outside is lifted here, rather than with all that holds it.
	source := f.expr(e.Fun)
	fun := f.fresh(source.typ)
	fun.text = f.assign(fun, source, e.Pos())
	sig := fun.typ.Underlying().(*types.Signature)
	slots, inputs := f.funcSlots(fun), sig.Params().Len()
	return f.withArguments(e, func(arguments []value) value {
		passed := f.pass(slots[:inputs], arguments, sig.Variadic(), e.Ellipsis.IsValid(), e.Pos())
		return resultOf(slots[inputs:], func() string {
			if !fun.active() {
				for _, slot := range slots[:inputs] {
					f.mayWrite(slot, e.Pos())
				}
			}
			return call(fun.text(), passed())
		})
	})
}

// pass assigns arguments to parameters.
func (f *function) pass(parameters, arguments []value, variadic, spread bool, pos token.Pos) func() []string {
	list := make([]code, len(arguments))
	last := len(parameters) - 1
	for i, argument := range arguments {
		parameter := parameters[min(i, last)]
		if variadic && i >= last && !spread {
			parameter = f.element(parameter)
		}
		list[i] = f.assign(parameter, argument, pos)
	}
	return func() []string {
		texts := printAll(list)
		if spread {
			texts[len(texts)-1] += "..."
		}
		return texts
	}
}

func resultOf(results []value, text code) value {
	if len(results) == 1 {
		return results[0].as(text)
	}
	v := value{typ: types.NewTuple(), text: text}
	if len(results) > 0 {
		v.results = results
	}
	return v
}

// forPrinting takes the derivatives off the arguments of a function that formats them.
func (f *function) forPrinting(e *ast.CallExpr, arguments []value, comesBack bool) []value {
	d := read
	if !comesBack || f.inPanic || len(e.Args) > 0 && strings.HasPrefix(types.ExprString(e.Args[0]), "os.Std") {
		d = peek
	}
	plain := make([]value, len(arguments))
	for i, argument := range arguments {
		plain[i] = value{typ: argument.typ, text: f.lowered(d, argument, e.Pos())}
	}
	return plain
}

// lowered returns the code of v in its own type.
func (f *function) lowered(d direction, v value, pos token.Pos) code {
	return either(v.bit, func() string {
		if f.reachesActive(v.typ, isLinked) {
			f.at(pos).refuse(fmt.Sprintf("a %s holds a linked structure of differentiated values, which cannot be printed; print its numbers", typeName(v.typ)), v.bit)
		}
		if d == read {
			f.decide(pos, onValue, "the exact value of what goes into a string or an error")
		}
		return f.converted(d, v.typ, v.text())
	}, v.text)
}

// withoutSign translates lg, _ := math.Lgamma(x), whose sign would cost a guard,
// as a call with one result. It reports whether s is such a statement.
func (f *function) withoutSign(s *ast.AssignStmt) (value, bool) {
	e, ok := s.Rhs[0].(*ast.CallExpr)
	if !ok || len(s.Lhs) != 2 || len(s.Rhs) != 1 || types.ExprString(s.Lhs[1]) != "_" {
		return value{}, false
	}
	if name, _ := calledName(f.info, e); f.info.Uses[name] == nil || fullName(f.info.Uses[name]) != "math.Lgamma" {
		return value{}, false
	}
	x := f.expr(e.Args[0])
	return value{typ: float64Type, bit: x.bit, text: func() string {
		if x.active() {
			return primary(x.text()) + ".Lgamma()"
		}
		return f.qualified(f.byPath["math"].Types, "Lgamma") + "(" + x.text() + ")"
	}}, true
}
