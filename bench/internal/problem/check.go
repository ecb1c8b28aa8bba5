package problem

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// rounding allows for sums of millions of terms taken in another order.
const rounding = 1e-9

// An Approximate model is solved to a tolerance, and so its forms differ by more than rounding.
type Approximate interface {
	// Tolerance returns the largest relative difference between its forms.
	Tolerance() float64
}

// Check compares call with the plain value and, unless valueOnly, the hand-written
// gradient, and returns the largest relative difference. It tries a second point
// as well as the start, where a compiled program was traced.
func Check(m Model, call func(grad, x []float64) (float64, error), valueOnly bool) (float64, error) {
	x, tolerance := m.Start(), rounding
	if a, ok := m.(Approximate); ok {
		tolerance = a.Tolerance()
	}
	got, want := make([]float64, len(x)), make([]float64, len(x))
	rng := rand.New(rand.NewPCG(3, 4))
	var worst float64
	for range 2 {
		for i := range got {
			got[i] = math.NaN() // so that an element left unwritten shows
		}
		value, err := call(got, x)
		if err != nil {
			return 0, err
		}
		plain := m.Plain(x)
		diff := math.Abs((value - plain) / plain)
		if !(diff <= tolerance) {
			return 0, fmt.Errorf("value is %v, but the plain function gives %v", value, plain)
		}
		worst = max(worst, diff)

		if !valueOnly {
			m.Hand(want, x)
			scale := floats.Norm(want, math.Inf(1))
			for i := range want {
				diff := math.Abs(got[i]-want[i]) / scale
				if !(diff <= tolerance) {
					return 0, fmt.Errorf("gradient[%d] is %v, but by hand it is %v", i, got[i], want[i])
				}
				worst = max(worst, diff)
			}
		}
		for i := range x {
			x[i] += 0.1 * rng.NormFloat64()
		}
	}
	return worst, nil
}
