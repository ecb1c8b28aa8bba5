// Package diagnose finds the operation to blame when a function is not finite, or
// not smooth, at one point. A [Log] observes a trace as it is recorded. The
// analyses then see only the graph, its values, and the linear maps of its routines.
package diagnose

import (
	"errors"
	"math"
	"slices"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// A Log keeps what the graph of a trace does not: the value of each node, and the
// user's line that made it.
type Log struct {
	g        *graph.Graph
	values   []float64            // by node
	origins  []origin             // by node
	calls    map[graph.Ref]call   // by output
	arrays   map[graph.Ref]*array // by block; constant blocks have none
	branches []graph.Ref          // the comparisons and positions whose values Go code has learnt
}

// An origin is a call in the user's code, and a place in the function that it calls.
type origin struct{ site, callee callsite.Site }

// inputBlock is the first node of a trace, which holds the function's inputs.
const inputBlock graph.Ref = 0

// A call is one output of a user's operation.
type call struct {
	name     string
	inputs   []graph.Ref
	partials []float64
}

// An array is a block: the input, packed scalars, or the results of a routine.
type array struct {
	values   []float64
	elements []graph.Ref // if it is packed
	routine  *Routine
}

// A Routine is one application of an array operation.
type Routine struct {
	Name     string
	Operands []Operand
	// Pullback returns the adjoint of operand i for the given adjoint of the
	// results, or nil if they have no derivative by it.
	Pullback func(i int, adjoint []float64) []float64
	// Pushforward returns the tangent of the results for the given tangent of
	// operand i, or nil if they have no derivative by it.
	Pushforward func(i int, tangent []float64) []float64

	noRule error // the latest [fault.ErrDerivative] that either has panicked with
}

// apply returns linear(i, v), where linear is Pullback or Pushforward and gives n numbers.
//
// A user's operation can make that fail where the gradient does not: it may lack a rule
// that the gradient has no need of, or refuse the NaNs with which the analyses mark
// elements. Any number may then depend on any of v, so all are NaN unless v is zero.
func (r *Routine) apply(linear func(int, []float64) []float64, i int, v []float64, n int) []float64 {
	result, err := func() (_ []float64, err error) {
		defer fault.Catch(&err)
		return linear(i, v), nil
	}()
	switch {
	case err == nil:
		return result
	case errors.Is(err, fault.ErrDerivative):
		r.noRule = err
	case !slices.ContainsFunc(v, math.IsNaN):
		panic(err)
	}
	if slices.ContainsFunc(v, func(x float64) bool { return x != 0 }) {
		return slices.Repeat([]float64{math.NaN()}, n)
	}
	return nil
}

// pullback is apply for Pullback.
func (r *Routine) pullback(i int, adjoint []float64) []float64 {
	return r.apply(r.Pullback, i, adjoint, len(r.Operands[i].Values))
}

// An Operand is the cells of a block from At on.
type Operand struct {
	Block  graph.Ref
	At     int
	Values []float64
}

// NewLog returns a log for a graph that is still empty.
func NewLog(g *graph.Graph) *Log {
	return &Log{g: g, calls: make(map[graph.Ref]call), arrays: make(map[graph.Ref]*array)}
}

// Note records the nodes that are new in the graph, and that ref has the value z.
func (l *Log) Note(ref graph.Ref, z float64) {
	if len(l.values) < int(l.g.Len()) {
		site, callee := callsite.FindWithCallee()
		for r := graph.Ref(len(l.values)); r < l.g.Len(); r++ {
			value, _ := l.g.Constant(r)
			l.values, l.origins = append(l.values, value), append(l.origins, origin{site, callee})
		}
	}
	l.values[ref] = z
}

// NoteCall records an output of a user's operation, with its partial by each input.
func (l *Log) NoteCall(output graph.Ref, name string, inputs []graph.Ref, partials []float64) {
	l.calls[output] = call{name, slices.Clone(inputs), slices.Clone(partials)}
}

// NoteArray records the values of a block.
func (l *Log) NoteArray(block graph.Ref, values []float64) { l.arrays[block] = &array{values: values} }

// NotePack records that a noted block consists of the given scalars.
func (l *Log) NotePack(block graph.Ref, elements []graph.Ref) {
	l.arrays[block].elements = slices.Clone(elements)
}

// NoteRoutine records that a noted block holds the results of a routine.
func (l *Log) NoteRoutine(block graph.Ref, r *Routine) { l.arrays[block].routine = r }

// NoteBranch records that Go code has learnt the outcome of a comparison, or a position.
func (l *Log) NoteBranch(comparison graph.Ref) { l.branches = append(l.branches, comparison) }

// operands returns the scalars that a primitive or a call is applied to.
func (l *Log) operands(r graph.Ref) []graph.Ref {
	if n := l.g.At(r); n.Kind == graph.Prim {
		return n.Operands()
	}
	return l.calls[r].inputs
}

// element returns the block and the position of r, if that is an element of a noted array.
func (l *Log) element(r graph.Ref) (block graph.Ref, i int, ok bool) {
	n := l.g.At(r)
	return n.Args[0], int(n.Index()), n.Kind == graph.Elem && l.arrays[n.Args[0]] != nil
}

// isInput reports whether r is one of the function's inputs.
func (l *Log) isInput(r graph.Ref) bool {
	n := l.g.At(r)
	return n.Kind == graph.Elem && n.Args[0] == inputBlock
}

// arguments returns the values of the operands of a primitive.
func (l *Log) arguments(n *graph.Node) (args [prims.MaxArity]float64) {
	for k, a := range n.Operands() {
		args[k] = l.values[a]
	}
	return args
}

// chain returns what node r passes back to operand i of the given adjoint.
func (l *Log) chain(r graph.Ref, i int, adjoint float64) float64 {
	n := l.g.At(r)
	if n.Kind != graph.Prim {
		return prims.MulZero.Eval(adjoint, l.calls[r].partials[i], 0)
	} else if !n.Differentiable(i) {
		return 0
	}
	return prims.Chain(graph.Numbers{}, n.Op, i, l.arguments(n), l.values[r], adjoint)
}

// passedOver reports whether r returns one of its operands, and that is not operand i.
func (l *Log) passedOver(r graph.Ref, i int) bool {
	n := l.g.At(r)
	return n.Kind == graph.Prim && n.Op.Routes() && l.chain(r, i, 1) == 0
}

// perElement is a value of type T for each element of the arrays that have been asked for.
type perElement[T any] map[graph.Ref][]T

func (p perElement[T]) of(l *Log, block graph.Ref) []T {
	if p[block] == nil {
		p[block] = make([]T, len(l.arrays[block].values))
	}
	return p[block]
}
