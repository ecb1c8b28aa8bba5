package ad

import (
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

func firstNonFinite(values []float64) (value float64, i int) {
	if i = slices.IndexFunc(values, func(v float64) bool { return !finite(v) }); i >= 0 {
		value = values[i]
	}
	return value, i
}

// taintElement marks what an element of a block inherits its value from.
func (a *debugArray) taintElement(block graph.Ref, i int, tainted map[graph.Ref]bool) {
	if a.elements != nil {
		tainted[a.elements[i]] = true
	} else {
		tainted[block] = true
	}
}

// taint marks the operands that are not finite.
func (a *debugArray) taint(d *debugLog, tainted map[graph.Ref]bool) {
	for _, o := range a.operands {
		if _, i := firstNonFinite(o.value.Values(nil)); i >= 0 && d.arrays[o.block] != nil {
			d.arrays[o.block].taintElement(o.block, o.at+i, tainted)
		}
	}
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
	var args []Tensor
	for _, o := range a.operands {
		args = append(args, o.value)
	}
	whole := array.NewShape(a.plan.Name, len(seeds))
	args = append(args, Tensor{form: inert, shape: whole, values: a.values}, Tensor{form: inert, shape: whole, values: seeds})
	for i, o := range a.operands {
		if to := d.arrays[o.block]; to != nil && a.plan.Differentiable>>i&1 != 0 {
			for k, term := range applyPlan(a.plan.Transposed(1<<i), args).values {
				to.adjoint(o.at+k).add(term, from, r)
			}
		}
	}
}
