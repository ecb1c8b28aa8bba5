package adgen

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// global translates a use of a package's constant or variable. The output has a
// copy of one that it cannot name, and a twin of a variable that holds funcs.
func (f *function) global(obj types.Object, pos token.Pos) value {
	s := f.newSite(declaration(obj), pos)
	v := s.slots[0]
	if _, isVar := obj.(*types.Var); isVar {
		if f.globals[obj] == nil {
			f.globals[obj] = new(bit)
		}
		v.addressable = true
		alias(v.bit, f.globals[obj])
	} else {
		v.bit = nil
	}
	v.text = func() string {
		switch {
		case s.refusal != "":
			s.place.refuse(s.refusal)
		case s.target != nil:
			return f.use(s.target.require(s))
		}
		return f.qualified(obj.Pkg(), obj.Name())
	}
	return v
}

func (s *site) bindDeclaration(active []bool) {
	g := s.in.generator
	v, isVar := s.obj.(*types.Var)
	holdsFuncs := reaches(s.obj.Type(), false, is[*types.Signature])
	switch {
	case !isVar:
		s.bindFunction(s.callee, active)
	case active[0] && (!holdsFuncs || !g.neverChanges(v)):
		s.resultsOutside("the variable " + g.titleOf(v))
	case g.neverChanges(v) && !g.comparedByAddress(v):
		s.bindFunction(s.callee, active)
	default:
		s.refusal = fmt.Sprintf("the variable %s is not exported and can change or is compared by address, so a twin cannot share it; write a twin of %s by hand, as %s",
			g.titleOf(v), s.in.title(), g.handName(s.in.callee))
	}
}

// neverChanges reports whether v has an initialiser of its own, or none, and its
// package neither assigns it nor takes its address.
func (p *program) neverChanges(v *types.Var) bool {
	src := p.source(v)
	spec, ok := src.node.(*ast.ValueSpec)
	if !ok || len(spec.Values) > 0 && len(spec.Values) != len(spec.Names) || strings.HasPrefix(v.Name(), "_C") {
		return false
	}
	return !slices.ContainsFunc(src.pkg.Syntax, func(file *ast.File) bool {
		u := p.usageOf(src.pkg.TypesInfo, file)
		return u.changed[v] || u.addressed[v]
	})
}

// comparedByAddress reports whether v's package could tell it from a copy, as it
// could an error that it looks for.
func (p *program) comparedByAddress(v *types.Var) (found bool) {
	pkg := p.source(v).pkg
	isV := func(e ast.Expr) bool {
		id, _ := e.(*ast.Ident)
		return pkg.TypesInfo.Uses[id] == v
	}
	for _, file := range pkg.Syntax {
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.BinaryExpr:
				found = found || isV(n.X) || isV(n.Y)
			case *ast.CaseClause:
				found = found || slices.ContainsFunc(n.List, isV)
			case *ast.CallExpr:
				found = found || types.ExprString(n.Fun) == "errors.Is" && slices.ContainsFunc(n.Args, isV)
			}
		}
	}
	return found && (types.IsInterface(v.Type()) || is[*types.Pointer](v.Type()))
}

// buildDeclaration translates the declaration of a package's constant or variable.
func (f *function) buildDeclaration(spec *ast.ValueSpec) func(name string) string {
	var initial ast.Expr
	if i := slices.IndexFunc(spec.Names, func(id *ast.Ident) bool { return f.info.Defs[id] == f.obj }); i < len(spec.Values) {
		initial = spec.Values[i]
	}
	keyword, slot := "var", f.slots[0]
	var text code
	if c, ok := f.obj.(*types.Const); ok {
		keyword, text = "const", fixed(constantText(c.Val()))
		if f.usage.names["iota"] {
			initial = nil
		}
	}
	if initial != nil {
		text = f.assign(slot, f.expr(initial), initial.Pos())
	}
	return func(name string) string {
		declared := keyword + " " + name
		if basic, ok := slot.typ.(*types.Basic); !ok || basic.Info()&types.IsUntyped == 0 {
			declared += " " + f.typeOf(slot)
		}
		if text != nil {
			declared += " = " + text()
		}
		return fmt.Sprintf("// %s stands for %s.\n%s%s%s", name, f.title(), f.credit(f.obj), f.line(spec.Pos()), declared)
	}
}

// constantText returns an untyped constant expression for v.
func constantText(v constant.Value) string {
	if v.Kind() != constant.Float {
		return v.ExactString()
	}
	x, _ := constant.Float64Val(v)
	return strconv.FormatFloat(x, 'e', -1, 64)
}
