package adtest

import (
	"fmt"
	"slices"

	"github.com/ad/ad"
	"github.com/ad/ad/linalg"
)

// These are the tensor operations that compute.
var tensorConstructs = []construct{
	{"elementwise", 14, mayTensor, func(g *generator) value {
		a := g.any(0, 3)
		operands := []value{a, g.operand(a.shape...), g.operand(pick(g, a.shape, nil)...)}[:1+g.intn(3)]
		return g.elementwise(g.expression(1+g.intn(2), len(operands), mayScalar), operands...)
	}},
	{"product", 6, mayTensor, func(g *generator) value {
		a := g.operand(g.shape(0, 2)...)
		return g.elementwise(times, a, g.operand(a.shape...))
	}},
	{"unused NaN", 3, mayTensor, (*generator).unusedNaN},
	{"AddAll", 2, mayTensor, func(g *generator) value {
		a := g.any(0, 3)
		return g.addAll(slices.Repeat([]value{a, g.operand(pick(g, a.shape, nil)...)}, pick(g, 1, 2, 9))...)
	}},
	{"ConstTensor", 1, mayTensor, func(g *generator) value { return g.constant(g.shape(0, 2)...) }},
	{"ZerosLike", 1, mayTensor, filled("ZerosLike", ad.Tensor.ZerosLike, 0)},
	{"OnesLike", 1, mayTensor, filled("OnesLike", ad.Tensor.OnesLike, 1)},
	{"Sum", 2, mayTensor, reduction{"Sum", sum, ad.Tensor.Sum}.add},
	{"Mean", 1, mayTensor, reduction{"Mean", mean, ad.Tensor.Mean}.add},
	{"Greatest", 1, mayTensor, reduction{"Greatest", greatest, ad.Tensor.Greatest}.add},
	{"Least", 1, mayTensor, reduction{"Least", least, ad.Tensor.Least}.add},
	{"Norm", 1, mayTensor, reduction{"Norm", norm, ad.Tensor.Norm}.add},
	{"LogSumExp", 1, mayTensor, reduction{"LogSumExp", logSumExp, ad.Tensor.LogSumExp}.add},
	{"LogSoftmax", 1, mayTensor, (*generator).logSoftmax},
	{"Dot", 2, mayTensor, func(g *generator) value {
		a := g.any(1, 1)
		return g.contract("Dot", ad.Tensor.Dot, nil, a, g.factor(a.shape...), 1, a.len(), 1)
	}},
	{"MatVec", 2, mayTensor, func(g *generator) value {
		s := g.shape(2, 2)
		return g.contract("MatVec", ad.Tensor.MatVec, s[:1], g.factor(s...), g.factor(s[1]), s[0], s[1], 1)
	}},
	{"MatMul", 3, mayTensor, func(g *generator) value {
		s := g.shape(3, 4)
		if !g.miniature && g.depth == 0 && g.oneIn(4) { // large enough for the library's own product
			s = tabulate(3, func(int) int { return 7 + g.intn(8) })
		}
		m, k, n, batch := s[0], s[1], s[2], slices.Clip(s[3:])
		return g.contract("MatMul", ad.Tensor.MatMul, append(batch, m, n), g.factor(append(batch, m, k)...), g.factor(append(batch, k, n)...), m, k, n)
	}},
	{"Patches", 1, mayTensor, (*generator).patches},
	{"Conv2D", 1, mayTensor, (*generator).conv2D},
	{"MaxPool", 1, mayTensor, (*generator).maxPool},
	{"BatchNorm", 1, mayTensor, (*generator).batchNorm},
	{"NewTensorOp", 2, mayTensor, func(g *generator) value {
		a := g.any(0, 2)
		b := g.operand(a.shape...)
		return g.step(a.shape, fmt.Sprintf("the TensorOp %v²·%v", a, b), func(f *frame) []num {
			x, y := f.at(a), f.at(b)
			return tabulate(len(x), func(i int) num { return x[i].square().mul(y[i]) })
		}, func(f *frame) ad.Tensor { return squareTimes.Apply(f.tensor(a), f.tensor(b)) })
	}},
	{"Cholesky", 1, mayTensor, (*generator).cholesky},
	{"Solve", 1, mayTensor, (*generator).solve},
	{"LogDet", 1, mayTensor, (*generator).logDet},
}

