package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// effects says what some code changes outside itself. It depends only on the source.
type effects struct {
	unknown bool // it may do anything
	varies  bool // it ranges over a map, so two runs may differ
	writes  []effect

	inputs []extent // of a function: how it writes through the receiver and each parameter
}

// An effect is an assignment to a target, or a call that writes to what the target refers to.
type effect struct {
	target  ast.Expr
	through extent
}

// An extent says which elements of a slice a call may write. Each takes in those before
// it. Of a pointer or a map, it only says whether anything is written.
type extent int

const (
	untouched  extent = iota
	fromStart         // s[2], or s[i] in a loop over i: likely most of the slice
	atOffset          // s[3*k+i]: perhaps a small part of a long slice
	pastLength        // append(s, v) or s[:n], which can reach up to the capacity
)

var anything = &effects{unknown: true}

// extentAt returns how a call writes through its input number i. Variadic ones count as one.
func (e *effects) extentAt(i int) extent {
	switch {
	case e.unknown:
		return pastLength
	case len(e.inputs) == 0:
		return untouched
	}
	return e.inputs[min(i, len(e.inputs)-1)]
}

func (e *effects) mayWrite(input int) bool { return e.extentAt(input) != untouched }

// harmless reports whether evaluating e changes nothing.
func (f *function) harmless(e ast.Expr) bool {
	found := f.effectsOf(f.info, f.usage, e)
	return !found.unknown && len(found.writes) == 0
}

// effectsOfFunc returns the effects of a call of fn, in terms of its inputs.
func (p *program) effectsOfFunc(fn *types.Func) *effects {
	fn = fn.Origin()
	if knownPure(fn) {
		return new(effects)
	}
	c := callee{obj: fn, receiver: fn.Signature().Recv(), sig: fn.Signature()}
	if !p.hasBody(c) {
		return anything
	}
	src := p.source(fn)
	return p.summary(src.pkg.TypesInfo, p.usageOf(src.pkg.TypesInfo, src.node), src.node, c)
}

// summary is effectsOfFunc for a declaration or a literal. Recursion may do anything.
func (p *program) summary(info *types.Info, u *usage, node ast.Node, c callee) *effects {
	if known := p.effects[node]; known != nil {
		return known
	}
	p.effects[node] = anything
	inputs := c.slots()[:c.inputs()]
	found := p.effectsOf(info, u, node)
	summary := &effects{unknown: found.unknown, varies: found.varies, inputs: make([]extent, len(inputs))}
	for _, w := range found.writes {
		v, references := w.root(info)
		if i := slices.Index(inputs, v); i >= 0 && references == 1 && isReference(v.Type()) && u.keepsItsMemory(v, true) {
			summary.inputs[i] = max(summary.inputs[i], u.extentOf(w, v))
		} else {
			summary.unknown = true
		}
	}
	p.effects[node] = summary
	return summary
}

// extentOf returns the part of the parameter v that w writes.
func (u *usage) extentOf(w effect, v *types.Var) extent {
	if slices.ContainsFunc(u.values[v], func(e ast.Expr) bool { return e.Pos() != v.Pos() && !allocates(u.info, e) }) {
		return pastLength // v is resliced or appended to
	}
	found := max(w.through, fromStart)
	for n := range ast.Preorder(w.target) {
		switch e := n.(type) {
		case *ast.SliceExpr:
			if e.High != nil {
				return pastLength
			}
			found = max(found, atOffset)
		case *ast.IndexExpr:
			if u.info.Types[e.Index].Value == nil && !u.counts(e.Index) {
				found = max(found, atOffset)
			}
		}
	}
	return found
}

// counts reports whether e is a variable that steps, as by a range or by ++.
func (u *usage) counts(e ast.Expr) bool {
	id, _ := e.(*ast.Ident)
	v, _ := u.info.Uses[id].(*types.Var)
	return slices.Contains(u.values[v], nil)
}

// root is rootOf for the memory that w changes.
func (w effect) root(info *types.Info) (*types.Var, int) {
	target := ast.Unparen(w.target)
	if address, ok := target.(*ast.UnaryExpr); ok && address.Op == token.AND {
		return rootOf(info, address.X)
	}
	v, references := rootOf(info, target)
	sliced, ok := target.(*ast.SliceExpr)
	if ofArray := ok && is[*types.Array](info.TypeOf(sliced.X)); w.through != untouched && !ofArray {
		references++
	}
	return v, references
}

