package adgen

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// buildDispatch makes the twin of a method of an interface: a type switch over
// the types that the interface may hold.
func (f *function) buildDispatch() func(name string) string {
	inputs, pos := f.inputs(), f.obj.Pos()
	names, arguments := f.arguments(f.slots[:inputs])
	receiver, results := arguments[0], f.slots[inputs:]
	for _, t := range f.implementations(receiver.typ) {
		f.held(receiver, t)
	}
	f.dispatched = append(f.dispatched, receiver.typ)

	var cases, unexported []code
	held := f.temporary("v", -1)
	for _, t := range slices.Clone(f.dynamicTypes) {
		if !implements(t, receiver.typ) {
			continue
		}
		inner := f.held(receiver, t)
		inner.text = either(inner.bit, func() string { return f.unwrapped(t, held) }, fixed(held))
		s, first := f.method(inner, f.obj, pos)
		body := f.returning(results, f.invoke(s, append([]value{first}, arguments[1:]...), f.sig.Variadic(), nil), pos)
		if len(results) == 0 {
			call := body
			body = func() string { return call() + "\nreturn" }
		}
		needed := func() bool { return slices.ContainsFunc(s.slots, value.active) || !f.visible(f.obj) }
		named, _ := types.Unalias(pointee(t)).(*types.Named)
		foreign := !f.nameable(pointee(t)) && !isLocal(named.Obj()) // only reflection can recognise it
		cases = append(cases, func() string {
			switch {
			case inner.active():
				return "case " + f.boxType(t) + ":\n" + body() + "\n"
			case needed() && (!foreign || receiver.active()):
				return "case " + f.spell(t, false) + ":\n" + body() + "\n"
			}
			return ""
		})
		unexported = append(unexported, func() string {
			if inner.active() || !needed() || !foreign {
				return ""
			}
			return fmt.Sprintf("if %s, ok := %s[%s](%s, %q, %q); ok {\n%s\n}\n",
				held, f.support("adUnexported"), f.spell(t, false), names[0], named.Obj().Pkg().Path(), typeName(t), body())
		})
	}
	fallback := f.dispatchFallback(arguments, results)
	return func(name string) string {
		text := strings.Join(printAll(cases), "")
		if text != "" {
			text = fmt.Sprintf("switch %s := %s.(type) {\n%s}\n", held, names[0], text)
		}
		text += strings.Join(printAll(unexported), "")
		return fmt.Sprintf("// %s calls the twin of %s that belongs to the dynamic type.\n%sfunc %[1]s%[4]s {\n%s%s\n}",
			name, f.obj.Name(), f.line(pos), f.signature(f.slots, inputs, f.sig.Variadic(), names), text, fallback(text != ""))
	}
}

// dispatchFallback returns the code for a type that has no case. If nothing but
// the receiver is active, that is a call of the original.
func (f *function) dispatchFallback(arguments, results []value) func(anyCases bool) string {
	receiver := arguments[0]
	passed := func() []string {
		texts := printAll(textsOf(arguments))
		if f.sig.Variadic() {
			texts[len(texts)-1] += "..."
		}
		return texts
	}
	plain := make([]value, len(results))
	for i, result := range results {
		plain[i] = value{typ: result.typ}
	}
	original := f.returning(results, resultOf(plain, func() string {
		texts := passed()
		if receiver.active() {
			texts[0] += ".(" + f.spell(receiver.typ, false) + ")"
		}
		return methodCall(f.obj.Name(), texts)
	}), f.obj.Pos())
	return func(anyCases bool) string {
		sharesResult := slices.ContainsFunc(results, func(v value) bool { return v.active() && f.form(v.typ).shares.active() })
		if !slices.ContainsFunc(arguments[1:], value.active) && f.visible(f.obj) && !sharesResult {
			return original()
		}
		if !anyCases {
			f.at(f.obj.Pos()).refuse(fmt.Sprintf("adgen finds no type that implements %s; mention one in the package, as in var _ %[1]s = T{}, or add the method %[2]sAD to the interface",
				f.ownName(receiver.typ), f.obj.Name()))
		}
		return fmt.Sprintf("panic(%s(%s, %q))", f.support("adNoTwin"), receiver.text(), f.obj.Name())
	}
}

// implementations returns the types that an interface from outside the twin may
// hold: those that the user's package mentions, and those declared beside the
// interface, unless that is another module and the user has mentioned some.
func (p *program) implementations(i types.Type) []types.Type {
	var found []*types.Named
	add := func(t types.Type) {
		named, ok := types.Unalias(pointee(t)).(*types.Named)
		if !ok || types.IsInterface(named) || isLocal(named.Obj()) || p.inGeneratedFile(named.Obj().Pos()) ||
			named.TypeParams().Len() > named.TypeArgs().Len() || reaches(named, true, isTypeParam) ||
			slices.ContainsFunc(substitution(nil).list(named.TypeArgs()), isTypeParam) {
			return
		}
		if implements(types.NewPointer(named), i) && !slices.ContainsFunc(found, func(n *types.Named) bool { return types.Identical(n, named) }) {
			found = append(found, named)
		}
	}
	declaredIn := func(pkg *packages.Package) {
		for _, name := range pkg.Types.Scope().Names() {
			if obj, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName); ok {
				add(obj.Type())
			}
		}
	}
	declaredIn(p.own)
	for e, t := range p.own.TypesInfo.Types {
		if t.Type != nil && !p.inGeneratedFile(e.Pos()) {
			add(t.Type)
		}
	}
	if named, ok := types.Unalias(i).(*types.Named); ok && named.Obj().Pkg() != nil {
		if pkg := p.byPath[named.Obj().Pkg().Path()]; p.sameModule(pkg) || len(found) == 0 && pkg.Module != nil {
			declaredIn(pkg)
		}
	}
	slices.SortFunc(found, func(a, b *types.Named) int { return cmp.Compare(a.String(), b.String()) })
	var all []types.Type
	for _, named := range found {
		if implements(named, i) {
			all = append(all, named)
		}
		all = append(all, types.NewPointer(named))
	}
	return all
}
