package program

import (
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/sparse"
)

// denseScheme returns the scheme of a dense matrix, with the fewer directions.
func denseScheme(kind Kind, outputs, inputs int) sparse.Scheme {
	if kinds[kind].secondOrder {
		return sparse.Dense(inputs, inputs, true)
	}
	return sparse.Dense(outputs, inputs, outputs < inputs)
}

// A derivation is the loops for a kind of call, not yet optimised. A buffer that it
// does not have is NoBuffer.
type derivation struct {
	loop.Linear
	result  loop.BufferID   // the values if they are wanted, then the first guard to fail
	weights loop.BufferID   // an input, of the results
	matrix  *sparse.Batches // how the products make up a matrix, if they do
}

// derive returns the loops for a kind of call. Reverse mode serves for all: its result can
// be differentiated again, and the transpose of a transpose is forward mode.
func (v *variant) derive(op string, kind Kind, maxBytes int64) derivation {
	d := v.product(kind)
	switch kind {
	case JacobianVec:
		d.Linear = d.Transposed()
	case Jacobian, Hessian, WeightedHessian:
		scheme := denseScheme(kind, len(v.origin.Values), len(v.origin.x))
		if !scheme.ByRows {
			d.Linear = d.Transposed()
		}
		d.batch(scheme, maxBytes)
	case SparseJacobian, SparseHessian, SparseWeightedHessian:
		d.makeSparse(op, kind, maxBytes)
	}
	return d
}

// product returns the loops for the values, for the gradient, or else for one product
// with the transpose of the matrix that a kind of call is about.
func (v *variant) product(kind Kind) derivation {
	d := derivation{Linear: loop.Linear{Program: v.primal.Clone(), Seed: loop.NoBuffer, Product: loop.NoBuffer}, result: v.result, weights: loop.NoBuffer}
	inputs, outputs := len(v.origin.x), len(v.origin.Values)
	if !kinds[kind].hasValues {
		d.Buffers[v.result].Role = loop.Temp
	}
	// Where the values are not wanted, work that serves only them is dropped.
	keepGuards := func(p *loop.Program) {
		if !kinds[kind].hasValues {
			d.result = p.NewBuffer(loop.Buffer{Name: "guard", Role: loop.Output, Len: 1})
			p.Move(d.result, 0, loop.Store, v.result, outputs, 1)
		}
	}
	switch {
	case kind == Values:
	case kind == Gradient:
		d.Program, d.Product = v.gradient(d.Program, loop.Output)
	case kinds[kind].weighted:
		keepGuards(d.Program)
		grad := loop.Pullback(d.Program, inputBuffer, v.result, outputs)
		grad.Buffers[grad.Product].Role, d.weights = loop.Temp, grad.Seed
		d.Linear = loop.Pullback(grad.Program, inputBuffer, grad.Product, inputs)
	case kinds[kind].secondOrder:
		p, grad := v.gradient(d.Program, loop.Temp)
		keepGuards(p)
		d.Linear = loop.Pullback(p, inputBuffer, grad, inputs)
	default:
		keepGuards(d.Program)
		d.Linear = loop.Pullback(d.Program, inputBuffer, v.result, outputs)
	}
	return d
}

// gradient returns p with its gradient added, and the buffer of that.
func (v *variant) gradient(p *loop.Program, role loop.Role) (*loop.Program, loop.BufferID) {
	d := loop.NewAdjoint(p)
	grad := d.Want(inputBuffer, loop.Buffer{Name: "grad", Role: role})
	b := d.NewBuilder(loop.Once, []int32{1})
	b.Write(loop.Access{Buf: d.Seed(v.result, loop.Buffer{}), Pattern: loop.Cell(0)}, loop.AddTo, b.Const(1))
	d.Append(b.Finish())
	d.Sweep()
	return d.Program, grad
}

// Each run of a batch repeats the function itself, which wide batches make
// negligible. But they also leave the cache.
const (
	maxBatchWidth = 32
	maxBatchBytes = 32 << 20
)

// batch makes the loops take several directions at a time.
func (d *derivation) batch(s sparse.Scheme, maxBytes int64) {
	most := min(maxBatchWidth, min(maxBatchBytes, maxBytes/4)/d.RunBytes())
	d.matrix = s.InBatches(int(max(1, most)))
	d.Linear = d.Batched(d.matrix.Width)
}