var times = expression{"a*b", func(v []num, _ int) num { return v[0].mul(v[1]) }}

// elementwise adds an expression in operands that have the shape of the first, or rank 0.
func (g *generator) elementwise(e expression, operands ...value) value {
	shape := operands[0].shape
	return g.step(shape, fmt.Sprintf("%s of %v", e.text, operands), func(f *frame) []num {
		elements := mapped(operands, f.at)
		return tabulate(product(shape), func(i int) num { return e.eval(mapped(elements, func(x []num) num { return x[i%len(x)] }), 0) })
	}, func(f *frame) ad.Tensor {
		y := *e.eval(mapped(operands, func(a value) num { return ofTensor(f.tensor(a)) }), 0).tensor
		if y.Rank() < len(shape) {
			return y.Broadcast(shape...)
		}
		return y
	})
}

// unusedNaN works on a tensor of which some rows have no value or no slope, and
// then drops those rows. They must leave no mark on any derivative.
func (g *generator) unusedNaN() value {
	a := g.any(1, 2)
	rows, spoilt := a.shape[0], g.operand(with(a.shape, 0, g.extent(1)%4)...)
	other := g.operand()
	outer := len(g.scope)
	spoilt = g.elementwise(pick(g,
		expression{"Log(-1-a²)", func(v []num, _ int) num { return v[0].square().shift(1).neg().call("Log") }},
		expression{"Sqrt(a*0)", func(v []num, _ int) num { return v[0].scale(0).call("Sqrt") }},
		expression{"1/(a*0)", func(v []num, _ int) num { return v[0].scale(0).recip() }}), spoilt)
	y := g.elementwise(g.expression(g.intn(3), 2, mayScalar), g.concat(0, a, spoilt), other)
	switch way := g.intn(3); {
	case way == 1 && len(a.shape) == 2:
		y = g.reduce(pick(g, reduction{"Sum", sum, ad.Tensor.Sum}, reduction{"Norm", norm, ad.Tensor.Norm}), y, 1)
	case way == 2 && len(a.shape) == 2:
		k, n := a.shape[1], g.extent(0)%9
		y = g.contract("MatMul", ad.Tensor.MatMul, []int{y.shape[0], n}, y, g.constant(k, n), y.shape[0], k, n)
	}
	g.scope = g.scope[:outer]
	if rows > 0 && g.oneIn(2) {
		return g.gather(y, g.indices(g.extent(0), rows))
	}
	return g.slice(y, 0, rows)
}

func (g *generator) addAll(terms ...value) value {
	shape := terms[0].shape
	return g.step(shape, fmt.Sprint("AddAll", terms), func(f *frame) []num {
		elements := mapped(terms, f.at)
		return tabulate(product(shape), func(i int) num { return chain(f.kind, mapped(elements, func(x []num) num { return x[i%len(x)] })) })
	}, func(f *frame) ad.Tensor { return ad.AddAll(mapped(terms, f.tensor)...) })
}

func (g *generator) constant(shape ...int) value {
	return g.constantOf(numbers(g.more, product(shape)), shape...)
}

func (g *generator) constantOf(c []float64, shape ...int) value {
	t := ad.ConstTensor(c).Reshape(shape...)
	return g.step(shape, fmt.Sprintf("the constant %.3g", t.Values(nil)[:min(len(c), 12)]),
		func(f *frame) []num { return mapped(c, f.kind.like) }, func(*frame) ad.Tensor { return t })
}

