// Curvefit fits a damped oscillation to noisy samples by least squares, and gives
// the standard errors of the estimates. The model is plain Go, and adgen writes its twin.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

//go:generate go tool adgen samples.residuals

// model is amplitude · exp(−damping·t) · cos(frequency·t).
func model(p []float64, t float64) float64 {
	amplitude, damping, frequency := p[0], p[1], p[2]
	return amplitude * math.Exp(-damping*t) * math.Cos(frequency*t)
}

type samples struct{ times, values []float64 }

func (s samples) residuals(r, p []float64) {
	for i, t := range s.times {
		r[i] = model(p, t) - s.values[i]
	}
}

// measure stands in for an experiment with amplitude 2, damping 0.3 and frequency 1.5.
func measure() (s samples) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		t := float64(i) / 20
		s.times = append(s.times, t)
		s.values = append(s.values, model([]float64{2, 0.3, 1.5}, t)+0.005*rng.NormFloat64())
	}
	return s
}

func main() {
	s, start := measure(), []float64{1, 1, 1}
	program, err := ad.CompileVector(s.residualsAD, len(s.times), start)
	if err != nil {
		log.Fatal(err)
	}
	result, err := optim.LeastSquares(program, start)
	program.Close()
	if err != nil {
		log.Fatal(err)
	}
	covariance, err := result.Covariance()
	if err != nil {
		log.Fatal(err)
	}
	for i, name := range []string{"amplitude", "damping", "frequency"} {
		fmt.Printf("%s %.3f ± %.4f\n", name, result.X[i], math.Sqrt(covariance.At(i, i)))
	}
}
