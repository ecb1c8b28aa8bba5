package adgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// A function is one form of a callee: the one with certain slots active.
type function struct {
	*generator
	callee
	source
	key    string
	slots  []value
	isRoot bool
	text   func(name string) string // prints the declaration

	// What follows serves the walk over the source.
	info      *types.Info
	subst     substitution
	usage     *usage
	vars      map[types.Object]*bit
	values    map[ast.Expr]value
	flows     int // counts the assignments so far
	frame     *frame
	inPanic   bool   // the walk is in the argument of panic
	inFormat  bool   // the walk is passing arguments to a function that formats them
	forbidden []code // refusals that hold whatever is active

	// What follows serves the printing.
	hoisted     map[ast.Expr]string         // the variables that hold the results of calls
	temporaries int                         // counts those variables
	postponed   map[*ast.FuncLit][]decision // those of a closure, which are made where it is called
}

// A frame is the declaration or the literal whose body is being walked.
type frame struct {
	node    ast.Node
	results []value // with text, if they have names
	loop    ast.Stmt
}

func (g *generator) key(c callee, active []bool) string {
	key := fmt.Sprint(fullName(c.obj), c.obj.Pos(), active)
	for _, t := range c.typeArguments {
		key += fmt.Sprint(" ", g.typeID(t))
	}
	return key
}

// hasBody reports whether there is Go source to translate for the function c.
func (p *program) hasBody(c callee) bool {
	if p.opaque(c.obj.Pkg()) || strings.HasPrefix(c.obj.Name(), "_C") || slices.Contains(searches, fullName(c.obj)) {
		return false
	}
	decl, ok := p.source(c.obj).node.(*ast.FuncDecl)
	return ok && decl.Body != nil
}

func (g *generator) newFunction(c callee, active []bool) *function {
	f := &function{
		generator: g, callee: c, source: g.source(c.obj), key: g.key(c, active),
		vars: make(map[types.Object]*bit), values: make(map[ast.Expr]value),
		hoisted: make(map[ast.Expr]string), postponed: make(map[*ast.FuncLit][]decision),
	}
	for _, v := range c.slots() {
		f.slots = append(f.slots, g.fresh(v.Type()))
	}
	g.functions[f.key] = f
	return f
}

// build walks the source of f.
func (f *function) build() {
	if f.dynamic() {
		f.pkg, f.text = f.standIns, f.buildDispatch()
		return
	}
	f.info = f.pkg.TypesInfo
	f.usage = f.usageOf(f.info, f.node)
	if refuse := f.unsound(); refuse != nil {
		f.text = func(string) string { refuse(); return "" }
		return
	}
	switch node := f.node.(type) {
	case *ast.ValueSpec:
		f.text = f.buildDeclaration(node)
	case *ast.FuncDecl:
		f.subst = instantiate(f.obj.(*types.Func), f.typeArguments)
		f.text = f.buildFunc(node)
	}
}

// unsound returns a function that reports why the source cannot even be walked, or nil.
func (f *function) unsound() func() {
	if decl, ok := f.node.(*ast.FuncDecl); ok && decl.Body == nil {
		return func() { f.at(decl.Pos()).refuse(f.title() + " cannot be translated: " + f.adviceFor(f.callee)) }
	}
	errs := slices.DeleteFunc(slices.Clone(f.pkg.TypeErrors), func(e types.Error) bool { return !within(f.node, e.Pos) })
	if len(errs) == 0 {
		return nil
	}
	return func() {
		for _, e := range errs {
			f.at(e.Pos).refuse("this does not compile: " + e.Msg)
		}
	}
}

func within(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }

func (f *function) buildFunc(decl *ast.FuncDecl) func(name string) string {
	declared := f.obj.(*types.Func).Signature()
	names, body := f.body(decl, decl.Body, callee{receiver: declared.Recv(), sig: declared}.slots(), f.slots, f.inputs())
	return func(name string) string {
		printAll(f.forbidden)
		f.temporaries = 0
		slots, names, inputs := f.slots, names(), f.inputs()
		head := "func "
		if f.isMethod() {
			if names[0] == "_" {
				names[0] = ""
			}
			head += fmt.Sprintf("(%s %s) ", names[0], f.typeOf(slots[0]))
			slots, names, inputs = slots[1:], names[1:], inputs-1
		}
		head += name + f.signature(slots, inputs, f.sig.Variadic(), names)
		return f.docComment(name, decl) + f.declarationLine(decl.Pos()) + f.joinBody(head, body(), decl.Body)
	}
}

