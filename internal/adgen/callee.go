package adgen

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// A callee is a function or a method with its type arguments. A constant or a
// variable of a package counts as a function of nothing.
//
// Its slots are the receiver, the parameters and the results, in that order.
type callee struct {
	obj           types.Object
	typeArguments []types.Type
	receiver      *types.Var
	sig           *types.Signature // without the receiver
}

func newCallee(fn *types.Func, typeArguments []types.Type) callee {
	fn = fn.Origin()
	s := instantiate(fn, typeArguments)
	c := callee{obj: fn, typeArguments: typeArguments, sig: s.apply(fn.Signature()).(*types.Signature)}
	if r := fn.Signature().Recv(); r != nil {
		c.receiver = types.NewParam(r.Pos(), r.Pkg(), r.Name(), s.apply(r.Type()))
	}
	return c
}

// interfaceMethod returns method m of the interface t.
func interfaceMethod(t types.Type, m *types.Func) callee {
	return callee{obj: m, typeArguments: []types.Type{t}, receiver: types.NewParam(0, nil, "v", t), sig: m.Signature()}
}

func declaration(obj types.Object) callee {
	result := types.NewTuple(types.NewParam(obj.Pos(), nil, "", obj.Type()))
	return callee{obj: obj, sig: types.NewSignatureType(nil, nil, nil, nil, result, false)}
}

func (c callee) slots() []*types.Var {
	var all []*types.Var
	if c.receiver != nil {
		all = append(all, c.receiver)
	}
	return slices.AppendSeq(slices.AppendSeq(all, c.sig.Params().Variables()), c.sig.Results().Variables())
}

// inputs counts the slots that are not results.
func (c callee) inputs() int { return len(c.slots()) - c.sig.Results().Len() }

// dynamic reports whether c is a method of an interface.
func (c callee) dynamic() bool { return c.receiver != nil && types.IsInterface(c.receiver.Type()) }

// receiverType returns the named type that fn is a method of, or nil.
func receiverType(fn *types.Func) *types.Named {
	r := fn.Signature().Recv()
	if r == nil {
		return nil
	}
	named, _ := types.Unalias(pointee(r.Type())).(*types.Named)
	return named
}

// handName returns the name of a function by which the user can give the twin of c.
func (p *program) handName(c callee) string {
	first, rest, _ := strings.Cut(p.titleOf(c.obj), ".")
	return first + camel(rest) + "AD"
}

// handWritten returns the twin of c that a person has written, or nil. It is beside
// the original with AD after the name, or it has its handName in the user's package.
func (p *program) handWritten(c callee) *types.Func {
	if twin := p.existingTwin(c); twin != nil && !p.source(twin.Origin()).generated() {
		return twin
	}
	return nil
}

// existingTwin is handWritten that also finds a twin in another file of adgen's.
func (p *program) existingTwin(c callee) *types.Func {
	if _, isFunc := c.obj.(*types.Func); !isFunc || c.obj.Pkg() == nil {
		return nil
	}
	beside := c.obj.Pkg().Scope().Lookup(c.obj.Name() + "AD")
	if c.receiver != nil {
		var path []int
		beside, path, _ = types.LookupFieldOrMethod(c.receiver.Type(), true, c.obj.Pkg(), c.obj.Name()+"AD")
		if len(path) > 1 {
			beside = nil // it is the twin of an embedded type's method, which c hides
		}
	}
	for _, obj := range []types.Object{p.own.Types.Scope().Lookup(p.handName(c)), beside} {
		if fn, ok := obj.(*types.Func); ok && p.visible(fn) {
			return fn
		}
	}
	return nil
}

// handTemplate returns a template that calls twin. A slot of twin is active if
// its type is not that of the same slot of c.
func (g *generator) handTemplate(c callee, twin *types.Func) (template, error) {
	slots := callee{receiver: twin.Signature().Recv(), sig: twin.Signature()}.slots()
	if len(slots) != len(c.slots()) || twin.Signature().Results().Len() != c.sig.Results().Len() {
		return template{}, fmt.Errorf("%s has the name of a twin of %s, but other parameters or results; change or rename it", g.titleOf(twin), g.titleOf(c.obj))
	}
	t := template{name: g.titleOf(twin), byHand: true}
	for i, v := range c.slots() {
		isReceiver := i == 0 && twin.Signature().Recv() != nil
		t.active = append(t.active, !isReceiver && !types.Identical(v.Type(), slots[i].Type()))
	}
	t.call = func(arguments []string) string {
		for i, v := range c.slots() {
			g.spell(v.Type(), t.active[i]) // the twin may mention types that are yet to be declared
		}
		if twin.Signature().Recv() != nil {
			return methodCall(twin.Name(), arguments)
		}
		return call(g.qualified(twin.Pkg(), twin.Name()), arguments)
	}
	return t, nil
}

// A template is a twin that adgen does not write.
type template struct {
	name   string
	byHand bool   // every float of an active slot is active
	active []bool // by slot
	call   func(arguments []string) string
}

// knownTemplate returns the template of a known function that text gives.
func (g *generator) knownTemplate(c callee, text string) template {
	t := template{name: text}
	for i, v := range c.slots() {
		active := strings.Contains(text, fmt.Sprint("$", i)) || i >= c.inputs() && holdsFloats(v.Type())
		t.active = append(t.active, active && g.form(v.Type()).capable)
	}
	t.call = func(arguments []string) string {
		if last := c.inputs() - 1; c.sig.Variadic() {
			arguments = append(arguments[:last:last], strings.Join(arguments[last:], ", "))
		}
		return g.expand(text, arguments...)
	}
	return t
}

func call(function string, arguments []string) string {
	return function + "(" + strings.ReplaceAll(strings.Join(arguments, ", "), ", \n", ",\n") + ")"
}

// methodCall calls a method of the first argument, whose address Go takes by itself.
func methodCall(name string, arguments []string) string {
	receiver := arguments[0]
	if rest, ok := strings.CutPrefix(receiver, "&"); ok && !strings.HasSuffix(rest, "}") {
		receiver = rest
	}
	return call(primary(receiver)+"."+name, arguments[1:])
}
