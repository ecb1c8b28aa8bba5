package array

import (
	"slices"
)

// The operations that move elements. Each is a copy from a view, or into one.
var (
	// Repeat has the attributes axis and extent.
	Repeat = NewOp("BroadcastAlong", func(b *Builder, attrs []int) {
		b.requireAxis(attrs[0], len(b.In[0].Dims)+1)
		b.gathered(b.In[0].repeat(attrs[0], attrs[1]))
	})

	// Permute has the order of the axes as its attributes.
	Permute = NewOp("Permute", func(b *Builder, order []int) {
		ok := len(order) == len(b.In[0].Dims)
		for axis := range order {
			ok = ok && slices.Contains(order, axis)
		}
		b.require(ok, "%v is not a permutation of its axes", order)
		b.gathered(b.In[0].permute(order...))
	})

	// Unfold has the attributes axis, size, step and dilation.
	Unfold = NewOp("Unfold", func(b *Builder, attrs []int) {
		b.requireAxis(attrs[0], len(b.In[0].Dims))
		b.gathered(b.unfolded(b.In[0], attrs[0], attrs[1], attrs[2], attrs[3]))
	})

	// Fold has the attributes axis, step, dilation and extent.
	Fold = NewOp("Fold", func(b *Builder, attrs []int) {
		x, axis := b.In[0], attrs[0]
		b.requireAxis(axis, len(x.Dims)-1)
		dst := b.Result(x.splice(axis, axis+2, attrs[3:], []int{0}).Dims...)
		windows := b.unfolded(dst, axis, x.Dims[axis+1], attrs[1], attrs[2])
		b.require(windows.Dims[axis] == x.Dims[axis], "an extent of %d has %d windows", attrs[3], windows.Dims[axis])
		b.add(windows, x)
	})

	// Concat has the axis as its attribute.
	Concat = NewOp("Concat", func(b *Builder, attrs []int) {
		axis, extent := attrs[0], int64(0)
		for _, x := range b.In {
			b.requireAxis(axis, len(x.Dims))
			b.require(slices.Equal(x.narrow(axis, 0, 0).Dims, b.In[0].narrow(axis, 0, 0).Dims), "the shapes differ outside axis %d", axis)
			extent += int64(x.Dims[axis])
		}
		dst, start := b.Result(b.In[0].narrow(axis, 0, int(min(extent, MaxSize+1))).Dims...), 0
		for _, x := range b.In {
			b.copy(dst.narrow(axis, start, x.Dims[axis]), x)
			start += x.Dims[axis]
		}
	})
)

// gathered makes a view the result.
func (b *Builder) gathered(v Value) { b.copy(b.Result(v.Dims...), v) }

func (b *Builder) unfolded(x Value, axis, size, step, dilation int) Value {
	b.require(size > 0 && step > 0 && dilation > 0, "size %d, step %d and dilation %d must be positive", size, step, dilation)
	extent := x.Dims[axis]
	b.require(extent > 0 && size-1 <= (extent-1)/dilation,
		"a window of size %d and dilation %d does not fit an extent of %d", size, dilation, extent)
	return x.windows(axis, (extent-1-dilation*(size-1))/step+1, size, step, dilation)
}
