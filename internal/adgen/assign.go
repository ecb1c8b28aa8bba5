package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// target translates the left side of an assignment.
func (f *function) target(e ast.Expr) value {
	v := f.expr(e)
	f.stores(v, e.Pos())
	if id, ok := e.(*ast.Ident); ok && v.typ != nil && isLocal(f.info.ObjectOf(id)) {
		v.text = fixed(local(id.Name)) // this is no use of a closure that it holds
	}
	f.checkGlobal(e)
	return v
}

// checkGlobal refuses a write to e if that is a part of a package's variable.
func (f *function) checkGlobal(e ast.Expr) {
	if v, _ := rootOf(f.info, e); v != nil && !isLocal(v) {
		f.forbidden = append(f.forbidden, f.refused(e.Pos(), fmt.Sprintf(
			"this writes to the global %s, which a compiled program would not repeat; use a local variable or a parameter", f.titleOf(v))))
	}
}

func (f *function) assignment(s *ast.AssignStmt) code {
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		return f.update(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, f.operand(s.Rhs[0]))
	}
	targets := make([]value, len(s.Lhs))
	for i, e := range s.Lhs {
		targets[i] = f.target(e)
	}
	if lgamma, ok := f.withoutSign(s); ok {
		active := f.assign(targets[0], lgamma, s.Pos())
		passive := f.assignAll(targets, resultOf([]value{lgamma, {typ: types.Typ[types.Int]}}, lgamma.text), s.Pos())
		return either(lgamma.bit,
			func() string { return targets[0].text() + " " + s.Tok.String() + " " + active() },
			func() string { return joined(textsOf(targets)) + " " + s.Tok.String() + " " + passive() })
	}
	right := f.assignList(targets, f.exprs(s.Rhs), s.TokPos)
	return func() string { return joined(textsOf(targets)) + " " + s.Tok.String() + " " + right() }
}

func (f *function) increment(s *ast.IncDecStmt) code {
	op := token.ADD
	if s.Tok == token.DEC {
		op = token.SUB
	}
	one := operand{value: value{typ: f.typeAt(s.X).Underlying(), text: fixed("1")}}
	return f.update(s.X, op, one)
}

// update translates x op= y, or x++ or x-- if y has no syntax. An active x is evaluated
// twice, so inOrder takes the calls out of it.
func (f *function) update(e ast.Expr, op token.Token, y operand) code {
	x := operand{f.target(e), e}
	result := f.arithmetic(x, y, op, x.typ, "")
	f.feed(x.bit, result.bit)
	return func() string {
		switch {
		case x.active():
			return x.text() + " = " + result.text()
		case y.syntax == nil:
			return x.text() + op.String() + op.String()
		}
		return x.text() + " " + op.String() + "= " + y.text()
	}
}

// localDecl translates a declaration. Local types are declared outside the
// function, where the twins of what it calls can name them too.
func (f *function) localDecl(decl *ast.GenDecl) code {
	var specs []code
	for _, spec := range decl.Specs {
		switch spec, _ := spec.(*ast.ValueSpec); decl.Tok {
		case token.CONST:
			specs = append(specs, f.localConstants(spec))
		case token.VAR:
			specs = append(specs, f.localVariables(spec))
		}
	}
	return func() string {
		lines := strings.Join(printAll(specs), "\n")
		switch {
		case lines == "":
			return ""
		case strings.Contains(lines, "\n") && (decl.Lparen.IsValid() || len(decl.Specs[0].(*ast.ValueSpec).Values) == 0):
			return decl.Tok.String() + " (\n" + lines + "\n)"
		}
		return decl.Tok.String() + " " + lines
	}
}

func (f *function) localConstants(spec *ast.ValueSpec) code {
	names := make([]string, len(spec.Names))
	for i, id := range spec.Names {
		names[i] = local(id.Name)
	}
	values := textsOf(f.exprs(spec.Values))
	return func() string {
		text := strings.Join(names, ", ")
		if spec.Type != nil {
			text += " " + f.spell(f.typeAt(spec.Type), false)
		}
		if len(values) > 0 {
			text += " = " + joined(values)
		}
		return text
	}
}

func (f *function) localVariables(spec *ast.ValueSpec) code {
	vars := make([]value, len(spec.Names))
	for i, id := range spec.Names {
		vars[i] = f.variable(f.info.Defs[id].(*types.Var))
		vars[i].text = fixed(local(id.Name))
	}
	values := f.exprs(spec.Values)
	var each []code
	if len(values) == len(vars) {
		for i, v := range values {
			each = append(each, f.assign(vars[i], v, spec.Pos()))
		}
	} else if len(values) > 0 {
		each = []code{f.assignAll(vars, values[0], spec.Pos())}
	}
	return func() string {
		names, texts := joined(textsOf(vars)), printAll(each)
		mixed := slices.ContainsFunc(vars, func(v value) bool { return v.active() != vars[0].active() })
		switch {
		case len(texts) == 0 && mixed:
			lines := make([]string, len(vars))
			for i, v := range vars {
				lines[i] = v.text() + " " + f.typeOf(v)
			}
			return strings.Join(lines, "\n")
		case len(texts) == 0:
			return names + " " + f.typeOf(vars[0])
		case spec.Type != nil && !mixed:
			names += " " + f.typeOf(vars[0])
		case spec.Type != nil && len(texts) == len(vars):
			for i, v := range vars {
				texts[i] = converting(f.typeOf(v), texts[i])
			}
		}
		return names + " = " + strings.Join(texts, ", ")
	}
}
