package adgen

import (
	"go/ast"
	"go/token"
	"iter"
	"slices"
)

// An exit is a set of the ways in which statements can be left, other than by their end.
type exit int

const (
	byReturn exit = 1 << iota
	byContinue
	byBreak
	byLabel // or by anything else that cannot be followed
)

func exitsOf(n ast.Node) (found exit) {
	inspect(n, func(inner ast.Node) bool {
		switch s := inner.(type) {
		case *ast.FuncLit:
			return false
		case *ast.ReturnStmt:
			found |= byReturn
		case *ast.LabeledStmt:
			found |= byLabel
		case *ast.BranchStmt:
			switch {
			case s.Label != nil:
				found |= byLabel
			case s.Tok == token.CONTINUE:
				found |= byContinue
			default: // a fallthrough also stays inside its switch
				found |= byBreak
			}
		case *ast.ForStmt, *ast.RangeStmt:
			found |= exitsOf(bodyOf(s.(ast.Stmt))) &^ (byBreak | byContinue)
			return false
		case *ast.SwitchStmt:
			found |= exitsOf(s.Body) &^ byBreak
			return false
		case *ast.TypeSwitchStmt:
			found |= exitsOf(s.Body) &^ byBreak
			return false
		}
		return true
	})
	return found
}

func returnsOf(n ast.Node) iter.Seq[*ast.ReturnStmt] {
	var all []*ast.ReturnStmt
	inspect(n, func(n ast.Node) bool {
		if s, ok := n.(*ast.ReturnStmt); ok {
			all = append(all, s)
		}
		_, isLit := n.(*ast.FuncLit)
		return !isLit
	})
	return slices.Values(all)
}

// terminates reports whether s is sure to return or to panic.
func (f *function) terminates(s ast.Stmt) bool {
	last := func(list []ast.Stmt) bool { return len(list) > 0 && f.terminates(list[len(list)-1]) }
	switch s := s.(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.BlockStmt:
		return last(s.List)
	case *ast.IfStmt:
		return s.Else != nil && last(s.Body.List) && f.terminates(s.Else)
	case *ast.SwitchStmt:
		hasDefault := false
		for _, clause := range s.Body.List {
			clause := clause.(*ast.CaseClause)
			if hasDefault = hasDefault || clause.List == nil; !last(clause.Body) {
				return false
			}
		}
		return hasDefault && exitsOf(s.Body)&byBreak == 0
	}
	return f.calledBy(s) == "panic"
}

// inspect is ast.Inspect that also takes a span.
func inspect(n ast.Node, visit func(ast.Node) bool) {
	statements, ok := n.(span)
	if !ok {
		ast.Inspect(n, visit)
	}
	for _, s := range statements {
		ast.Inspect(s, visit)
	}
}
