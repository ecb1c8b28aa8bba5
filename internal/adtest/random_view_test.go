package adtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/ad/ad"
)

// These move elements about, and at most add them up.
var viewConstructs = []construct{
	{"Slice", 1, mayTensor, func(g *generator) value {
		a := g.any(1, 3)
		from, n := g.span(a.shape[0])
		return g.slice(a, from, from+n)
	}},
	{"Row", 1, mayTensor, func(g *generator) value {
		a := g.withElements(1, 3)
		i := g.intn(a.shape[0])
		return g.pull(a, a.shape[1:], fmt.Sprintf("Row(%d)", i), func(t ad.Tensor) ad.Tensor { return t.Row(i) },
			func(at []int) []int { return slices.Insert(at, 0, i) })
	}},
	{"At", 1, mayTensor, func(g *generator) value {
		a := g.withElements(0, 3)
		index := mapped(a.shape, g.intn)
		return g.pull(a, nil, fmt.Sprint("At", index), func(t ad.Tensor) ad.Tensor { return t.At(index...).Tensor() },
			func([]int) []int { return index })
	}},
	{"Take", 2, mayTensor, func(g *generator) value {
		a, by := g.withElements(0, 2), g.operand(g.extent(0)%9)
		position := g.position(a)
		return g.step(by.shape, fmt.Sprintf("%v.Take at the %s of each of %v", a, position.text, by), func(f *frame) []num {
			return mapped(f.at(by), func(b num) num { return f.take(a, position.eval([]num{b}, 0)) })
		}, nil)
	}},
	{"Interpolate", 1, mayTensor | mayCall, func(g *generator) value {
		values, by := g.operand(2+g.intn(5)), g.operand(g.extent(0)%9)
		knots, cubic := []float64{-0.9, -0.6, -0.1, 0.3, 0.45, 1.1}[:pick(g, 2, values.shape[0])], g.oneIn(2)
		return g.step(by.shape, fmt.Sprintf("%v at knots %v, cubic %v, at each of %v", values, knots, cubic, by), func(f *frame) []num {
			return mapped(f.at(by), func(x num) num { return f.interpolate(knots, values, cubic, x) })
		}, nil)
	}},
	{"Permute", 2, mayTensor, func(g *generator) value {
		a := g.any(1, 4)
		order := g.more.Perm(len(a.shape))
		return g.pull(a, mapped(order, func(k int) int { return a.shape[k] }), fmt.Sprint("Permute", order),
			func(t ad.Tensor) ad.Tensor { return t.Permute(order...) },
			func(at []int) []int { return tabulate(len(at), func(k int) int { return at[slices.Index(order, k)] }) })
	}},
	{"Broadcast", 1, mayTensor, func(g *generator) value {
		a, shape := g.operand(), g.shape(0, 3)
		return g.pull(a, shape, "Broadcast", func(t ad.Tensor) ad.Tensor { return t.Broadcast(shape...) }, func([]int) []int { return nil })
	}},
	{"BroadcastAlong", 2, mayTensor, func(g *generator) value {
		a := g.any(0, 2)
		axis, n := g.intn(len(a.shape)+1), g.extent(0)%6
		return g.pull(a, slices.Insert(slices.Clone(a.shape), axis, n), fmt.Sprintf("BroadcastAlong(%d, %d)", axis, n),
			func(t ad.Tensor) ad.Tensor { return t.BroadcastAlong(axis, n) },
			func(at []int) []int { return slices.Delete(at, axis, axis+1) })
	}},
	{"Narrow", 2, mayTensor, func(g *generator) value {
		a := g.any(1, 3)
		axis := g.intn(len(a.shape))
		from, n := g.span(a.shape[axis])
		return g.pull(a, with(a.shape, axis, n), fmt.Sprintf("Narrow(%d, %d, %d)", axis, from, n),
			func(t ad.Tensor) ad.Tensor { return t.Narrow(axis, from, n) }, moved(axis, from))
	}},
	{"Pad", 2, mayTensor, func(g *generator) value {
		a := g.any(1, 3)
		axis, from := g.intn(len(a.shape)), g.intn(3)
		n := from + a.shape[axis] + g.intn(3)
		return g.push(a, with(a.shape, axis, n), fmt.Sprintf("Pad(%d, %d, %d)", axis, from, n),
			func(t ad.Tensor) ad.Tensor { return t.Pad(axis, from, n) }, moved(axis, from))
	}},
	{"Unfold", 2, mayTensor, func(g *generator) value {
		a := g.withElements(1, 3)
		axis, stride, dilation := g.intn(len(a.shape)), 1+g.intn(3), 1+g.intn(2)
		size := 1 + g.intn(min((a.shape[axis]-1)/dilation+1, 4))
		windows := (a.shape[axis]-(size-1)*dilation-1)/stride + 1
		return g.pull(a, slices.Insert(with(a.shape, axis, size), axis, windows), fmt.Sprintf("Unfold(%d, %d, %d, %d)", axis, size, stride, dilation),
			func(t ad.Tensor) ad.Tensor { return t.Unfold(axis, size, stride, dilation) }, windowed(axis, stride, dilation))
	}},
	{"Fold", 2, mayTensor, func(g *generator) value {
		a := g.withElements(2, 3)
		axis, stride, dilation := g.intn(len(a.shape)-1), 1+g.intn(3), 1+g.intn(2)
		n := (a.shape[axis]-1)*stride + (a.shape[axis+1]-1)*dilation + 1 + g.intn(stride)
		return g.push(a, slices.Delete(with(a.shape, axis, n), axis+1, axis+2), fmt.Sprintf("Fold(%d, %d, %d, %d)", axis, stride, dilation, n),
			func(t ad.Tensor) ad.Tensor { return t.Fold(axis, stride, dilation, n) }, windowed(axis, stride, dilation))
	}},
	{"Gather", 2, mayTensor, func(g *generator) value {
		a := g.withElements(1, 3)
		return g.gather(a, g.indices(min(g.length(), 2*maxElements*a.shape[0]/a.len()), a.shape[0]))
	}},
	{"ScatterAdd", 2, mayTensor, func(g *generator) value {
		a := g.any(1, 3)
		n := min(g.extent(1), a.shape[0]+3)
		rows := g.indices(a.shape[0], n)
		return g.push(a, with(a.shape, 0, n), fmt.Sprintf("ScatterAdd(%v, %d)", rows, n),
			func(t ad.Tensor) ad.Tensor { return t.ScatterAdd(rows, n) }, gathered(rows))
	}},
	{"Concat", 2, mayTensor, func(g *generator) value {
		a := g.any(1, 3)
		axis := g.intn(len(a.shape))
		parts := []value{a, g.operand(with(a.shape, axis, g.intn(3))...), a}[g.intn(2) : 2+g.intn(2)]
		if a.len() < 16 && g.oneIn(4) {
			parts = slices.Repeat(parts, 9)
		}
		return g.concat(axis, parts...)
	}},
}

