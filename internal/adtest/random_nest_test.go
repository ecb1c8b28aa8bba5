package adtest

import (
	"fmt"
	"slices"

	"github.com/ad/ad"
)

// These hold a function made of further constructs. Those that have a form for
// tensors use it if the program may.
var nestConstructs = []construct{
	{"Grad", 2, mayNest, func(g *generator) value { return g.grad(false) }},
	{"TensorGrad", 3, mayNest | mayTensor, func(g *generator) value { return g.grad(true) }},
	{"Tangent", 2, mayNest, func(g *generator) value { return g.tangent(false) }},
	{"TensorTangent", 2, mayNest | mayTensor, func(g *generator) value { return g.tangent(true) }},
	{"MapRows", 4, mayNest | mayTensor, (*generator).mapRows},
}

func (g *generator) grad(onTensors bool) value {
	x := g.any(0, 2)
	inner := g.function(mayOpaque, false, x.shape)
	scalars := func(f *frame) []num {
		return gradient(f.kind, func(x []num) num { return f.callScalars(inner, x)[0] }, f.at(x))
	}
	if !onTensors {
		return g.step(x.shape, fmt.Sprintf("Grad of %v at %v", inner.result, x), scalars, nil)
	}
	return g.step(x.shape, fmt.Sprintf("TensorGrad of %v at %v", inner.result, x), scalars, func(f *frame) ad.Tensor {
		return ad.TensorGrad(func(x ad.Tensor) ad.Tensor { return f.callTensors(inner, x) }, f.tensor(x))
	})
}

// tangent gives the results in one row, and their derivatives in another.
func (g *generator) tangent(onTensors bool) value {
	x := g.any(0, 2)
	v := g.factor(x.shape...)
	inner := g.function(mayOpaque, g.oneIn(2), x.shape)
	n := inner.result.len()
	scalars := func(f *frame) []num {
		return tangent(f.kind, n, func(x []num) []num { return f.callScalars(inner, x) }, f.at(x), f.at(v))
	}
	text := fmt.Sprintf("Tangent of %v at %v along %v", inner.result, x, v)
	if !onTensors {
		return g.step([]int{2, n}, text, scalars, nil)
	}
	return g.step([]int{2, n}, "Tensor"+text, scalars, func(f *frame) ad.Tensor {
		y, dy := ad.TensorTangent(func(x ad.Tensor) ad.Tensor { return f.callTensors(inner, x) }, f.tensor(x), f.tensor(v))
		return ad.Concat(0, y.Reshape(1, n), dy.Reshape(1, n))
	})
}

func (g *generator) mapRows() value {
	rows := min(g.extent(0), 24>>(3*g.depth))
	operands := tabulate(1+g.intn(2), func(int) value {
		return g.operand(append([]int{rows}, mapped(g.shape(0, 2), func(n int) int { return n % 6 })...)...)
	})
	inner := g.function(mayCompare|mayData, g.oneIn(2), mapped(operands, func(a value) []int { return a.shape[1:] })...)
	return g.step(slices.Concat([]int{rows}, inner.result.shape), fmt.Sprintf("MapRows of %v over %v", inner.result, operands), func(f *frame) (out []num) {
		elements := mapped(operands, f.at)
		for i := range rows {
			out = append(out, f.callScalars(inner, mapped(elements, func(x []num) []num { return x[i*len(x)/rows:][:len(x)/rows] })...)...)
		}
		return out
	}, func(f *frame) ad.Tensor {
		return ad.MapRows(func(row []ad.Tensor) ad.Tensor { return f.callTensors(inner, row...) }, mapped(operands, f.tensor)...)
	})
}
