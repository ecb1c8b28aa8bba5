package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// The twin of every interface is any. An active one holds the twin of a type if
// the type's boxed bit is on, and otherwise the type itself.

// held returns the value of type t that the interface v holds.
func (g *generator) held(v value, t types.Type) value {
	if !types.IsInterface(t) && !containsType(g.dynamicTypes, t) {
		g.dynamicTypes = append(g.dynamicTypes, t)
		g.outdated = g.outdated || slices.ContainsFunc(g.dispatched, func(i types.Type) bool { return implements(t, i) })
	}
	return value{typ: t, bit: g.partOf(v.bit, g.form(t).boxed)}
}

func implements(t, i types.Type) bool { return types.Implements(t, i.Underlying().(*types.Interface)) }

// boxedTypes returns the types whose twins an active interface i may hold.
func (g *generator) boxedTypes(i types.Type) []types.Type {
	return slices.DeleteFunc(slices.Clone(g.dynamicTypes), func(t types.Type) bool {
		return !g.form(t).boxed.active() || !implements(t, i)
	})
}

// box is assign for a concrete value that goes into an interface.
func (f *function) box(dst, src value, pos token.Pos) code {
	inner := f.held(dst, types.Default(src.typ))
	text := f.assign(inner, src, pos)
	return either(inner.bit, func() string { return f.wrapped(inner.typ, text()) }, text)
}

// keepingType returns text, which puts src in the interface dst. It refuses if src is a
// copy of another package's unexported type, and code that is not translated could tell.
func (f *function) keepingType(dst, src value, text code, pos token.Pos) code {
	named, _ := types.Unalias(pointee(src.typ)).(*types.Named)
	if named == nil || f.pkg == f.own || named.Obj().Pkg() != f.pkg.Types || f.nameable(named) || types.IsInterface(named) || f.inFormat || f.inPanic {
		return text
	}
	return func() string {
		if !dst.active() {
			f.at(pos).refuse(fmt.Sprintf("the twin cannot make a %s for an interface, as the type is not exported; export it, or write a twin of %s by hand, as %s",
				typeName(src.typ), f.title(), f.handName(f.callee)))
		}
		return text()
	}
}

// boxType returns the type that the twin of t has inside an interface. A twin with
// no name gets one there, so that a type switch can tell it from others.
func (g *generator) boxType(t types.Type) string {
	named, ok := types.Unalias(pointee(t)).(*types.Named)
	if !ok || hasNamedTwin(named) {
		return g.spell(t, true)
	}
	name := g.declareType("box", "adBoxed"+g.typeWords(named), named, true, "is the twin of %s in an interface")
	if is[*types.Pointer](t) {
		return "*" + name
	}
	return name
}

func (g *generator) wrapped(t types.Type, text string) string {
	return retyped(text, g.spell(t, true), g.boxType(t))
}

func (g *generator) unwrapped(t types.Type, text string) string {
	return retyped(text, g.boxType(t), g.spell(t, true))
}

func retyped(text, from, to string) string {
	if from == to {
		return text
	}
	return converting(to, text)
}

// A typed is a type that is mentioned at a place.
type typed struct {
	place
	types.Type
}

// strip returns the code of v as an error or the value of a panic, which hold no twins.
func (f *function) strip(d direction, v value, pos token.Pos) code {
	text := f.lowered(d, v, pos)
	return func() string {
		if v.active() {
			f.stripped = append(f.stripped, typed{f.at(pos), v.typ})
		}
		return text()
	}
}

// checkStripped refuses to let numbers that have lost their derivatives come back.
func (g *generator) checkStripped() {
	for _, lost := range g.stripped {
		for _, found := range g.asserted {
			if types.IsInterface(lost.Type) || types.AssignableTo(lost.Type, found.Type) && !types.Identical(found.Underlying(), errorType) {
				lost.refuse(fmt.Sprintf("a differentiated value goes into an error or a panic, where it loses its derivative, and may be taken out at %s; return it as a result",
					found.note("").At))
			}
		}
	}
}

// errorsAs notes the type that a call of errors.As or errors.AsType takes out.
func (f *function) errorsAs(s *site, e *ast.CallExpr, v value) value {
	t, text := pointee(f.typeAt(e.Args[len(e.Args)-1])), v.text
	if len(s.typeArguments) > 0 {
		t = s.typeArguments[0]
	}
	v.text = func() string {
		f.asserted = append(f.asserted, typed{s.place, t})
		return text()
	}
	return v
}

