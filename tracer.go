package ad

import (
	"cmp"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/diagnose"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A tracer is the part of a recorder that builds a graph. The slot of a
// traced Var is its node.
type tracer struct {
	*trace.Trace // nil once the trace has ended
	maxNodes     int32
	maxBytes     int64
	pure         bool            // the body of a compound operation: no guards, no data
	guardSites   []callsite.Site // by guard, the call that made it
	debug        *diagnose.Log   // observes the trace of a check, which is never compiled
	spells       bool            // see mustSpell
	roots        rootNotes

	// An abstract trace stands for many runs, so it has no values to branch on.
	abstract bool
	op       string // what it is for
	lifts    bool   // it is the body of a combinator
	captures

	constants map[constantKey]constantPlace // of constant tensors
	tables    map[uint64]table              // by hash
	pool      graph.Ref                     // the block of the small ones
}

// traceNodeBytes is about what a node costs at the peak of recovering its loops.
// What those then cost is counted from them.
const traceNodeBytes = 128

func newTracer(maxBytes int64) *recorder {
	r := &recorder{trace: &tracer{Trace: new(trace.Trace), maxNodes: int32(min(maxBytes/traceNodeBytes, 1<<26)), maxBytes: maxBytes}}
	r.budget.restart()
	return r
}

// afford panics unless the trace is within its limits, with so many more bytes held for it.
func (t *tracer) afford(op string, held int64) {
	if t.Size() > int64(t.maxNodes) {
		panic(fault.New(op, ErrTapeFull, "the trace has more than %d operations and constants", t.maxNodes))
	}
	if err := array.CheckCompile(t.Size()*traceNodeBytes+held, t.maxBytes); err != nil {
		panic(fault.Wrap(op, err))
	}
}

func (t *tracer) ended() bool { return t.Trace == nil }

// end makes the trace's variables stale. One that is kept holds no graph alive.
func (t *tracer) end() {
	t.Trace, t.debug, t.constants, t.tables = nil, nil, nil, nil
	t.roots.reset()
}

// ref returns the node of a, and panics unless that is a constant or a variable
// of this trace.
func (r *recorder) ref(op string, a Var) graph.Ref {
	switch {
	case r.trace.ended() && a.r == nil:
		panic(r.misuse(op, Var{r: r}))
	case r.trace.lifts && (a.r == nil || a.r.level < r.level):
		return r.trace.capture(a)
	case a.r == nil:
		return r.trace.Const(a.v)
	case a.r != r || r.trace.ended() || a.id-r.base >= uint64(r.trace.Len()):
		panic(r.misuse(op, a))
	}
	return graph.Ref(a.id - r.base)
}

// traced returns the variable for a node with the value z.
func (r *recorder) traced(op string, ref graph.Ref, z float64) Var {
	t := r.trace
	t.afford(op, r.budget.held)
	if t.debug != nil {
		t.debug.Note(ref, z)
	}
	return r.newVar(int(ref), z)
}

// record adds op(args), whose value is z.
func (r *recorder) record(op prims.Op, args [3]Var, z float64) Var {
	if r.nest != nil {
		return smoothed(variables{}, op, args, r.nestPrim(op, args))
	}
	var refs [3]graph.Ref
	name := op.String()
	for i := range op.Arity() {
		if refs[i] = r.ref(name, args[i]); op == prims.Pow && i == 1 && r.trace.lifts && isSmallPower(args[i]) {
			refs[i] = r.trace.Const(args[i].v)
		}
	}
	return smoothed(variables{}, op, args, r.traced(name, r.trace.Record(op, refs), z))
}

// array adds a buffer with the given contents, and returns its elements in vars.
func (r *recorder) array(op string, b loop.Buffer, values []float64, vars []Var) {
	b.Role, b.Len = loop.Input, len(values)
	buf := r.trace.Program.NewBuffer(b)
	block := r.trace.Array(buf)
	for i, v := range values {
		vars[i] = r.traced(op, r.trace.Elem(block, i), v)
	}
}

// guard requires op(args) to come out in a replay as it has now.
func (r *recorder) guard(op prims.Op, args [3]Var, outcome bool) {
	cond := r.record(op, args, op.Eval(args[0].v, args[1].v, 0))
	if r.trace.pure || r.trace.abstract {
		panic(fault.New(cmp.Or(r.trace.op, "NewCompound"), ErrTrace, "the body branches on a variable at %v; use Where", callsite.Find()))
	}
	if d := r.trace.debug; d != nil {
		d.NoteBranch(r.ref("", cond))
		return
	}
	r.trace.Guard(r.ref("", cond), outcome)
	r.trace.guardSites = append(r.trace.guardSites, callsite.Find())
}

// guardValue requires a to have its present value, which can steer anything.
func (r *recorder) guardValue(a Var) {
	r.ref("Value", a)
	if r.trace.debug != nil {
		return // to a log, this would look like a comparison at a tie
	}
	if a.v != a.v {
		r.guard(prims.Equal, [3]Var{a, a}, false)
		return
	}
	r.guard(prims.Equal, [3]Var{a, Const(a.v)}, true)
	if a.v == 0 { // its sign counts too
		r.guard(prims.Less, [3]Var{a.Recip(), {}}, 1/a.v < 0)
	}
}
