package ad

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ad/ad/internal/fault"
)

// A GradientError reports a derivative that finite differences contradict.
type GradientError struct {
	Input    int     // the index of the input that disagrees most
	Gradient float64 // its derivative, from the tape
	Estimate float64 // the nearest central difference
}

// Error names the input and gives both numbers.
func (e *GradientError) Error() string {
	return fmt.Sprintf("ad: the derivative by input %d is %g, but finite differences give %g", e.Input, e.Gradient, e.Estimate)
}

// CheckGradient compares the gradient of f at x with central differences. Use
// it to test an [Op]. A derivative g agrees with an estimate e if
// |g − e| ≤ tol·max(1, |g|, |e|); 1e-6 suits most functions. If some input
// agrees at none of several step sizes, the error is a [*GradientError].
func CheckGradient(f Func, x []float64, tol float64) (err error) {
	t := NewTape()
	defer func() { err = errors.Join(err, t.Close()) }()
	grad := make([]float64, len(x))
	if _, err := t.Gradient(grad, f, x); err != nil {
		return err
	}
	defer fault.Catch(&err)
	worst := compareWithDifferences(grad, 1, x, tol, func(y, x []float64) {
		y[0] = (&function{scalar: f}).record(t.r, "CheckGradient", x, nil).v.v
	})
	if worst == nil {
		return nil
	}
	return &GradientError{worst.input, worst.derivative, worst.estimate}
}

// A HessianError reports a second derivative that differences of the gradient contradict.
type HessianError struct {
	Row, Column int     // the entry that disagrees most
	Hessian     float64 // its value, from the program
	Estimate    float64 // the nearest central difference of gradient Row along input Column
}

// Error names the entry and gives both numbers.
func (e *HessianError) Error() string {
	return fmt.Sprintf("ad: the second derivative by inputs %d and %d is %g, but differences of the gradient give %g",
		e.Row, e.Column, e.Hessian, e.Estimate)
}

// CheckHessian compares [Program.Hessian] of f at x with central differences of
// the gradient on a tape. Entries agree as for [CheckGradient]. If one agrees at none
// of several step sizes, the error is a [*HessianError]. It takes between 2 and 10
// gradients for each input.
func CheckHessian(f Func, x []float64, tol float64) (err error) {
	p, err := Compile(f, x)
	if err != nil {
		return err
	}
	t := NewTape()
	defer func() { err = errors.Join(err, p.Close(), t.Close()) }()
	if n := int64(len(x)); 8*n*n > defaultMaxBytes {
		return fault.New("CheckHessian", ErrTapeFull, "the Hessian of %d inputs needs more than %d bytes", n, int64(defaultMaxBytes))
	}
	hess := make([]float64, len(x)*len(x))
	if err := p.Hessian(hess, x); err != nil {
		return err
	}
	var failure error
	worst := compareWithDifferences(hess, len(x), x, tol, func(grad, x []float64) {
		if failure == nil {
			_, failure = t.Gradient(grad, f, x)
		}
	})
	if failure != nil || worst == nil {
		return failure
	}
	return &HessianError{worst.output, worst.input, worst.derivative, worst.estimate}
}

// A disagreement is an entry of a Jacobian, with the difference that comes nearest to it.
type disagreement struct {
	output, input        int
	derivative, estimate float64
	gap                  float64 // relative; +Inf if either is not finite
}

// consider keeps the estimate e if it is the nearest so far.
func (d *disagreement) consider(e float64) {
	gap := math.Abs(d.derivative-e) / max(1, math.Abs(d.derivative), math.Abs(e))
	if gap < d.gap {
		d.estimate, d.gap = e, gap
	} else if math.IsNaN(d.estimate) {
		d.estimate = e
	}
}

// compareWithDifferences returns the entry of jac that central differences contradict
// most, or nil if all are within tol. The matrix is the Jacobian of f at x, row by row.
func compareWithDifferences(jac []float64, outputs int, x []float64, tol float64, f func(y, x []float64)) (worst *disagreement) {
	moved, below, above := slices.Clone(x), make([]float64, outputs), make([]float64, outputs)
	column := make([]disagreement, outputs)
	for j := range x {
		for i := range column {
			column[i] = disagreement{i, j, jac[i*len(x)+j], math.NaN(), math.Inf(1)}
		}
		var most disagreement
		// No one step suits every scale of input and of curvature.
		large, small := max(1, math.Abs(x[j])), math.Abs(x[j])
		for _, h := range []float64{1e-5 * large, 1e-5 * small, 1e-3 * large, 1e-7 * large, 1e-7 * small} {
			lo, hi := x[j]-h, x[j]+h
			moved[j] = hi
			f(above, moved)
			moved[j] = lo
			f(below, moved)
			for i := range column {
				column[i].consider((above[i] - below[i]) / (hi - lo))
			}
			most = slices.MaxFunc(column, func(a, b disagreement) int { return cmp.Compare(a.gap, b.gap) })
			if most.gap <= tol {
				break
			}
		}
		if moved[j] = x[j]; !(most.gap <= tol) && (worst == nil || most.gap > worst.gap) {
			worst = &most
		}
	}
	return worst
}
