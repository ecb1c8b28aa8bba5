package replay

import (
	"math"

	"github.com/ad/ad/internal/kernel"
	"github.com/ad/ad/internal/loop"
)

// multiply performs a product, given the cells of its operands and its result.
func multiply(p *loop.Product, result, x, y, scratch []float64) {
	m, k, n, step := p.X.Dims[1], p.X.Dims[2], p.Y.Dims[2], p.Result.Strides[0]
	for i := range p.X.Dims[0] {
		kernel.Product(result[i*step:], matrix(&p.X, x, i), matrix(&p.Y, y, i), m, n, k, i > 0 && step == 0, scratch)
	}
	if (p.X.Masks || p.Y.Masks) && kernel.HasNaN(result) {
		remask(p, result, x, y)
	}
}

func matrix(l *loop.Layout, cells []float64, i int) kernel.Matrix {
	return kernel.Matrix{Data: cells[i*l.Strides[0]:], RowStride: l.Strides[1], ColStride: l.Strides[2]}
}

// remask computes each NaN of a product again, leaving out the terms that a
// zero masks. That is rare, and cheaper than masking every term.
func remask(p *loop.Product, result, x, y []float64) {
	m, k, n := p.X.Dims[1], p.X.Dims[2], p.Y.Dims[2]
	for at, v := range result {
		if !math.IsNaN(v) {
			continue
		}
		from, to := at/(m*n), at/(m*n)+1
		if p.Result.Strides[0] == 0 {
			to = p.X.Dims[0]
		}
		result[at] = 0
		for batch := from; batch < to; batch++ {
			a, b := matrix(&p.X, x, batch), matrix(&p.Y, y, batch)
			for l := range k {
				u, v := a.Data[at/n%m*a.RowStride+l*a.ColStride], b.Data[l*b.RowStride+at%n*b.ColStride]
				if (u != 0 || !p.X.Masks) && (v != 0 || !p.Y.Masks) {
					result[at] += u * v
				}
			}
		}
	}
}