// unbox returns x as a t, and the code of the types that it then has inside x.
func (f *function) unbox(x value, t types.Type, pos token.Pos) (value, func() []string) {
	v := f.fresh(t)
	switch {
	case x.bit == nil:
		f.outside(v.bit, pos, "what an error holds")
	case isBox(t):
		v.bit = x.bit
	case !types.IsInterface(t):
		v = f.held(x, t)
	}
	return v, func() []string {
		if v.active() && !types.IsInterface(t) {
			return []string{f.boxType(t)}
		}
		all := []string{f.spell(t, false)}
		if !v.active() {
			f.asserted = append(f.asserted, typed{f.at(pos), t})
			return all
		}
		for _, dynamic := range f.boxedTypes(t) {
			all = append(all, f.boxType(dynamic))
		}
		return all
	}
}

func (f *function) assertion(e *ast.TypeAssertExpr, t types.Type, commaOK bool) value {
	x := f.expr(e.X)
	v, dynamic := f.unbox(x, t, e.Pos())
	held, ok := f.temporary("held", -1), f.temporary("ok", -1)
	v.text = func() string {
		cases := dynamic()
		asserted := x.text()
		switch {
		case v.active() && types.IsInterface(t):
			results, success, failure := "any", held, fmt.Sprintf("return %s.(%s)", held, cases[0])
			if commaOK {
				results, success, failure = "(any, bool)", held+", true", "return nil, false"
			}
			return fmt.Sprintf("func(%s any) %s {\nswitch %[1]s.(type) {\ncase %[3]s:\nreturn %s\n}\n%s\n}(%s)",
				held, results, strings.Join(cases, ", "), success, failure, asserted)
		case !v.active() || cases[0] == f.typeOf(v):
			return asserted + ".(" + cases[0] + ")"
		case commaOK:
			return fmt.Sprintf("func() (%s, bool) { %s, %s := %s.(%s); return %s, %[3]s }()", f.typeOf(v), held, ok, asserted, cases[0], f.unwrapped(t, held))
		}
		return f.unwrapped(t, asserted+".("+cases[0]+")")
	}
	return v
}

func (f *function) typeSwitch(s *ast.TypeSwitchStmt) code {
	var guard ast.Expr
	name := ""
	switch assign := s.Assign.(type) {
	case *ast.AssignStmt:
		name, guard = local(assign.Lhs[0].(*ast.Ident).Name), assign.Rhs[0]
	case *ast.ExprStmt:
		guard = assign.X
	}
	init, x := f.header(s.Init), f.expr(guard.(*ast.TypeAssertExpr).X)
	var clauses []func(seen map[string]bool) string
	for _, clause := range s.Body.List {
		clauses = append(clauses, f.typeClause(clause.(*ast.CaseClause), x))
	}
	return func() string {
		text := "switch " + init()
		if name != "" {
			text += name + " := "
		}
		text += x.text() + ".(type) {\n"
		seen := make(map[string]bool)
		for _, clause := range clauses {
			text += clause(seen)
		}
		return text + "}"
	}
}

// typeClause translates a clause of a type switch on x. A twin may fit several
// clauses, and is listed only in the first.
func (f *function) typeClause(clause *ast.CaseClause, x value) func(seen map[string]bool) string {
	var cases []func() []string
	subject := x
	for _, e := range clause.List {
		if f.info.Types[e].IsNil() {
			cases = append(cases, func() []string { return []string{"nil"} })
			continue
		}
		v, dynamic := f.unbox(x, f.typeAt(e), e.Pos())
		if cases = append(cases, dynamic); len(clause.List) == 1 {
			subject = v
		}
	}
	var rebound []*types.Var
	rebinding := fixed("")
	if v, ok := f.info.Implicits[clause].(*types.Var); ok && f.usage.mentions(clause, v) > 0 {
		name := local(v.Name())
		text := f.assign(f.variable(v), subject.as(func() string {
			switch {
			case !subject.active():
				return name
			case types.IsInterface(subject.typ):
				return "any(" + name + ")"
			}
			return f.unwrapped(subject.typ, name)
		}), clause.Pos())
		rebound, rebinding = []*types.Var{v}, func() string {
			if converted := text(); converted != name {
				return name + " := " + converted + "\n"
			}
			return ""
		}
	}
	body := f.statements(clause.Body, clause, false)
	return func(seen map[string]bool) string {
		var listed []string
		for _, dynamic := range cases {
			for _, t := range dynamic() {
				if !seen[t] {
					seen[t], listed = true, append(listed, t)
				}
			}
		}
		if clause.List != nil && listed == nil {
			return ""
		}
		text := body()
		if prologue := rebinding(); prologue != "" {
			text = "{\n" + f.prefixed(prologue, rebound, clause, clause.Body, text) + "}\n"
		}
		return f.caseLine(clause, listed) + text
	}
}
