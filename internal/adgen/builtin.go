package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
)

// builtin translates a call of a predeclared function, or of one of package unsafe.
func (f *function) builtin(e *ast.CallExpr, t types.Type) value {
	id, _ := calledName(f.info, e)
	name := f.universal(id)
	if pkg := f.info.Uses[id].Pkg(); pkg != nil {
		name = func() string { return f.qualified(pkg, id.Name) }
	} else if (id.Name == "min" || id.Name == "max") && f.own.Types.Scope().Lookup(id.Name) != nil {
		name = func() string { return f.support("ad" + camel(id.Name)) }
	}
	if len(e.Args) > 0 && f.info.Types[e.Args[0]].IsType() { // make or new
		v, sizes := f.fresh(t), f.exprs(e.Args[1:])
		v.literal = true
		v.text = func() string {
			return call(name(), append([]string{f.spell(f.typeAt(e.Args[0]), v.active())}, printAll(textsOf(sizes))...))
		}
		return v
	}
	outer := f.inPanic
	f.inPanic = outer || id.Name == "panic"
	defer func() { f.inPanic = outer }()
	return f.withArguments(e, func(arguments []value) value {
		v, list := f.builtinOf(id.Name, e, t, arguments)
		if v.text == nil {
			v.text = func() string { return call(name(), printAll(list)) }
		} else if list != nil {
			v.text = either(v.bit, v.text, func() string { return call(name(), printAll(list)) })
		}
		return v
	})
}

func textsOf(values []value) []code {
	list := make([]code, len(values))
	for i, v := range values {
		list[i] = v.text
	}
	return list
}

// builtinOf returns the value of a call and the code of its arguments. The value
// has text only if it is not the same call when it is active.
func (f *function) builtinOf(name string, e *ast.CallExpr, t types.Type, arguments []value) (value, []code) {
	v, list := f.fresh(t), textsOf(arguments)
	switch name {
	case "len", "cap", "close":
	case "new":
		v.literal, list[0] = true, f.assign(f.element(v), arguments[0], e.Pos())
	case "append":
		list[0] = f.assign(v, arguments[0], e.Pos())
		if limited, ok := ast.Unparen(e.Args[0]).(*ast.SliceExpr); !ok || !limited.Slice3 {
			f.stores(f.element(v), e.Pos())
		}
		for i, argument := range arguments[1:] {
			if e.Ellipsis.IsValid() {
				contents := f.contents(v, argument, e.Pos())
				list[1] = func() string { return contents() + "..." }
			} else {
				list[1+i] = f.assign(f.element(v), argument, e.Pos())
			}
		}
	case "copy":
		f.writesThrough(e.Args[0], arguments[0])
		list[1] = f.contents(arguments[0], arguments[1], e.Pos())
	case "clear":
		f.writesThrough(e.Args[0], arguments[0])
	case "delete":
		f.writesThrough(e.Args[0], arguments[0])
		list[1] = f.mapKey(arguments[1], e.Pos())
	case "panic":
		list[0] = f.strip(peek, arguments[0], e.Pos())
	case "print", "println":
		list = textsOf(f.forPrinting(e, arguments, false))
	case "recover":
		f.outside(v.bit, e.Pos(), "the result of recover")
	case "min", "max", "complex", "real", "imag":
		for _, argument := range arguments {
			f.feed(v.bit, argument.bit)
		}
		v.text = func() string { return f.numeric(name, arguments) }
	default:
		f.outside(v.bit, e.Pos(), "memory that comes through package unsafe")
		for i, argument := range arguments {
			list[i] = f.plain(argument, e.Pos(), refusalUnsafe)
		}
	}
	return v, list
}

func (f *function) writesThrough(e ast.Expr, v value) {
	f.stores(f.element(v), e.Pos())
	f.checkGlobal(e)
}

// contents translates the source of copy or append, whose elements go to dst.
func (f *function) contents(dst, src value, pos token.Pos) code {
	if !is[*types.Slice](src.typ) {
		return src.text // a string or nil
	}
	// What matters is whether the elements share memory, not whether the slices do.
	element := f.element(src).as(fixed(""))
	to := f.element(dst)
	lifts := f.assign(to, element, pos)
	return func() string {
		if !to.active() || src.active() {
			return src.text()
		}
		lifts()
		return f.converted(lift, types.NewSlice(element.typ), src.text())
	}
}

// numeric returns the active code of a predeclared function of numbers.
func (f *function) numeric(name string, arguments []value) string {
	switch name {
	case "real", "imag":
		return primary(arguments[0].text()) + "." + camel(name[:2])
	case "complex":
		return call(f.support("adComplex"), []string{f.lifted(arguments[0]), f.lifted(arguments[1])})
	}
	text := primary(f.lifted(arguments[0]))
	for _, argument := range arguments[1:] {
		text += "." + camel(name) + "(" + f.lifted(argument) + ")"
	}
	return text
}
