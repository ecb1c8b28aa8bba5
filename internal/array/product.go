package array

import (
	"slices"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// The contractions.
var (
	Dot = NewOp("Dot", func(b *Builder, _ []int) {
		x, y := b.In[0], b.In[1]
		b.require(len(x.Dims) == 1 && slices.Equal(x.Dims, y.Dims), "it needs two vectors of one length")
		b.each(b.Result().spread(x.Dims), loop.AddTo, applying(prims.Mul), x, y)
	})

	MatVec = NewOp("MatVec", func(b *Builder, _ []int) {
		a, x := b.In[0], b.In[1]
		b.require(len(a.Dims) == 2 && slices.Equal(a.Dims[1:], x.Dims), "it needs shapes [m n] and [n]")
		b.each(b.Result(a.Dims[0]).repeat(1, a.Dims[1]), loop.AddTo, applying(prims.Mul), a, x.spread(a.Dims))
	})

	MatMul = NewOp("MatMul", func(b *Builder, _ []int) {
		x, y := b.In[0], b.In[1]
		lead := len(x.Dims) - 2
		b.require(lead >= 0 && len(y.Dims) == lead+2 && slices.Equal(x.Dims[:lead], y.Dims[:lead]) && x.Dims[lead+1] == y.Dims[lead],
			"it needs shapes [… m k] and [… k n]")
		batch, m, k, n := product(x.Dims[:lead]), x.Dims[lead], x.Dims[lead+1], y.Dims[lead+1]
		dst := b.Result(append(x.Dims[:lead:lead], m, n)...)
		b.multiply(dst.reshape(batch, m, n), x.reshape(batch, m, k), y.reshape(batch, k, n))
	})
)

// multiply sets each dense matrix of dst to the product of those of x and y,
// which are batches of matrices.
func (b *Builder) multiply(dst, x, y Value) {
	m, k, n := x.Dims[1], x.Dims[2], y.Dims[2]
	switch {
	case dst.Size() == 0 || k == 0:
	case min(m, k, n) == 1 || int64(m)*int64(k)*int64(n) <= int64(b.For().MaxLoopedProduct):
		// A product with a vector, or a tiny one, does better as a generated loop.
		b.each(dst.repeat(2, k), loop.AddTo, applying(prims.Mul), x.repeat(3, n), y.repeat(1, m))
	default:
		b.Append(loop.NewProduct(dst.matrices(), x.matrices(), y.matrices()))
	}
}

func (v Value) matrices() loop.Matrices {
	return loop.Matrices{Buf: v.Buf, Offset: v.Offset, Layout: loop.Layout{Dims: [3]int(v.Dims), Strides: [3]int(v.Strides)}}
}
