package ad

import (
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/prims"
)

// A nest records a function for a derivative that is taken inside another
// function. It is a tape whose numbers are the variables of the enclosing
// levels: each operation is applied to those at once, and so are the rules
// later. Those levels thus see an ordinary computation, and need not know.
type nest struct {
	nodes    []nestNode
	arrays   []nestArray
	operands []Tensor // of arrays, as the function gave them
	elements []Var    // likewise
	spare    []Var    // holds the derivatives of single elements of arrays
	lowered  []Var    // scratch
}

// A nestNode is a scalar, or stands for an array.
type nestNode struct {
	kind  nestKind
	op    prims.Op
	known bool     // whether d has been given anything
	from  [3]int32 // the operands' nodes, or outside
	args  [3]Var   // their values at the enclosing level
	value Var      // the same of the result
	d     Var      // its adjoint or tangent
}

type nestKind uint8

const (
	nestInput   nestKind = iota
	nestPrim             // op of the operands
	nestElem             // element from[1] of array from[0]
	nestIsArray          // array from[0]
)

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
}

// levels numbers the nests and the bodies of maps. Later is further in.
var levels atomic.Uint64

// innermost returns the recorder that an operation on variables of a and b is
// for. Variables of the other then count as its constants, or are misused.
func innermost(a, b *recorder) *recorder {
	if a == nil || b != nil && b.level > a.level {
		return b
	}
	return a
}

var nests = sync.Pool{New: func() any { return &recorder{nest: new(nest)} }}

func openNest() *recorder {
	r := nests.Get().(*recorder)
	r.level = levels.Add(1)
	return r
}

// closeNest makes the variables of r stale.
func (r *recorder) closeNest() {
	n := r.nest
	r.base += uint64(len(n.nodes))
	n.nodes, n.arrays, n.operands = emptied(n.nodes), emptied(n.arrays), emptied(n.operands)
	n.elements, n.spare, n.lowered = emptied(n.elements), emptied(n.spare), emptied(n.lowered)
	r.inputs, r.outputs = emptied(r.inputs), emptied(r.outputs)
	nests.Put(r)
}

// emptied returns s with no elements, and keeps nothing alive through it.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}

// index returns the node of a, or outside if a belongs to an enclosing level.
func (r *recorder) index(op string, a Var) int32 {
	if a.r != r {
		if a.r != nil && a.r.level > r.level {
			panic(r.misuse(op, a))
		}
		return outside
	}
	if a.id-r.base >= uint64(len(r.nest.nodes)) {
		panic(r.misuse(op, a))
	}
	return int32(a.id - r.base)
}

// lower returns a as the enclosing levels know it.
func (r *recorder) lower(op string, a Var) Var {
	if i := r.index(op, a); i != outside {
		return r.nest.nodes[i].value
	}
	return a
}

func (r *recorder) lowerTensor(op string, t Tensor) Tensor {
	if t.form == single {
		t.v = r.lower(op, t.v)
	} else if a := r.arrayOf(op, t); a != nil {
		return a.value.view(t.at, t.shape)
	}
	return t
}

// arrayOf returns the array that a tensor is part of, or nil if that is outside.
func (r *recorder) arrayOf(op string, t Tensor) *nestArray {
	if i := r.index(op, t.v); i != outside {
		return &r.nest.arrays[r.nest.nodes[i].from[0]]
	}
	return nil
}

// maxNestNodes keeps a nest within the default limit of a tape.
const maxNestNodes = defaultMaxBytes / 256

func (r *recorder) nestAppend(n nestNode) Var {
	if len(r.nest.nodes) == maxNestNodes {
		panic(errNestFull)
	}
	r.nest.nodes = append(r.nest.nodes, n)
	return r.newVar(len(r.nest.nodes)-1, n.value.v)
}

func (r *recorder) nestPrim(op prims.Op, args [3]Var) Var {
	n, name := nestNode{kind: nestPrim, op: op}, op.String()
	differentiable := false
	for i := range op.Arity() {
		n.from[i], n.args[i] = r.index(name, args[i]), r.lower(name, args[i])
		differentiable = differentiable || n.from[i] != outside && op.Differentiable(i)
	}
	if n.value = (variables{}).Apply(op, n.args); !differentiable {
		return n.value
	}
	return r.nestAppend(n)
}

func (r *recorder) nestArray(a nestArray) Tensor {
	shape := a.value.shape
	a.value, a.loose = a.value.view(0, array.NewShape("", shape.Size())), outside
	r.nest.arrays = append(r.nest.arrays, a)
	v := r.nestAppend(nestNode{kind: nestIsArray, from: [3]int32{int32(len(r.nest.arrays) - 1)}})
	return Tensor{v: v, form: ranged, shape: shape}
}

func (r *recorder) nestElement(op string, t *Tensor, i int) Var {
	value := r.arrayOf(op, *t).value.element(op, t.at+i)
	from := [3]int32{r.nest.nodes[r.index(op, t.v)].from[0], int32(t.at + i)}
	return r.nestAppend(nestNode{kind: nestElem, from: from, value: value})
}

func (r *recorder) nestPack(op string, elements []Var) Tensor {
	n := r.nest
	n.lowered = n.lowered[:0]
	for _, a := range elements {
		n.lowered = append(n.lowered, r.lower(op, a))
	}
	n.elements = append(n.elements, elements...)
	return r.nestArray(nestArray{value: TensorOf(n.lowered), packed: true, first: len(n.elements) - len(elements)})
}

func (r *recorder) nestRoutine(p *plan.Plan, operands []Tensor) Tensor {
	var short [8]Tensor
	value := applyPlan(p, r.lowerTensors(p.Name, short[:0], operands))
	r.nest.operands = append(r.nest.operands, operands...)
	return r.nestArray(nestArray{value: value, plan: p, first: len(r.nest.operands) - len(operands)})
}

func (r *recorder) lowerTensors(op string, dst, tensors []Tensor) []Tensor {
	for _, t := range tensors {
		dst = append(dst, r.lowerTensor(op, t))
	}
	return dst
}
