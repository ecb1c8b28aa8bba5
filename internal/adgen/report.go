package adgen

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// A Note says something about a line of the source.
type Note struct {
	At    token.Position
	Text  string
	Calls []string // how a named function comes to the line, from the line outwards
}

func (n Note) String() string {
	return strings.Join(append([]string{fmt.Sprintf("%s: %s", n.At, n.Text)}, n.Calls...), "\n\t")
}

// A Refusal lists every place that cannot be translated.
type Refusal []Note

func (r Refusal) Error() string {
	lines := make([]string, len(r))
	for i, n := range r {
		lines[i] = n.String()
	}
	return strings.Join(lines, "\n")
}

// A place is a position in one form of a function.
type place struct {
	in  *function
	pos token.Pos
}

func (f *function) at(pos token.Pos) place { return place{f, pos} }

// note describes p. A place in a stand-in is put down to the call of it.
func (p place) note(text string) Note {
	for p.in.pkg == p.in.standIns {
		p = p.in.callers[p.in]
	}
	n := Note{At: p.in.position(p.in.pkg, p.pos), Text: text}
	for f := p.in; f != nil; f = f.callers[f].in {
		line := "in " + f.title()
		if call := f.callers[f]; call.in != nil {
			line += fmt.Sprintf(", called at %s", call.in.position(call.in.pkg, call.pos))
		}
		if f.pkg != f.standIns {
			n.Calls = append(n.Calls, line)
		}
	}
	return n
}

// refuse reports that p cannot be translated while the culprits are active. If
// one is active only so that an if could be merged, the if keeps its guard instead.
func (p place) refuse(text string, culprits ...*bit) {
	g := p.in.generator
	for _, b := range culprits {
		if c := b.mergeChoice(); c != (choice{}) {
			g.choose(c)
			return
		}
	}
	g.refusals = append(g.refusals, p.note(text))
}

// tidy sorts notes, and keeps one of those that say the same of the same line.
func tidy(notes []Note) []Note {
	order := func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.At.Filename, b.At.Filename), a.At.Line-b.At.Line, cmp.Compare(a.Text, b.Text))
	}
	slices.SortStableFunc(notes, order)
	return slices.CompactFunc(notes, func(a, b Note) bool { return order(a, b) == 0 })
}

// typeName names t in a message.
func typeName(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// shortName returns Func or Type.Method.
func shortName(obj types.Object) string {
	if fn, ok := obj.(*types.Func); ok && receiverType(fn) != nil {
		return receiverType(fn).Obj().Name() + "." + fn.Name()
	}
	return obj.Name()
}

// titleOf names obj in a message, as the user's package would.
func (p *program) titleOf(obj types.Object) string {
	if name, ok := strings.CutPrefix(obj.Name(), cgoPrefix); ok {
		return "C." + name
	}
	if obj.Pkg() == nil || obj.Pkg() == p.own.Types || obj.Pkg() == p.standIns.Types {
		return shortName(obj)
	}
	return obj.Pkg().Name() + "." + shortName(obj)
}

func (f *function) title() string { return f.titleOf(f.obj) }
