package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// A region is statements that go inside ad.Branch, which runs them once for each
// path and joins the results. So all that they change must be floats, and must be
// put back between the runs.
type region struct {
	list
	span
	exit exit

	cells []cell       // what it assigns that is read afterwards
	sums  []*types.Var // variables that it only adds to
	dead  []*types.Var // variables that it assigns and nothing reads afterwards
	fixed []bool       // for each result of the function: it is the same on every path, and is not joined
}

// A span is consecutive statements, as a node.
type span []ast.Stmt

func (s span) Pos() token.Pos { return s[0].Pos() }
func (s span) End() token.Pos { return s[len(s)-1].End() }

// merge puts into regions as many comparisons as it can. It tries single statements first,
// and then tails: all from one statement to the end of the list. Only a tail can hold a
// return or a continue, or declare a variable.
func (l list) merge(pieces []piece) []piece {
	for i := range pieces {
		if len(l.declaredBy(l.stmts[i:i+1])) == 0 {
			l.tryRegion(pieces, i, i+1, false)
		}
	}
	for i := range pieces {
		if slices.ContainsFunc(pieces[i].decisions, isComparison) && l.tryRegion(pieces, i, len(pieces), true) {
			return pieces[:i+1]
		}
	}
	return pieces
}

// tryRegion replaces pieces[from] by a region that extends to to, if that can be.
func (l list) tryRegion(pieces []piece, from, to int, isTail bool) bool {
	var decisions []decision
	var body strings.Builder
	for i, p := range pieces[from:to] {
		if decisions = append(decisions, p.decisions...); i > 0 {
			body.WriteString(p.leading)
		}
		body.WriteString(p.text)
	}
	r := &region{list: l, span: l.stmts[from:to]}
	here := choice{in: l.key, merge: r.Pos()}
	if !mergeable(decisions) || l.chosen[here] || !r.findExit(isTail) || !r.findOutputs(isTail) {
		return false
	}
	for _, v := range r.outputs() {
		why := cause{computed: true, choice: here}
		l.set(v.bit, why)
		l.activateAll(v.typ, why)
	}
	pieces[from].text = l.line(r.Pos()) + r.print(body.String()) + "\n"
	pieces[from].decisions = slices.DeleteFunc(decisions, isComparison)
	return true
}

// outputs returns all that must be active for the region to join it.
func (r *region) outputs() []value {
	var all []value
	for _, c := range r.cells {
		all = append(all, c.value)
	}
	for _, v := range r.sums {
		all = append(all, r.variable(v))
	}
	for i, isFixed := range r.fixed {
		if !isFixed {
			all = append(all, r.frame.results[i])
		}
	}
	return all
}

// findExit reports whether every path leaves the region for the same place.
func (r *region) findExit(isTail bool) bool {
	r.exit = exitsOf(r.span)
	if isTail && r.isBody {
		r.exit |= byReturn
	}
	switch r.exit {
	case 0:
		return true
	case byContinue:
		return isTail && r.owner == ast.Node(bodyOf(r.frame.loop))
	case byReturn:
		return isTail && (r.isBody || r.terminates(r.span[len(r.span)-1])) && !r.usage.defers[r.frame.node] && r.findResults()
	}
	return false
}

// findResults reports whether each result is made of floats, or is the same on every path.
func (r *region) findResults() bool {
	for i, result := range r.frame.results {
		r.fixed = append(r.fixed, !r.onlyFloats(result.typ))
		if !r.fixed[i] {
			continue
		}
		texts := make(map[string]bool)
		for s := range returnsOf(r.span) {
			if len(s.Results) != len(r.frame.results) || !r.invariant(s.Results[i]) || r.holdsComputed(s.Results[i]) {
				return false
			}
			texts[r.values[s.Results[i]].text()] = true
		}
		if len(texts) > 1 {
			return false
		}
	}
	return true
}

// holdsComputed reports whether the value of e may hold floats that the region computes or
// assigns, as scaled(x) or *p may. A slice or a pointer from before the region only refers to them.
func (r *region) holdsComputed(e ast.Expr) bool {
	v, references := rootOf(r.info, e)
	return r.values[e].active() && (v == nil || !isReference(r.values[e].typ) && (references > 0 || r.usage.escapes(v)))
}

// findOutputs divides what the region assigns into cells, sums and dead variables, and
// reports whether it can all be joined.
func (r *region) findOutputs(isTail bool) bool {
	effects := r.effectsOf(r.info, r.usage, r.span)
	if effects.unknown || effects.varies {
		return false
	}
	for _, w := range effects.writes {
		v, references := w.root(r.info)
		private := references == 0 && w.through == untouched && v != nil && !r.usage.escapes(v) && within(r.frame.node, v.Pos())
		switch {
		case v == nil || !isLocal(v):
			return false
		case private && isTail && (r.exit == byReturn || within(r.owner, v.Pos())):
			r.dead = appendNew(r.dead, v)
		case private && r.onlyAddedTo(v):
			r.sums = appendNew(r.sums, v)
		case slices.ContainsFunc(r.declaredBy(r.span), func(id *ast.Ident) bool { return r.info.Uses[id] == v }):
			return false // in a closure, := would declare another
		case w.through == untouched && !r.addCell(w.target, private), w.through != untouched && !r.addWrittenThrough(w):
			return false
		}
	}
	return len(r.outputs()) > 0
}

func appendNew(vars []*types.Var, v *types.Var) []*types.Var {
	if slices.Contains(vars, v) {
		return vars
	}
	return append(vars, v)
}

// onlyAddedTo reports whether the region does nothing with v but add and subtract. Such a
// variable takes one term from the region, so that it stays a sum in the trace.
func (r *region) onlyAddedTo(v *types.Var) bool {
	additions := 0
	inspect(r.span, func(n ast.Node) bool {
		var target ast.Expr
		switch s := n.(type) {
		case *ast.IncDecStmt:
			target = s.X
		case *ast.AssignStmt:
			if s.Tok == token.ADD_ASSIGN || s.Tok == token.SUB_ASSIGN {
				target = s.Lhs[0]
			}
		}
		if id, ok := target.(*ast.Ident); ok && r.info.Uses[id] == v {
			additions++
		}
		return true
	})
	return isFloat(r.variable(v).typ) && additions == r.usage.mentions(r.span, v)
}

// maxCells limits the floats of one variable that a region joins.
const maxCells = 64

// onlyFloats reports whether t is made of a few floats and nothing else.
func (r *region) onlyFloats(t types.Type) bool {
	other := func(t types.Type) bool {
		array, ok := t.Underlying().(*types.Array)
		return ok && array.Len() > maxCells || !ok && !isNumber(t) && !is[*types.Struct](t)
	}
	return t != nil && !reaches(t, false, other) && len(floatsOf(t, "")) <= maxCells && reaches(t, false, isNumber)
}

// floatsOf returns the code of each float in the twin of t that text is.
func floatsOf(t types.Type, text string) (floats []string) {
	switch u := t.Underlying().(type) {
	case *types.Struct:
		for field := range u.Fields() {
			if field.Name() != "_" {
				floats = append(floats, floatsOf(field.Type(), text+"."+field.Name())...)
			}
		}
		return floats
	case *types.Array:
		for i := range u.Len() {
			floats = append(floats, floatsOf(u.Elem(), fmt.Sprintf("%s[%d]", text, i))...)
		}
		return floats
	}
	if isComplex(t) {
		return []string{text + ".Re", text + ".Im"}
	}
	return []string{text}
}
