package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"
)

// A usage says how a declaration uses variables. It depends only on the source.
type usage struct {
	info      *types.Info
	names     map[string]bool           // all the identifiers in it
	changed   map[*types.Var]bool       // it, or something reached from it, is assigned after the declaration
	addressed map[*types.Var]bool       // there may be a pointer into it
	captured  map[*types.Var]bool       // a closure mentions it
	values    map[*types.Var][]ast.Expr // all that is assigned to it; nil stands for what is unknown
	named     map[*ast.FuncLit]bool     // the literal is the only value that some variable gets
	defers    map[ast.Node]bool         // the declaration or the literal has a defer of its own
	hasGoto   bool
}

func (p *program) usageOf(info *types.Info, node ast.Node) *usage {
	if u := p.usages[node]; u != nil {
		return u
	}
	u := &usage{
		info: info, names: make(map[string]bool), changed: make(map[*types.Var]bool), addressed: make(map[*types.Var]bool),
		captured: make(map[*types.Var]bool), values: make(map[*types.Var][]ast.Expr),
		named: make(map[*ast.FuncLit]bool), defers: make(map[ast.Node]bool),
	}
	p.usages[node] = u
	u.walk(node)
	for v := range u.values {
		if lit := u.literal(v); lit != nil {
			u.named[lit] = true
		}
	}
	return u
}

func (u *usage) walk(function ast.Node) {
	ast.Inspect(function, func(n ast.Node) bool {
		for target, value := range assignments(n) {
			v, _ := rootOf(u.info, target)
			id, isName := ast.Unparen(target).(*ast.Ident)
			if isName {
				u.values[v] = append(u.values[v], value)
			}
			u.changed[v] = u.changed[v] || !isName || u.info.Defs[id] == nil
		}
		switch n := n.(type) {
		case *ast.FuncLit:
			if n != function {
				u.walk(n)
				return false
			}
		case *ast.Field: // a parameter's first value is the caller's
			for _, id := range n.Names {
				if v, ok := u.info.Defs[id].(*types.Var); ok && v.Kind() != types.ResultVar {
					u.values[v] = append(u.values[v], id)
				}
			}
		case *ast.Ident:
			u.names[n.Name] = true
			if v, ok := u.info.Uses[n].(*types.Var); ok && !v.IsField() && !within(function, v.Pos()) {
				u.captured[v] = true
			}
		case *ast.BranchStmt:
			u.hasGoto = u.hasGoto || n.Tok == token.GOTO
		case *ast.DeferStmt:
			u.defers[function] = true
		case *ast.UnaryExpr:
			u.takesAddress(n.X, n.Op == token.AND)
		case *ast.SliceExpr:
			u.takesAddress(n.X, u.info.TypeOf(n.X) != nil && is[*types.Array](u.info.TypeOf(n.X)))
		case *ast.SelectorExpr:
			if s := u.info.Selections[n]; s != nil && s.Kind() == types.MethodVal {
				u.takesAddress(n.X, !is[*types.Pointer](s.Recv()) && hasPointerReceiver(s.Obj().(*types.Func)))
			}
		}
		return true
	})
	delete(u.values, nil)
}

func hasPointerReceiver(fn *types.Func) bool {
	r := fn.Signature().Recv()
	return r != nil && is[*types.Pointer](r.Type())
}

func (u *usage) takesAddress(e ast.Expr, does bool) {
	if v, references := rootOf(u.info, e); does && v != nil && references == 0 {
		u.addressed[v] = true
	}
}

// assignments yields the targets that n assigns, each with its value if that is one expression.
func assignments(n ast.Node) iter.Seq2[ast.Expr, ast.Expr] {
	var targets, values []ast.Expr
	switch n := n.(type) {
	case *ast.AssignStmt:
		if targets = n.Lhs; n.Tok == token.ASSIGN || n.Tok == token.DEFINE {
			values = n.Rhs
		}
	case *ast.IncDecStmt:
		targets = []ast.Expr{n.X}
	case *ast.RangeStmt:
		targets = slices.DeleteFunc([]ast.Expr{n.Key, n.Value}, func(e ast.Expr) bool { return e == nil })
	case *ast.ValueSpec:
		for _, id := range n.Names {
			if values = n.Values; values != nil {
				targets = append(targets, id)
			}
		}
	}
	if len(values) != len(targets) {
		values = make([]ast.Expr, len(targets))
	}
	return func(yield func(target, value ast.Expr) bool) {
		for i, target := range targets {
			if id, ok := target.(*ast.Ident); (!ok || id.Name != "_") && !yield(target, values[i]) {
				return
			}
		}
	}
}

// rootOf returns the variable that e is reached from, or nil, and the number of
// slices, maps and pointers that are followed on the way.
func rootOf(info *types.Info, e ast.Expr) (v *types.Var, references int) {
	for {
		var base ast.Expr
		switch e := e.(type) {
		case *ast.Ident:
			if v, _ = info.ObjectOf(e).(*types.Var); v != nil && v.IsField() {
				v = nil
			}
			return v, references
		case *ast.ParenExpr:
			base = e.X
		case *ast.SliceExpr:
			base = e.X
		case *ast.StarExpr:
			base, references = e.X, references+1
		case *ast.IndexExpr:
			if base = e.X; info.TypeOf(base) != nil && isReference(info.TypeOf(base)) {
				references++
			}
		case *ast.SelectorExpr:
			base = e.Sel
			if s := info.Selections[e]; s != nil {
				base = e.X
				for t, path := s.Recv(), s.Index(); s.Kind() == types.FieldVal && len(path) > 0; path = path[1:] {
					if is[*types.Pointer](t) {
						references++
					}
					t = components(pointee(t))[path[0]]
				}
			}
		default:
			return nil, references
		}
		e = base
	}
}

func (u *usage) escapes(v *types.Var) bool { return u.addressed[v] || u.captured[v] }

// literal returns the func literal that is the only value of v, or nil.
func (u *usage) literal(v *types.Var) *ast.FuncLit {
	if len(u.values[v]) != 1 || u.addressed[v] {
		return nil
	}
	lit, _ := u.values[v][0].(*ast.FuncLit)
	return lit
}

// mentions counts the uses of obj in n.
func (u *usage) mentions(n ast.Node, obj types.Object) (count int) {
	inspect(n, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && u.info.Uses[id] == obj {
			count++
		}
		return true
	})
	return count
}

// assigned counts the assignments in n to obj as a whole, or to a part that it holds by value.
func (u *usage) assigned(n ast.Node, obj types.Object) (count int) {
	inspect(n, func(n ast.Node) bool {
		for target := range assignments(n) {
			if v, references := rootOf(u.info, target); v != nil && v == obj && references == 0 {
				count++
			}
		}
		return true
	})
	return count
}

func (u *usage) assigns(n ast.Node, obj types.Object) bool { return u.assigned(n, obj) > 0 }

// reads reports whether n is sure to do more with v than assign it.
func (u *usage) reads(n ast.Node, v *types.Var) bool { return u.mentions(n, v) > u.assigned(n, v) }
