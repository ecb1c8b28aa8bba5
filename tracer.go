package ad

import (
	"runtime"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A tracer is the part of a recorder that builds a graph. The id of a traced
// Var is its node.
type tracer struct {
	*trace.Trace // nil once the trace has ended
	maxNodes     int32
	pure         bool      // the body of a compound operation: no guards, no data
	guardSites   []uintptr // by guard, the call that made it
	debug        *debugLog
}

// traceNodeBytes is about what a node costs at the peak of compiling.
const traceNodeBytes = 128

func newTracer(maxBytes int64) *recorder {
	return &recorder{trace: &tracer{Trace: new(trace.Trace), maxNodes: int32(min(maxBytes/traceNodeBytes, 1<<30))}}
}

func (t *tracer) ended() bool { return t.Trace == nil }

// end makes the trace's variables stale. One that is kept holds no graph alive.
func (t *tracer) end() { t.Trace, t.debug = nil, nil }

// ref returns the node of a, and panics unless that is a constant or a variable
// of this trace.
func (r *recorder) ref(op string, a Var) graph.Ref {
	switch {
	case r.trace.ended() && a.r == nil:
		panic(r.misuse(op, Var{r: r}))
	case a.r == nil:
		return r.trace.Const(a.v)
	case a.r != r || r.trace.ended():
		panic(r.misuse(op, a))
	}
	return graph.Ref(a.id)
}

// traced returns the variable for a node with the value z.
func (r *recorder) traced(op string, ref graph.Ref, z float64) Var {
	t := r.trace
	if t.Len() > t.maxNodes {
		panic(fault.New(op, ErrTapeFull, "the trace has more than %d operations and constants", t.maxNodes))
	}
	if t.debug != nil {
		t.debug.note(t, ref, z)
	}
	return Var{v: z, r: r, id: uint64(ref)}
}

// record adds op(args), whose value is z.
func (r *recorder) record(op prims.Op, args [3]Var, z float64) Var {
	var refs [3]graph.Ref
	name := op.String()
	for i := range op.Arity() {
		refs[i] = r.ref(name, args[i])
	}
	return r.traced(name, r.trace.Record(op, refs), z)
}

// array adds a buffer with the given contents, and returns its elements in vars.
func (r *recorder) array(op string, b loop.Buffer, values []float64, vars []Var) loop.BufferID {
	b.Role, b.Len = loop.Input, len(values)
	buf := r.trace.Program.NewBuffer(b)
	block := r.trace.Array(buf)
	for i, v := range values {
		vars[i] = r.traced(op, r.trace.Elem(block, i), v)
	}
	return buf
}

// guard requires op(args) to come out in a replay as it has now. The user's
// code is the caller of a method that is depth+1 calls above the caller of guard.
func (r *recorder) guard(op prims.Op, args [3]Var, outcome bool, depth int) {
	cond := r.record(op, args, 0)
	var site [1]uintptr
	runtime.Callers(4+depth, site[:])
	if r.trace.pure {
		file, line := position(site[0])
		panic(fault.New("NewCompound", ErrTrace, "the body branches on a variable at %s:%d; use Where", file, line))
	}
	if r.trace.debug == nil {
		r.trace.Guard(graph.Ref(cond.id), outcome)
		r.trace.guardSites = append(r.trace.guardSites, site[0])
	}
}

// guardValue requires a to have its present value, which can steer anything.
func (r *recorder) guardValue(a Var) {
	r.ref("Value", a)
	if a.v == 0 {
		a = a.Recip() // the sign of zero counts too
	}
	if a.v != a.v {
		r.guard(prims.Equal, [3]Var{a, a}, false, 1)
	} else {
		r.guard(prims.Equal, [3]Var{a, Const(a.v)}, true, 1)
	}
}

func position(pc uintptr) (file string, line int) {
	frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	return frame.File, frame.Line
}
