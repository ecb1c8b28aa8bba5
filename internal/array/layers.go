package array

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// The layers work on views, where their compositions would copy. Images have
// the shape [N C H W].
var (
	// Patches has the attributes height, width, stride and padding.
	Patches = NewOp("Patches", func(b *Builder, attrs []int) {
		p := b.patches(attrs[0], attrs[1], attrs[2], attrs[3])
		b.copy(b.Result(p.Dims[0], product(p.Dims[1:4]), product(p.Dims[4:])).reshape(p.Dims...), p)
	})

	// Conv2D has the attributes stride and padding.
	Conv2D = NewOp("Conv2D", func(b *Builder, attrs []int) {
		x, w := b.In[0], b.In[1]
		b.require(len(x.Dims) == 4 && len(w.Dims) == 4 && x.Dims[1] == w.Dims[1], "it needs shapes [N C H W] and [F C KH KW]")
		p := b.patches(w.Dims[2], w.Dims[3], attrs[0], attrs[1])
		images, filters, depth, places := x.Dims[0], w.Dims[0], product(w.Dims[1:]), product(p.Dims[4:])
		dst := b.Result(images, filters, p.Dims[4], p.Dims[5])
		b.multiply(dst.reshape(images, filters, places),
			w.reshape(filters, depth).repeat(0, images),
			b.mapped(first, p).reshape(images, depth, places))
	})

	// MaxPool has the attributes size and stride.
	MaxPool = NewOp("MaxPool", func(b *Builder, attrs []int) {
		size, stride := attrs[0], attrs[1]
		var r reduction
		if x := b.In[0]; len(x.Dims) == 4 && (size-1)/2 >= stride {
			// Windows that overlap much share the maxima of their rows. The first row
			// with a NaN, or else with the maximum, holds the window's first.
			rows := reduction{b, b.unfolded(x, 3, size, stride, 1), 4, 5}
			maxima := b.temp(rows.dims()...)
			r = reduction{b, b.unfolded(maxima, 2, size, stride, 1), 3, 4}
			rows.extreme(maxima, prims.Max)
		} else {
			r = reduction{b, b.patches(size, size, stride, 0), 2, 4}
		}
		r.extreme(b.Result(r.dims()...), prims.Max)
	})

	// BatchNorm takes x, scale, shift and epsilon, and returns y, mean and variance.
	BatchNorm = NewOp("BatchNorm", func(b *Builder, _ []int) {
		x, scale, shift := b.In[0], b.In[1], b.In[2]
		b.require(len(x.Dims) == 2 && slices.Equal(x.Dims[1:], scale.Dims) && slices.Equal(scale.Dims, shift.Dims),
			"it needs shapes [N F], [F] and [F]")
		r := reduction{b, x, 0, 1}
		y, mean, variance := b.Result(x.Dims...), b.Result(scale.Dims...), b.Result(scale.Dims...)
		// The mean is kept in two parts, as its rounding error can be all of a deviation.
		rough, fine := b.temp(scale.Dims...), b.temp(scale.Dims...)
		r.mean(rough)
		rough = r.shift(rough)
		r.meanOf(fine, applying(prims.Sub), x, r.wide(rough))
		b.each(mean, loop.Store, applying(prims.Add), rough, fine)
		deviation := func(g body) graph.Ref { return g.Do(prims.Sub, g.Do(prims.Sub, g.in[0], g.in[1]), g.in[2]) }
		r.meanOf(variance, func(g body) graph.Ref { return g.Do(prims.Square, deviation(g)) }, x, r.wide(rough), r.wide(fine))
		gain := b.mapped(func(g body) graph.Ref {
			return g.Do(prims.Div, g.in[0], g.Do(prims.Sqrt, g.Do(prims.Add, g.in[1], g.in[2])))
		}, scale, variance, b.In[3].spread(scale.Dims))
		b.each(y, loop.Store, func(g body) graph.Ref {
			return g.Do(prims.Add, g.Do(prims.Mul, deviation(g), g.in[3]), g.in[4])
		}, x, r.wide(rough), r.wide(fine), r.wide(gain), r.wide(shift))
	})
)

// patches returns the windows of the first operand as [N C height width OH OW].
func (b *Builder) patches(height, width, stride, padding int) Value {
	x := b.In[0]
	b.require(len(x.Dims) == 4, "it needs the shape [N C H W]")
	b.require(padding >= 0 && padding < 1<<24, "padding %d is not in [0, 2²⁴)", padding)
	if padding > 0 {
		padded := b.temp(x.Dims[0], x.Dims[1], x.Dims[2]+2*padding, x.Dims[3]+2*padding)
		b.copy(padded.narrow(2, padding, x.Dims[2]).narrow(3, padding, x.Dims[3]), x)
		x = padded
	}
	p := b.unfolded(b.unfolded(x, 3, width, stride, 1), 2, height, stride, 1).permute(0, 1, 3, 5, 2, 4)
	NewShape(b.r.Name, p.Dims...) // before anything multiplies them
	return p
}
