package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// inOrder translates a statement, and keeps the order in which Go evaluates it.
//
// Go makes the calls of x[0]*2 + f() before it does the arithmetic, but the
// twin's arithmetic is calls too. So if f may change x[0], the calls go first, to
// variables. Where there is no room for their declarations, a closure makes some.
func (f *function) inOrder(s ast.Stmt, room bool) code {
	text := f.stmt(s)
	return func() string {
		calls := f.callsToHoist(s)
		if assign, ok := s.(*ast.AssignStmt); len(calls) == 0 || ok && assign.Tok == token.DEFINE && !room {
			return text()
		}
		var lines strings.Builder
		for _, c := range calls {
			f.temporaries++
			name := f.temporary("call", f.temporaries)
			lines.WriteString(name + " := " + f.values[c].text() + "\n")
			f.hoisted[c] = name
		}
		lines.WriteString(text())
		for _, c := range calls {
			delete(f.hoisted, c)
		}
		if room {
			return lines.String()
		}
		return "func() {\n" + lines.String() + "\n}()"
	}
}

// callsToHoist returns the calls of s that must be made before it, in order.
func (f *function) callsToHoist(s ast.Stmt) []*ast.CallExpr {
	var updated ast.Expr // evaluated twice
	switch s := s.(type) {
	case *ast.IncDecStmt:
		updated = s.X
	case *ast.AssignStmt:
		if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
			updated = s.Lhs[0]
		}
	case *ast.ExprStmt, *ast.ReturnStmt, *ast.DeclStmt:
	default:
		return nil
	}
	var calls []*ast.CallExpr
	var early []ast.Expr // what the twin reads earlier than the original
	if f.values[updated].active() {
		early = append(early, updated)
	}
	needed, blocked := 0, false
	var stack []ast.Node
	ast.Inspect(s, func(n ast.Node) bool {
		if n != nil {
			if binary, ok := n.(*ast.BinaryExpr); ok && (binary.Op == token.LAND || binary.Op == token.LOR) {
				blocked = blocked || !f.harmless(binary) // no later call may move before its own
				return false
			}
			_, isLit := n.(*ast.FuncLit)
			if !isLit {
				stack = append(stack, n)
			}
			return !isLit
		}
		n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		switch e := n.(type) {
		case *ast.BinaryExpr, *ast.UnaryExpr:
			if v := f.values[e.(ast.Expr)]; v.active() && isNumber(v.typ) && f.readsMemory(e) {
				early = append(early, e.(ast.Expr))
			}
		case *ast.CallExpr:
			if v, ok := f.values[e]; !ok || f.info.Types[e.Fun].IsType() || f.info.Types[e].Value != nil || is[*types.Tuple](v.typ) {
				break
			}
			calls = append(calls, e)
			afterRead := slices.ContainsFunc(early, func(read ast.Expr) bool {
				return read == updated && (within(read, e.Pos()) || f.readsMemory(read)) || read != updated && !within(e, read.Pos())
			})
			if afterRead && !blocked && !f.harmless(e) {
				needed = len(calls)
			}
		}
		return true
	})
	return calls[:needed]
}

// readsMemory reports whether n reads, outside its calls, something that a call could change.
func (f *function) readsMemory(n ast.Node) (reads bool) {
	ast.Inspect(n, func(n ast.Node) bool {
		switch e := n.(type) {
		case *ast.CallExpr:
			return f.info.Types[e.Fun].IsType()
		case *ast.Ident, *ast.IndexExpr, *ast.SelectorExpr, *ast.StarExpr:
			v, references := rootOf(f.info, e.(ast.Expr))
			reads = reads || references > 0 || v != nil && f.usage.escapes(v) && f.usage.changed[v] || f.usage.addressed[v]
		}
		return !reads
	})
	return reads
}
