package ad

import "github.com/ad/ad/internal/array"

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
