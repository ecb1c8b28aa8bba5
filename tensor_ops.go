package ad

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/prims"
)

// elementwise applies a primitive to tensors of one shape, or scalars.
func elementwise(op prims.Op, operands ...Tensor) (z Tensor) {
	if op == prims.Pow && operands[1].form == single && operands[1].Rank() == 0 && isSmallPower(operands[1].v) {
		z = apply(array.Power, []int{int(operands[1].v.v)}, operands[0])
	} else {
		z = apply(array.Elementwise[op], nil, operands...)
	}
	if needsScalars(&z) {
		z = elementwiseInScalars(z, op, operands)
	}
	if z.v.r.roots() == nil {
		return z
	}
	var args [3]Tensor
	copy(args[:], operands)
	return smoothed(tensors{}, op, args, z)
}

// paired returns the element of an operand that an elementwise operation uses for its result i.
func (t *Tensor) paired(op string, i int) Var {
	if t.Rank() == 0 {
		i = 0
	}
	return t.element(op, i)
}

// isSmallPower reports whether p is one of the few constant exponents that are
// worth code of their own.
func isSmallPower(p Var) bool { return p.r == nil && p.v >= -2 && p.v <= 4 && p.v == float64(int(p.v)) }

// Where returns a where t != 0 and b elsewhere, as [Where] does for each element.
func (t Tensor) Where(a, b Tensor) Tensor { return elementwise(prims.Where, t, a, b) }

// chunk is how many of a long list of operands go into one operation.
const chunk = 16

// AddAll returns the elementwise sum of the tensors, or the scalar 0 for none.
func AddAll(tensors ...Tensor) Tensor {
	if len(tensors) == 0 {
		return Tensor{}
	}
	return inChunks(array.AddAll, nil, tensors)
}

// Concat joins tensors along an axis. Their other extents must be equal.
func Concat(axis int, tensors ...Tensor) Tensor {
	if len(tensors) == 0 {
		panic(fault.New("Concat", ErrShape, "it needs a tensor"))
	}
	return inChunks(array.Concat, []int{axis}, tensors)
}

// inChunks applies an associative operation to any number of operands.
func inChunks(op *array.Op, attrs []int, operands []Tensor) Tensor {
	if len(operands) <= chunk {
		return apply(op, attrs, operands...)
	}
	var parts [chunk]Tensor
	size, n := max((len(operands)+chunk-1)/chunk, chunk), 0
	for ; len(operands) > 0; n++ {
		size = min(size, len(operands))
		parts[n], operands = inChunks(op, attrs, operands[:size]), operands[size:]
	}
	return apply(op, attrs, parts[:n]...)
}

// Dot returns the inner product of two vectors, as a scalar.
func (t Tensor) Dot(u Tensor) Tensor { return apply(array.Dot, nil, t, u) }

// MatVec returns the product of an [m n] matrix with a vector of length n.
func (t Tensor) MatVec(x Tensor) Tensor { return apply(array.MatVec, nil, t, x) }

// MatMul returns the [… m n] product of [… m k] and [… k n] matrices. The
// leading axes must be identical.
func (t Tensor) MatMul(u Tensor) Tensor { return apply(array.MatMul, nil, t, u) }

func (t *Tensor) reduce(op *array.Op, axis []int) Tensor {
	if len(axis) > 1 {
		panic(fault.New(op.Name, ErrShape, "it takes at most one axis, not %d", len(axis)))
	}
	reduced := apply(op, axis, *t)
	z := reduced
	if needsScalars(&z) {
		z = reductionInScalars(z, op, *t, axis)
	}
	if op == array.Norm {
		// The routine's second result follows the first. Where the norm is 0, that is its square.
		square := reduced.view(z.Len(), z.shape)
		tensors{}.setNote(z, rootNote[Tensor]{op: prims.Sqrt, args: [2]Tensor{square}})
	}
	return z
}

// Sum returns the sum of all elements as a scalar. Given an axis, it sums along
// that and removes it. The other reductions do likewise.
func (t Tensor) Sum(axis ...int) Tensor { return t.reduce(array.Sum, axis) }

// Mean returns the mean of all elements, or along an axis. Of none, it is NaN.
func (t Tensor) Mean(axis ...int) Tensor { return t.reduce(array.Mean, axis) }

// Greatest returns the maximum of all elements, or along an axis. The whole
// derivative goes to the first NaN, or else the first maximum. Of none, it is −Inf.
func (t Tensor) Greatest(axis ...int) Tensor { return t.reduce(array.Max, axis) }

// Least is like [Tensor.Greatest] for the minimum. Of none, it is +Inf.
func (t Tensor) Least(axis ...int) Tensor { return t.reduce(array.Min, axis) }

// Norm returns the [Norm] of all elements, or along an axis.
func (t Tensor) Norm(axis ...int) Tensor { return t.reduce(array.Norm, axis) }

// LogSumExp returns the [LogSumExp] of all elements, or along an axis.
func (t Tensor) LogSumExp(axis ...int) Tensor { return t.reduce(array.LogSumExp, axis) }

// LogSoftmax returns t less its log-sum-exp, of all elements or along an axis.
func (t Tensor) LogSoftmax(axis ...int) Tensor { return t.reduce(array.LogSoftmax, axis) }

// Broadcast returns a tensor of rank 0 repeated to fill a shape.
func (t Tensor) Broadcast(shape ...int) Tensor { return apply(array.Fill, shape, t) }

