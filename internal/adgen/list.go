package adgen

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// A list is the statements of a block or a clause.
type list struct {
	*function
	frame  frame
	owner  ast.Node
	isBody bool // of a function
	stmts  []ast.Stmt
}

// A piece is one or more statements of a list, printed.
type piece struct {
	leading   string // blank lines and comments
	text      string
	decisions []decision
}

// statements translates a list of statements, each ending in a newline.
func (f *function) statements(stmts []ast.Stmt, owner ast.Node, isBody bool) code {
	l := list{f, *f.frame, owner, isBody, stmts}
	texts := make([]code, len(stmts))
	for i, s := range stmts {
		texts[i] = f.inOrder(s, true)
	}
	return func() string {
		pieces := make([]piece, len(stmts))
		end := opening(owner)
		for i, s := range stmts {
			p := &pieces[i]
			p.leading = f.commentsBetween(end, s.Pos(), i > 0)
			p.text, p.decisions = f.collect(texts[i])
			if p.text != "" {
				// Comments inside an expression move to above its statement.
				p.leading += f.commentsBetween(s.Pos(), s.End()-1, false)
				p.text = f.line(s.Pos()) + p.text + f.trailingComment(s.End(), owner) + "\n"
			}
			if f.onlyPanics(s) {
				p.decisions = reclassed(p.decisions, check)
			}
			if l.frame.loop != nil && slices.ContainsFunc(p.decisions, isComparison) {
				f.warnOfSearch(s, l.frame.loop)
			}
			end = s.End()
		}
		var text strings.Builder
		for _, p := range l.merge(pieces) {
			text.WriteString(p.leading + p.text)
			f.current.decisions = append(f.current.decisions, p.decisions...)
		}
		if block, ok := owner.(*ast.BlockStmt); ok {
			text.WriteString(f.commentsBetween(end, block.Rbrace, false))
		}
		return text.String()
	}
}

func opening(owner ast.Node) token.Pos {
	switch clause := owner.(type) {
	case *ast.CaseClause:
		return clause.Colon
	case *ast.CommClause:
		return clause.Colon
	}
	return owner.Pos()
}

// comments returns those in a range that are yet to be printed, and are not directives.
func (f *function) comments(from, to token.Pos) (found []*ast.Comment) {
	groups := f.file.Comments
	first, _ := slices.BinarySearchFunc(groups, from, func(g *ast.CommentGroup, pos token.Pos) int { return int(g.End() - pos) })
	for _, group := range groups[first:] {
		for _, c := range group.List {
			if c.Pos() >= to {
				return found
			}
			_, isDirective := ast.ParseDirective(c.Pos(), c.Text)
			if c.Pos() >= from && !f.current.comments[c] && !isDirective && !strings.HasPrefix(c.Text[2:], "line ") {
				f.current.comments[c], found = true, append(found, c)
			}
		}
	}
	return found
}

// commentsBetween returns the comments in a range, each on its own line, with the
// blank lines of the source if those are to be kept.
func (f *function) commentsBetween(from, to token.Pos, blanks bool) (text string) {
	blankBefore := func(pos token.Pos) string {
		if blanks && f.lineOf(pos) > f.lineOf(from)+1 {
			return "\n"
		}
		return ""
	}
	for _, c := range f.comments(from, to) {
		text += blankBefore(c.Pos()) + f.line(c.Pos()) + c.Text + "\n"
		from = c.End()
	}
	return text + blankBefore(to)
}

// trailingComment returns what follows a statement on its last line.
func (f *function) trailingComment(end token.Pos, owner ast.Node) (text string) {
	file := f.fset.File(end)
	limit := token.Pos(file.Base() + file.Size())
	if line := f.lineOf(end); line < file.LineCount() {
		limit = file.LineStart(line + 1)
	}
	if block, ok := owner.(*ast.BlockStmt); ok {
		limit = min(limit, block.Rbrace)
	}
	for _, c := range f.comments(end, limit) {
		text += " " + c.Text
	}
	return text
}

// onlyPanics reports whether s is an if that checks something and panics.
func (f *function) onlyPanics(s ast.Stmt) bool {
	check, ok := s.(*ast.IfStmt)
	if !ok || check.Else != nil || len(check.Body.List) != 1 {
		return false
	}
	called := f.calledBy(check.Body.List[0])
	return called == "panic" || called == adPath+".Refuse"
}

// calledBy returns the full name of the function that s calls, if s is a call of one.
func (f *function) calledBy(s ast.Stmt) string {
	if s, ok := s.(*ast.ExprStmt); ok {
		if e, ok := s.X.(*ast.CallExpr); ok {
			if name, _ := calledName(f.info, e); f.info.Uses[name] != nil {
				return fullName(f.info.Uses[name])
			}
		}
	}
	return ""
}
