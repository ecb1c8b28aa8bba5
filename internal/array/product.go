package array

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/kernel"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// The contractions.
var (
	Dot = NewOp("Dot", func(b *Builder, _ []int) {
		x, y := b.In[0], b.In[1]
		b.require(len(x.Dims) == 1 && slices.Equal(x.Dims, y.Dims), "it needs two vectors of one length")
		b.each(b.Result().spread(x.Dims), vm.AddTo, applying(prims.Mul), x, y)
	})

	MatVec = NewOp("MatVec", func(b *Builder, _ []int) {
		a, x := b.In[0], b.In[1]
		b.require(len(a.Dims) == 2 && slices.Equal(a.Dims[1:], x.Dims), "it needs shapes [m n] and [n]")
		b.each(b.Result(a.Dims[0]).repeat(1, a.Dims[1]), vm.AddTo, applying(prims.Mul), a, x.spread(a.Dims))
	})

	MatMul = NewOp("MatMul", func(b *Builder, _ []int) {
		x, y := b.In[0], b.In[1]
		lead := len(x.Dims) - 2
		b.require(lead >= 0 && len(y.Dims) == lead+2 && slices.Equal(x.Dims[:lead], y.Dims[:lead]) && x.Dims[lead+1] == y.Dims[lead],
			"it needs shapes [… m k] and [… k n]")
		batch, m, k, n := product(x.Dims[:lead]), x.Dims[lead], x.Dims[lead+1], y.Dims[lead+1]
		dst := b.Result(append(x.Dims[:lead:lead], m, n)...)
		b.multiply(dst.reshape(batch, m, n), factor{Value: x.reshape(batch, m, k)}, factor{Value: y.reshape(batch, k, n)})
	})
)

// A factor is a batch of matrices.
type factor struct {
	Value
	masks bool // it is an adjoint: its zeros give zero even times Inf or NaN
}

func (f factor) transposed() factor { return factor{f.permute(0, 2, 1), f.masks} }

func (f factor) moved(to loop.Access) factor { return factor{f.at(to), f.masks} }

// multiply sets each dense matrix of dst to the product of those of x and y. If
// dst does not move along the batch, it gets the sum of the products.
func (b *Builder) multiply(dst Value, x, y factor) {
	m, k, n := x.Dims[1], x.Dims[2], y.Dims[2]
	if dst.Size() == 0 || k == 0 {
		return
	}
	// A product with a vector, or a tiny one, does better as a generated loop.
	if !x.masks && !y.masks && (min(m, k, n) == 1 || int64(m)*int64(k)*int64(n) <= 64) {
		b.each(dst.repeat(2, k), vm.AddTo, applying(prims.Mul), x.repeat(3, n), y.repeat(1, m))
		return
	}
	b.Append(b.productCall(dst, x, y))
}

// productCall returns the call of the blocked kernel that does multiply's work.
func (b *Builder) productCall(dst Value, x, y factor) *loop.Loop {
	batch, m, k, n := x.Dims[0], x.Dims[1], x.Dims[2], y.Dims[2]
	scratch := b.temp(kernel.Scratch(m, n, k) + 1)
	return &loop.Loop{
		Reads:  []loop.Access{x.span(), y.span()},
		Writes: []loop.Write{{Access: dst.span(), Mode: vm.Store}, {Access: scratch.span(), Mode: vm.Store}},
		Call: &loop.Call{
			Name: "matrix product",
			Run: func(reads, writes [][]float64) {
				c := writes[0]
				for i := range batch {
					kernel.Product(c[i*dst.Strides[0]:], x.matrix(reads[0], i), y.matrix(reads[1], i), m, n, k,
						i > 0 && dst.Strides[0] == 0, writes[1])
				}
				if (x.masks || y.masks) && kernel.HasNaN(c) {
					remask(c, dst.Strides[0], x, y, reads)
				}
			},
			Reverse: func(p *loop.Program, l *loop.Loop, reads, writes []loop.Access) {
				if writes[0].Buf == loop.NoBuffer {
					return
				}
				rev := b.extending(p)
				x, y, adjoint := x.moved(l.Reads[0]), y.moved(l.Reads[1]), factor{dst.at(writes[0]), true}
				rev.addProduct(x.at(reads[0]), adjoint, y.transposed())
				rev.addProduct(y.at(reads[1]), x.transposed(), adjoint)
			},
			Divide: func(p *loop.Program, l *loop.Loop, workers int) []*loop.Loop {
				return b.extending(p).divideProduct(dst.at(l.Writes[0].Access), x.moved(l.Reads[0]), y.moved(l.Reads[1]), workers)
			},
		},
	}
}

// minProductShare is the least number of multiply-adds that repays a goroutine.
const minProductShare = 2e6

// divideProduct cuts a product into calls that write disjoint runs of dst: by
// matrices if it has several, and else by rows.
func (b *Builder) divideProduct(dst Value, x, y factor, workers int) (parts []*loop.Loop) {
	axis := 1
	if dst.Dims[0] > 1 && dst.Strides[0] != 0 {
		axis = 0
	}
	extent := x.Dims[axis]
	count := int(min(float64(x.Size())*float64(y.Dims[2])/minProductShare, float64(min(workers, extent))))
	if count < 2 {
		return nil
	}
	for start := 0; count > 0; count-- {
		length, right := (extent-start)/count, y
		if axis == 0 {
			right.Value = y.narrow(0, start, length)
		}
		parts = append(parts, b.productCall(dst.narrow(axis, start, length), factor{x.narrow(axis, start, length), x.masks}, right))
		start += length
	}
	return parts
}

// addProduct is multiply for any view, which it adds to, or for none.
func (b *Builder) addProduct(dst Value, x, y factor) {
	if dst.Buf == loop.NoBuffer {
		return
	}
	batch := dst.Dims[0]
	if dst.Strides[0] == 0 {
		dst = dst.row(0)
	}
	sum := b.temp(dst.Dims...)
	b.multiply(sum.spread([]int{batch, 0, 0}), x, y)
	b.add(dst, sum)
}

func (f factor) matrix(cells []float64, i int) kernel.Matrix {
	return kernel.Matrix{Data: cells[i*f.Strides[0]:], RowStride: f.Strides[1], ColStride: f.Strides[2]}
}

// remask computes each NaN of a product again, leaving out the terms that a
// zero masks. That is rare, and cheaper than masking every term.
func remask(c []float64, step int, x, y factor, cells [][]float64) {
	m, k, n := x.Dims[1], x.Dims[2], y.Dims[2]
	for at, v := range c {
		if !math.IsNaN(v) {
			continue
		}
		from, to := at/(m*n), at/(m*n)+1
		if step == 0 {
			to = x.Dims[0]
		}
		c[at] = 0
		for batch := from; batch < to; batch++ {
			a, b := x.matrix(cells[0], batch), y.matrix(cells[1], batch)
			for l := range k {
				p, q := a.Data[at/n%m*a.RowStride+l*a.ColStride], b.Data[l*b.RowStride+at%n*b.ColStride]
				if (p != 0 || !x.masks) && (q != 0 || !y.masks) {
					c[at] += p * q
				}
			}
		}
	}
}
