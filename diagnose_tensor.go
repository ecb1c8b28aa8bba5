package ad

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/plan"
)

// A debugArray is a block in a debugLog: an input, packed elements, or the
// result of a plan.
type debugArray struct {
	values   []float64
	elements []graph.Ref
	plan     *plan.Plan
	operands []debugOperand
	adjoints []debugAdjoint // nil until one is given
	tainted  []float64      // NaN for each element that the output inherits its value from
}

type debugOperand struct {
	value Tensor // as a constant
	block graph.Ref
	at    int
}

func (d *debugLog) noteRoutine(block graph.Ref, p *plan.Plan, operands []Tensor, blocks []graph.Ref, offsets []int32) {
	a := d.arrays[block]
	a.plan = p
	for i, t := range operands {
		if t.v.r = nil; t.form != single {
			t.form = inert
		}
		a.operands = append(a.operands, debugOperand{t, blocks[i], int(offsets[i])})
	}
}

// taintElement marks an element of a block, and what it inherits its value from.
func (d *debugLog) taintElement(block graph.Ref, i int, tainted map[graph.Ref]bool) {
	a := d.arrays[block]
	if a.elements != nil {
		tainted[a.elements[i]] = true
		return
	}
	if a.tainted == nil {
		a.tainted, d.values[block] = make([]float64, len(a.values)), a.values[i]
	}
	a.tainted[i], tainted[block] = math.NaN(), true
}

// taint marks the elements of the operands that are not finite and that a's
// tainted elements depend on. Those are where a NaN gets to in the reverse; if
// it gets nowhere, the operation has no derivative here and any may be the cause.
func (a *debugArray) taint(d *debugLog, tainted map[graph.Ref]bool) {
	terms, anywhere := make([][]float64, len(a.operands)), false
	for i := range terms {
		terms[i] = a.reverse(i, a.tainted)
		anywhere = anywhere || slices.ContainsFunc(terms[i], math.IsNaN)
	}
	for i, o := range a.operands {
		for k, v := range o.value.Values(nil) {
			if reached := terms[i] != nil && math.IsNaN(terms[i][k]); !finite(v) && (reached || !anywhere) && d.arrays[o.block] != nil {
				d.taintElement(o.block, o.at+k, tainted)
			}
		}
	}
}

// reverse returns what the operation passes back to operand i, or nil for nothing.
func (a *debugArray) reverse(i int, seeds []float64) []float64 {
	if a.plan.Differentiable>>i&1 == 0 {
		return nil
	}
	var args []Tensor
	for _, o := range a.operands {
		args = append(args, o.value)
	}
	whole := array.NewShape(a.plan.Name, len(seeds))
	args = append(args, Tensor{form: inert, shape: whole, values: a.values}, Tensor{form: inert, shape: whole, values: seeds})
	return applyPlan(a.plan.Transposed(1<<i), args).values
}

func (a *debugArray) adjoint(i int) *debugAdjoint {
	if a.adjoints == nil {
		a.adjoints = make([]debugAdjoint, len(a.values))
	}
	return &a.adjoints[i]
}

// passBack is the reverse step of the block r.
func (a *debugArray) passBack(d *debugLog, r graph.Ref, scalars []debugAdjoint) {
	if a.adjoints == nil {
		return
	}
	for i, element := range a.elements {
		scalars[element].add(a.adjoints[i].value, a.adjoints[i], r)
	}
	if a.plan == nil {
		return
	}
	seeds, from := make([]float64, len(a.values)), debugAdjoint{origin: graph.None}
	for i, adjoint := range a.adjoints {
		seeds[i], from = adjoint.value, from.worse(adjoint)
	}
	for i, o := range a.operands {
		if to := d.arrays[o.block]; to != nil {
			for k, term := range a.reverse(i, seeds) {
				to.adjoint(o.at+k).add(term, from, r)
			}
		}
	}
}
