package array

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// An Operator is a map and an associative operator, traced together as one
// graph of scalars, for elements that are tuples. Each combinator inlines it, so
// the map leaves no array.
//
// The mapped operands have the shape [N, columns…]. Elements are combined along
// the first axis, in each column apart.
type Operator struct {
	Graph *graph.Graph
	// Source returns the operand that a block of the graph is, or one of the values below.
	Source  func(block graph.Ref) int
	Stepped uint64 // the operands that are mapped
	N       int
	Columns []int

	Mapped   []graph.Ref // the components of an element
	Left     []graph.Ref // those of what it is combined with
	Combined []graph.Ref // those of the result
	Neutral  []graph.Ref // for Reduce

	// These are +Inf unless a guard fails, as on an index out of range, or None with no guard.
	// The first is of the map, and counts for every element, even one that is then
	// ignored. The second is of both, and counts where the operator is applied.
	MapFailure, Failure graph.Ref
}

// The sources that are not operands.
const (
	FromIndex = -1 - iota // the number of the element
	FromLeft
)

func (o *Operator) traced(r graph.Ref) *graph.Node { return o.Graph.At(r) }

// checks reports whether the operator itself has a guard. Then it is no special case.
func (o *Operator) checks() bool { return o.Failure != o.MapFailure }

// adds reports whether component k of the operator is a sum.
func (o *Operator) adds(k int) bool {
	return o.applies(k, prims.Add, o.Left[k], o.Mapped[k]) || o.applies(k, prims.Add, o.Mapped[k], o.Left[k])
}

// picks reports whether component k is a minimum or maximum in which the left wins ties.
func (o *Operator) picks(k int) bool {
	return o.applies(k, prims.Min, o.Left[k], o.Mapped[k]) || o.applies(k, prims.Max, o.Left[k], o.Mapped[k])
}

func (o *Operator) applies(k int, op prims.Op, a, b graph.Ref) bool {
	n := o.traced(o.Combined[k])
	return n.Is(op) && n.Args[0] == a && n.Args[1] == b && !o.checks()
}

// every reports whether each component has a property.
func (o *Operator) every(has func(k int) bool) bool {
	for k := range o.Mapped {
		if !has(k) {
			return false
		}
	}
	return true
}

// operand returns the mapped operand that component k is, if it is just that.
func (o *Operator) operand(k int) (source int, ok bool) {
	n := o.traced(o.Mapped[k])
	if n.Kind != graph.Elem {
		return 0, false
	}
	source = o.Source(n.Args[0])
	return source, source >= 0 && o.Stepped>>source&1 != 0
}

// An inliner copies an operator into the body of a loop.
type inliner struct {
	body
	*Operator
	b       *Builder
	refs    []graph.Ref
	element func(source int) graph.Ref
	left    []graph.Ref
}

func (b *Builder) inliner(g body, o *Operator, element func(source int) graph.Ref) *inliner {
	return &inliner{body: g, Operator: o, b: b, refs: graph.Absent(o.Graph.Len()), element: element}
}

func (in *inliner) value(r graph.Ref) graph.Ref {
	if in.refs[r] == graph.None {
		in.refs[r] = in.node(in.traced(r))
	}
	return in.refs[r]
}

func (in *inliner) values(refs []graph.Ref) []graph.Ref {
	values := make([]graph.Ref, len(refs))
	for k, r := range refs {
		values[k] = in.value(r)
	}
	return values
}

func (in *inliner) node(n *graph.Node) graph.Ref {
	switch n.Kind {
	case graph.Elem:
		switch source := in.Source(n.Args[0]); {
		case source == FromLeft:
			return in.left[n.Index()]
		case source == FromIndex || in.Stepped>>source&1 != 0:
			return in.element(source)
		default:
			return in.Load(in.shared(in.b.In[source], int(n.Index())))
		}
	case graph.Take:
		return in.LoadAt(in.anywhere(in.b.In[in.Source(n.Args[0])]), in.value(n.Args[1]))
	case graph.Guard:
		return in.Do(prims.Min, in.value(n.Args[0]), in.value(n.Args[1]))
	}
	for _, a := range n.Operands() {
		in.value(a)
	}
	return in.Copy(n, in.refs)
}

// shared returns the access by which all lanes have element i of a dense view.
func (g body) shared(v Value, i int) loop.Access {
	return loop.Access{Buf: v.Buf, Pattern: loop.Strided(g.counts, slices.Repeat([]int32{int32(v.Offset + i)}, len(g.counts)), 0)}
}
