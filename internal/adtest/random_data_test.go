package adtest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ad/ad"
)

// These read what is replaced between calls.
var dataConstructs = []construct{
	{"Data", 4, mayData, (*generator).data},
	{"Indices", 4, mayData, (*generator).replaceableGather},
}

// A replaceable is a Data or Indices, with the numbers that the model sees for it.
type replaceable struct {
	change func(r *rand.Rand)      // replaces both
	setFor func(*ad.Program) error // gives a program the model's
	data   *ad.Data                // nil for Indices
	values *[]float64              // the model's, for a Data
	// read is set once the function has asked for it. That never happens in a loop
	// of no steps, or on the other side of a comparison of constants.
	read *bool
}

// padded returns numbers as a function sees them, if they may be up to a capacity.
func padded[T any](numbers []T, capacity int) []T {
	return append(slices.Clone(numbers), make([]T, capacity-len(numbers))...)
}

func (g *generator) data() value {
	shape, x := g.shape(1, 2), g.scope[0]
	n := product(shape)
	current := numbers(g.more, n)
	d, varies, read := ad.NewData(current), g.more.IntN(3) == 0, false
	if varies {
		d = must(ad.NewDataUpTo(current, n))
	}
	g.replaced = append(g.replaced, replaceable{func(r *rand.Rand) {
		if current = numbers(r, n); varies {
			current = current[:r.IntN(n+1)]
		}
		mustNot(d.Set(current))
	}, func(p *ad.Program) error { return p.SetData(d, current) }, d, &current, &read})
	a := g.step(shape, "Data", func(f *frame) []num {
		if f.kind.node != nil {
			return mapped(padded(current, n), f.kind.like)
		}
		read = true
		return ofVars(d.Vars(vars(f.at(x))))
	}, func(f *frame) ad.Tensor {
		read = true
		return d.Tensor(f.tensor(x), shape...)
	})
	if varies {
		mask := g.step(shape, "the mask of that Data", func(f *frame) []num {
			if f.kind.node != nil {
				return mapped(padded(slices.Repeat([]float64{1}, len(current)), n), f.kind.like)
			}
			return ofVars(d.Mask(vars(f.at(x))))
		}, func(f *frame) ad.Tensor { return d.TensorMask(f.tensor(x), shape...) })
		a = g.elementwise(g.expression(1, 2, mayScalar), a, mask)
	}
	return g.elementwise(g.expression(1, 2, mayScalar), a, g.operand(shape...))
}

func (g *generator) replaceableGather() value {
	a, x := g.withElements(1, 2), g.scope[0]
	if !g.can(mayTensor) {
		a = g.reshape(a, a.len())
	}
	bound := a.shape[0]
	rows := g.indices(min(g.length(), maxElements*bound/a.len()), bound)
	ix, shape, read := must(ad.NewIndices(rows, bound)), with(a.shape, 0, len(rows)), false
	g.replaced = append(g.replaced, replaceable{change: func(r *rand.Rand) {
		rows = tabulate(len(rows), func(int) int { return r.IntN(bound) })
		mustNot(ix.Set(rows))
	}, setFor: func(p *ad.Program) error { return p.SetIndices(ix, rows) }, read: &read})
	tensor := func(f *frame) ad.Tensor {
		read = true
		return ix.TensorGather(f.tensor(a), f.tensor(x))
	}
	return g.step(shape, fmt.Sprintf("%v gathered by Indices", a), func(f *frame) []num {
		switch {
		case f.kind.node != nil:
			return f.pulled(a, gathered(rows).positions(shape, a.shape))
		case len(shape) > 1:
			return ofVars(tensor(f).Vars(nil))
		}
		out := make([]ad.Var, len(rows))
		read = true
		ix.Gather(out, vars(f.at(a)), vars(f.at(x)))
		return ofVars(out)
	}, tensor)
}
