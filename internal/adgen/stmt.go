package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// stmt translates a statement.
func (f *function) stmt(s ast.Stmt) code {
	switch s := s.(type) {
	case *ast.ExprStmt:
		return f.expr(s.X).text
	case *ast.AssignStmt:
		return f.assignment(s)
	case *ast.IncDecStmt:
		return f.increment(s)
	case *ast.DeclStmt:
		return f.localDecl(s.Decl.(*ast.GenDecl))
	case *ast.ReturnStmt:
		return f.returnStmt(s)
	case *ast.BranchStmt:
		return f.jump(s)
	case *ast.BlockStmt:
		return f.block(s)
	case *ast.IfStmt:
		return f.ifStmt(s)
	case *ast.SwitchStmt:
		return f.switchStmt(s)
	case *ast.TypeSwitchStmt:
		return f.typeSwitch(s)
	case *ast.ForStmt, *ast.RangeStmt:
		return f.loop(s)
	case *ast.LabeledStmt:
		return after(s.Label.Name+":\n", f.inOrder(s.Stmt, true))
	case *ast.DeferStmt:
		return after("defer ", f.expr(s.Call).text)
	case *ast.SendStmt:
		channel, v := f.plain(f.expr(s.Chan), s.Pos(), refusalChannel), f.plain(f.expr(s.Value), s.Pos(), refusalChannel)
		return func() string { return channel() + " <- " + v() }
	case *ast.SelectStmt:
		return f.selectStmt(s)
	case *ast.GoStmt:
		return f.refused(s.Pos(), "a twin cannot use goroutines, as a tape belongs to one; write a plain loop, and use ad.WithWorkers or ad.Shards for parallel work")
	}
	return fixed("")
}

// after returns text with a prefix.
func after(prefix string, text code) code { return func() string { return prefix + text() } }

func (f *function) refused(pos token.Pos, text string) code {
	return func() string { f.at(pos).refuse(text); return "" }
}

func (f *function) block(b *ast.BlockStmt) code {
	list := f.statements(b.List, b, false)
	return func() string { return "{\n" + list() + "}" }
}

// header translates the statement that may begin an if or a switch, with its semicolon.
func (f *function) header(s ast.Stmt) code {
	if s == nil {
		return fixed("")
	}
	text := f.inOrder(s, false)
	return func() string { return text() + "; " }
}

func (f *function) returnStmt(s *ast.ReturnStmt) code {
	results := f.frame.results
	if len(s.Results) == 0 {
		// The results are named, since the statement may come to stand in a closure.
		return after("return ", func() string { return joined(textsOf(results)) })
	}
	return after("return ", f.assignList(results, f.exprs(s.Results), s.Pos()))
}

func (f *function) jump(s *ast.BranchStmt) code {
	switch {
	case s.Label != nil:
		return fixed(s.Tok.String() + " " + s.Label.Name)
	case s.Tok == token.CONTINUE:
		return fixed(continueMark(f.frame.loop))
	}
	return fixed(s.Tok.String())
}

// continueMark stands for a continue until it is known whether that is in a closure.
func continueMark(loop ast.Stmt) string { return fmt.Sprintf("\x02%d\x02", loop.Pos()) }

func (f *function) ifStmt(s *ast.IfStmt) code {
	init, condition, body := f.header(s.Init), f.exprInOrder(s.Cond), f.statements(s.Body.List, s.Body, false)
	otherwise := fixed("}")
	if s.Else != nil {
		otherwise = after(f.line(s.Body.Rbrace)+"} else ", f.stmt(s.Else))
	}
	return func() string { return "if " + init() + condition.text() + " {\n" + body() + otherwise() }
}

func (f *function) switchStmt(s *ast.SwitchStmt) code {
	init := f.header(s.Init)
	var tag value
	var subject operand // the tag, as each case sees it
	if s.Tag != nil {
		tag = f.exprInOrder(s.Tag)
		subject.value = tag.as(fixed(f.temporary("tag", -1)))
	}
	var compared []value
	spelledOut := func() bool { return s.Tag != nil && (tag.active() || slices.ContainsFunc(compared, value.active)) }
	var clauses []code
	for _, clause := range s.Body.List {
		clause := clause.(*ast.CaseClause)
		var values []value
		var tests []code
		for _, e := range clause.List {
			v := f.exprInOrder(e)
			values, compared = append(values, v), append(compared, v)
			if s.Tag != nil {
				tests = append(tests, f.equality(subject, operand{v, e}, token.EQL, e.Pos()))
			}
		}
		body := f.statements(clause.Body, clause, false)
		clauses = append(clauses, func() string {
			if spelledOut() {
				return f.caseLine(clause, printAll(tests)) + body()
			}
			return f.caseLine(clause, printAll(textsOf(values))) + body()
		})
	}
	return func() string {
		head := init()
		switch {
		case spelledOut() && head != "":
			return "switch " + head + "{\ndefault:\nswitch " + subject.text() + " := " + tag.text() + "; {\n" + strings.Join(printAll(clauses), "") + "}\n}"
		case spelledOut():
			head = subject.text() + " := " + tag.text() + ";"
		case s.Tag != nil:
			head += tag.text()
		}
		return "switch " + head + " {\n" + strings.Join(printAll(clauses), "") + "}"
	}
}

