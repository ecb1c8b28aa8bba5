package tape

import "runtime"

// A sweep returns to Go after this much work, well under a millisecond's worth.
const (
	chunkNodes = 1 << 16
	chunkEdges = 1 << 17
)

// A Kernel sweeps a run of nodes backwards, with the meaning of [Sweep].
type Kernel func(derivs, adjoints []float64, nparams, tapeidx []uint32, tapeval []float64, floor int) (nodes, edges int)

// Sweep is the portable Kernel. Node n has the adjoint adjoints[n] and
// nparams[n] edges, and the last node's edges are the last in tapeidx and
// tapeval. From the last node to the first, Sweep adds adjoint times partial to
// derivs at the source of each edge, unless the adjoint is zero.
//
// It stops short at a node of more than two edges that reach below floor, and
// returns how many nodes and edges are left.
func Sweep(derivs, adjoints []float64, nparams, tapeidx []uint32, tapeval []float64, floor int) (nodes, edges int) {
	nodes, edges = len(nparams), len(tapeidx)
	adjoints, tapeval = adjoints[:nodes], tapeval[:edges]
	for ; nodes > 0; nodes-- {
		n := int(nparams[nodes-1])
		first := edges - n
		if n > 2 && first < floor {
			break
		}
		if adjoint := adjoints[nodes-1]; adjoint != 0 {
			for e := first; e < edges; e++ {
				derivs[tapeidx[e]] += adjoint * tapeval[e]
			}
		}
		edges = first
	}
	return nodes, edges
}

// A Mark is a position between two nodes. The zero Mark is the start.
type Mark struct{ nodes, edges int }

// Mark returns the position after the last node.
func (t *Tape) Mark() Mark { return Mark{t.nodes, t.edges} }

// Adjoints returns the adjoint of each node, arbitrary until it is cleared.
func (t *Tape) Adjoints() []float64 { return t.nodeMem.floats[:t.nodes] }

// Arrays returns the number of edges of each node, and the source and the partial
// of each edge. The number is arbitrary for a node that was skipped.
func (t *Tape) Arrays() (nparams, tapeidx []uint32, tapeval []float64) {
	return t.nodeMem.ints[:t.nodes], t.edgeMem.ints[:t.edges], t.edgeMem.floats[:t.edges]
}

// ClearAdjoints sets every adjoint to 0.
func (t *Tape) ClearAdjoints() {
	for rest := t.Adjoints(); len(rest) > 0; rest = rest[min(len(rest), chunkEdges):] {
		yield()
		clear(rest[:min(len(rest), chunkEdges)])
	}
	runtime.KeepAlive(t)
}

// Backward propagates the adjoints of the nodes between two marks, from the
// later to the earlier.
func (t *Tape) Backward(sweep Kernel, later, earlier Mark) {
	derivs, nparams := t.Adjoints(), t.nodeMem.ints
	tapeidx, tapeval := t.edgeMem.ints, t.edgeMem.floats
	for hi, end := later.nodes, later.edges; hi > earlier.nodes; {
		yield()
		lo := max(hi-chunkNodes, earlier.nodes)
		if n := int(nparams[hi-1]); n > chunkEdges {
			// Present a huge node as several that share its adjoint.
			for rest := n; rest > 0; rest -= chunkEdges {
				yield()
				nparams[hi-1] = uint32(min(rest, chunkEdges))
				_, end = sweep(derivs, derivs[hi-1:hi], nparams[hi-1:hi], tapeidx[:end], tapeval[:end], 0)
			}
			nparams[hi-1] = uint32(n)
			hi--
			continue
		}
		hi, end = sweep(derivs, derivs[lo:hi], nparams[lo:hi], tapeidx[:end], tapeval[:end], end-chunkEdges)
		hi += lo
	}
	runtime.KeepAlive(t)
}

// yield lets the runtime stop this goroutine, which it cannot do inside
// assembly. It does so at a function's stack check, and only a function that
// calls another is sure to have one.
//
//go:noinline
func yield() { leaf() }

//go:noinline
func leaf() {}