// withElements is any for a value that is not empty.
func (g *generator) withElements(least, most int) value {
	a := g.any(least, most)
	if a.len() == 0 {
		return g.operand(mapped(a.shape, func(n int) int { return max(n, 1) })...)
	}
	return a
}

// span draws a part of an axis.
func (g *generator) span(extent int) (from, n int) {
	from = g.intn(extent + 1)
	return from, pick(g, extent-from, min(1, extent-from), g.intn(extent-from+1))
}

// position draws an expression in one variable for a position in a.
func (g *generator) position(a value) expression {
	low, high := g.intn(a.len()), g.intn(a.len())
	if g.oneIn(4) {
		return expression{fmt.Sprint("position ", low), func(v []num, _ int) num { return v[0].like(float64(low)) }}
	}
	return expression{fmt.Sprintf("position (%d if ≥ 0.1, else %d)", high, low), func(v []num, _ int) num {
		return v[0].call("Step", v[0].like(0.1)).scale(float64(high - low)).shift(float64(low))
	}}
}

// take is Tensor.Take on nums.
func (f *frame) take(a value, position num) num {
	switch {
	case position.node == nil:
		return ofVar(f.tensor(a).Take(position.variable))
	case position.node.err != 0:
		return rough(unknown, f.at(a)...)
	}
	return f.at(a)[int(position.node.value)]
}

// interpolate is InterpolateLinear or InterpolateCubic on nums. The model blends the
// polynomials through each two or three neighbouring knots, in Lagrange's form.
func (f *frame) interpolate(knots []float64, values value, cubic bool, x num) num {
	if x.node == nil && cubic {
		return ofVar(ad.InterpolateCubic(ad.ConstTensor(knots), f.tensor(values), x.variable))
	} else if x.node == nil {
		return ofVar(ad.InterpolateLinear(ad.ConstTensor(knots), f.tensor(values), x.variable))
	}
	y := f.at(values)
	n, i := len(y), 0
	k := mapped(knots, x.like)
	if len(k) != n {
		k = tabulate(n, func(i int) num { return k[1].sub(k[0]).scale(float64(i) / float64(n-1)).add(k[0]) })
	}
	for j, knot := range k {
		if math.Abs(x.node.value-knot.node.value) <= x.node.err+1e-12 || math.IsNaN(x.node.err) {
			return rough(unknown, append(slices.Clone(y), x)...)
		} else if x.node.value > knot.node.value {
			i = min(j, n-2)
		}
	}
	lagrange := func(first, count int, x num) num {
		return chain(x, tabulate(count, func(a int) num {
			term := y[first+a]
			for b := range count {
				if b != a {
					term = term.mul(x.sub(k[first+b]).div(k[first+a].sub(k[first+b])))
				}
			}
			return term
		}))
	}
	// The library may touch a neighbour whose weight is 0 but for rounding.
	noise := chain(x, y).mul(x.square().shift(1)).mul(x.node.model.constant(bounded{err: 64 * unit}))
	if !cubic || n == 2 {
		return lagrange(i, 2, x).add(noise)
	}
	inside := x.max(k[0]).min(k[n-1])
	left := func(x num) num { return lagrange(max(i-1, 0), 3, x) }
	right := func(x num) num { return lagrange(min(i, n-3), 3, x) }
	blend := left(inside).add(right(inside).sub(left(inside)).mul(inside.sub(k[i]).div(k[i+1].sub(k[i]))))
	slope := left(inside.shift(0.5)).sub(left(inside.shift(-0.5))) // exact for a parabola
	return blend.add(slope.mul(x.sub(inside))).add(noise)
}

