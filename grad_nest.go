package ad

import (
	"math"
	"sync"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/paged"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/prims"
)

// A nest records a function for a derivative that is taken inside another
// function. It is a tape whose numbers are the variables of the enclosing
// levels: each operation is applied to those at once, and so are the rules
// later. Those levels thus see an ordinary computation, and need not know.
type nest struct {
	nodes     paged.List[nestNode]
	arrays    paged.List[nestArray]
	operands  paged.List[Tensor] // of arrays, as the function gave them
	elements  paged.List[Var]    // likewise
	spare     []Var              // holds the derivatives of single elements of arrays
	traced    map[*float64]bool  // the arrays that holdTraced has counted
	unwrapped []Var              // scratch

	parts                 paged.List[nestPart]
	positions             Tensor // 0, 1, 2 and so on; see recorder.positions
	partDs, partPositions joiner // scratch
}

var nestNodeBytes, nestArrayBytes = sizeOf[nestNode](), sizeOf[nestArray]()

func (n *nest) node(i int32) *nestNode { return n.nodes.At(int(i)) }

// array returns the array that a node stands for, or is an element of.
func (n *nest) array(of *nestNode) *nestArray { return n.arrays.At(int(of.from[0])) }

// A nestNode is a scalar, or stands for an array.
type nestNode struct {
	kind  nestNodeKind
	op    prims.Op
	known bool     // whether d has been given anything
	from  [3]int32 // the operands' nodes, or outside
	args  [3]Var   // their values at the enclosing level
	value Var      // the same of the result
	d     Var      // its adjoint or tangent
}

type nestNodeKind uint8

const (
	nestInput   nestNodeKind = iota
	nestPrim                 // op of the operands
	nestElem                 // element from[1] of array from[0]
	nestTaken                // element from[1] + args[0] of array from[0]
	nestIsArray              // array from[0]
)

// outside stands for no node: what belongs to an enclosing level, or is absent.
const outside = -1

// A nestArray is a tensor: an input, the elements that follow first, or the
// result of a plan on the operands that follow first.
type nestArray struct {
	value  Tensor // as a vector, at the enclosing level
	plan   *plan.Plan
	packed bool
	first  int

	d     Tensor
	known bool
	loose int // where in spare the adjoints of single elements are, or outside

	smallParts int // how many it has been given
	lastPart   int // the latest in nest.parts, or outside
}

var nests = sync.Pool{New: func() any { return &recorder{kind: gradNest, nest: &nest{traced: make(map[*float64]bool)}} }}

// openNest returns a nest inside all that are open. End it with closeNest.
func openNest() *recorder {
	r := nests.Get().(*recorder)
	r.level = levels.Add(1)
	r.budget.restart()
	return r
}

// closeNest makes the variables of r stale.
func (r *recorder) closeNest() {
	n := r.nest
	r.base += uint64(n.nodes.Len())
	r.budget.payer.refund(r.budget.held)
	r.budget.payer = nil
	n.nodes.Reset()
	n.arrays.Reset()
	n.operands.Reset()
	n.elements.Reset()
	n.parts.Reset()
	r.notes.reset()
	clear(n.traced)
	n.partDs.reset()
	n.partPositions.reset()
	n.spare, n.unwrapped, n.positions = emptied(n.spare), emptied(n.unwrapped), Tensor{}
	r.inputs, r.outputs = emptied(r.inputs), emptied(r.outputs)
	nests.Put(r)
}

// operand returns the node of a, or outside if a belongs to an enclosing level, and a
// as the enclosing levels know it.
func (r *recorder) operand(op string, a Var) (int32, Var) {
	if i := a.id - r.base; a.r == r && i < uint64(r.nest.nodes.Len()) {
		return int32(i), r.nest.nodes.At(int(i)).value
	}
	if a.r == r || a.r != nil && a.r.level > r.level {
		panic(r.misuse(op, a))
	}
	return outside, a
}

// index is the first result of operand.
func (r *recorder) index(op string, a Var) int32 {
	i, _ := r.operand(op, a)
	return i
}

// unwrap is the second result of operand.
func (r *recorder) unwrap(op string, a Var) Var {
	_, a = r.operand(op, a)
	return a
}

// outerVar returns a variable of an enclosing level that a, which belongs to r, is
// computed from. Unlike unwrap, it also takes the Var of a tensor.
func (r *recorder) outerVar(op string, a Var) Var {
	n := r.nest.node(r.index(op, a))
	if n.kind == nestIsArray {
		return r.nest.array(n).value.v
	}
	return n.value
}

func (r *recorder) unwrapTensor(op string, t Tensor) Tensor {
	if t.form == single {
		t.v = r.unwrap(op, t.v)
	} else if a := r.arrayOf(op, t); a != nil {
		return a.value.view(t.at, t.shape)
	}
	return t
}

// arrayOf returns the array that a tensor is part of, or nil if that is outside.
func (r *recorder) arrayOf(op string, t Tensor) *nestArray {
	if i := r.index(op, t.v); i != outside {
		return r.nest.array(r.nest.node(i))
	}
	return nil
}

// maxNestNodes keeps the number of a node within an int32.
const maxNestNodes = math.MaxInt32

