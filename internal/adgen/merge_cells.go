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
// Where the region has for j := range n { k := 3*i + j; s[k] = ... }, the cell is s[k], and
// its steps are the loop and the definition. The twin first runs those alone, to list the addresses.
type cell struct {
	value
	steps   []step
	sure    bool // it has one address, and taking that cannot panic
	private bool // it is a whole variable that nothing else refers to
}

// A step is the header of a loop, without the for, or a definition by :=.
type step struct {
	text   string
	isLoop bool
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
	return r.add(cell{value: element, steps: []step{{index + " := range " + argument.text(), true}}}, e)
}

// add reports whether c can be a cell, given the operands that decide where it is.
func (r *region) add(c cell, operands ...ast.Expr) bool {
	if !r.onlyFloats(c.typ) || !c.addressable {
		return false
	}
	steps, ok := r.foresee(operands...)
	c.steps = append(steps, c.steps...)
	same := func(other cell) bool { return other.text() == c.text() && slices.Equal(other.steps, c.steps) }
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
	steps, ok := r.foresee(e)
	return ok && steps == nil
}

// foresee reports whether all the values that some expressions take in the region can be
// computed before it, and returns the steps that this takes, in order.
func (r *region) foresee(exprs ...ast.Expr) (steps []step, ok bool) {
	statements, needed := make(map[token.Pos]ast.Stmt), make(map[types.Object]bool)
	for queue := slices.Clone(exprs); len(queue) > 0; queue = queue[1:] {
		variables, ok := r.innerVariables(queue[0])
		if !ok {
			return nil, false
		}
		for _, v := range variables {
			s, sources := r.declaration(v)
			if s == nil {
				return nil, false
			}
			if !needed[v] {
				needed[v], statements[s.Pos()], queue = true, s, append(queue, sources...)
			}
		}
	}
	for _, pos := range slices.Sorted(maps.Keys(statements)) {
		steps = append(steps, r.stepOf(statements[pos], needed))
	}
	return steps, true
}

// innerVariables returns what e mentions that the region declares. It reports whether all
// else in e stays as it was before the region: e has no active number in it, calls nothing
// that compares or returns one, and names no variable that the region assigns. Writes through an alias
// need no check, since a region makes those only to active numbers.
func (r *region) innerVariables(e ast.Expr) (inner []types.Object, ok bool) {
	if !r.harmless(e) {
		return nil, false
	}
	for n := range ast.Preorder(e) {
		sub, _ := n.(ast.Expr)
		id, _ := n.(*ast.Ident)
		called, _ := n.(*ast.CallExpr)
		switch v, obj := r.values[sub], r.info.Uses[id]; {
		case v.active() && (isNumber(v.typ) || called != nil && !r.info.Types[called.Fun].IsType()):
			return nil, false
		case obj == nil:
		case isLocal(obj) && within(e, obj.Pos()):
			return nil, false // it belongs to a func literal
		case isLocal(obj) && within(r.span, obj.Pos()):
			inner = append(inner, obj)
		case r.usage.assigns(r.span, obj):
			return nil, false
		}
	}
	_, decisions := r.collect(r.values[e].text)
	return inner, decisions == nil
}

// declaration returns the loop or the definition in the region that declares obj, and the
// expressions that its values come from. It returns nil unless those alone decide them.
func (r *region) declaration(obj types.Object) (found ast.Stmt, sources []ast.Expr) {
	v, ok := obj.(*types.Var)
	// The region may fill what it allocates, as in at := make([]int, n), with no effect to show for it.
	if !ok || r.usage.addressed[v] || isReference(v.Type()) && r.usage.keepsItsMemory(v, false) {
		return nil, nil
	}
	declares := func(e ast.Expr) bool {
		id, ok := e.(*ast.Ident)
		return ok && r.info.Defs[id] == v
	}
	// Without its body, a loop that is left early might never end.
	runsOut := func(body *ast.BlockStmt) bool { return !r.usage.assigns(body, v) && exitsOf(body)&^byContinue == 0 }
	inspect(r.span, func(n ast.Node) bool {
		switch s := n.(type) {
		case *ast.RangeStmt:
			if (declares(s.Key) || declares(s.Value)) && runsOut(s.Body) {
				found, sources = s, []ast.Expr{s.X}
			}
		case *ast.ForStmt:
			if init, ok := s.Init.(*ast.AssignStmt); ok && len(init.Lhs) == 1 && declares(init.Lhs[0]) && r.stepsToBound(s, v) && runsOut(s.Body) {
				found, sources = s, []ast.Expr{init.Rhs[0], s.Cond}
			}
		case *ast.AssignStmt:
			if i := slices.IndexFunc(s.Lhs, declares); i >= 0 && len(s.Rhs) == len(s.Lhs) && r.usage.assigned(r.span, v) == 1 {
				found, sources = s, s.Rhs[i:i+1]
			}
		}
		return found == nil
	})
	if found == nil || r.variable(v).active() && !r.values[sources[0]].active() {
		return nil, nil // a step does not convert a value to its twin
	}
	return found, sources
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

// stepOf prints a statement that declaration has returned, with only the variables that are needed.
func (r *region) stepOf(s ast.Stmt, needed map[types.Object]bool) step {
	name := func(e ast.Expr) string {
		if id, ok := e.(*ast.Ident); ok && needed[r.info.Defs[id]] {
			return local(id.Name)
		}
		return "_"
	}
	switch s := s.(type) {
	case *ast.RangeStmt:
		return step{strings.TrimSuffix(name(s.Key)+", "+name(s.Value), ", _") + " := range " + r.values[s.X].text(), true}
	case *ast.ForStmt:
		post := s.Post.(*ast.IncDecStmt)
		return step{fmt.Sprintf("%s; %s; %s%s", r.stepOf(s.Init, needed).text, r.values[s.Cond].text(), r.values[post.X].text(), post.Tok), true}
	}
	var names, values []string
	for target, source := range assignments(s) {
		if name(target) != "_" {
			names, values = append(names, name(target)), append(values, r.values[source].text())
		}
	}
	return step{text: strings.Join(names, ", ") + " := " + strings.Join(values, ", ")}
}
