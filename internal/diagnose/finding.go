package diagnose

import "github.com/ad/ad/internal/graph"

// A Finding is an operation to blame.
type Finding struct {
	Op       string    // the name of a primitive, a routine or a user's operation
	Operands []float64 // their values, unless they are arrays
	File     string    // where the user's code calls the library
	Line     int
	Called   string // what it calls there, such as "Norm"
}

// blame describes node r.
func (l *Log) blame(r graph.Ref) Finding {
	f := Finding{Op: l.name(r), Called: l.origins[r].callee.Function()}
	for _, a := range l.operands(r) {
		f.Operands = append(f.Operands, l.values[a])
	}
	f.File, f.Line = l.origins[r].site.Position()
	return f
}

func (l *Log) name(r graph.Ref) string {
	switch n, a := l.g.At(r), l.arrays[r]; {
	case n.Kind == graph.Prim:
		return n.Op.String()
	case n.Kind == graph.Const:
		return "constant"
	case r == inputBlock || l.isInput(r):
		return "input"
	case a != nil && a.routine != nil:
		return a.routine.Name
	case a != nil:
		return "TensorOf"
	}
	if _, _, ok := l.element(r); ok {
		return "At"
	}
	return l.calls[r].name
}
