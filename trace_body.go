package ad

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/ad/ad/internal/array"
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
	results     uint64      // their digest
	outer       *recorder   // of a loop: the trace or tape that it is in
	repeats     bool        // it has a loop inside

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
		r := new(recorder)
		r.trace = &tracer{roots: &r.notes}
		return r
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
	t.maxNodes, t.maxBytes = maxBodyNodes, maxBodyBytes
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
	t.failures, t.guardSites, t.outer, t.repeats = emptied(t.failures), t.guardSites[:0], nil, false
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
	retain(operand.v)
	t.operands, t.blocks = append(t.operands, operand), append(t.blocks, t.newInput(n))
	return t.blocks[len(t.blocks)-1]
}

// maxOperands leaves room for those that each order of derivative adds.
const maxOperands = 42

// capture returns the node for a constant, or a variable of an enclosing level.
func (t *tracer) capture(a Var) graph.Ref {
	if t.checkBodyOpen(); t.Sharing() {
		return t.sharedCapture(a)
	}
	return t.newCapture(a)
}

func (t *tracer) newCapture(a Var) graph.Ref {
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
	retain(a)
	t.vars = append(t.vars, a)
	return t.Elem(t.blocks[capturedVars], len(t.vars)-1)
}

// capturesNest reports whether a body has taken in a variable of a nest.
func (t *tracer) capturesNest() bool {
	return slices.ContainsFunc(t.vars, func(a Var) bool { return a.r.isNest() }) ||
		slices.ContainsFunc(t.operands, func(a Tensor) bool { return a.v.r.isNest() })
}

// captureTensor returns a tensor of an enclosing level as the body's own.
func (r *recorder) captureTensor(op string, t Tensor) Tensor {
	r.trace.checkBodyOpen()
	if t.v.r != nil && t.v.r.level > r.level {
		panic(r.misuse(op, t.v))
	}
	for i := firstTensorOperand; i < len(r.trace.operands); i++ {
		if r.trace.stepped>>i&1 == 0 && identical(&r.trace.operands[i], &t) {
			return r.blockTensor(op, r.trace.blocks[i], t.shape, nil)
		}
	}
	if len(r.trace.operands) == maxOperands && t.Len() <= maxCapturedElements {
		return r.captureElements(op, t)
	}
	return r.blockTensor(op, r.addOperand(t, t.Len()), t.shape, nil)
}

// maxCapturedElements is the longest tensor that a body with no room for another
// operand takes in as single variables.
const maxCapturedElements = 1024

// captureElements is captureTensor without an operand. Operands run out if a body
// calls a function many times, as a solver does, and that computes a tensor from
// outer ones: a tape or a nest makes a new tensor each time.
func (r *recorder) captureElements(op string, t Tensor) Tensor {
	packed := r.tracePack(op, t.Vars(nil))
	setDigest(packed.v, trace.Mix(t.digest(op), 0)) // as for an operand, which another run may have made of it
	return packed.view(0, t.shape)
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
	t.checkAnnounced()
	t.results = t.resultsDigest()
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
	maxCells := r.maxCells()
	if outer != nil {
		maxCells = outer.maxCells()
	}
	if t.repeats || t.outer != nil { // whose reverse depends on the limit
		key = binary.AppendVarint(append(key, 1), maxCells)
	}
	key = appendShapes(t.AppendKey(append(key, 0)), t.operands)
	cache.Key = key
	p := cache.Find(key)
	if p == nil {
		name := string(key)
		routine := build(shapesOf(t.operands), maxCells)
		routine.Guards = len(t.guardSites)
		p = cache.Add(name, routine)
	}
	if p.Checked {
		defer t.blame()
	}
	out := applyPlan(p, t.operands)
	block := base(t.op, out.v)
	setDigest(block, t.results)
	if p.Checked && block.r.traits().compiled {
		block.r.adoptFailures(t, base(t.op, out.element(t.op, p.Len()-1)))
	}
	return out
}

// packed returns a block that holds the given elements and nothing else.
func (r *recorder) packed(elements []Var) graph.Ref {
	return r.ref(r.trace.op, r.tracePack(r.trace.op, elements).v)
}

// output returns a block that holds the elements of t and nothing else.
func (r *recorder) output(op string, t Tensor) graph.Ref {
	if t.form == single {
		return r.packed([]Var{t.v})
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
