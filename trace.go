package ad

import (
	"fmt"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/diagnose"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A tracer is the part of a recorder that builds a graph. The slot of a traced
// Var is its node. What differs between kinds of trace is in the table kinds.
type tracer struct {
	*trace.Trace        // nil once the trace has ended
	op           string // the call that it is made for
	maxNodes     int32
	maxBytes     int64
	sizeAdvice   string // on how to stay within those

	guardSites []callsite.Site          // by guard, the call that made it
	advice     map[callsite.Site]string // on how to do without those
	failures   []notedFailure           // in the order of their guards
	inherited  int                      // the first guard of the latest routine
	roots      *rootNotes               // those of its recorder
	// hasLoops is set once it holds more than scalar code: an array operation, or a
	// call of a user's primitive.
	hasLoops bool
	// log, if there is one, is told of each node. It has no say in what is recorded.
	log *diagnose.Log

	constants map[constantKey]constantPlace // of constant tensors
	pool      graph.Ref                     // the block that the small ones share
	tables    map[uint64]table              // by hash

	loops *loopResults // or nil

	regions
	body // of a kind that captures
}

// traceNodeBytes is about what a node costs at the peak of recovering its loops.
// What those then cost is counted from them.
const traceNodeBytes = 128

// maxTraceNodes holds whatever the limit on bytes.
const maxTraceNodes = 1 << 26

// openTrace returns a recorder that traces into t for the call op. End it with [tracer.end].
func openTrace(k kind, op string, t *trace.Trace, maxBytes int64) *recorder {
	r := &recorder{kind: k, trace: &tracer{Trace: t, op: op, maxNodes: int32(min(maxBytes/traceNodeBytes, maxTraceNodes)), maxBytes: maxBytes}}
	r.trace.roots, r.trace.sizeAdvice = &r.notes, loopAdvice
	r.budget.restart()
	return r
}

// afford panics unless the trace is within its limits, with so many more bytes held for it.
func (t *tracer) afford(op string, held int64) {
	if t.Size() > int64(t.maxNodes) {
		panic(fault.New(op, ErrTapeFull, "the trace has more than %d operations and constants, at %v; %s", t.maxNodes, callsite.Find(), t.sizeAdvice))
	}
	if err := array.CheckCompile(t.Size()*traceNodeBytes+held, t.maxBytes); err != nil {
		panic(fault.Wrap(op, fmt.Errorf("%w, at %v; %s", err, callsite.Find(), t.sizeAdvice)))
	}
}

const loopAdvice = "a Go loop is traced for each of its turns, so use Loop for steps in time, and a Stream or tensors for rows of data"

func (t *tracer) ended() bool { return t.Trace == nil }

// end makes the trace's variables stale. One that is kept holds no graph alive.
func (t *tracer) end() {
	t.Trace, t.log, t.constants, t.tables = nil, nil, nil, nil
	t.roots.reset()
	t.forgetRegions()
}

// ref returns the node of a, and panics unless that is a constant or a variable
// of this trace.
func (r *recorder) ref(op string, a Var) graph.Ref {
	switch t, node := r.trace, a.id-r.base; {
	case a.r == r && !t.ended() && node < uint64(t.Len()) && !t.isHidden(graph.Ref(node)):
		return graph.Ref(node)
	case t.ended() && a.r == nil:
		panic(r.misuse(op, Var{r: r}))
	case r.traits().captures && (a.r == nil && !r.traits().literal || a.r != nil && a.r.level < r.level):
		return t.capture(a)
	case a.r == nil:
		return t.Const(a.v)
	}
	panic(r.misuse(op, a))
}

// traced returns the variable for a node with the value z.
func (r *recorder) traced(op string, ref graph.Ref, z float64) Var {
	t := r.trace
	if size := t.Size(); size > int64(t.maxNodes) || size*traceNodeBytes+r.budget.held > t.maxBytes {
		t.afford(op, r.budget.held) // which is too large to inline
	}
	t.show(ref)
	if t.log != nil {
		t.log.Note(ref, z)
	}
	return r.newVar(int(ref), z)
}

// tracePrim adds op(args), whose value is z.
func (r *recorder) tracePrim(op prims.Op, args *[3]Var, z float64) Var {
	var refs [3]graph.Ref
	name := op.String()
	for i := range op.Arity() {
		refs[i] = r.ref(name, args[i])
	}
	if op == prims.Pow && r.traits().captures && isSmallPower(args[1]) {
		refs[1] = r.trace.Const(args[1].v) // compiled in, unlike other constants of a body
	}
	return r.traced(name, r.trace.Record(op, refs[0], refs[1], refs[2]), z)
}

// traceBinary is offTape for a trace and the arguments of [Var.binary].
func (r *recorder) traceBinary(op prims.Op, a, b Var, z float64) Var {
	if op == prims.Pow || involvesRoot(op, a, b) {
		return r.offTape(op, &[3]Var{a, b}, z)
	}
	name := op.String()
	i, j := r.ref(name, a), graph.Ref(0)
	if op.Arity() == 2 {
		j = r.ref(name, b)
	}
	return r.traced(name, r.trace.Record(op, i, j, 0), z)
}

// traceInputVars adds a buffer that the caller of the code fills, here with values,
// and stores its elements in vars.
func (r *recorder) traceInputVars(op string, b loop.Buffer, values []float64, vars []Var) {
	b.Role, b.Len = loop.Input, len(values)
	buf := r.trace.Program.NewBuffer(b)
	block := r.trace.Array(buf)
	for i, v := range values {
		vars[i] = r.traced(op, r.trace.Elem(block, i), v)
	}
}

// What to use in place of each kind of guard.
const (
	comparisonAdvice = "it compares variables; put the if inside a Branch, or use While if it ends a loop"
	valueAdvice      = "it reads a value; use Floor, Take or InterpolateLinear for a table, and NewOp for a function of float64"
	recoveredAdvice  = "it panics at some points, and the function recovers; return a value from that side instead"
	crowdedAdvice    = "it compares variables in a function with too many paths to merge; " + pathsAdvice
	pathsAdvice      = "give each independent if a Branch of its own, and use While for a loop that ends on a comparison"
)

// guard requires a comparison to come out in a replay as it has now.
func (r *recorder) guard(cond Var, outcome bool, advice string) {
	r.permit(readValues)
	if log := r.trace.log; log != nil {
		log.NoteBranch(r.ref(r.trace.op, cond))
	}
	if !r.traits().compiled {
		return
	}
	if path := enclosingMerger().condition(); path.r == r { // else it holds on every path
		cond, outcome = both(path, cond, !outcome), false
	}
	if t := r.trace; t.Guard(r.ref(t.op, cond), outcome) == len(t.guardSites) {
		if t.advice == nil {
			t.advice = make(map[callsite.Site]string)
		}
		site := callsite.Find()
		t.guardSites, t.advice[site] = append(t.guardSites, site), advice
	}
}

// noteLoops records that the function goes beyond scalar code, by the given ability.
func (r *recorder) noteLoops(a ability) {
	r.permit(a)
	r.trace.hasLoops = true
}

// guardValue requires a to have its present value, which can steer anything.
func (r *recorder) guardValue(a Var) {
	r.ref("Value", a)
	if !r.traits().compiled {
		return
	}
	fix := func(op prims.Op, a, b Var) {
		cond := flat(op, a, b, op.Eval(a.v, b.v, 0))
		r.guard(cond, cond.v != 0, valueAdvice)
	}
	if a.v != a.v {
		fix(prims.Equal, a, a)
		return
	}
	fix(prims.Equal, a, Const(a.v))
	if a.v == 0 { // its sign counts too
		fix(prims.Less, a.Recip(), Var{})
	}
}
