// Package signatures has functions whose twins a test calls by their exact types.
package signatures

import (
	"math"
	"sort"
)

type Point struct {
	X, Y float64
	Name string
}

type Vector []float64

type Model struct {
	Rate    float64
	Initial []float64
	Scratch []float64
	Steps   int
}

// Loss is the squared error.
func (m *Model) Loss(x []float64) float64 {
	m.Steps++
	state := m.Initial
	for range 2 {
		next := make([]float64, len(state))
		for i, v := range state {
			next[i] = v + m.Rate*x[i] // one step
		}
		state = next
	}
	/* the end */
	return state[0] * state[1]
}

func (p Point) Norm() float64 { return math.Hypot(p.X, p.Y) }

func Fit(weights Vector, data []float64, scale float64, n int) float64 {
	scale *= weights[0]
	return scale * data[n]
}

func Shift(p *Point, by float64, _ bool) (Point, error) {
	p.X += by
	return Point{Y: 1}, nil
}

func Residuals(y, x []float64) {
	for i := range y {
		if y[i] = x[i]; x[i] < 0 {
			y[i] = 0
		}
	}
}

func Integrate(f func(float64) float64, a float64) float64 { return a * f(a/2) }

func Mean[T ~float64](values ...T) (mean T) {
	for _, v := range values {
		mean += v / T(len(values))
	}
	return mean
}

func Lines(x []float64, n int) float64 {
	if x[0] > 0 { // guard
		n++
	}
	sort.Float64s(x[1:])           // sorts
	if alpha := x[1]; alpha == 1 { // equality
		return 0
	}
	y := x[1] +
		math.Log(x[2]) // logarithm
	return y * x[n] // index
}

func Sign(x float64) float64 {
	sign := 1.0
	if x < 0 {
		sign = -1
	}
	if sign == 1 { // no warning
		return x
	}
	return sign
}

func Bisect(target float64) float64 {
	lo, hi := 0.0, 4.0
	for range 50 {
		if mid := (lo + hi) / 2; mid*mid > target { // bisection
			hi = mid
		} else {
			lo = mid
		}
	}
	return lo
}