func (f *function) selectStmt(s *ast.SelectStmt) code {
	var clauses []code
	for _, clause := range s.Body.List {
		clause := clause.(*ast.CommClause)
		head := fixed("default")
		if clause.Comm != nil {
			head = after("case ", f.stmt(clause.Comm))
		}
		body := f.statements(clause.Body, clause, false)
		clauses = append(clauses, func() string { return f.line(clause.Pos()) + head() + ":\n" + body() })
	}
	return func() string { return "select {\n" + strings.Join(printAll(clauses), "") + "}" }
}

func (f *function) caseLine(clause *ast.CaseClause, list []string) string {
	if clause.List == nil {
		return f.line(clause.Pos()) + "default:\n"
	}
	return f.line(clause.Pos()) + "case " + strings.Join(list, ", ") + ":\n"
}

func (f *function) loop(s ast.Stmt) code {
	frame := f.frame
	outer := frame.loop
	frame.loop = s
	defer func() { frame.loop = outer }()

	var text code
	switch s := s.(type) {
	case *ast.ForStmt:
		text = f.forStmt(s)
	case *ast.RangeStmt:
		text = f.rangeStmt(s)
	}
	return func() string {
		loop, decisions := f.collect(text)
		f.current.decisions = append(f.current.decisions, reclassed(decisions, repeated)...)
		return strings.ReplaceAll(loop, continueMark(s), "continue")
	}
}

func (f *function) forStmt(s *ast.ForStmt) code {
	init, condition, post := f.header(s.Init), fixed(""), fixed("")
	if s.Cond != nil {
		condition = f.exprInOrder(s.Cond).text
	}
	if s.Post != nil {
		post = f.inOrder(s.Post, false)
	}
	body := f.block(s.Body)
	return func() string {
		return "for " + strings.TrimSuffix(init(), "; ") + "; " + condition() + "; " + post() + " " + body()
	}
}

func (f *function) rangeStmt(s *ast.RangeStmt) code {
	x := f.exprInOrder(s.X)
	var targets, names, converted []code
	var declared []*types.Var
	yielded := f.yielded(x, s.Pos())
	for i, e := range []ast.Expr{s.Key, s.Value} {
		if e == nil {
			break
		}
		target, name := f.target(e), fixed(f.temporary([]string{"key", "element"}[i], -1))
		if target.typ == nil {
			name = target.text
		} else if id, ok := e.(*ast.Ident); ok && s.Tok == token.DEFINE {
			declared = append(declared, f.info.Defs[id].(*types.Var))
		}
		targets, names = append(targets, target.text), append(names, name)
		converted = append(converted, f.assign(target, yielded[i].as(name), e.Pos()))
	}
	body := f.statements(s.Body.List, s.Body, false)
	return func() string {
		if len(targets) == 0 {
			return "for range " + x.text() + " {\n" + body() + "}"
		}
		left, variables, right := printAll(targets), printAll(names), printAll(converted)
		if slices.Equal(variables, right) {
			return fmt.Sprintf("for %s %s range %s {\n%s}", strings.Join(left, ", "), s.Tok, x.text(), body())
		}
		var prologue string
		for i := range left {
			if left[i] != "_" {
				prologue += fmt.Sprintf("%s %s %s\n", left[i], s.Tok, right[i])
			}
		}
		return fmt.Sprintf("for %s := range %s {\n%s}", strings.Join(variables, ", "), x.text(), f.prefixed(prologue, declared, s.Body, s.Body.List, body()))
	}
}

// yielded returns the key and the element of a range over x.
func (f *function) yielded(x value, pos token.Pos) []value {
	integer := value{typ: types.Typ[types.Int]}
	switch t := pointee(x.typ).Underlying().(type) {
	case *types.Signature:
		return f.funcSlots(f.part(x, 0))
	case *types.Chan:
		return []value{f.receive(x, pos)}
	case *types.Map:
		key := f.fresh(t.Key())
		f.outside(key.bit, pos, "the key of a map")
		return []value{key, f.element(x)}
	case *types.Basic:
		return []value{integer, integer}
	}
	return []value{integer, f.element(f.autoDereference(x))}
}

// prefixed puts declarations of vars before the text of a list of statements, which are in node.
func (f *function) prefixed(prologue string, vars []*types.Var, node ast.Node, list []ast.Stmt, text string) string {
	redeclared := false
	for _, v := range vars {
		prologue += f.keepUsed(v, node)
		redeclared = redeclared || slices.ContainsFunc(f.declaredBy(list), func(id *ast.Ident) bool { return id.Name == v.Name() && f.info.Defs[id] != nil })
	}
	if redeclared {
		text = "{\n" + text + "}\n"
	}
	return prologue + text
}

// keepUsed returns the statement _ = v if node does not read v. Go would otherwise reject
// the copy of v that the twin declares, as unused.
func (f *function) keepUsed(v *types.Var, node ast.Node) string {
	if f.usage.reads(node, v) {
		return ""
	}
	return "_ = " + local(v.Name()) + "\n"
}

// declaredBy returns the names that the statements of a list declare, or assign with :=.
func (f *function) declaredBy(list []ast.Stmt) (names []*ast.Ident) {
	for _, s := range list {
		switch s := s.(type) {
		case *ast.AssignStmt:
			for _, e := range s.Lhs {
				if s.Tok == token.DEFINE {
					names = append(names, e.(*ast.Ident))
				}
			}
		case *ast.DeclStmt:
			for _, spec := range s.Decl.(*ast.GenDecl).Specs {
				if spec, ok := spec.(*ast.ValueSpec); ok {
					names = append(names, spec.Names...)
				}
			}
		}
	}
	return names
}