func filled(name string, op ad.TensorFunc, c float64) func(*generator) value {
	return func(g *generator) value {
		a := g.any(0, 2)
		return g.method(a, a.shape, name, op, func(f *frame) []num { return slices.Repeat([]num{f.kind.like(c)}, a.len()) })
	}
}

// A reduction makes one number of many.
type reduction struct {
	name    string
	scalars func(kind num, x []num) num
	tensor  func(t ad.Tensor, axis ...int) ad.Tensor
}

func (r reduction) add(g *generator) value {
	a := g.any(0, 3)
	if a.len() == 0 && r.name == "Mean" { // which would be NaN
		a = g.withElements(1, 3)
	}
	y := g.reduce(r, a, g.axis(a)...)
	if a.len() == 0 { // which may give an infinity
		return g.elementwise(expression{"Tanh(a)", func(v []num, _ int) num { return v[0].call("Tanh") }}, y)
	}
	return y
}

// axis draws the optional axis of a reduction.
func (g *generator) axis(a value) []int {
	if len(a.shape) == 0 || g.oneIn(3) {
		return nil
	}
	return []int{g.intn(len(a.shape))}
}

// reduced returns the shape of a reduction of a, and where each element goes in it.
func reduced(a value, axis []int) (shape, group []int) {
	drop := indexMap(func(at []int) []int {
		if len(axis) == 0 {
			return nil
		}
		return slices.Delete(at, axis[0], axis[0]+1)
	})
	shape = drop(slices.Clone(a.shape))
	return shape, drop.positions(a.shape, shape)
}

func (r reduction) each(f *frame, x []num, group []int, n int) []num {
	return mapped(groups(x, group, n), func(x []num) num { return r.scalars(f.kind, x) })
}

func (g *generator) reduce(r reduction, a value, axis ...int) value {
	shape, group := reduced(a, axis)
	return g.method(a, shape, fmt.Sprint(r.name, axis), func(t ad.Tensor) ad.Tensor { return r.tensor(t, axis...) },
		func(f *frame) []num { return r.each(f, f.at(a), group, product(shape)) })
}

func (g *generator) logSoftmax() value {
	a := g.any(0, 3)
	axis := g.axis(a)
	shape, group := reduced(a, axis)
	return g.method(a, a.shape, fmt.Sprint("LogSoftmax", axis), func(t ad.Tensor) ad.Tensor { return t.LogSoftmax(axis...) }, func(f *frame) []num {
		x := f.at(a)
		totals := reduction{scalars: logSumExp}.each(f, x, group, product(shape))
		return tabulate(len(x), func(i int) num { return x[i].sub(totals[group[i]]) })
	})
}

// factor returns an operand for a product, which is often a constant.
func (g *generator) factor(shape ...int) value {
	if g.oneIn(4) {
		return g.constant(shape...)
	}
	return g.operand(shape...)
}

// contract adds a batch of products of [m k] and [k n] matrices.
func (g *generator) contract(name string, op func(a, b ad.Tensor) ad.Tensor, shape []int, a, b value, m, k, n int) value {
	return g.step(shape, fmt.Sprintf("%v.%s(%v)", a, name, b), func(f *frame) []num {
		x, y := f.at(a), f.at(b)
		return tabulate(product(shape), func(i int) num {
			row, batch := i/n, i/n/m
			return dot(f.kind, x[row*k:][:k], tabulate(k, func(j int) num { return y[(batch*k+j)*n+i%n] }))
		})
	}, func(f *frame) ad.Tensor { return op(f.tensor(a), f.tensor(b)) })
}

// A windowing is images and the windows that a layer takes of them.
type windowing struct {
	images                         value
	height, width, stride, padding int
	n, channels, rows, columns     int // the rows and columns are of windows
}

func (g *generator) windowing(height, width, padding int) windowing {
	w := windowing{height: height, width: width, stride: 1 + g.intn(3), padding: padding, n: pick(g, 1, 2, 1, 0), channels: 1 + g.intn(2)}
	extra := 1 + g.extent(0)%4
	w.images = g.factor(w.n, w.channels, max(height-padding, 1)+g.intn(extra), max(width-padding, 1)+g.intn(extra))
	w.rows, w.columns = (w.images.shape[2]+2*padding-height)/w.stride+1, (w.images.shape[3]+2*padding-width)/w.stride+1
	return w
}

