package ad

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"encoding/binary"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/dump"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/reroll"
	"github.com/ad/ad/internal/trace"
)

// The body of a combinator is traced on every call, without values, and its
// code is looked up by the structure of that trace. Whatever it captures,
// constants too, becomes an operand, so the code fits any such values.

// A body is the part of a tracer that a combinator needs.
type body struct {
	// operands are the tensors that the body's code is applied to, and blocks has
	// the input block that stands for each in the trace. The first two are made
	// last, of the single variables and the constants that the body captures.
	operands     []Tensor
	blocks       []graph.Ref
	vars, consts []Var
	stepped      uint64 // the set of operands of which each run sees its own part

	// Input blocks that are not operands, or None: the number of the run, and the
	// left operand of an operator.
	index, left graph.Ref
	refs        []graph.Ref // the nodes that the combinator's routine is built from
	takes       []takeSite

	storage trace.Trace // what tracer.Trace points to, kept for the next body
	rows    []Tensor    // scratch
}

// The first operands of every body.
const (
	capturedVars = iota
	capturedConsts
	firstTensorOperand
)

const (
	maxBodyNodes = 1 << 16
	maxBodyBytes = 64 << 20 // with the nests inside it
)

// idleBodies holds recorders for reuse. A sync.Pool would lose them to the
// garbage collector, and a warm gradient would then allocate.
var idleBodies struct {
	sync.Mutex
	list []*recorder
}

const maxIdleBodies = 64

func idleBody() *recorder {
	idleBodies.Lock()
	defer idleBodies.Unlock()
	n := len(idleBodies.list)
	if n == 0 {
		return &recorder{trace: &tracer{maxNodes: maxBodyNodes, maxBytes: maxBodyBytes}}
	}
	r := idleBodies.list[n-1]
	idleBodies.list = slices.Delete(idleBodies.list, n-1, n)
	return r
}

// openBody returns a recorder for the body of the combinator op. End it with closeBody.
func openBody(op string) *recorder {
	r := idleBody()
	r.kind, r.level = bodyTrace, levels.Add(1)
	r.budget.restart()
	t := r.trace
	t.Trace = &t.storage
	t.op, t.stepped, t.index, t.left, t.hasLoops = op, 0, graph.None, graph.None, false
	for range firstTensorOperand {
		r.addOperand(Tensor{}, 0)
	}
	return r
}

// closeBody makes the variables of r stale.
func (r *recorder) closeBody() {
	t := r.trace
	r.base += uint64(t.Len())
	t.Reset()
	t.end()
	t.vars, t.consts, t.operands, t.rows = emptied(t.vars), emptied(t.consts), emptied(t.operands), emptied(t.rows)
	t.takes, t.guardSites = t.takes[:0], t.guardSites[:0]
	t.blocks, t.refs, r.inputs = t.blocks[:0], t.refs[:0], emptied(r.inputs)

	idleBodies.Lock()
	defer idleBodies.Unlock()
	if len(idleBodies.list) < maxIdleBodies {
		idleBodies.list = append(idleBodies.list, r)
	}
}

// checkBodyOpen panics if a variable of the body is in use after its end.
func (t *tracer) checkBodyOpen() {
	if t.ended() {
		panic(fault.New(t.op, ErrStale, "a variable of its body is used outside it"))
	}
}

// newInput returns the block of a new input with n cells.
func (t *tracer) newInput(n int) graph.Ref {
	return t.Array(t.Program.NewBuffer(loop.Buffer{Role: loop.Input, Len: n}))
}

// addOperand returns the block of a new operand, of which the body sees n cells.
func (r *recorder) addOperand(operand Tensor, n int) graph.Ref {
	t := r.trace
	if len(t.operands) == maxOperands {
		panic(fault.New(t.op, ErrShape, "it maps or captures more than %d tensors", maxOperands-firstTensorOperand))
	}
	t.operands, t.blocks = append(t.operands, operand), append(t.blocks, t.newInput(n))
	return t.blocks[len(t.blocks)-1]
}