// body translates the body of a declaration or a literal, whose slots are
// declared by vars. It also returns the names to give the slots.
func (f *function) body(node ast.Node, block *ast.BlockStmt, vars []*types.Var, slots []value, inputs int) (names func() []string, body code) {
	outer := f.frame
	f.frame = &frame{node: node}
	defer func() { f.frame = outer }()

	var nameOf []code
	var prologue []code
	for i, v := range vars {
		name, slot := local(v.Name()), slots[i]
		switch {
		case i < inputs && (v.Name() == "" || v.Name() == "_"):
			name = "_"
		case v.Name() == "":
			name = ""
		case v.Name() == "_":
			name = f.temporary("result", i-inputs)
		}
		nameOf = append(nameOf, fixed(name))
		f.vars[v] = slot.bit
		switch {
		case i >= inputs && name != "":
			f.frame.results = append(f.frame.results, slot.as(fixed(name)))
		case i >= inputs:
			f.frame.results = append(f.frame.results, slot.as(nil))
		case f.isRoot && node == f.node && !slot.active() && name != "_":
			// The parameter must stay as it is, but the variable may turn active.
			inner, argument := f.fresh(slot.typ), f.temporary(v.Name()+"Argument", -1)
			f.vars[v] = inner.bit
			converted := f.assign(inner, slot.as(fixed(argument)), v.Pos())
			nameOf[i] = either(inner.bit, fixed(argument), fixed(name))
			prologue = append(prologue, either(inner.bit, func() string {
				return name + " := " + converted() + "\n" + f.keepUsed(v, block)
			}, fixed("")))
		}
	}
	statements := f.statements(block.List, block, true)
	names = func() []string { return printAll(nameOf) }
	return names, func() string { return "{\n" + strings.Join(printAll(prologue), "") + statements() + "}" }
}

// either prints one thing if b is on, and another if not.
func either(b *bit, on, off code) code {
	return func() string {
		if b.active() {
			return on()
		}
		return off()
	}
}

func printAll(list []code) []string {
	texts := make([]string, len(list))
	for i, c := range list {
		texts[i] = c()
	}
	return texts
}

// isMethod reports whether the twin is declared as a method. Only those that the
// user has named are: the others may belong to types of other packages.
func (f *function) isMethod() bool {
	return f.isRoot && f.receiver != nil && len(f.typeArguments) == 0 &&
		(!f.slots[0].active() || hasNamedTwin(pointee(f.receiver.Type())))
}

// require returns the name of f, which it prints if s is the first call. The
// decisions that f leaves unmerged become the caller's.
func (f *function) require(s *site) string {
	if _, printed := f.callers[f]; !printed {
		f.callers[f] = place{}
		if s != nil && !f.isRoot {
			f.callers[f] = s.place
		}
		name := f.chooseName()
		f.names[f.key] = name
		// This stands while f is being printed, for the calls that it makes of itself.
		f.decisions[f] = []decision{{kind: recursion}}
		printed := f.add(&f.twins, f.at(f.obj.Pos()), func() string { return f.text(name) })
		f.decisions[f] = printed.decisions
	}
	if s == nil {
		f.guards = append(f.guards, f.decisions[f]...)
	} else {
		s.in.inherit(f.decisions[f], s.pos)
	}
	return f.names[f.key]
}

func (f *function) chooseName() string {
	switch {
	case f.isMethod():
		return f.obj.Name() + "AD"
	case f.isRoot:
		return f.handName(f.callee)
	}
	name := "ad" + camel(f.title())
	if f.dynamic() {
		name = "ad" + f.typeWords(f.receiver.Type()) + camel(f.obj.Name())
	}
	if active := f.activeNames(); len(active) > 0 {
		return f.reserve(name, name+"By"+camel(active...))
	}
	return f.reserve(name, name+"Plain")
}

// activeNames returns the names of the parameters that are active.
func (f *function) activeNames() (names []string) {
	for i, v := range f.callee.slots()[:f.inputs()] {
		if f.slots[i].active() && v.Name() != "" && v.Name() != "_" {
			names = append(names, v.Name())
		}
	}
	return names
}

func (f *function) docComment(name string, decl *ast.FuncDecl) string {
	what := "the twin of " + f.title()
	switch names := f.activeNames(); {
	case f.pkg == f.standIns:
		return ""
	case len(names) > 0:
		what += ", differentiated by " + strings.Join(names, ", ")
	case !slices.ContainsFunc(f.slots, value.active):
		what = "a copy of " + f.title()
	}
	doc := fmt.Sprintf("// %s is %s.\n%s", name, what, f.credit(f.obj))
	if original := strings.TrimSpace(decl.Doc.Text()); original != "" {
		doc += "//\n// " + strings.ReplaceAll(original, "\n", "\n// ") + "\n"
	}
	return strings.ReplaceAll(doc, "// \t", "//\t")
}
