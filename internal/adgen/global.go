package adgen

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strconv"
)

// global translates a use of a package's constant or variable. The output has a
// copy of one that it cannot name, and a twin of a variable that holds funcs.
func (f *function) global(obj types.Object, pos token.Pos) value {
	s := f.newSite(declaration(obj), pos)
	v := s.slots[0]
	if _, isVar := obj.(*types.Var); isVar {
		v.addressable = true
		alias(v.bit, f.globalBit(obj))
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

// globalBit returns the bit that joins all the uses of a package's variable.
func (g *generator) globalBit(obj types.Object) *bit {
	if g.globals[obj] == nil {
		g.globals[obj] = new(bit)
	}
	return g.globals[obj]
}

// A globalUse is a package's variable that some code mentions.
type globalUse struct {
	*types.Var
	written bool
}

// globalsOf returns the variables that fn mentions, or any function that it leads to.
func (p *program) globalsOf(fn *types.Func) []globalUse {
	if found, ok := p.globalUses[fn]; ok {
		return found
	}
	var found []globalUse
	seen := map[*types.Func]bool{fn: true}
	for queue := []*types.Func{fn}; len(queue) > 0; queue = queue[1:] {
		if !p.hasBody(callee{obj: queue[0]}) {
			continue
		}
		src := p.source(queue[0])
		for n := range ast.Preorder(src.node) {
			id, _ := n.(*ast.Ident)
			switch obj := src.pkg.TypesInfo.Uses[id].(type) {
			case *types.Func:
				if obj = obj.Origin(); !seen[obj] {
					seen[obj], queue = true, append(queue, obj)
				}
			case *types.Var:
				if !isLocal(obj) && isWritable(obj.Type()) {
					found = append(found, globalUse{obj, p.effectsOfFunc(queue[0]).unknown && p.mayChange(obj, src)})
				}
			}
		}
	}
	p.globalUses[fn] = found
	return found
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
		return fmt.Sprintf("// %s stands for %s.\n%s%s%s", name, f.title(), f.credit(f.obj), f.declarationLine(spec.Pos()), declared)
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
