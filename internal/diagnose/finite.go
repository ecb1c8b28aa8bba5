package diagnose

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
)

// A NonFinite is the operation where a NaN or an infinity began.
type NonFinite struct {
	Finding
	Result     float64 // the value or derivative that is not finite
	InGradient bool
}

// NonFinite returns nil if the node y and its gradient are finite, and otherwise the
// first operation to blame. It panics with a fault if the gradient needs a missing rule.
func (l *Log) NonFinite(y graph.Ref) *NonFinite {
	if !finite(l.values[y]) {
		t := taint{l, map[graph.Ref]float64{y: l.values[y]}, perElement[float64]{}}
		at := t.origin(y)
		return &NonFinite{l.blame(at), t.nodes[at], false}
	}
	w := l.sweep(y)
	if w.origin == graph.None {
		return nil
	}
	if a := l.arrays[w.origin]; a != nil && a.routine != nil && a.routine.noRule != nil {
		panic(a.routine.noRule)
	}
	return &NonFinite{l.blame(w.origin), w.first, true}
}

func finite(x float64) bool { return !math.IsNaN(x - x) }

// A taint follows a NaN or an infinity back from the result. It holds the values that
// are not finite and that have been found to reach the result.
type taint struct {
	*Log
	nodes    map[graph.Ref]float64 // for a block, the value of its first such element
	elements perElement[float64]   // NaN for those of a routine, else 0
}

// origin returns the first operation from which y inherits its value.
func (t taint) origin(y graph.Ref) graph.Ref {
	first := y
	for r := y; r >= 0; r-- {
		if _, tainted := t.nodes[r]; !tainted {
			continue
		}
		if a := t.arrays[r]; a != nil && a.routine != nil {
			first = r
			t.markOperands(a.routine, t.elements[r])
		} else if block, i, ok := t.element(r); ok {
			t.markElement(block, i)
		}
		for i, a := range t.operands(r) {
			first = r
			if !finite(t.values[a]) && !t.passedOver(r, i) {
				t.nodes[a] = t.values[a]
			}
		}
	}
	return first
}

func (t taint) markElement(block graph.Ref, i int) {
	a := t.arrays[block]
	if a.elements != nil {
		t.nodes[a.elements[i]] = a.values[i]
		return
	}
	if _, tainted := t.nodes[block]; !tainted {
		t.nodes[block] = a.values[i]
	}
	t.elements.of(t.Log, block)[i] = math.NaN()
}

// markOperands marks the elements of a routine's operands that are not finite and that
// its marked results depend on. Those are where a NaN gets to in the reverse; if
// it gets nowhere, the operation has no derivative here and any may be the cause.
func (t taint) markOperands(r *Routine, marked []float64) {
	terms, anywhere := make([][]float64, len(r.Operands)), false
	for i := range terms {
		terms[i] = r.pullback(i, marked)
		anywhere = anywhere || slices.ContainsFunc(terms[i], math.IsNaN)
	}
	for i, o := range r.Operands {
		for k, v := range o.Values {
			if reached := terms[i] != nil && math.IsNaN(terms[i][k]); !finite(v) && (reached || !anywhere) && t.arrays[o.Block] != nil {
				t.markElement(o.Block, o.At+k)
			}
		}
	}
}

// An adjoint knows, if it is not finite, where that began.
type adjoint struct {
	value  float64
	origin graph.Ref
	first  float64 // the derivative there
}

// add adds what node r passes back of its own adjoint.
func (a *adjoint) add(term float64, from adjoint, r graph.Ref) {
	was := a.value
	a.value += term
	switch {
	case !finite(was) || finite(a.value): // nothing has gone wrong just now
	case finite(from.value):
		a.origin, a.first = r, a.value
	default:
		a.origin, a.first = from.origin, from.first
	}
}

// worst returns whichever went wrong first in the sweep. If none did, its origin is None.
func worst(adjoints ...adjoint) adjoint {
	w := adjoint{origin: graph.None}
	for _, a := range adjoints {
		if !finite(a.value) && a.origin > w.origin {
			w = a
		}
	}
	return w
}

// sweep takes the gradient of y, and returns the worst adjoint of an input.
func (l *Log) sweep(y graph.Ref) adjoint {
	scalars, elements, w := make([]adjoint, y+1), perElement[adjoint]{}, worst()
	scalars[y].value = 1
	for r := y; r > inputBlock; r-- {
		own := scalars[r]
		if block, i, ok := l.element(r); ok {
			elements.of(l, block)[i].add(own.value, own, r)
		} else if l.isInput(r) {
			w = worst(w, own)
		} else if elements[r] != nil {
			l.sweepArray(r, scalars, elements)
		}
		for i, a := range l.operands(r) {
			scalars[a].add(l.chain(r, i, own.value), own, r)
		}
	}
	return worst(w, worst(elements[inputBlock]...))
}

// sweepArray is the reverse step of the block r.
func (l *Log) sweepArray(r graph.Ref, scalars []adjoint, elements perElement[adjoint]) {
	a, own := l.arrays[r], elements[r]
	for i, element := range a.elements {
		scalars[element].add(own[i].value, own[i], r)
	}
	if a.routine == nil {
		return
	}
	seeds, from := make([]float64, len(own)), worst(own...)
	for i := range own {
		seeds[i] = own[i].value
	}
	for i, o := range a.routine.Operands {
		if l.arrays[o.Block] != nil {
			for k, term := range a.routine.pullback(i, seeds) {
				elements.of(l, o.Block)[o.At+k].add(term, from, r)
			}
		}
	}
}
