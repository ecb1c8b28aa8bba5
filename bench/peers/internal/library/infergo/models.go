// Package infergo holds the basic problems as infergo's models. Its command
// deriv generates the subpackage ad from them.
package infergo

import "math"

// Rosenbrock is the chained Rosenbrock function.
type Rosenbrock struct{}

// Observe returns the value at x.
func (m *Rosenbrock) Observe(x []float64) float64 {
	sum := 0.0
	for i := 1; i < len(x); i++ {
		a := x[i] - x[i-1]*x[i-1]
		b := x[i-1] - 1
		sum += 100*a*a + b*b
	}
	return sum
}

// Logistic is the negative log-likelihood of a logistic regression.
type Logistic struct{ Design, Y []float64 }

// Observe returns the value at w.
func (m *Logistic) Observe(w []float64) float64 {
	sum := 0.0
	for i := range m.Y {
		row := m.Design[i*len(w):]
		z := 0.0
		for j := range w {
			z += w[j] * row[j]
		}
		sum += math.Log(1+math.Exp(z)) - z*m.Y[i]
	}
	return sum
}

// Hierarchical is the negative log-density of a Gaussian model with group means.
type Hierarchical struct {
	Group []int
	Y     []float64
}

// Observe returns the value at x, which is μ, log τ, log σ and the means.
func (m *Hierarchical) Observe(x []float64) float64 {
	theta := x[3:]
	between := 0.0
	for j := range theta {
		r := theta[j] - x[0]
		between += r * r
	}
	within := 0.0
	for i, g := range m.Group {
		r := theta[g] - m.Y[i]
		within += r * r
	}
	return 0.5*(between*math.Exp(-2*x[1])+within*math.Exp(-2*x[2])) + float64(len(theta))*x[1] + float64(len(m.Y))*x[2]
}

// Decay is the squared error of exponential decays at one rate.
type Decay struct {
	Group []int
	T, Y  []float64
}

// Observe returns the value at x, which is the rate and the amplitudes.
func (m *Decay) Observe(x []float64) float64 {
	slope := -x[0]
	sum := 0.0
	for i, g := range m.Group {
		r := x[1+g]*math.Exp(slope*m.T[i]) - m.Y[i]
		sum += r * r
	}
	return sum
}