// effectsOf returns what n changes, apart from what it declares or allocates itself.
func (p *program) effectsOf(info *types.Info, u *usage, n ast.Node) *effects {
	found := new(effects)
	add := func(w effect) {
		v, references := w.root(info)
		own := v != nil && within(n, v.Pos()) &&
			(references == 0 || references == 1 && isReference(v.Type()) && u.keepsItsMemory(v, false))
		if !own && (w.through == untouched || !allocates(info, w.target)) {
			found.writes = append(found.writes, w)
		}
	}
	inspect(n, func(inner ast.Node) bool {
		for target := range assignments(inner) {
			add(effect{target: target})
		}
		switch inner := inner.(type) {
		case *ast.GoStmt, *ast.DeferStmt, *ast.SendStmt, *ast.SelectStmt:
			found.unknown = true
		case *ast.UnaryExpr:
			found.unknown = found.unknown || inner.Op == token.ARROW
		case *ast.RangeStmt:
			t := info.TypeOf(inner.X)
			found.unknown = found.unknown || t == nil || is[*types.Signature](t) || is[*types.Chan](t)
			found.varies = found.varies || t != nil && is[*types.Map](t)
		case *ast.CallExpr:
			called, arguments := p.effectsOfCall(info, u, inner)
			found.unknown, found.varies = found.unknown || called.unknown, found.varies || called.varies
			for i, argument := range arguments {
				if !called.unknown && called.mayWrite(i) {
					add(effect{argument, called.extentAt(i)})
				}
			}
		}
		return !found.unknown
	})
	return found
}

// effectsOfCall also returns the inputs of the call.
func (p *program) effectsOfCall(info *types.Info, u *usage, e *ast.CallExpr) (*effects, []ast.Expr) {
	switch name := builtinName(info, e); {
	case name == "append":
		return &effects{inputs: []extent{pastLength, untouched}}, e.Args
	case name == "copy" || name == "clear" || name == "delete":
		return &effects{inputs: []extent{fromStart, untouched}}, e.Args
	case name == "print" || name == "println" || name == "close" || name == "recover":
		return anything, nil
	case name != "" || info.Types[e.Fun].IsType():
		return new(effects), nil
	}
	lit, _ := ast.Unparen(e.Fun).(*ast.FuncLit)
	name, receiver := calledName(info, e)
	switch obj := info.Uses[name].(type) {
	case *types.Func:
		called := p.effectsOfFunc(obj)
		if receiver == nil {
			return called, e.Args
		}
		if s := info.Selections[asSelector(e.Fun)]; len(s.Index()) > 1 && called.mayWrite(0) {
			return anything, nil
		} else if hasPointerReceiver(obj) && !is[*types.Pointer](s.Recv()) {
			receiver = &ast.UnaryExpr{Op: token.AND, X: receiver}
		}
		return called, append([]ast.Expr{receiver}, e.Args...)
	case *types.Var:
		lit = u.literal(obj)
	}
	if lit == nil {
		return anything, nil
	}
	return p.summary(info, u, lit, callee{sig: info.TypeOf(lit).(*types.Signature)}), e.Args
}

func builtinName(info *types.Info, e *ast.CallExpr) string {
	name, _ := calledName(info, e)
	if builtin, ok := info.Uses[name].(*types.Builtin); ok {
		return builtin.Name()
	}
	return ""
}

// keepsItsMemory reports whether the reference v only ever refers to memory that
// is allocated for it, or, if that is allowed, to what its caller has passed.
func (u *usage) keepsItsMemory(v *types.Var, orPassed bool) bool {
	if u.addressed[v] || len(u.values[v]) == 0 && v.Kind() != types.LocalVar && v.Kind() != types.ResultVar {
		return false
	}
	return !slices.ContainsFunc(u.values[v], func(e ast.Expr) bool {
		if call, ok := e.(*ast.CallExpr); ok && builtinName(u.info, call) == "append" {
			e = call.Args[0]
		}
		if sliced, ok := e.(*ast.SliceExpr); ok {
			e = sliced.X
		}
		id, _ := e.(*ast.Ident)
		same := u.info.Uses[id] == v || orPassed && u.info.Defs[id] == v
		return !same && !allocates(u.info, e)
	})
}

// allocates reports whether e refers to new memory, or to none.
func allocates(info *types.Info, e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.Ident:
		return info.Types[e].IsNil()
	case *ast.UnaryExpr:
		_, isLiteral := ast.Unparen(e.X).(*ast.CompositeLit)
		return isLiteral
	case *ast.CallExpr:
		if info.Types[e.Fun].IsType() || builtinName(info, e) == "append" {
			return allocates(info, e.Args[0])
		}
		name, _ := calledName(info, e)
		obj := info.Uses[name]
		return obj != nil && slices.Contains([]string{"make", "new", "slices.Clone"}, fullName(obj))
	}
	return false
}
