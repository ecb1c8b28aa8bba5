package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

func (f *function) selector(e *ast.SelectorExpr, t types.Type) value {
	selection := f.info.Selections[e]
	switch {
	case selection == nil: // a member of a package
		return f.ident(e.Sel, t)
	case selection.Kind() == types.MethodExpr:
		return f.methodExpression(e, t)
	case selection.Kind() == types.MethodVal:
		s, receiver := f.method(f.expr(e.X), selection.Obj(), e.Sel.Pos())
		return f.funcValue(s, &receiver, t)
	}
	x := f.expr(e.X)
	for _, i := range selection.Index() {
		x = f.field(x, i)
	}
	return x
}

// field selects field i of a struct, or of a pointer to one.
func (f *function) field(x value, i int) value {
	whole := f.autoDereference(x)
	v := f.part(whole, i)
	v.memory, v.addressable = whole.memory, whole.addressable
	v.text = func() string { return f.fieldText(x.typ, x.active(), x.addressable, x.text(), i) }
	return v
}

// fieldText selects field i of text, which is a t or the twin of one.
func (g *generator) fieldText(t types.Type, twin, addressable bool, text string, i int) string {
	field := pointee(t).Underlying().(*types.Struct).Field(i)
	if twin || !g.hidden(pointee(t), field) {
		return primary(text) + "." + field.Name()
	}
	switch {
	case is[*types.Pointer](t):
	case addressable:
		text = "&" + text
	default:
		text = "new(" + text + ")"
	}
	return fmt.Sprintf("(*%s[%s](%s, %q))", g.support("adField"), g.spell(field.Type(), false), text, field.Name())
}

// hidden reports whether only another package can name a field of t.
func (g *generator) hidden(t types.Type, field *types.Var) bool {
	_, named := types.Unalias(t).(*types.Named)
	return named && g.nameable(t) && !field.Exported() && field.Pkg() != g.own.Types
}

// method returns a call of x's method that has the name of m, and the receiver
// of that call, which may be an embedded field or an address.
func (f *function) method(x value, m types.Object, pos token.Pos) (*site, value) {
	obj, path, _ := types.LookupFieldOrMethod(x.typ, true, m.Pkg(), m.Name())
	fn, receiver := obj.(*types.Func), x
	for _, i := range path[:len(path)-1] {
		receiver = f.field(receiver, i)
	}
	var c callee
	if types.IsInterface(receiver.typ) {
		c = interfaceMethod(receiver.typ, fn)
	} else {
		c = newCallee(fn, substitution(nil).list(receiverType(fn).TypeArgs()))
		switch has, wants := is[*types.Pointer](receiver.typ), is[*types.Pointer](c.receiver.Type()); {
		case wants && !has:
			receiver = f.address(receiver)
		case has && !wants:
			receiver = f.dereference(receiver)
		}
	}
	return f.newSite(c, pos), receiver
}

// methodExpression translates T.M.
func (f *function) methodExpression(e *ast.SelectorExpr, t types.Type) value {
	v := f.fresh(t)
	v.literal, f.closures[v.bit] = true, true
	v.text = f.forwarder(v, e.Pos(), func(arguments []value, spread bool) value {
		s, receiver := f.method(arguments[0], f.info.Uses[e.Sel], e.Sel.Pos())
		return f.invoke(s, append([]value{receiver}, arguments[1:]...), spread, nil)
	})
	return v
}

// funcValue translates the use of a function, or of a method with its receiver, as a value.
func (f *function) funcValue(s *site, receiver *value, t types.Type) value {
	v := f.fresh(t)
	v.literal, f.closures[v.bit] = true, true
	var bound []value
	var receiverText code
	if receiver != nil {
		bound = []value{s.slots[0].as(fixed(f.temporary("receiver", -1)))}
		receiverText = f.assign(s.slots[0], *receiver, s.pos)
	}
	literal := f.forwarder(v, s.pos, func(arguments []value, spread bool) value {
		return f.invoke(s, append(bound, arguments...), spread, nil)
	})
	v.text = func() string {
		asWritten := !v.active() && s.target == nil && s.template == nil && s.refusal == ""
		switch {
		case asWritten && receiver == nil:
			return s.originalName()
		case asWritten:
			s.traceMemory()
			return primary(receiverText()) + "." + s.obj.Name()
		case receiver == nil:
			return literal()
		}
		// The receiver is evaluated, and copied, when the method value is made.
		return fmt.Sprintf("func(%s %s) %s { return %s }(%s)", bound[0].text(), f.typeOf(bound[0]), f.typeOf(v), literal(), receiverText())
	}
	return v
}

// forwarder returns the code of a literal that has the type of v, and makes one call.
func (f *function) forwarder(v value, pos token.Pos, call func(arguments []value, spread bool) value) code {
	sig := v.typ.Underlying().(*types.Signature)
	slots, inputs := f.funcSlots(v), sig.Params().Len()
	names, arguments := f.arguments(slots[:inputs])
	body := f.returning(slots[inputs:], call(arguments, sig.Variadic()), pos)
	return func() string {
		return "func" + f.signature(slots, inputs, sig.Variadic(), names) + " { " + body() + " }"
	}
}

// arguments gives names to the parameters of a function that adgen makes up.
func (f *function) arguments(slots []value) (names []string, arguments []value) {
	for i, slot := range slots {
		names = append(names, f.temporary("a", i))
		arguments = append(arguments, slot.as(fixed(names[i])))
	}
	return names, arguments
}

// returning returns the code that makes a call, and returns its results if there are any.
func (f *function) returning(results []value, call value, pos token.Pos) code {
	if len(results) == 0 {
		return call.text
	}
	list := f.assignList(results, []value{call}, pos)
	return func() string { return "return " + list() }
}

// funcSlots returns the parameters and then the results of a func value.
func (g *generator) funcSlots(v value) []value {
	slots := make([]value, len(components(v.typ)))
	for i := range slots {
		slots[i] = g.part(v, i)
	}
	return slots
}
