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
	roots     rootNotes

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
	n.roots.reset()
	clear(n.traced)
	n.partDs.reset()
	n.partPositions.reset()
	n.spare, n.unwrapped, n.positions = emptied(n.spare), emptied(n.unwrapped), Tensor{}
	r.inputs, r.outputs = emptied(r.inputs), emptied(r.outputs)
	nests.Put(r)
}

// index returns the node of a, or outside if a belongs to an enclosing level.
func (r *recorder) index(op string, a Var) int32 {
	if a.r != r {
		if a.r != nil && a.r.level > r.level {
			panic(r.misuse(op, a))
		}
		return outside
	}
	if a.id-r.base >= uint64(r.nest.nodes.Len()) {
		panic(r.misuse(op, a))
	}
	return int32(a.id - r.base)
}

// unwrap returns a as the enclosing levels know it.
func (r *recorder) unwrap(op string, a Var) Var {
	if i := r.index(op, a); i != outside {
		return r.nest.node(i).value
	}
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

func (r *recorder) nestAppend(op string, n nestNode) Var {
	if r.nest.nodes.Len() == maxNestNodes {
		panic(fault.New(op, ErrTapeFull, "an inner function has more than %d operations", maxNestNodes))
	}
	if n.value.r.isTrace() {
		retain(n.value)
		for _, a := range n.args {
			retain(a)
		}
	}
	r.chargeTo(op, n.value.r)
	r.hold(op, nestNodeBytes)
	return r.newVar(r.nest.nodes.Append(n), n.value.v)
}

// nestPrim applies op at the enclosing level, and records it if it has a derivative here.
func (r *recorder) nestPrim(op prims.Op, args *[3]Var) Var {
	n, name := nestNode{kind: nestPrim, op: op}, op.String()
	differentiable := false
	for i := range op.Arity() {
		n.from[i], n.args[i] = r.index(name, args[i]), r.unwrap(name, args[i])
		differentiable = differentiable || n.from[i] != outside && op.Differentiable(i)
	}
	n.value = variables{}.Apply(op, n.args)
	if !differentiable {
		return n.value
	}
	return r.nestAppend(name, n)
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