func (w windowing) String() string {
	return fmt.Sprintf("(%d×%d, stride %d, padding %d)", w.height, w.width, w.stride, w.padding)
}

// source maps the index [image, channel·height·width, window] to one in the images.
func (w windowing) source(at []int) []int {
	place, window := at[1], at[2]
	return []int{at[0], place / (w.height * w.width),
		window/w.columns*w.stride + place/w.width%w.height - w.padding, window%w.columns*w.stride + place%w.width - w.padding}
}

func (w windowing) shape() []int {
	return []int{w.n, w.channels * w.height * w.width, w.rows * w.columns}
}

// elements returns a function that gives n elements of a window, from a place in it.
func (w windowing) elements(f *frame) func(image, window, from, n int) []num {
	shape := w.shape()
	all := f.pulled(w.images, indexMap(w.source).positions(shape, w.images.shape))
	return func(image, window, from, n int) []num {
		return tabulate(n, func(k int) num { return all[(image*shape[1]+from+k)*shape[2]+window] })
	}
}

func (g *generator) patches() value {
	w := g.windowing(1+g.intn(3), 1+g.intn(2), g.intn(2))
	return g.pull(w.images, w.shape(), fmt.Sprint("Patches", w),
		func(t ad.Tensor) ad.Tensor { return t.Patches(w.height, w.width, w.stride, w.padding) }, w.source)
}

func (g *generator) conv2D() value {
	w, count := g.windowing(1+g.intn(3), 1+g.intn(3), g.extent(0)%3), g.extent(0)%5
	filters, size, windows := g.factor(count, w.channels, w.height, w.width), w.shape()[1], w.shape()[2]
	return g.step([]int{w.n, count, w.rows, w.columns}, fmt.Sprintf("%v.Conv2D%v by %v", w.images, w, filters), func(f *frame) []num {
		window, weights := w.elements(f), f.at(filters)
		return tabulate(w.n*count*windows, func(i int) num {
			return dot(f.kind, weights[i/windows%count*size:][:size], window(i/windows/count, i%windows, 0, size))
		})
	}, func(f *frame) ad.Tensor { return f.tensor(w.images).Conv2D(f.tensor(filters), w.stride, w.padding) })
}

func (g *generator) maxPool() value {
	size := 1 + g.intn(3)
	w := g.windowing(size, size, 0)
	return g.method(w.images, []int{w.n, w.channels, w.rows, w.columns}, fmt.Sprint("MaxPool", w),
		func(t ad.Tensor) ad.Tensor { return t.MaxPool(size, w.stride) }, func(f *frame) []num {
			window, windows := w.elements(f), w.rows*w.columns
			return tabulate(w.n*w.channels*windows, func(i int) num {
				return greatest(f.kind, window(i/windows/w.channels, i%windows, i/windows%w.channels*size*size, size*size))
			})
		})
}

// batchNorm gives the normalised rows, and then the means and the variances.
func (g *generator) batchNorm() value {
	const epsilon = 0.25
	a := g.withElements(2, 2)
	rows, n := a.shape[0], a.shape[1]
	scale, shift := g.factor(n), g.factor(n)
	return g.step([]int{rows + 2, n}, fmt.Sprintf("%v.BatchNorm(%v, %v)", a, scale, shift), func(f *frame) []num {
		x, gain, bias, average := f.at(a), f.at(scale), f.at(shift), reduction{scalars: mean}
		_, column := reduced(a, []int{0})
		means := average.each(f, x, column, n)
		centred := tabulate(len(x), func(i int) num { return x[i].sub(means[i%n]) })
		variances := average.each(f, mapped(centred, num.square), column, n)
		y := tabulate(len(x), func(i int) num {
			return centred[i].div(variances[i%n].shift(epsilon).call("Sqrt")).mul(gain[i%n]).add(bias[i%n])
		})
		return slices.Concat(y, means, variances)
	}, func(f *frame) ad.Tensor {
		y, means, variances := f.tensor(a).BatchNorm(f.tensor(scale), f.tensor(shift), epsilon)
		return ad.Concat(0, y, means.Reshape(1, n), variances.Reshape(1, n))
	})
}

