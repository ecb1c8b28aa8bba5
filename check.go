package ad

import (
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
	moved := slices.Clone(x)
	at := func(i int, xi float64) float64 {
		moved[i] = xi
		y := (&function{scalar: f}).record(t.r, "CheckGradient", moved, nil)
		moved[i] = x[i]
		return y.v.v
	}
	worst := tol
	for i, g := range grad {
		least, nearest := math.Inf(1), math.NaN()
		// No one step suits every scale of input and of curvature.
		large, small := max(1, math.Abs(x[i])), math.Abs(x[i])
		for _, h := range []float64{1e-5 * large, 1e-5 * small, 1e-3 * large, 1e-7 * large, 1e-7 * small} {
			lo, hi := x[i]-h, x[i]+h
			e := (at(i, hi) - at(i, lo)) / (hi - lo)
			if gap := math.Abs(g-e) / max(1, math.Abs(g), math.Abs(e)); gap < least || math.IsNaN(nearest) {
				nearest = e
				if !math.IsNaN(gap) {
					least = gap
				}
			}
			if least <= tol {
				break
			}
		}
		if !(least <= worst) {
			worst, err = least, &GradientError{i, g, nearest}
		}
	}
	return err
}
