package ad

import (
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/prims"
)

// A tape has edges only where a derivative flows at the point in hand, but a sparse
// pattern holds what any point on the path could make nonzero. So a tape that is
// recording for a sparse call has a graph too, in which it notes the edges that it
// leaves out.

// noteIdle notes that the next node of the tape r depends on a at other points.
func (r *recorder) noteIdle(a Var) {
	if r.graph != nil && a.r != nil {
		r.graph.Idle = append(r.graph.Idle, sparse.Edge{Node: uint32(r.tape.Nodes()), Source: uint32(a.id - r.base)})
	}
}

// noteUnchosen is noteIdle for the operands that op could have returned in place of args[chosen].
func (r *recorder) noteUnchosen(op prims.Op, args *[3]Var, chosen int) {
	for i := range op.Arity() {
		if i != chosen && op.Differentiable(i) {
			r.noteIdle(args[i])
		}
	}
}

// noteLookup notes that r, which may be nil, has picked one of more variables than are worth listing.
func (r *recorder) noteLookup() {
	if r != nil && r.graph != nil {
		r.graph.Whole = false
	}
}

// completeGraph fills in g for the results of the tape r, whose first slots are
// the inputs. It returns false if the tape has a record of a tensor operation.
func (r *recorder) completeGraph(op string, g *sparse.Graph, inputs int, results []Var) bool {
	if g.Cols = inputs; r.records.Len() > 0 {
		if input := r.records.At(0); r.records.Len() > 1 || input.plan != nil || input.loop != nil || inputs == 0 {
			return false
		}
	}
	g.Counts, g.Sources, g.Partials = r.tape.Arrays()
	g.Whole, g.Results = g.Whole && !r.merged, g.Results[:0]
	for _, y := range results {
		node := int64(-1)
		if y.r != nil {
			node = int64(r.slot(op, y))
		}
		g.Results = append(g.Results, node)
	}
	return true
}