var squareTimes = ad.NewTensorOp(ad.TensorRule{
	Name:  "squareTimes",
	Shape: func(operands [][]int) ([]int, error) { return operands[0], nil },
	Eval: func(out []float64, operands [][]float64, _ [][]int) error {
		for i, a := range operands[0] {
			out[i] = a * a * operands[1][i]
		}
		return nil
	},
	Reverse: func(adjoints []ad.Tensor, adjoint, _ ad.Tensor, x []ad.Tensor) {
		adjoints[0], adjoints[1] = adjoint.Mul(x[0].Mul(x[1]).MulConst(2)), adjoint.Mul(x[0].Square())
	},
})

// dominant returns a square matrix whose diagonal outweighs the rest.
func (g *generator) dominant() (a value, n int) {
	n = g.extent(0) % 6
	diagonal := g.constantOf(tabulate(n*n, func(i int) float64 { return float64(n * (1 - min(i%(n+1), 1))) }), n, n)
	e := expression{"squash(a)+b", func(v []num, _ int) num { return v[0].squash().add(v[1]) }}
	return g.elementwise(e, g.operand(n, n), diagonal), n
}

// eliminate reduces the rows of an [n n] matrix a, with those of b after them, until a is diagonal.
func eliminate(n int, a, b []num) [][]num {
	rows := tabulate(n, func(i int) []num { return slices.Concat(a[i*n:][:n], b[i*len(b)/n:][:len(b)/n]) })
	for k, pivot := range rows {
		for i, row := range rows {
			if i == k {
				continue
			}
			ratio := row[k].div(pivot[k])
			for j := k + 1; j < len(row); j++ {
				row[j] = row[j].sub(ratio.mul(pivot[j]))
			}
		}
	}
	return rows
}

func (g *generator) solve() value {
	a, n := g.dominant()
	b := g.factor(pick(g, []int{n}, []int{n, g.extent(0) % 4})...)
	return g.step(b.shape, fmt.Sprintf("Solve(%v, %v)", a, b), func(f *frame) (x []num) {
		for i, row := range eliminate(n, f.at(a), f.at(b)) {
			x = append(x, mapped(row[n:], func(v num) num { return v.div(row[i]) })...)
		}
		return blurred(x, slices.Concat(f.at(a), f.at(b)))
	}, func(f *frame) ad.Tensor { return linalg.Solve(f.tensor(a), f.tensor(b)) })
}

func (g *generator) logDet() value {
	a, n := g.dominant()
	return g.method(a, nil, "LogDet", linalg.LogDet, func(f *frame) []num {
		rows := eliminate(n, f.at(a), nil)
		return blurred([]num{chain(f.kind, tabulate(n, func(i int) num { return rows[i][i].call("Log") }))}, f.at(a))
	})
}

func (g *generator) cholesky() value {
	a, n := g.dominant()
	return g.method(a, a.shape, "Cholesky", linalg.Cholesky, func(f *frame) []num {
		x, l := f.at(a), slices.Repeat([]num{f.kind}, n*n)
		for i := range n {
			for j := range i + 1 {
				rest := x[i*n+j].add(x[j*n+i]).scale(0.5).sub(dot(f.kind, l[i*n:][:j], l[j*n:][:j]))
				if i == j {
					l[i*n+j] = rest.call("Sqrt")
				} else {
					l[i*n+j] = rest.div(l[j*n+j])
				}
			}
		}
		return blurred(l, x)
	})
}
