package optim

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/cholesky"
)

// A fit is what a result of [LeastSquares] keeps for its covariance.
type fit struct {
	mu        sync.Mutex
	model     linearModel // at the minimum
	norms     []float64   // of the Jacobian's columns
	held      []bool      // the variables on a bound
	residuals int
}

// Covariance returns the covariance of an estimate from [LeastSquares], which is
// σ²(JᵀJ)⁻¹ with σ² = F/(m − n) for m residuals and n variables. The roots of its
// diagonal are the standard errors. Given variables, it returns only their rows
// and columns, at the cost of one solve for each. The program may be closed.
//
// A variable on a bound counts as known: it is not among the n, and its row is
// zero. With a loss, the rows of J have the weights that the loss gave them last.
// The error wraps [ad.ErrDomain] if the residuals do not determine the variables.
func (r *Result) Covariance(variables ...int) (*mat.SymDense, error) {
	covariance, err := r.fit.covariance(r.F, variables)
	if err != nil {
		return nil, fmt.Errorf("optim: Covariance: %w", err)
	}
	return covariance, nil
}

func (f *fit) covariance(cost float64, variables []int) (*mat.SymDense, error) {
	if f == nil {
		return nil, errors.New("it needs a result of LeastSquares that converged")
	}
	n := len(f.held)
	if len(variables) == 0 {
		variables = make([]int, n)
		for j := range variables {
			variables[j] = j
		}
	}
	if k := len(variables); k == 0 {
		return new(mat.SymDense), nil
	} else if k > cholesky.MaxCells/k {
		return nil, fmt.Errorf("%w: that of %d variables has more than %d numbers; name fewer", ad.ErrTapeFull, k, cholesky.MaxCells)
	}
	for _, j := range variables {
		if j < 0 || j >= n {
			return nil, fmt.Errorf("%w: variable %d, of %d", ad.ErrIndex, j, n)
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	freedom, err := f.factorise()
	if err != nil {
		return nil, err
	}
	covariance, v := mat.NewSymDense(len(variables), nil), make([]float64, n)
	for a, j := range variables {
		clear(v)
		v[j] = cost / float64(freedom)
		f.model.divide(v)
		for b, k := range variables[:a+1] {
			covariance.SetSym(a, b, v[k])
		}
	}
	return covariance, nil
}

// factorise readies the model to divide by JᵀJ, and returns the degrees of freedom.
func (f *fit) factorise() (int, error) {
	n := len(f.held)
	damping, free := make([]float64, n), n
	for j, held := range f.held {
		if held {
			damping[j], free = math.Inf(1), free-1
		}
	}
	if !f.model.solve(make([]float64, n), damping) || free > 0 && !(f.leastSingularValue() > f.model.resolution()) {
		return 0, fmt.Errorf("%w: the Jacobian is rank-deficient, so the residuals do not determine every variable", ad.ErrDomain)
	}
	if f.residuals <= free {
		return 0, fmt.Errorf("%w: %d residuals for %d variables leave nothing to estimate the noise from", ad.ErrDomain, f.residuals, free)
	}
	return f.residuals - free, nil
}

// leastSingularValue estimates that of J with columns of norm 1, by inverse
// iteration. Pivots alone can hide a dependency in their rounding.
func (f *fit) leastSingularValue() float64 {
	rng := rand.New(rand.NewPCG(1, 1))
	v, scaled := make([]float64, len(f.norms)), make([]float64, len(f.norms))
	for j := range scaled {
		scaled[j] = rng.NormFloat64()
	}
	for range 3 {
		floats.Scale(1/floats.Norm(scaled, 2), scaled)
		f.model.divide(floats.MulTo(v, scaled, f.norms))
		floats.MulTo(scaled, v, f.norms)
	}
	return math.Sqrt(f.model.effect(v)) / floats.Norm(scaled, 2)
}