// newNode appends a node that has only its value, for the caller to complete.
func (r *recorder) newNode(op string, value Var) (*nestNode, Var) {
	nodes := &r.nest.nodes
	if nodes.Len() == maxNestNodes {
		panic(fault.New(op, ErrTapeFull, "an inner function has more than %d operations", maxNestNodes))
	}
	if payer := r.budget.payer; payer.isTape() && payer.tape.Hold(nestNodeBytes) == nil {
		r.budget.held += nestNodeBytes // as below, in fewer calls
	} else {
		r.chargeTo(op, value.r)
		r.hold(op, nestNodeBytes)
	}
	n := nodes.Extend()
	n.value = value
	return n, r.newVar(nodes.Len()-1, value.v)
}

// retainTraced tells a trace which of its variables n keeps.
func (n *nestNode) retainTraced() {
	retain(n.value)
	for _, a := range n.args {
		retain(a)
	}
}

func (r *recorder) nestAppend(op string, n nestNode) Var {
	node, a := r.newNode(op, n.value)
	if *node = n; n.value.r.isTrace() {
		node.retainTraced()
	}
	return a
}

// nestPrim applies op at the enclosing level, and records it if it has a derivative here.
func (r *recorder) nestPrim(op prims.Op, args *[3]Var) Var {
	n, name := nestNode{kind: nestPrim, op: op, from: [3]int32{outside, outside, outside}}, op.String()
	differentiable := false
	for i := range op.Arity() {
		n.from[i], n.args[i] = r.operand(name, args[i])
		differentiable = differentiable || n.from[i] != outside && op.Differentiable(i)
	}
	n.value = variables{}.Apply(op, n.args)
	if !differentiable {
		return n.value
	}
	return r.nestAppend(name, n)
}

// nestBinary is offTape for a nest and the arguments of [Var.binary]. Values are the
// same at every level, so a tape outside can use z and the partials as they are.
func (r *recorder) nestBinary(op prims.Op, a, b Var, z, da, db float64) Var {
	name := op.String()
	i, x := int32(outside), a
	if a.r != nil {
		i, x = r.operand(name, a)
	}
	j, y := int32(outside), b
	if b.r != nil {
		j, y = r.operand(name, b)
	}
	n, result := r.newNode(name, applyKnown(op, x, y, z, da, db))
	n.kind, n.op = nestPrim, op
	n.from[0], n.from[1], n.from[2] = i, j, outside
	n.args[0], n.args[1] = x, y
	if n.value.r.isTrace() {
		n.retainTraced()
	}
	if involvesRoot(op, a, b) {
		return smoothed(variables{}, op, [3]Var{a, b}, result)
	}
	return result
}

func (r *recorder) nestArray(op string, a nestArray) Tensor {
	retain(a.value.v)
	r.chargeTo(op, a.value.v.r)
	r.hold(op, nestArrayBytes+a.value.heapBytes())
	shape := a.value.shape
	a.value, a.loose, a.lastPart = a.value.view(0, array.NewShape(op, shape.Size())), outside, outside
	v := r.nestAppend(op, nestNode{kind: nestIsArray, from: [3]int32{int32(r.nest.arrays.Append(a))}})
	return Tensor{v: v, form: ranged, shape: shape}
}

func (r *recorder) nestElement(op string, t *Tensor, i int) Var {
	value := r.arrayOf(op, *t).value.element(op, t.at+i)
	from := [3]int32{r.nest.node(r.index(op, t.v)).from[0], int32(t.at + i)}
	return r.nestAppend(op, nestNode{kind: nestElem, from: from, value: value})
}

// nestTake is [Tensor.take] for a tensor of the nest.
func (r *recorder) nestTake(op string, t Tensor, at Var) Var {
	from := [3]int32{r.nest.node(r.index(op, t.v)).from[0], int32(t.at)}
	return r.nestAppend(op, nestNode{kind: nestTaken, from: from, args: [3]Var{at}, value: r.unwrapTensor(op, t).take(op, at)})
}

func (r *recorder) nestPack(op string, elements []Var) Tensor {
	n := r.nest
	n.unwrapped = n.unwrapped[:0]
	for _, a := range elements {
		retain(a)
		n.unwrapped = append(n.unwrapped, r.unwrap(op, a))
	}
	r.hold(op, varBytes*int64(len(elements)))
	return r.nestArray(op, nestArray{value: TensorOf(n.unwrapped), packed: true, first: n.elements.AppendAll(elements)})
}

func (r *recorder) nestRoutine(p *plan.Plan, operands []Tensor) Tensor {
	var short [8]Tensor
	value := applyPlan(p, r.unwrapTensors(p.Name, short[:0], operands))
	r.hold(p.Name, tensorBytes*int64(len(operands)))
	r.keepOperation(p, operands)
	for i := range operands {
		retain(operands[i].v)
		r.holdTraced(p.Name, &operands[i])
	}
	return r.nestArray(p.Name, nestArray{value: value, plan: p, first: r.nest.operands.AppendAll(operands)})
}

// holdTraced counts the values of an operand that belongs to a trace, once. The
// trace does not keep them, but the nest will.
func (r *recorder) holdTraced(op string, t *Tensor) {
	if n := r.nest; t.v.r.isTrace() && len(t.values) > 0 && !n.traced[&t.values[0]] {
		r.hold(op, keptEntryBytes+8*int64(len(t.values)))
		n.traced[&t.values[0]] = true
	}
}

func (r *recorder) unwrapTensors(op string, dst, tensors []Tensor) []Tensor {
	for _, t := range tensors {
		dst = append(dst, r.unwrapTensor(op, t))
	}
	return dst
}
