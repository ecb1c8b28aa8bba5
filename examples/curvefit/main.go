// Curvefit fits a damped oscillation to noisy samples by least squares, and gives
// the standard errors of the estimates.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

// model is amplitude · exp(−damping·t) · cos(frequency·t).
func model(p []ad.Var, t float64) ad.Var {
	amplitude, damping, frequency := p[0], p[1], p[2]
	return amplitude.Mul(damping.MulConst(-t).Exp()).Mul(frequency.MulConst(t).Cos())
}

// measure stands in for an experiment with amplitude 2, damping 0.3 and frequency 1.5.
func measure() (times, values []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		t := float64(i) / 20
		times = append(times, t)
		values = append(values, 2*math.Exp(-0.3*t)*math.Cos(1.5*t)+0.005*rng.NormFloat64())
	}
	return times, values
}

func main() {
	times, values := measure()
	residuals := func(r, p []ad.Var) {
		for i, t := range times {
			r[i] = model(p, t).AddConst(-values[i])
		}
	}

	start := []float64{1, 1, 1}
	program, err := ad.CompileVector(residuals, len(times), start)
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