// An indexMap takes an index in one shape, which it may change, to one in another.
type indexMap func(at []int) []int

func with(s []int, k, v int) []int { return slices.Replace(slices.Clone(s), k, k+1, v) }

func moved(axis, by int) indexMap {
	return func(at []int) []int { return with(at, axis, at[axis]+by) }
}

func windowed(axis, stride, dilation int) indexMap {
	return func(at []int) []int { return slices.Replace(at, axis, axis+2, at[axis]*stride+at[axis+1]*dilation) }
}

// positions returns, for each element of the shape from, the row-major position
// that it maps to in the shape to, or −1 if that is outside.
func (m indexMap) positions(from, to []int) []int {
	return tabulate(product(from), func(i int) (position int) {
		at := make([]int, len(from))
		for k := len(from) - 1; k >= 0; k-- {
			at[k], i = i%from[k], i/from[k]
		}
		for k, j := range m(at) {
			if j < 0 || j >= to[k] {
				return -1
			}
			position = position*to[k] + j
		}
		return position
	})
}

// pulled returns the elements at the given positions, and 0 for −1.
func (f *frame) pulled(a value, positions []int) []num {
	padded := append([]num{f.kind}, f.at(a)...)
	return mapped(positions, func(i int) num { return padded[1+i] })
}

// method adds a step that is a method of one tensor.
func (g *generator) method(a value, shape []int, text string, op ad.TensorFunc, scalars func(*frame) []num) value {
	return g.step(shape, fmt.Sprintf("%v.%s", a, text), scalars, func(f *frame) ad.Tensor { return op(f.tensor(a)) })
}

// pull adds an operation whose every element is the one of a that source gives.
func (g *generator) pull(a value, shape []int, text string, op ad.TensorFunc, source indexMap) value {
	positions := source.positions(shape, a.shape)
	return g.method(a, shape, text, op, func(f *frame) []num { return f.pulled(a, positions) })
}

// push adds an operation that adds each element of a to the one that target gives.
func (g *generator) push(a value, shape []int, text string, op ad.TensorFunc, target indexMap) value {
	positions := target.positions(a.shape, shape)
	return g.method(a, shape, text, op, func(f *frame) []num {
		return mapped(groups(f.at(a), positions, product(shape)), func(terms []num) num { return chain(f.kind, terms) })
	})
}

// groups sorts elements into n groups, given the group of each.
func groups(elements []num, group []int, n int) [][]num {
	out := make([][]num, n)
	for i, a := range elements {
		out[group[i]] = append(out[group[i]], a)
	}
	return out
}

func (g *generator) reshape(a value, shape ...int) value {
	if slices.Equal(a.shape, shape) {
		return a
	}
	return g.method(a, shape, "Reshape", func(t ad.Tensor) ad.Tensor { return t.Reshape(shape...) }, func(f *frame) []num { return f.at(a) })
}

func (g *generator) slice(a value, from, to int) value {
	return g.pull(a, with(a.shape, 0, to-from), fmt.Sprintf("Slice(%d, %d)", from, to),
		func(t ad.Tensor) ad.Tensor { return t.Slice(from, to) }, moved(0, from))
}

func (g *generator) gather(a value, rows []int) value {
	return g.pull(a, with(a.shape, 0, len(rows)), fmt.Sprintf("Gather(%v)", rows), func(t ad.Tensor) ad.Tensor { return t.Gather(rows) }, gathered(rows))
}

func gathered(rows []int) indexMap {
	return func(at []int) []int { return with(at, 0, rows[at[0]]) }
}

func (g *generator) concat(axis int, parts ...value) value {
	shape := with(parts[0].shape, axis, 0)
	for _, a := range parts {
		shape[axis] += a.shape[axis]
	}
	return g.step(shape, fmt.Sprintf("Concat(%d, %v)", axis, parts), func(f *frame) (out []num) {
		elements := mapped(parts, f.at)
		for i := range product(shape[:axis]) {
			for k, a := range parts {
				n := product(a.shape[axis:])
				out = append(out, elements[k][i*n:(i+1)*n]...)
			}
		}
		return out
	}, func(f *frame) ad.Tensor { return ad.Concat(axis, mapped(parts, f.tensor)...) })
}
