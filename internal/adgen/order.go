package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// Go makes the calls of x[0]*2 + f() before it reads x[0], but the twin's arithmetic
// is calls too. So if f may change x[0], the twin hoists it: the call goes first, to
// a variable. Where there is no room for that declaration, a closure makes some.

// inOrder translates a statement, and keeps the order in which Go evaluates it. There is
// room for declarations before one in a block, but not in the header of an if or a for.
func (f *function) inOrder(s ast.Stmt, room bool) code {
	text := f.stmt(s)
	switch s.(type) {
	case *ast.AssignStmt, *ast.IncDecStmt, *ast.ExprStmt, *ast.ReturnStmt, *ast.DeclStmt, *ast.DeferStmt:
	default:
		return text // its expressions are put in order one by one
	}
	return func() string {
		calls, rest := f.hoist(s, text)
		names := f.declaredBy([]ast.Stmt{s})
		switch {
		case calls != "" && room && f.usage.hasGoto && names == nil:
			return "{\n" + calls + rest + "\n}" // a goto may not pass a declaration
		case calls == "" || room:
			return calls + rest
		}
		var declared []value
		for _, id := range names {
			if id.Name != "_" {
				declared = append(declared, f.values[id])
			}
		}
		if declared == nil {
			return "func() {\n" + calls + rest + "\n}()"
		}
		list := joined(textsOf(declared))
		return list + " := func" + f.signature(declared, 0, false, nil) + " {\n" + calls + rest + "\nreturn " + list + "\n}()"
	}
}

// exprInOrder is inOrder for an expression that Go evaluates by itself, such as a condition.
func (f *function) exprInOrder(e ast.Expr) value {
	v := f.expr(e)
	inner := v
	v.text = func() string {
		calls, rest := f.hoist(e, inner.text)
		if calls == "" {
			return rest
		}
		return "func() " + f.typeOf(inner) + " {\n" + calls + "return " + rest + "\n}()"
	}
	return v
}

// hoistable returns v, the value of e, with text that is a variable while e is hoisted.
func (f *function) hoistable(e ast.Expr, v value) value {
	text := v.text
	v.text = func() string {
		if name, ok := f.hoisted[e]; ok {
			return name
		}
		return text()
	}
	return v
}

// hoist prints the declarations of what must be hoisted out of n, and then n, whose code is text.
func (f *function) hoist(n ast.Node, text code) (calls, rest string) {
	var lines strings.Builder
	for _, e := range f.callsToHoist(n) {
		f.temporaries++
		name := f.temporary("call", f.temporaries)
		lines.WriteString(name + " := " + f.values[e].text() + "\n")
		f.hoisted[e] = name
		defer delete(f.hoisted, e)
	}
	return lines.String(), text()
}

// callsToHoist returns the calls of n that must be made before it, in order. An
// operation && or || counts as a call, since Go orders it as one.
func (f *function) callsToHoist(n ast.Node) []ast.Expr {
	var calls, reads []ast.Expr // the reads are those outside the calls that have ended
	var updated ast.Expr        // the x of x op= y, which the twin evaluates twice
	var stored []ast.Expr       // the targets of a plain assignment, which is the same in the twin
	switch s := n.(type) {
	case *ast.IncDecStmt:
		updated = s.X
	case *ast.AssignStmt:
		if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
			stored = s.Lhs
		} else {
			updated = s.Lhs[0]
		}
	}
	needed, anyActive := 0, false
	for _, e := range postorder(n) {
		v := f.values[e]
		anyActive = anyActive || v.active()
		if !f.isOrdered(e) {
			isTarget := slices.ContainsFunc(stored, func(target ast.Expr) bool { return within(target, e.Pos()) })
			if v.bit != nil && !isTarget && f.readsMemory(e) {
				reads = append(reads, e)
			}
			continue
		}
		reads = slices.DeleteFunc(reads, func(read ast.Expr) bool { return within(e, read.Pos()) })
		if is[*types.Tuple](v.typ) {
			continue
		}
		calls = append(calls, e)
		twice := f.values[updated].active() && within(updated, e.Pos())
		if (len(reads) > 0 || twice) && !f.harmless(e) {
			needed = len(calls)
		}
	}
	if !anyActive {
		return nil
	}
	return calls[:needed]
}

// postorder returns the expressions of n, each after its operands. It keeps out
// of func literals, and of the operands of && and ||, which may not be evaluated.
func postorder(n ast.Node) []ast.Expr {
	var all []ast.Expr
	var open []ast.Node
	ast.Inspect(n, func(n ast.Node) bool {
		_, isLiteral := n.(*ast.FuncLit)
		enter := n != nil && !isLiteral && !isLogical(n)
		switch {
		case enter:
			open = append(open, n)
			return true
		case n == nil:
			n, open = open[len(open)-1], open[:len(open)-1]
		}
		if e, ok := n.(ast.Expr); ok {
			all = append(all, e)
		}
		return false
	})
	return all
}

func isLogical(n ast.Node) bool {
	e, ok := n.(*ast.BinaryExpr)
	return ok && (e.Op == token.LAND || e.Op == token.LOR)
}

// isOrdered reports whether e is a call, && or ||, which Go evaluates from left to
// right. The compiler makes a call of a conversion to an interface too.
func (f *function) isOrdered(e ast.Expr) bool {
	if _, translated := f.values[e]; !translated || f.info.Types[e].Value != nil {
		return false
	}
	c, isCall := e.(*ast.CallExpr)
	return isCall && (!f.info.Types[c.Fun].IsType() || types.IsInterface(f.values[e].typ)) || isLogical(e)
}

// readsMemory reports whether e is a variable, a field or an element that a call could change.
func (f *function) readsMemory(e ast.Expr) bool {
	v, references := rootOf(f.info, e)
	return references > 0 || v != nil && (!isLocal(v) || f.usage.addressed[v] || f.usage.captured[v] && f.usage.changed[v])
}
