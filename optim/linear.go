package optim

import "github.com/ad/ad"

// A linearModel is the weighted residuals r and their Jacobian J at one point.
type linearModel interface {
	// evaluate takes the model at x, whose misfit is f. It stores Jᵀr in half, and
	// the norms of the columns of J in norms. A column j that is not finite counts
	// as zeros if omit(j, half[j]) is true.
	evaluate(half, norms, x []float64, f *misfit, omit func(j int, slope float64) bool) error

	// gradient stores Jᵀv in dst.
	gradient(dst, v []float64)

	// solve stores the s that minimises ‖r + Js‖² + Σ damping[j]·s[j]². Where the
	// damping is +Inf, s[j] is given and stays. It reports false if rounding
	// leaves s undetermined.
	solve(s, damping []float64) bool

	// divide replaces v by its product with the inverse of JᵀJ + diag(damping), as
	// of the latest successful solve.
	divide(v []float64)

	// effect returns ‖Js‖².
	effect(s []float64) float64

	// resolution is the least ratio of singular values that the model tells from 0.
	resolution() float64
}

// newLinearModel chooses between QR, which is more accurate, and a sparse
// Cholesky factorisation, where that is much faster. The program has a value at x.
func newLinearModel(p *ad.Program, x []float64) (linearModel, error) {
	m, n := p.Dims()
	cells := float64(m) * float64(n)
	if n <= 16 || cells*float64(n) <= 1e7 && n <= 200 {
		return newDenseModel(p)
	}
	s := &sparseModel{program: p}
	if _, err := p.SparseJacobian(&s.jac, nil, x); err != nil {
		return nil, err
	}
	if float64(len(s.jac.Values)) > cells/4 {
		return newDenseModel(p)
	}
	return s, nil
}
