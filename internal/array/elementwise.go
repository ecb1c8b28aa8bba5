package array

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// Elementwise holds the operation for each primitive. Operands have one shape,
// except that any may be a scalar.
var Elementwise = func() []*Op {
	var ops []*Op
	for _, op := range prims.All() {
		ops = append(ops, NewOp(op.String(), func(b *Builder, _ []int) { b.elementwise(applying(op)) }))
	}
	return ops
}()

// Power raises its operand to the whole power attrs[0], which the compiler can then multiply out.
var Power = NewOp(prims.Pow.String(), func(b *Builder, attrs []int) {
	b.elementwise(func(g body) graph.Ref { return g.Do(prims.Pow, g.in[0], g.Const(float64(attrs[0]))) })
})

// AddAll adds its operands.
var AddAll = NewOp("AddAll", func(b *Builder, _ []int) {
	b.elementwise(func(g body) graph.Ref {
		sum := g.in[0]
		for _, x := range g.in[1:] {
			sum = g.Do(prims.Add, sum, x)
		}
		return sum
	})
})

// Fill returns its scalar operand in the shape attrs.
var Fill = NewOp("Broadcast", func(b *Builder, dims []int) {
	b.require(len(b.In[0].Dims) == 0, "only a scalar can be broadcast to %v", dims)
	b.copy(b.Result(dims...), b.In[0].spread(dims))
})

func (b *Builder) elementwise(f func(body) graph.Ref) {
	var dims []int
	for _, x := range b.In {
		if len(x.Dims) > 0 {
			b.require(dims == nil || slices.Equal(dims, x.Dims), "the shapes differ")
			dims = x.Dims
		}
	}
	sources := make([]Value, len(b.In))
	for i, x := range b.In {
		sources[i] = x.spread(dims)
	}
	b.each(b.Result(dims...), loop.Store, f, sources...)
}

// Like returns its second operand, a scalar, in the shape of its first.
var Like = NewOp("ZerosLike", func(b *Builder, _ []int) {
	b.copy(b.Result(b.In[0].Dims...), b.In[1].spread(b.In[0].Dims))
})
