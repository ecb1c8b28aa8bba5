package adgen

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

const refusalFunc = "a func value from outside the twin meets differentiated values, and adgen cannot tell which function it is; " +
	"store a declared function there rather than a closure, or use an interface, or make it a parameter that is differentiated"

// recognised is assign for a func from outside the twin. Such a func has a twin if
// it turns out to be one of the declared functions that the package uses as values.
func (f *function) recognised(dst, src value, pos token.Pos) code {
	name := f.temporary("f", -1)
	var cases []code
	for _, fn := range f.usedAsValues(dst.typ.Underlying()) {
		s := f.newSite(newCallee(fn, nil), pos)
		twin := f.assign(dst, f.funcValue(s, nil, s.sig), pos)
		cases = append(cases, func() string {
			return "case " + call(f.support("adSameFunc"), []string{name, s.originalName()}) + ":\nreturn " + twin() + "\n"
		})
	}
	return func() string {
		if !dst.active() || src.active() {
			return src.text()
		}
		f.recognising = append(f.recognising, src.bit)
		if len(cases) == 0 {
			f.at(pos).refuse(refusalFunc, dst.bit)
		}
		text := "func(" + name + " " + f.typeOf(src) + ") " + f.typeOf(dst) + " {\nswitch {\ncase " + name + " == nil:\nreturn nil\n"
		for _, c := range cases {
			text += c()
		}
		return text + "}\npanic(\"this func has no twin: declare it, use it in the package, and run adgen again\")\n}(" + src.text() + ")"
	}
}

// activateClosures gives a twin to each closure that could otherwise arrive where only
// declared functions are recognised.
func (g *generator) activateClosures() {
	for _, b := range reachable(g.recognising, func(b *bit) []*bit { return b.from }) {
		if g.closures[b] {
			g.set(b, cause{computed: true})
		}
	}
}

// usedAsValues returns the declared functions of type t that the user's package
// mentions without calling them.
func (p *program) usedAsValues(t types.Type) (found []*types.Func) {
	info := p.own.TypesInfo
	for _, file := range p.own.Syntax {
		if (source{file: file}).generated() {
			continue
		}
		called := make(map[*ast.Ident]bool)
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.CallExpr:
				name, _ := calledName(info, n)
				called[name] = true
			case *ast.Ident:
				fn, ok := info.Uses[n].(*types.Func)
				if ok && !called[n] && fn.Signature().Recv() == nil && types.Identical(fn.Type(), t) && !slices.Contains(found, fn) {
					found = append(found, fn)
				}
			}
		}
	}
	return found
}
