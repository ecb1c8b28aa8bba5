package diagnose

import (
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/ad/ad/internal/graph"
)

// A Finding is an operation to blame.
type Finding struct {
	Op       string    // the name of a primitive, a routine or a user's operation
	Operands []float64 // their values, unless they are arrays
	File     string    // where the user's code calls the library
	Line     int
	Called   string // what it calls there, such as "Norm"
}

// A stack is deep enough to reach the user's code through several nests.
type stack [32]uintptr

// stack returns the present call stack. Equal ones share their memory.
func (l *Log) stack() *stack {
	var s stack
	runtime.Callers(3, s[:])
	if l.distinct[s] == nil {
		l.distinct[s] = new(s)
	}
	return l.distinct[s]
}

// blame describes node r.
func (l *Log) blame(r graph.Ref) Finding {
	f := Finding{Op: l.name(r)}
	for _, a := range l.operands(r) {
		f.Operands = append(f.Operands, l.values[a])
	}
	for frames, more := runtime.CallersFrames(l.stacks[r][:]), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !inLibrary(frame) {
			f.File, f.Line = frame.File, frame.Line
			break
		}
		f.Called = frame.Function[strings.LastIndex(frame.Function, ".")+1:]
	}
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

var module, _, _ = strings.Cut(reflect.TypeFor[Log]().PkgPath(), "/internal/")

// inLibrary reports whether a frame belongs to a package that records operations for its caller.
func inLibrary(frame runtime.Frame) bool {
	within := func(part string) bool { return strings.HasPrefix(frame.Function, module+part) }
	return slices.ContainsFunc([]string{".", "/prims.", "/linalg.", "/internal/"}, within) && !strings.HasSuffix(frame.File, "_test.go")
}