// maxOperands leaves room for those that each order of derivative adds.
const maxOperands = 42

// capture returns the node for a constant, or a variable of an enclosing level.
func (t *tracer) capture(a Var) graph.Ref {
	t.checkBodyOpen()
	if a.r == nil {
		t.consts = append(t.consts, a)
		return t.Elem(t.blocks[capturedConsts], len(t.consts)-1)
	}
	const lookBack = 32 // a repeat from further back is only captured twice
	for i := len(t.vars) - 1; i >= max(0, len(t.vars)-lookBack); i-- {
		if t.vars[i].r == a.r && t.vars[i].id == a.id {
			return t.Elem(t.blocks[capturedVars], i)
		}
	}
	t.vars = append(t.vars, a)
	return t.Elem(t.blocks[capturedVars], len(t.vars)-1)
}

// captureTensor returns a tensor of an enclosing level as the body's own.
func (r *recorder) captureTensor(op string, t Tensor) Tensor {
	r.trace.checkBodyOpen()
	if t.v.r != nil && t.v.r.level > r.level {
		panic(r.misuse(op, t.v))
	}
	for i := firstTensorOperand; i < len(r.trace.operands); i++ {
		if u := &r.trace.operands[i]; r.trace.stepped>>i&1 == 0 && u.v.r == t.v.r && u.v.id == t.v.id && u.at == t.at &&
			u.shape == t.shape && len(u.values) == len(t.values) && (len(t.values) == 0 || &u.values[0] == &t.values[0]) {
			return r.blockTensor(op, r.trace.blocks[i], t.shape, nil)
		}
	}
	return r.blockTensor(op, r.addOperand(t, t.Len()), t.shape, nil)
}

// mapped adds an operand of which each run sees a part of the given shape.
func (r *recorder) mapped(t Tensor, part array.Shape) Tensor {
	r.trace.stepped |= 1 << len(r.trace.operands)
	return r.blockTensor(r.trace.op, r.addOperand(t, part.Size()), part, nil)
}

// finishOperands appends more to the operands, and makes those of what the body
// has captured. It returns the recorder that the combinator's result will belong to.
func (r *recorder) finishOperands(more ...Tensor) *recorder {
	t := r.trace
	t.operands = append(t.operands, more...)
	t.operands[capturedVars] = TensorOf(t.vars)
	outer := tensorOwner(t.operands)
	if outer.traits().captures {
		t.operands[capturedConsts] = outer.tracePack(t.op, t.consts)
	} else {
		var cells []float64
		t.operands[capturedConsts], cells = outer.newInert(t.op, len(t.consts))
		for i := range cells {
			cells[i] = t.consts[i].v
		}
	}
	t.Program.Buffers[t.Buffer(t.blocks[capturedVars])].Len = len(t.vars)
	t.Program.Buffers[t.Buffer(t.blocks[capturedConsts])].Len = len(t.consts)
	return outer
}

// runBody applies the routine for a body to its operands. It calls build only if
// no body with the same trace, shapes and attrs has been seen, so attrs must hold
// all else that the routine depends on.
func (r *recorder) runBody(outer *recorder, attrs []int, build func(shapes []array.Shape, maxCells int64) *array.Routine) Tensor {
	host := r // whose cache has the plan
	switch {
	case outer.isTape():
		host = outer
	case !outer.traits().captures:
		// The plan may be compiled, and an idle body would keep its code for ever.
		host = constantHosts.Get().(*recorder)
		defer constantHosts.Put(host)
	}
	t, cache := r.trace, &host.plans
	const noOp = 0 // in place of the ID with which the key of an array operation starts
	key := appendInts(append(binary.LittleEndian.AppendUint64(cache.Key[:0], noOp), t.op...), attrs...)
	key = appendInts(key, int(t.stepped), int(t.stepped>>32), int(t.index), int(t.left), len(t.refs))
	for _, ref := range t.refs {
		key = appendInts(key, int(ref))
	}
	key = appendShapes(t.AppendKey(key), t.operands)
	cache.Key = key
	p := cache.Find(key)
	if p == nil {
		maxCells := r.maxCells()
		if outer != nil {
			maxCells = outer.maxCells()
		}
		p = cache.Add(string(key), build(shapesOf(t.operands), maxCells))
	}
	if p.Checked {
		defer t.blameTake()
	}
	out := applyPlan(p, t.operands)
	if p.Checked && outer.traits().captures {
		outer.trace.inheritTakes(t)
	}
	return out
}

