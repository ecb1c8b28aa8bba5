package adgen

import (
	"go/token"
	"go/types"
	"strings"
)

// code prints Go source. It may be called only once the bits are solved.
type code = func() string

func fixed(text string) code { return func() string { return text } }

func joined(list []code) string { return strings.Join(printAll(list), ", ") }

// A value is a translated expression.
type value struct {
	typ  types.Type
	bit  *bit
	text code

	results     []value // of an expression with several; they have no text
	literal     bool    // it is new, as T{...} and make(...) are, so it can be made as the type or as the twin
	addressable bool
	memory      *memory // where an assignment to it writes, unless that is a plain variable
}

// A memory is what a reference refers to.
type memory struct {
	reference *bit
	elem      types.Type
}

func (v value) active() bool { return v.bit.active() }

// as returns v with other text.
func (v value) as(text code) value {
	return value{typ: v.typ, bit: v.bit, text: text}
}

var float64Type = types.Typ[types.Float64]

// fresh returns a value of type t that no rule mentions yet.
func (g *generator) fresh(t types.Type) value { return value{typ: t, bit: g.newBit(t)} }

// part returns field i of a struct, or parameter or result i of a func.
func (g *generator) part(v value, i int) value {
	part := value{typ: components(v.typ)[i]}
	if parts := g.form(v.typ).parts; parts != nil {
		part.bit = g.partOf(v.bit, parts[i])
	}
	return part
}

// element returns an element of a slice, array or map, or what a pointer points to.
func (g *generator) element(v value) value {
	e := value{typ: elem(v.typ), memory: v.memory, addressable: v.addressable}
	if g.form(e.typ).capable {
		e.bit = v.bit
	}
	if isReference(v.typ) {
		e.memory, e.addressable = &memory{v.bit, e.typ}, !is[*types.Map](v.typ)
	}
	return e
}

// assign states that src is assigned to dst, and returns src in the form of dst.
func (f *function) assign(dst, src value, pos token.Pos) code {
	switch {
	case dst.typ == nil || hasKind(src.typ, types.UntypedNil):
		return src.text
	case types.IsInterface(dst.typ) && !isBox(dst.typ):
		return f.keepingType(dst, src, f.strip(read, src, pos), pos)
	case types.IsInterface(dst.typ) && !types.IsInterface(src.typ):
		return f.keepingType(dst, src, f.box(dst, src, pos), pos)
	}
	// An active dst that shares memory with src makes src active too, unless an
	// earlier attempt has chosen this assignment to copy.
	f.flows++
	here := choice{in: f.key, flow: f.flows}
	form := f.form(dst.typ)
	f.feed(dst.bit, src.bit)
	switch {
	case src.literal:
		f.when(func() { f.set(src.bit, cause{from: dst.bit}) }, dst.bit)
	case !f.chosen[here]:
		f.when(func() { f.set(src.bit, cause{from: dst.bit, choice: here}) }, dst.bit, form.shares)
	}
	f.share(dst, src)
	if f.chosen[here] && is[*types.Signature](dst.typ) {
		return f.recognised(dst, src, pos)
	}
	return func() string {
		if !dst.active() || src.active() {
			return src.text()
		}
		if form.shares.active() && src.bit != nil {
			f.copies = append(f.copies, copied{f.at(pos), dst, src})
		}
		if isNumber(dst.typ) {
			return f.lifted(src)
		}
		return f.converted(lift, dst.typ, src.text())
	}
}

// assignAll is assign for an expression with several results.
func (f *function) assignAll(dsts []value, src value, pos token.Pos) code {
	names, results := make([]code, len(dsts)), make([]code, len(dsts))
	for i, dst := range dsts {
		names[i] = fixed(f.temporary("r", i))
		results[i] = f.assign(dst, src.results[i].as(names[i]), pos)
	}
	return func() string {
		got, wanted := joined(names), joined(results)
		if got == wanted {
			return src.text()
		}
		resultTypes := make([]string, len(dsts))
		for i, dst := range dsts {
			if dst.typ == nil {
				dst = src.results[i]
			}
			resultTypes[i] = f.typeOf(dst)
		}
		return "func() (" + strings.Join(resultTypes, ", ") + ") { " + got + " := " + src.text() + "; return " + wanted + " }()"
	}
}

// assignList is assign for the right side of an assignment or a return.
func (f *function) assignList(dsts, srcs []value, pos token.Pos) code {
	if len(srcs) == 1 && len(dsts) > 1 {
		return f.assignAll(dsts, srcs[0], pos)
	}
	list := make([]code, len(srcs))
	for i, src := range srcs {
		list[i] = f.assign(dsts[i], src, pos)
	}
	return func() string { return joined(list) }
}

// plain returns the code of v, which has no twin form where it stands.
func (f *function) plain(v value, pos token.Pos, refusal string) code {
	return func() string {
		if v.active() {
			f.at(pos).refuse(refusal, v.bit)
		}
		return v.text()
	}
}

// primary parenthesises text if a selector or an index would bind to only a part of it.
func primary(text string) string {
	if strings.ContainsAny(text[:1], "*&<") {
		return "(" + text + ")"
	}
	return text
}
