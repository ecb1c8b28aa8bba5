package adtest

import (
	"fmt"
	"math/rand/v2"

	"github.com/ad/ad"
)

// These read what is replaced between calls.
var dataConstructs = []construct{
	{"Data", 4, mayData, (*generator).data},
	{"Indices", 4, mayData, (*generator).replaceableGather},
}

func (g *generator) data() value {
	shape, x := g.shape(1, 2), g.scope[0]
	current := numbers(g.more, product(shape))
	d := ad.NewData(current)
	g.changes = append(g.changes, func(r *rand.Rand) {
		current = numbers(r, len(current))
		mustNot(d.Set(current))
	})
	a := g.step(shape, "Data", func(f *frame) []num {
		if f.kind.node != nil {
			return mapped(current, f.kind.like)
		}
		return ofVars(d.Vars(vars(f.at(x))))
	}, func(f *frame) ad.Tensor { return d.Tensor(f.tensor(x), shape...) })
	return g.elementwise(g.expression(1, 2, mayScalar), a, g.operand(shape...))
}

func (g *generator) replaceableGather() value {
	a, x := g.withElements(1, 2), g.scope[0]
	if !g.can(mayTensor) {
		a = g.reshape(a, a.len())
	}
	bound := a.shape[0]
	rows := g.indices(min(g.length(), maxElements*bound/a.len()), bound)
	ix, shape := must(ad.NewIndices(rows, bound)), with(a.shape, 0, len(rows))
	g.changes = append(g.changes, func(r *rand.Rand) {
		rows = tabulate(len(rows), func(int) int { return r.IntN(bound) })
		mustNot(ix.Set(rows))
	})
	tensor := func(f *frame) ad.Tensor { return ix.TensorGather(f.tensor(a), f.tensor(x)) }
	return g.step(shape, fmt.Sprintf("%v gathered by Indices", a), func(f *frame) []num {
		switch {
		case f.kind.node != nil:
			return f.pulled(a, gathered(rows).positions(shape, a.shape))
		case len(shape) > 1:
			return ofVars(tensor(f).Vars(nil))
		}
		out := make([]ad.Var, len(rows))
		ix.Gather(out, vars(f.at(a)), vars(f.at(x)))
		return ofVars(out)
	}, tensor)
}