// output returns a block that holds the elements of t and nothing else.
func (r *recorder) output(op string, t Tensor) graph.Ref {
	if t.form == single {
		return r.ref(op, r.tracePack(op, []Var{t.v}).v)
	}
	block, at := r.locate(op, t)
	own := Tensor{v: r.traced(op, block, 0), form: ranged, shape: array.NewShape(op, t.Len()), at: int(at)}
	return r.ref(op, Concat(0, own).v)
}

// recoverBody turns an abstract trace into loops. Its inputs and outputs are blocks.
func (r *recorder) recoverBody(inputs, outputs []graph.Ref, shapes []array.Shape) array.Body {
	t := r.trace
	body := array.Body{Index: loop.NoBuffer, Status: loop.NoBuffer, Shapes: shapes}
	for _, block := range inputs {
		body.Inputs = append(body.Inputs, t.Buffer(block))
	}
	for _, block := range outputs {
		body.Outputs = append(body.Outputs, t.Buffer(block))
	}
	if r.traits().captures && t.index != graph.None {
		body.Index = t.Buffer(t.index)
	}
	outputs = slices.Clone(outputs)
	if t.Guarded() {
		body.Status = t.Program.NewTemp(1)
		outputs = append(outputs, t.Pack(body.Status, []graph.Ref{t.Failure()}))
	}
	t.Program.Dump = dump.Start("body")
	reroll.Recover(t.Trace, outputs...)
	body.Program = t.Program.Clone()
	return body
}

// A body checks its indices as it runs, and gives the number of the first guard
// that fails. Bodies at different places share code, so only the trace of the
// present call can tell which Take that is.

// An indexFailure is the failure of a guard in a body.
type indexFailure struct{ guard int }

func (indexFailure) Error() string {
	return ErrIndex.Error() + ": a Take in its body is given a position that is not a whole number in range"
}

func (indexFailure) Unwrap() error { return ErrIndex }

// A takeSite is a call of Take in a body.
type takeSite struct {
	guard, length int
	site          callsite.Site
}

// noteTake notes that the latest guard checks a position below length.
func (t *tracer) noteTake(length int) {
	t.takes = append(t.takes, takeSite{guard: len(t.guardSites) - 1, length: length, site: callsite.Find()})
}

// inheritTakes notes that the latest guard stands for all those of an inner body.
func (t *tracer) inheritTakes(inner *tracer) {
	for _, site := range inner.takes {
		site.guard = len(t.guardSites) - 1
		t.takes = append(t.takes, site)
	}
}

// blameTake, when deferred, replaces an indexFailure with an error that names the Take.
func (t *tracer) blameTake() {
	cause := recover()
	if cause == nil {
		return
	}
	var failure indexFailure
	var suspects []string
	if err, ok := cause.(error); ok && errors.As(err, &failure) {
		for _, site := range t.takes {
			if site.guard == failure.guard {
				suspects = append(suspects, site.String())
			}
		}
	}
	if suspects == nil {
		panic(cause)
	}
	panic(fault.New(t.op, ErrIndex, "%s", strings.Join(suspects, ", or ")))
}

func (s takeSite) String() string {
	return fmt.Sprintf("the Take at %v is given a position that is not a whole number in [0, %d)", s.site, s.length)
}
