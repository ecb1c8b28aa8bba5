package ad

import (
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/internal/vm"
)

// A planKind is a kind of result that a program gives.
type planKind int

const (
	valuePlan planKind = iota
	gradientPlan
	// Products with a caller's vector.
	jacobianVecPlan
	transposeVecPlan
	hessianVecPlan
	// Matrices, which are products with the directions of a scheme.
	jacobianPlan
	hessianPlan
	sparseJacobianPlan
	sparseHessianPlan
	planKinds
)

func (k planKind) isSparse() bool { return k >= sparseJacobianPlan }

func (k planKind) isSecondOrder() bool {
	return k == hessianVecPlan || k == hessianPlan || k == sparseHessianPlan
}

// hasValues reports whether the caller gets the function's values too.
func (k planKind) hasValues() bool {
	return k <= gradientPlan || k == jacobianPlan || k == sparseJacobianPlan
}

// denseScheme returns the scheme of a dense matrix, with the fewer directions.
func denseScheme(kind planKind, outputs, inputs int) sparse.Scheme {
	if kind == hessianPlan {
		return sparse.Dense(inputs, inputs, true)
	}
	return sparse.Dense(outputs, inputs, outputs < inputs)
}

// A derivation is the loops of a plan, not yet optimised. Seed and Product are
// NoBuffer where it has none.
type derivation struct {
	loop.Linear
	result loop.BufferID // the values if they are wanted, then the first guard to fail
	*matrix
}

// A matrix says how a plan's products make up a matrix.
type matrix struct {
	scheme sparse.Scheme
	width  int // the directions in one run; 0 if it is no matrix
}

func (v *variant) derive(op string, kind planKind, maxBytes int64) derivation {
	d := derivation{Linear: loop.Linear{Program: v.primal.Clone(), Seed: loop.NoBuffer, Product: loop.NoBuffer}, result: v.result, matrix: new(matrix)}
	inputs, outputs := len(v.origin.x), len(v.origin.values)
	if !kind.hasValues() {
		d.Buffers[v.result].Role = loop.Temp
	}
	// The loops for the values stay until the guards have been taken from them.
	keepGuards := func(p *loop.Program) {
		if !kind.hasValues() {
			d.result = p.NewBuffer(loop.Buffer{Name: "guard", Role: loop.Output, Len: 1})
			p.Move(d.result, 0, vm.Store, v.result, outputs, 1)
		}
	}
	switch {
	case kind == valuePlan:
	case kind == gradientPlan:
		d.Program, d.Product = v.gradient(d.Program, loop.Output)
	case kind.isSecondOrder():
		p, grad := v.gradient(d.Program, loop.Temp)
		keepGuards(p)
		d.Linear = loop.Pullback(p, inputBuffer, grad, inputs)
	default:
		keepGuards(d.Program)
		d.Linear = loop.Pullback(d.Program, inputBuffer, v.result, outputs)
	}
	switch kind {
	case jacobianVecPlan:
		d.Linear = d.Transposed()
	case jacobianPlan, hessianPlan:
		if d.scheme = denseScheme(kind, outputs, inputs); !d.scheme.ByRows {
			d.Linear = d.Transposed()
		}
		d.batch(maxBytes)
	case sparseJacobianPlan:
		forward := d.Transposed()
		if d.scheme = sparse.General(sparsity(op, forward, maxBytes)); !d.scheme.ByRows {
			d.Linear = forward
		}
		d.batch(maxBytes)
	case sparseHessianPlan:
		d.scheme = sparse.Symmetric(sparsity(op, d.Linear, maxBytes))
		d.batch(maxBytes)
	}
	return d
}

// gradient returns p with its gradient added, and the buffer of that.
func (v *variant) gradient(p *loop.Program, role loop.Role) (*loop.Program, loop.BufferID) {
	d := loop.NewAdjoint(p)
	grad := d.Want(inputBuffer, loop.Buffer{Name: "grad", Role: role})
	b := d.NewBuilder(vm.Once, []int32{1})
	b.Write(loop.Access{Buf: d.Seed(v.result, loop.Buffer{}), Pattern: loop.Cell(0)}, vm.AddTo, b.Const(1))
	d.Append(b.Finish())
	d.Sweep()
	return d.Program, grad
}

func sparsity(op string, l loop.Linear, maxBytes int64) *sparse.Pattern {
	p := l.Sparsity(maxBytes)
	if p == nil {
		panic(fault.New(op, ErrTapeFull, "the matrix is too dense for the limit of %d bytes; use products with it", maxBytes))
	}
	return p
}

// Each run of a batch repeats the function itself, which wide batches make
// negligible. But they also leave the cache.
const (
	maxBatchWidth = 32
	maxBatchBytes = 32 << 20
)

// batch makes the loops take several directions at a time.
func (d *derivation) batch(maxBytes int64) {
	most := int(max(1, min(maxBatchWidth, min(maxBatchBytes, maxBytes/4)/d.RunBytes())))
	directions := max(1, d.scheme.Directions)
	runs := (directions + most - 1) / most
	d.width = (directions + runs - 1) / runs
	if d.scheme.Len() == 0 {
		d.width, d.scheme.Directions = 1, 0
	}
	d.Linear = d.Batched(d.width)
}
