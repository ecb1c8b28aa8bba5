package array

import (
	"math"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// The reductions work along the axis attrs[0], or with no attribute on the whole array.
var (
	Sum  = reducer("Sum", func(r reduction, dst Value) { r.into(dst, loop.AddTo, first, r.x) })
	Mean = reducer("Mean", reduction.mean)
	Max  = reducer("Greatest", func(r reduction, dst Value) { r.extreme(dst, prims.Max) })
	Min  = reducer("Least", func(r reduction, dst Value) { r.extreme(dst, prims.Min) })
	Norm = reducer("Norm", reduction.norm)

	LogSumExp  = reducer("LogSumExp", reduction.logSumExp)
	LogSoftmax = NewOp("LogSoftmax", func(b *Builder, attrs []int) { b.along(attrs).logSoftmax(b.Result(b.In[0].Dims...)) })
)

// A reduction removes the axes [from, to) of x.
type reduction struct {
	*Builder
	x        Value
	from, to int
}

func reducer(name string, define func(r reduction, dst Value)) *Op {
	return NewOp(name, func(b *Builder, attrs []int) {
		r := b.along(attrs)
		define(r, b.Result(r.dims()...))
	})
}

func (b *Builder) along(attrs []int) reduction {
	x := b.In[0]
	if len(attrs) == 0 {
		return reduction{b, x, 0, len(x.Dims)}
	}
	b.requireAxis(attrs[0], len(x.Dims))
	return reduction{b, x, attrs[0], attrs[0] + 1}
}

// dims returns the extents of a result.
func (r reduction) dims() []int { return r.x.splice(r.from, r.to, nil, nil).Dims }

// count returns how many elements make one of a result.
func (r reduction) count() int { return product(r.x.Dims[r.from:r.to]) }

// wide repeats a result along the axes that it lacks.
func (r reduction) wide(v Value) Value {
	return v.splice(r.from, r.from, r.x.Dims[r.from:r.to], make([]int, r.to-r.from))
}

func (r reduction) into(dst Value, mode loop.Mode, f func(body) graph.Ref, sources ...Value) {
	r.each(r.wide(dst), mode, f, sources...)
}

// reduced returns the sum, least or greatest of f. The last two pass over NaNs
// and have no derivative.
func (r reduction) reduced(mode loop.Mode, f func(body) graph.Ref, sources ...Value) Value {
	dst := r.filled(map[loop.Mode]float64{loop.MinTo: math.Inf(1), loop.MaxTo: math.Inf(-1)}[mode], r.dims()...)
	r.into(dst, mode, f, sources...)
	return dst
}

func (r reduction) mean(dst Value) { r.meanOf(dst, first, r.x) }

func (r reduction) meanOf(dst Value, f func(body) graph.Ref, sources ...Value) {
	r.each(dst, loop.Store, func(g body) graph.Ref {
		return g.Do(prims.Div, g.in[0], g.Const(float64(r.count())))
	}, r.reduced(loop.AddTo, f, sources...))
}

// nanFirst puts the position of a NaN before that of any number.
const nanFirst = 0x1p40

// rank returns position if x is the best, less than any position if x is NaN,
// and else +Inf. The least rank is thus the winner's.
func rank(g body, x, best, position graph.Ref) graph.Ref {
	wins := g.Do(prims.Where, g.Do(prims.Equal, x, best), position, g.Const(math.Inf(1)))
	return g.Do(prims.Where, g.Do(prims.Equal, x, x), wins, g.Do(prims.Sub, position, g.Const(nanFirst)))
}

// ranked returns the position that has a rank.
func ranked(g body, rank graph.Ref) graph.Ref {
	return g.Do(prims.Where, g.Do(prims.Less, rank, g.Const(0)), g.Do(prims.Add, rank, g.Const(nanFirst)), rank)
}

// extreme finds the winner of Min or Max and then selects it, so that it alone
// gets the derivative.
func (r reduction) extreme(dst Value, op prims.Op) {
	mode := loop.MaxTo
	if op == prims.Min {
		mode = loop.MinTo
	}
	best := r.reduced(mode, first, r.x)
	if r.count() == 0 {
		r.copy(dst, best)
		return
	}
	ranks := func(g body) graph.Ref { return rank(g, g.in[0], g.in[1], g.in[2]) }
	winner := r.reduced(loop.MinTo, ranks, r.x, r.wide(best), r.x.positions())
	nothing := math.Copysign(0, -1) // adding it changes no number, not even a zero
	sum := r.filled(nothing, r.dims()...)
	r.into(sum, loop.AddTo, func(g body) graph.Ref {
		return g.Do(prims.Where, g.Do(prims.Equal, ranks(g), g.in[3]), g.in[0], g.Const(nothing))
	}, r.x, r.wide(best), r.x.positions(), r.wide(winner))
	r.copy(dst, sum)
}

// norm adds a second result, the sum of the scaled squares. Where the norm is 0, the scale is 1.
func (r reduction) norm(dst Value) {
	scale := r.mapped(func(g body) graph.Ref { return NormScale(g, g.in[0]) }, r.reduced(loop.MaxTo, applying(prims.Abs), r.x))
	sum := r.reduced(loop.AddTo, func(g body) graph.Ref {
		return g.Do(prims.Square, g.Do(prims.Mul, g.in...))
	}, r.x, r.wide(scale))
	r.each(dst, loop.Store, func(g body) graph.Ref { return NormOf(g, g.in[0], g.in[1]) }, sum, scale)
	r.copy(r.Result(dst.Dims...), sum)
}

// shift returns [Shift] of each element.
func (r reduction) shift(v Value) Value {
	return r.mapped(func(g body) graph.Ref { return Shift(g, g.in[0]) }, v)
}

// sums returns the sums of two terms, which it takes in one pass.
func (r reduction) sums(terms func(g body) (p, q graph.Ref), sources ...Value) (p, q Value) {
	p, q = r.temp(r.dims()...), r.temp(r.dims()...)
	n := len(sources)
	r.grid(append(sources[:n:n], r.wide(p), r.wide(q)), n, func(g body, accesses []loop.Access) {
		first, second := terms(g)
		g.Write(accesses[n], loop.AddTo, first)
		g.Write(accesses[n+1], loop.AddTo, second)
	})
	return p, q
}

func (r reduction) logSumExp(dst Value) {
	shift := r.shift(r.reduced(loop.MaxTo, first, r.x))
	ones, rest := r.sums(func(g body) (_, _ graph.Ref) {
		return g.Do(prims.Equal, g.in...), ExpRest(g, g.in[0], g.in[1])
	}, r.x, r.wide(shift))
	r.each(dst, loop.Store, func(g body) graph.Ref {
		return g.Do(prims.Add, g.in[0], LogOfSum(g, g.in[1], g.in[2]))
	}, shift, ones, rest)
}

// logSoftmax measures the elements from the leader, which is the largest if there is
// just one. The leader's own distance is the constant 0, so that its derivative is the
// sum of the others' weights, and not 1 less a weight that has been rounded to 1.
func (r reduction) logSoftmax(dst Value) {
	shift := r.shift(r.reduced(loop.MaxTo, first, r.x))
	// With a leader, drift is 0 and has the leader's derivative, which shift lacks.
	largest, drift := r.sums(func(g body) (_, _ graph.Ref) {
		isLargest := g.Do(prims.Equal, g.in...)
		return isLargest, g.Do(prims.Where, isLargest, g.Do(prims.Sub, g.in...), g.Const(0))
	}, r.x, r.wide(shift))
	led := r.mapped(func(g body) graph.Ref { return g.Do(prims.Equal, g.in[0], g.Const(1)) }, largest)
	drift = r.mapped(func(g body) graph.Ref { return g.Do(prims.Where, g.in[0], g.in[1], g.Const(0)) }, led, drift)

	sources := []Value{r.x, r.wide(shift), r.wide(led), r.wide(drift)}
	distance := func(g body) (leads, d graph.Ref) {
		x, shift, led, drift := g.in[0], g.in[1], g.in[2], g.in[3]
		return g.Do(prims.Mul, led, g.Do(prims.Equal, x, shift)), g.Do(prims.Sub, g.Do(prims.Sub, x, shift), drift)
	}
	rest := r.reduced(loop.AddTo, func(g body) graph.Ref {
		leads, d := distance(g)
		return g.Do(prims.Where, leads, g.Const(0), g.Do(prims.Exp, d))
	}, sources...)
	log := r.mapped(func(g body) graph.Ref { return LogOfSum(g, g.in[0], g.in[1]) }, led, rest)
	r.each(dst, loop.Store, func(g body) graph.Ref {
		leads, d := distance(g)
		return g.Do(prims.Sub, g.Do(prims.Where, leads, g.Const(0), d), g.in[4])
	}, append(sources, r.wide(log))...)
}
