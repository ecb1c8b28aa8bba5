package trace

import (
	"fmt"
	"strings"

	"github.com/ad/ad/internal/graph"
)

// Listing returns the graph as text for people, a node on each line.
func (t *Trace) Listing() string {
	var b strings.Builder
	for r := range t.Len() {
		fmt.Fprintf(&b, "n%d = %s\n", r, t.expression(r))
	}
	return b.String()
}

func (t *Trace) expression(r graph.Ref) string {
	n := t.At(r)
	switch n.Kind {
	case graph.Const:
		return fmt.Sprint(n.Value())
	case graph.Elem:
		return fmt.Sprintf("n%d[%d]", n.Args[0], n.Index())
	case graph.Take:
		return fmt.Sprintf("n%d[n%d]", n.Args[0], n.Args[1])
	case graph.Guard:
		return "first failure of" + names(n.Operands())
	case graph.Prim:
		return n.Op.String() + names(n.Operands())
	}
	switch b := t.Block(r); {
	case b.Call != nil:
		return fmt.Sprintf("call %q of%s", b.Call.Name, names(b.Operands))
	case b.Routine != nil:
		return fmt.Sprintf("routine %q of%s", b.Routine.Name, names(b.Operands))
	case len(b.Operands) > 0:
		return "array of" + names(b.Operands)
	default:
		return "array " + t.Program.BufferName(b.Buf)
	}
}

func names(refs []graph.Ref) string {
	var b strings.Builder
	for _, r := range refs {
		fmt.Fprint(&b, " n", r)
	}
	return b.String()
}
