package adgen

import (
	"fmt"
	"go/types"
	"strings"
)

// A direction is a way to convert between a type and its twin.
type direction struct {
	name           string
	float, complex string // templates
}

var (
	lift = direction{"Lift", "ad.Const($0)", "adLiftComplex($0)"}
	// read drops the derivatives, and a compiled program guards on the exact values.
	read = direction{"Read", "$0.Value()", "adReadComplex($0)"}
	// peek drops them with no guard, for what can have no effect on the result.
	peek = direction{"Peek", "adPeek($0)", "adPeekComplex($0)"}
)

// number returns the code of v as a plain float64 or complex128.
func (g *generator) number(v value) string {
	if _, named := types.Unalias(v.typ).(*types.Named); named {
		return g.spell(v.typ.Underlying(), false) + "(" + v.text() + ")"
	}
	return v.text()
}

// lifted returns the code of the number v in twin form.
func (g *generator) lifted(v value) string {
	switch {
	case v.active():
		return v.text()
	case isComplex(v.typ):
		return g.expand(lift.complex, g.number(v))
	}
	return g.expand(lift.float, g.number(v))
}

// converted returns the code that converts a t to its twin, or back.
func (g *generator) converted(d direction, t types.Type, text string) string {
	if isNumber(t) {
		v := value{typ: t, text: fixed(text)}
		if d == lift {
			return g.lifted(v)
		}
		template := d.float
		if isComplex(t) {
			template = d.complex
		}
		if text = g.expand(template, text); !types.Identical(t, t.Underlying()) {
			text = g.spell(t, false) + "(" + text + ")"
		}
		return text
	}
	if is[*types.Signature](t) || is[*types.Chan](t) {
		return "nil" // it is only printed, or else checkCopies refuses it
	}
	helper := g.declare(&g.helpers, fmt.Sprint(d.name, g.typeID(t)), "ad"+d.name+g.typeWords(t), func(name string) string {
		c := converter{g, d}
		return fmt.Sprintf("func %s(%s %s) (%s %s) {\n%s\nreturn %[4]s\n}",
			name, from, g.spell(t, d != lift), to, g.spell(t, d == lift), c.body(t))
	})
	return helper + "(" + text + ")"
}

// The parameter and the result of a function that converts.
var from, to = local("from"), local("to")

// A converter writes the body of a function that converts a composite type.
type converter struct {
	*generator
	direction
}

func (c converter) convert(t types.Type, text string) string {
	return c.converted(c.direction, t, text)
}

func (c converter) body(t types.Type) string {
	lifting := c.direction == lift
	ifNotNil := func(body string) string { return fmt.Sprintf("if %s != nil {\n%s\n}", from, body) }
	each := func() string {
		return fmt.Sprintf("for %s, %s := range %s {\n%s[%[1]s] = %[5]s\n}", local("i"), local("v"), from, to, c.convert(elem(t), local("v")))
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		return each()
	case *types.Slice, *types.Map:
		return ifNotNil(fmt.Sprintf("%s = make(%s, len(%s))\n%s", to, c.spell(t, lifting), from, each()))
	case *types.Pointer:
		return ifNotNil(fmt.Sprintf("%s = new(%s)", to, c.convert(u.Elem(), "*"+from)))
	case *types.Struct:
		var lines []string
		for i, part := range c.partsOf(t, true) {
			if u.Field(i).Name() == "_" {
				continue
			}
			text := c.fieldText(t, !lifting, true, from, i)
			if part.active() {
				text = c.convert(part.typ, text)
			}
			lines = append(lines, c.fieldText(t, lifting, true, to, i)+" = "+text)
		}
		return strings.Join(lines, "\n")
	}
	var cases strings.Builder
	for _, dynamic := range c.boxedTypes(t) {
		v := local("v")
		if lifting {
			fmt.Fprintf(&cases, "case %s:\nreturn %s\n", c.spell(dynamic, false), c.wrapped(dynamic, c.convert(dynamic, v)))
		} else {
			fmt.Fprintf(&cases, "case %s:\nreturn %s\n", c.boxType(dynamic), c.convert(dynamic, c.unwrapped(dynamic, v)))
		}
	}
	rest := fmt.Sprintf("%s = %s", to, from)
	if !lifting {
		rest = fmt.Sprintf("%s, _ = %s.(%s)", to, from, c.spell(t, false))
	}
	if cases.Len() == 0 {
		return rest
	}
	return fmt.Sprintf("switch %s := %s.(type) {\n%s}\n%s", local("v"), from, &cases, rest)
}

// equal returns the code that compares two twins of a struct or an array.
func (g *generator) equal(t types.Type, a, b string) string {
	switch {
	case isNumber(t):
		return primary(a) + ".Equal(" + b + ")"
	case isReference(t):
		return a + " == " + b
	}
	helper := g.declare(&g.helpers, fmt.Sprint("equal", g.typeID(t)), "adEqual"+g.typeWords(t), func(name string) string {
		a, b, i := local("a"), local("b"), local("i")
		head := fmt.Sprintf("func %s(%s, %s %s) bool {\n", name, a, b, g.spell(t, true))
		s, ok := t.Underlying().(*types.Struct)
		if !ok {
			same := g.equal(elem(t), a+"["+i+"]", b+"["+i+"]")
			return head + fmt.Sprintf("for %s := range %s {\nif !(%s) {\nreturn false\n}\n}\nreturn true\n}", i, a, same)
		}
		var terms []string
		for i, part := range g.partsOf(t, true) {
			switch field := "." + s.Field(i).Name(); {
			case field == "._":
			case part.active():
				terms = append(terms, g.equal(part.typ, a+field, b+field))
			default:
				terms = append(terms, a+field+" == "+b+field)
			}
		}
		return head + "return " + strings.Join(terms, " &&\n") + "\n}"
	})
	return helper + "(" + a + ", " + b + ")"
}