// ZerosLike returns zeros in the shape of t, with no derivative. They belong
// where t does, and so need no allocation on a tape.
func (t Tensor) ZerosLike() Tensor { return t.like(0) }

// OnesLike is [Tensor.ZerosLike] for ones.
func (t Tensor) OnesLike() Tensor { return t.like(1) }

func (t *Tensor) like(c float64) Tensor { return apply(array.Like, nil, *t, Const(c).Tensor()) }

// BroadcastAlong returns t repeated along a new axis of the given extent.
func (t Tensor) BroadcastAlong(axis, extent int) Tensor {
	return apply(array.Repeat, []int{axis, extent}, t)
}

// Permute reorders the axes: axis i of the result is axis order[i] of t.
func (t Tensor) Permute(order ...int) Tensor { return apply(array.Permute, order, t) }

// Narrow and Pad are called in loops over their start. They leave that to a view,
// which is free, so that it is no part of what is compiled.

// Narrow returns length positions of an axis, from start.
func (t Tensor) Narrow(axis, start, length int) Tensor {
	w := array.Narrowing(t.shape, axis, start, length)
	if axis == 0 {
		return t.Slice(start, start+length)
	}
	return apply(array.Narrow, w.Attrs[:], t.view(w.First, w.Operand)).view(0, w.Result)
}

// Pad is the adjoint of Narrow: it places t at start, among zeros, in an axis of
// the given extent.
func (t Tensor) Pad(axis, start, extent int) Tensor {
	w := array.Padding(t.shape, axis, start, extent)
	return apply(array.Pad, w.Attrs[:], t.view(0, w.Operand)).view(w.First, w.Result)
}

// Unfold turns an axis into two, of sliding windows and of the places in each:
// position [w, k] is position w·step + k·dilation of t.
func (t Tensor) Unfold(axis, size, step, dilation int) Tensor {
	return apply(array.Unfold, []int{axis, size, step, dilation}, t)
}

// Fold is the adjoint of Unfold: it turns an axis and the next into one of the
// given extent, adding where windows overlap.
func (t Tensor) Fold(axis, step, dilation, extent int) Tensor {
	return apply(array.Fold, []int{axis, step, dilation, extent}, t)
}

// Gather returns the given rows, which may repeat.
func (t Tensor) Gather(rows []int) Tensor {
	return t.indexed(array.Gather, nil, rows, t.rows("Gather"))
}

// ScatterAdd is the adjoint of Gather: to n rows of zeros, it adds row j of t at
// rows[j]. An index out of range is an error.
func (t Tensor) ScatterAdd(rows []int, n int) Tensor {
	t.rows("ScatterAdd")
	return t.indexed(array.ScatterAdd, []int{n}, rows, n)
}

// indexed applies an operation that takes rows, each of which must be below bound.
func (t *Tensor) indexed(op *array.Op, attrs, rows []int, bound int) Tensor {
	r := t.v.r
	compiled := r.tracesValues() // and so the rows become part of the code
	var indices Tensor
	var cells []float64
	if !compiled {
		indices, cells = r.newInert(op.Name, len(rows))
	}
	for i, k := range rows {
		if uint(k) >= uint(max(bound, 0)) {
			panic(fault.New(op.Name, ErrIndex, "index %d, at position %d, is not in [0, %d)", k, i, bound))
		} else if !compiled {
			cells[i] = float64(k)
		}
	}
	if compiled && r.isSharing() { // so that each run of a region gets the same
		return apply(op, append(attrs[:len(attrs):len(attrs)], rows...), *t)
	} else if compiled {
		return applyOnce(op, append(attrs[:len(attrs):len(attrs)], rows...), *t)
	}
	return apply(op, attrs, *t, indices)
}

// Patches returns the windows of [N C H W] images as columns (im2col), in the
// shape [N, C·height·width, OH·OW], where OH is (H + 2·padding − height)/stride + 1
// and OW likewise. The padding is zeros, on all four sides.
func (t Tensor) Patches(height, width, stride, padding int) Tensor {
	return apply(array.Patches, []int{height, width, stride, padding}, t)
}

// Conv2D correlates [N C H W] images with [F C KH KW] filters, which are not
// flipped. The result is [N F OH OW], with OH and OW as for [Tensor.Patches].
func (t Tensor) Conv2D(filters Tensor, stride, padding int) Tensor {
	return apply(array.Conv2D, []int{stride, padding}, t, filters)
}

// MaxPool returns the [Tensor.Greatest] of each square window of [N C H W] images.
func (t Tensor) MaxPool(size, stride int) Tensor {
	z := apply(array.MaxPool, []int{size, stride}, t)
	if needsScalars(&z) {
		return maxPoolInScalars(t, size, stride)
	}
	return z
}

// BatchNorm returns (t − mean)/√(variance + epsilon)·scale + shift for an [N F]
// tensor, and the mean and variance of each column. The variance is divided by N.
func (t Tensor) BatchNorm(scale, shift Tensor, epsilon float64) (y, mean, variance Tensor) {
	y = apply(array.BatchNorm, nil, t, scale, shift, Const(epsilon).Tensor())
	// Results follow one another in memory.
	return y, y.view(y.Len(), scale.shape), y.view(y.Len()+scale.Len(), scale.shape)
}

// tensors is the prims.Builder that applies primitives to each element.
type tensors struct{}

func (tensors) Const(c float64) Tensor { return Const(c).Tensor() }

func (tensors) Apply(op prims.Op, args [3]Tensor) Tensor {
	return elementwise(op, args[:op.Arity()]...)
}
