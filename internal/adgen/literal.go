package adgen

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

func (f *function) composite(e *ast.CompositeLit, t types.Type) value {
	if is[*types.Pointer](t) { // an element whose &T is left out
		return f.address(f.composite(e, elem(t)))
	}
	v := f.fresh(t)
	v.literal = true
	s, isStruct := t.Underlying().(*types.Struct)
	var keys, elements []code
	var fields []int
	for i, element := range e.Elts {
		key := fixed("")
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			element = pair.Value
			if isStruct {
				name := pair.Key.(*ast.Ident).Name
				i = slices.IndexFunc(slices.Collect(s.Fields()), func(field *types.Var) bool { return field.Name() == name })
				key = fixed(name + ": ")
			} else {
				text := f.mapKey(f.expr(pair.Key), pair.Pos())
				key = func() string { return text() + ": " }
			}
		}
		keys, fields = append(keys, key), append(fields, i)
		if isStruct {
			elements = append(elements, f.assign(f.part(v, i), f.expr(element), element.Pos()))
		} else {
			elements = append(elements, f.elided(f.element(v), element))
		}
	}
	v.text = func() string {
		if isStruct && !v.active() && slices.ContainsFunc(fields, func(i int) bool { return f.hidden(t, s.Field(i)) }) {
			return f.byAssignments(t, fields, elements)
		}
		text, end := f.typeOf(v)+"{", e.Lbrace
		for i, element := range e.Elts {
			text += f.gap(end, element.Pos()) + keys[i]() + elements[i]() + ","
			end = element.End()
		}
		if f.gap(end, e.Rbrace) == "" {
			return strings.TrimSuffix(text, ",") + "}"
		}
		return text + "\n}"
	}
	return v
}

// elided translates an element of a slice, an array or a map, and leaves out its
// type if the source does.
func (f *function) elided(dst value, e ast.Expr) code {
	text := f.assign(dst, f.expr(e), e.Pos())
	if lit, ok := e.(*ast.CompositeLit); !ok || lit.Type != nil {
		return text
	}
	return func() string {
		full := text()
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(full, "&"), strings.TrimPrefix(f.typeOf(dst), "*")+"{"); ok {
			return "{" + rest
		}
		return full
	}
}

// byAssignments builds a struct that has fields which cannot be named.
func (f *function) byAssignments(t types.Type, fields []int, elements []code) string {
	name := f.temporary("literal", -1)
	text := "func() (" + name + " " + f.spell(t, false) + ") {\n"
	for i, field := range fields {
		text += f.fieldText(t, false, true, name, field) + " = " + elements[i]() + "\n"
	}
	return text + "return " + name + "\n}()"
}

func (f *function) funcLit(e *ast.FuncLit, t types.Type) value {
	v := f.fresh(t)
	v.literal, f.closures[v.bit] = true, true
	declared := f.info.TypeOf(e).(*types.Signature)
	slots, inputs := f.funcSlots(v), declared.Params().Len()
	names, body := f.body(e, e.Body, callee{sig: declared}.slots(), slots, inputs)
	v.text = func() string {
		text, decisions := f.collect(body)
		if f.usage.named[e] {
			f.postponed[e] = decisions // they are made where the variable is used, and can be merged there
		} else {
			f.current.decisions = append(f.current.decisions, decisions...)
		}
		return f.joinBody("func"+f.signature(slots, inputs, declared.Variadic(), names()), text, e.Body)
	}
	return v
}
