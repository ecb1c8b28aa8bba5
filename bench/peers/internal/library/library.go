// Package library writes the basic problems for other Go libraries, one to a file.
//
// Each is written for speed: graphs and constants are made once, common factors
// are taken out of sums, and the inputs arrive already cut into the parts that
// the problem uses, since slicing is dear in a graph.
package library

import (
	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad/bench/internal/problem"
)

// A Gradient returns a problem's value at x and stores its gradient in grad.
type Gradient = func(grad, x []float64) (float64, error)

// A Library is another implementation of automatic differentiation.
type Library struct {
	Name string
	// Open prepares the basic problem of the given name. Like the library behind
	// it, it may panic.
	Open func(name string, m problem.BasicModel) (Gradient, error)
}

// All lists the libraries.
var All = []Library{
	{"gomlx", openGomlx},
	{"gorgonia", openGorgonia},
	{"spago", openSpago},
	{"infergo", openInfergo},
}

// A part is a range of the inputs. One of length 1 is a scalar.
type part struct{ from, to int }

func (p part) len() int                 { return p.to - p.from }
func (p part) of(x []float64) []float64 { return x[p.from:p.to] }

// add adds the part's derivatives to the whole gradient, as parts may overlap.
func (p part) add(grad, derivatives []float64) { floats.Add(p.of(grad), derivatives) }

// partsOf cuts up the inputs of a problem.
func partsOf(name string, m problem.Model) []part {
	n := len(m.Start())
	return map[string][]part{
		"rosenbrock":   {{0, n - 1}, {1, n}},             // head, tail
		"logistic":     {{0, n}},                         // weights
		"hierarchical": {{0, 1}, {1, 2}, {2, 3}, {3, n}}, // μ, log τ, log σ, θ
		"decay":        {{0, 1}, {1, n}},                 // rate, amplitudes
	}[name]
}
