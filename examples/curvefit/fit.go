package main

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A jacobianFunc stores the residuals at p in r, and their derivatives in jac,
// one row to a residual.
type jacobianFunc = func(jac, r, p []float64) error

const (
	maxSteps  = 10_000
	tolerance = 1e-12 // a step this small, relative to the parameters, ends the fit
)

// fit returns the parameters that minimise the sum of squares of m residuals,
// by the Levenberg-Marquardt method from start.
func fit(jacobian jacobianFunc, m int, start []float64) ([]float64, error) {
	n := len(start)
	p, r, jac := slices.Clone(start), make([]float64, m), make([]float64, m*n)
	nextP, nextR, nextJac := make([]float64, n), make([]float64, m), make([]float64, m*n)
	if err := jacobian(jac, r, p); err != nil {
		return nil, err
	}

	// Start with short steps: a long one from a poor guess can land where the model is flat.
	damping := 100.0
	// Damping each parameter by the greatest effect it has had makes its unit irrelevant.
	scale := slices.Repeat([]float64{math.SmallestNonzeroFloat64}, n)
	for range maxSteps {
		j := mat.NewDense(m, n, jac)
		for k := range scale {
			scale[k] = max(scale[k], mat.Norm(j.ColView(k), 2))
		}
		step, err := dampedStep(j, r, scale, damping)
		if err != nil {
			return nil, err
		}
		floats.AddTo(nextP, p, step)
		if floats.EqualFunc(p, nextP, func(a, b float64) bool { return math.Abs(a-b) <= tolerance*math.Abs(a) }) {
			return p, nil
		}
		if err := jacobian(nextJac, nextR, nextP); err != nil {
			return nil, err
		}
		if floats.Norm(nextR, 2) < floats.Norm(r, 2) {
			p, r, jac, nextP, nextR, nextJac = nextP, nextR, nextJac, p, r, jac
			damping /= 3
		} else {
			damping *= 2
		}
	}
	return nil, errors.New("the fit did not converge")
}

// dampedStep returns the s that minimises ‖Js + r‖² + damping·Σ(scaleₖ·sₖ)². It
// solves that as one least-squares problem, since forming JᵀJ would lose half the digits.
func dampedStep(j *mat.Dense, r, scale []float64, damping float64) ([]float64, error) {
	m, n := j.Dims()
	a, b := mat.NewDense(m+n, n, nil), mat.NewVecDense(m+n, nil)
	for i := range m {
		floats.DivTo(a.RawRowView(i), j.RawRowView(i), scale)
		b.SetVec(i, -r[i])
	}
	for k := range n {
		a.Set(m+k, k, math.Sqrt(damping))
	}
	step := make([]float64, n)
	if err := mat.NewVecDense(n, step).SolveVec(a, b); err != nil {
		return nil, err
	}
	floats.Div(step, scale)
	return step, nil
}
