package program

import (
	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/sparse"
)

// A Kind is a kind of call.
type Kind int

// The kinds of call.
const (
	Values Kind = iota
	Gradient
	// Products with the caller's vector.
	JacobianVec
	TransposeVec
	HessianVec
	// Matrices, which are products with the directions of a [sparse.Scheme].
	Jacobian
	Hessian
	SparseJacobian
	SparseHessian
	WeightedHessian
	SparseWeightedHessian
	kindCount
)

// kinds describes each kind of call.
var kinds = [kindCount]struct {
	name        string // in listings, and for the folder in a dump
	hasValues   bool   // the caller gets the function's values too
	secondOrder bool   // it differentiates the gradient
	weighted    bool   // that gradient is of the sum of the results, each times the caller's weight
	sparse      bool
}{
	Values:         {name: "values", hasValues: true},
	Gradient:       {name: "gradient", hasValues: true},
	JacobianVec:    {name: "jacobian-vec"},
	TransposeVec:   {name: "transpose-vec"},
	HessianVec:     {name: "hessian-vec", secondOrder: true},
	Jacobian:       {name: "jacobian", hasValues: true},
	Hessian:        {name: "hessian", secondOrder: true},
	SparseJacobian: {name: "sparse-jacobian", hasValues: true, sparse: true},
	SparseHessian:  {name: "sparse-hessian", secondOrder: true, sparse: true},

	WeightedHessian:       {name: "weighted-hessian", secondOrder: true, weighted: true},
	SparseWeightedHessian: {name: "sparse-weighted-hessian", secondOrder: true, weighted: true, sparse: true},
}

// mainKind returns the kind of call that is compiled at once, and that reports
// describe, for a function with so many results.
func mainKind(outputs int) Kind {
	if outputs == 1 {
		return Gradient
	}
	return Values
}

// A Request is one call of a program.
type Request struct {
	Op      string // the call's name, for errors
	Kind    Kind
	X, Seed []float64 // the point, and the vector of a product
	Weights []float64 // of the results, for the weighted kinds
	Y, Dst  []float64 // for the values, if they are wanted, and the derivatives
	Sparse  Matrix    // in place of Dst, for the sparse kinds

	data  *data.Seen // the versions that it must see in place of the current
	tried *variant   // that has failed in the seat
	// In a batch, a version that the tape reads is added to data, so that the other
	// points see it too. Holders with a higher ID than this are left out, as the
	// function itself made them. It is 0 outside a batch.
	pinsUpTo uint64
}

// weights returns the weight of each result, in a request of the second order.
func (q *Request) weights() []float64 {
	if kinds[q.Kind].weighted {
		return q.Weights
	}
	return unitSeed
}

// A Matrix receives a sparse result.
type Matrix interface {
	// Adopt gives the matrix a pattern, and returns room for its entries.
	Adopt(p *sparse.Pattern) []float64
}

// entries returns where the derivatives are to go, given the pattern if they are sparse.
func (q *Request) entries(p *sparse.Pattern) []float64 {
	if q.Sparse == nil {
		return q.Dst
	}
	return q.Sparse.Adopt(p)
}
