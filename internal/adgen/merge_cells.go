package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// A cell is memory that a region assigns. The twin takes its address before the region
// runs, so two cells may well be the same memory under different names.
//
// Where the region has for j := range n { s[3*i+j] = ... }, the cell is s[3*i+j] with that
// loop, and the twin first runs the loop with no other body, to collect the addresses.
type cell struct {
	value
	loops   []string // their headers, outermost first
	sure    bool     // it has one address, and taking that cannot panic
	private bool     // it is a whole variable that nothing else refers to
}

// addCell makes a cell of the target e, or else of the least array or struct round it
// that can be one. It reports whether there is such a cell.
func (r *region) addCell(e ast.Expr, private bool) bool {
	var whole ast.Expr
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		whole = e.X
	case *ast.SelectorExpr:
		whole = e.X
	}
	_, references := rootOf(r.info, e)
	c := cell{value: r.values[e], sure: references == 0 && !strings.Contains(types.ExprString(e), "["), private: private && whole == nil}
	if operands, ok := r.locating(e); ok && r.add(c, operands...) {
		return true
	}
	return r.values[whole].typ != nil && !isReference(r.values[whole].typ) && r.addCell(whole, private)
}

// addWrittenThrough is addCell for all that a call may write through its argument.
func (r *region) addWrittenThrough(w effect) bool {
	e := ast.Unparen(w.target)
	if address, ok := e.(*ast.UnaryExpr); ok && address.Op == token.AND {
		return r.addCell(address.X, false)
	}
	sliced, isSliced := e.(*ast.SliceExpr)
	if isSliced && is[*types.Array](r.typeAt(sliced.X)) && r.addCell(sliced.X, false) {
		return true
	}
	argument := r.values[e]
	if is[*types.Pointer](argument.typ) {
		return r.add(cell{value: r.dereference(argument)}, e)
	}
	// All the elements become cells. For fill(out[3*i:]) or set(out, i) in a loop over
	// i, that would take time in proportion to the square of the length.
	hasEnd := isSliced && sliced.High != nil
	wasteful := !hasEnd && (w.through == atOffset || isSliced && sliced.Low != nil)
	if !is[*types.Slice](argument.typ) || w.through == pastLength || wasteful {
		return false
	}
	index, element := r.temporary("index", -1), r.element(argument)
	element.text = func() string { return argument.text() + "[" + index + "]" }
	return r.add(cell{value: element, loops: []string{index + " := range " + argument.text()}}, e)
}

// add reports whether c can be a cell, given the operands that decide where it is.
func (r *region) add(c cell, operands ...ast.Expr) bool {
	if !r.onlyFloats(c.typ) || !c.addressable {
		return false
	}
	loops, ok := r.foresee(operands...)
	c.loops = append(loops, c.loops...)
	same := func(other cell) bool { return other.text() == c.text() && slices.Equal(other.loops, c.loops) }
	if ok && !slices.ContainsFunc(r.cells, same) {
		r.cells = append(r.cells, c)
	}
	return ok
}

// locating returns the indices and the reference that decide which memory the target e is.
func (r *region) locating(e ast.Expr) (operands []ast.Expr, ok bool) {
	for {
		switch x := ast.Unparen(e).(type) {
		case *ast.IndexExpr:
			e, operands = x.X, append(operands, x.Index)
		case *ast.SelectorExpr:
			e = x.X
		case *ast.StarExpr:
			e = x.X
		case *ast.Ident:
			return operands, !within(r.span, r.info.ObjectOf(x).Pos())
		default:
			return nil, false
		}
		if isReference(r.typeAt(e)) {
			return append(operands, e), true
		}
	}
}

// invariant reports whether e has the same value before the region as anywhere in it.
func (r *region) invariant(e ast.Expr) bool {
	loops, ok := r.foresee(e)
	return ok && loops == nil
}

