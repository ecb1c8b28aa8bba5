package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

// neverChanges reports whether a package's variable, and all that it refers to,
// is sure to stay as its declaration leaves it. A copy of the declaration can then
// stand for it.
func (p *program) neverChanges(v *types.Var) bool {
	src := p.source(v)
	spec, ok := src.node.(*ast.ValueSpec)
	if !ok || len(spec.Values) > 0 && len(spec.Values) != len(spec.Names) || strings.HasPrefix(v.Name(), "_C") {
		return false
	}
	if info := src.pkg.TypesInfo; p.effectsOf(info, p.usageOf(info, spec), spec).unknown {
		return false // a second evaluation may give another value, as of a random draw
	}
	if v.Exported() && v.Pkg().Name() != "main" && p.visible(v) {
		return false // any importer may assign it
	}
	return !slices.ContainsFunc(src.pkg.Syntax, func(file *ast.File) bool { return p.mayChange(v, source{src.pkg, file, file}) })
}

// mayWriteThrough reports whether fn may write through an input, of which a receiver is the first.
func (p *program) mayWriteThrough(fn *types.Func, input int) bool {
	c := callee{obj: fn.Origin(), receiver: fn.Origin().Signature().Recv(), sig: fn.Origin().Signature()}
	return p.effectsOfFunc(fn).mayWrite(input) && (!p.hasBody(c) || p.mayChange(c.slots()[input], p.source(c.obj)))
}

// mayChange reports whether the code of src may write to v or through it.
func (p *program) mayChange(v *types.Var, src source) bool {
	info := src.pkg.TypesInfo
	u := p.usageOf(info, src.node)
	if u.changed[v] || !u.names[v.Name()] {
		return u.changed[v]
	}
	for use := range inspector.New([]*ast.File{src.file}).Root().Preorder((*ast.Ident)(nil)) {
		if id := use.Node().(*ast.Ident); info.Uses[id] == v && within(src.node, id.Pos()) && !p.onlyReads(u, use) {
			return true
		}
	}
	return false
}

// onlyReads reports whether a use of a variable, which is not the target of an
// assignment, lets nothing write to it or through it.
func (p *program) onlyReads(u *usage, use inspector.Cursor) bool {
	info := u.info
	for selectsFrom(info, use.Parent().Node(), use.Node()) {
		use = use.Parent()
	}
	e := use.Node().(ast.Expr)
	parent := use.Parent()
	_, isReceiver := parent.Node().(*ast.SelectorExpr)
	if t := info.TypeOf(e); t == nil || !isReceiver && !isWritable(t) {
		return t != nil
	}
	var function *ast.FuncDecl
	for enclosing := range use.Enclosing((*ast.FuncDecl)(nil)) {
		function = enclosing.Node().(*ast.FuncDecl)
	}
	if isReceiver {
		parent = parent.Parent()
	}
	switch n := parent.Node().(type) {
	case *ast.BinaryExpr:
		return true
	case *ast.RangeStmt:
		if n.Value == nil || !isWritable(info.TypeOf(n.Value)) {
			return true
		}
	case *ast.CallExpr:
		called, inputs := p.effectsOfCall(info, u, n)
		i := max(slices.Index(inputs, e), 0) // a receiver is the first
		if !called.mayWrite(i) && !isWritable(info.TypeOf(n)) {
			return true
		}
	}
	// Otherwise the reference must stay in a function that writes to nothing but its own memory.
	if function == nil {
		return false
	}
	fn, ok := info.Defs[function.Name].(*types.Func)
	if !ok {
		return false
	}
	found := p.effectsOfFunc(fn)
	return !found.unknown && !slices.ContainsFunc(found.inputs, func(e extent) bool { return e != untouched }) &&
		!isWritable(fn.Signature().Results())
}

// selectsFrom reports whether outer is an element, a field, a slice or the address of inner.
func selectsFrom(info *types.Info, outer, inner ast.Node) bool {
	switch e := outer.(type) {
	case *ast.ParenExpr, *ast.StarExpr:
		return true
	case *ast.IndexExpr:
		return e.X == inner
	case *ast.SliceExpr:
		return e.X == inner
	case *ast.UnaryExpr:
		return e.Op == token.AND
	case *ast.SelectorExpr:
		return info.Selections[e] == nil || info.Selections[e].Kind() == types.FieldVal
	}
	return false
}

// isWritable reports whether memory can be written through a value of type t. Funcs and
// errors are taken to have no state.
func isWritable(t types.Type) bool {
	if tuple, ok := t.(*types.Tuple); ok {
		return slices.ContainsFunc(typesOf(tuple), isWritable)
	}
	return t != nil && reaches(t, false, func(t types.Type) bool {
		return isReference(t) && !is[*types.Signature](t) && (!types.IsInterface(t) || isBox(t))
	})
}

// comparedByAddress reports whether v's package could tell it from a copy, as it
// could an error that it looks for.
func (p *program) comparedByAddress(v *types.Var) (found bool) {
	pkg := p.source(v).pkg
	isV := func(e ast.Expr) bool {
		id, _ := e.(*ast.Ident)
		return pkg.TypesInfo.Uses[id] == v
	}
	for _, file := range pkg.Syntax {
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.BinaryExpr:
				found = found || isV(n.X) || isV(n.Y)
			case *ast.CaseClause:
				found = found || slices.ContainsFunc(n.List, isV)
			case *ast.CallExpr:
				found = found || types.ExprString(n.Fun) == "errors.Is" && slices.ContainsFunc(n.Args, isV)
			}
		}
	}
	return found && (types.IsInterface(v.Type()) || is[*types.Pointer](v.Type()))
}