// foresee reports whether all the values that some expressions take in the region can be
// computed before it. That may need some of its loops, of which it returns the headers.
func (r *region) foresee(exprs ...ast.Expr) (headers []string, ok bool) {
	loops, needed := make(map[token.Pos]ast.Stmt), make(map[types.Object]bool)
	for queue := slices.Clone(exprs); len(queue) > 0; queue = queue[1:] {
		variables, ok := r.innerVariables(queue[0])
		if !ok {
			return nil, false
		}
		for _, v := range variables {
			loop, bounds := r.loopOver(v)
			if loop == nil {
				return nil, false
			}
			needed[v] = true
			if loops[loop.Pos()] == nil {
				loops[loop.Pos()], queue = loop, append(queue, bounds...)
			}
		}
	}
	for _, pos := range slices.Sorted(maps.Keys(loops)) {
		headers = append(headers, r.loopHeader(loops[pos], needed))
	}
	return headers, true
}

// innerVariables returns what e mentions that the region declares. It reports whether all
// else in e stays as it was before the region: e has no active number in it, calls nothing
// that compares one, and names no variable that the region assigns. Writes through an alias
// need no check, since a region makes those only to active numbers.
func (r *region) innerVariables(e ast.Expr) (inner []types.Object, ok bool) {
	if !r.harmless(e) {
		return nil, false
	}
	for n := range ast.Preorder(e) {
		sub, _ := n.(ast.Expr)
		id, _ := n.(*ast.Ident)
		switch obj := r.info.Uses[id]; {
		case r.values[sub].active() && isNumber(r.values[sub].typ):
			return nil, false
		case obj == nil:
		case isLocal(obj) && within(r.span, obj.Pos()):
			inner = append(inner, obj)
		case r.usage.assigns(r.span, obj):
			return nil, false
		}
	}
	_, decisions := r.collect(r.values[e].text)
	return inner, decisions == nil
}

// loopOver returns the loop of the region that declares v, and the expressions of its
// header. It returns nil unless those alone decide the values of v.
func (r *region) loopOver(v types.Object) (loop ast.Stmt, bounds []ast.Expr) {
	declares := func(e ast.Expr) bool {
		id, ok := e.(*ast.Ident)
		return ok && r.info.Defs[id] == v
	}
	inspect(r.span, func(n ast.Node) bool {
		switch s := n.(type) {
		case *ast.RangeStmt:
			if declares(s.Key) || declares(s.Value) {
				loop, bounds = s, []ast.Expr{s.X}
			}
		case *ast.ForStmt:
			if init, ok := s.Init.(*ast.AssignStmt); ok && len(init.Lhs) == 1 && declares(init.Lhs[0]) && r.stepsToBound(s, v) {
				loop, bounds = s, []ast.Expr{init.Rhs[0], s.Cond}
			}
		}
		return loop == nil
	})
	// Without its body, a loop that is left early might never end.
	if loop == nil || r.usage.addressed[v.(*types.Var)] || r.usage.assigns(bodyOf(loop), v) || exitsOf(bodyOf(loop))&^byContinue != 0 {
		return nil, nil
	}
	return loop, bounds
}

// stepsToBound reports whether s counts the integer v up to a bound, or down to one.
func (r *region) stepsToBound(s *ast.ForStmt, v types.Object) bool {
	isV := func(e ast.Expr) bool {
		id, _ := e.(*ast.Ident)
		return r.info.Uses[id] == v
	}
	test, _ := s.Cond.(*ast.BinaryExpr)
	step, _ := s.Post.(*ast.IncDecStmt)
	if test == nil || step == nil || !isV(test.X) || !isV(step.X) || !hasKind(v.Type(), types.Int) {
		return false
	}
	if step.Tok == token.INC {
		return test.Op == token.LSS || test.Op == token.LEQ
	}
	return test.Op == token.GTR || test.Op == token.GEQ
}

// loopHeader prints what follows for in a loop that loopOver has returned.
func (r *region) loopHeader(loop ast.Stmt, needed map[types.Object]bool) string {
	name := func(e ast.Expr) string {
		if id, ok := e.(*ast.Ident); ok && needed[r.info.Defs[id]] {
			return local(id.Name)
		}
		return "_"
	}
	if s, ok := loop.(*ast.RangeStmt); ok {
		return strings.TrimSuffix(name(s.Key)+", "+name(s.Value), ", _") + " := range " + r.values[s.X].text()
	}
	s := loop.(*ast.ForStmt)
	init := s.Init.(*ast.AssignStmt)
	return fmt.Sprintf("%s := %s; %s; %[1]s%[4]s", name(init.Lhs[0]), r.values[init.Rhs[0]].text(), r.values[s.Cond].text(), s.Post.(*ast.IncDecStmt).Tok)
}
