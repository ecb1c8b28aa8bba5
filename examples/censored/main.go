// Censored fits a line to readings from an instrument that shows nothing below
// 0, by maximum likelihood with a bound on the noise, and gives standard errors.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

//go:generate go tool adgen cost:p

type reading struct{ dose, response float64 }

// cost is the negative log-likelihood of an intercept, a slope and a noise, less a constant.
func cost(p []float64, readings []reading) float64 {
	intercept, slope, noise := p[0], p[1], p[2]
	var sum float64
	for _, r := range readings {
		z := (r.response - intercept - slope*r.dose) / noise
		if r.response > 0 {
			sum += z*z/2 + math.Log(noise)
		} else {
			sum -= math.Log(math.Erfc(-z/math.Sqrt2) / 2) // the chance of anything up to 0
		}
	}
	return sum
}

// measure stands in for an experiment with intercept −1, slope 2 and noise 0.5.
func measure() (readings []reading) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		dose := 2 * rng.Float64()
		readings = append(readings, reading{dose, max(0, -1+2*dose+0.5*rng.NormFloat64())})
	}
	return readings
}

func fit(readings []reading) error {
	start := []float64{0, 0, 1}
	program, err := ad.Compile(func(p []ad.Var) ad.Var { return costAD(p, readings) }, start)
	if err != nil {
		return err
	}
	defer program.Close()

	result, err := optim.Minimize(program.Gradient, start, optim.WithBounds([]float64{math.Inf(-1), 0, 0}, nil))
	if err != nil {
		return err
	}

	// Away from the bounds, the covariance is the inverse of the Hessian.
	hessian := mat.NewSymDense(len(start), nil)
	if err := program.Hessian(hessian.RawSymmetric().Data, result.X); err != nil {
		return err
	}
	var factor mat.Cholesky
	if !factor.Factorize(hessian) {
		return errors.New("the readings do not determine the parameters")
	}
	var covariance mat.SymDense
	if err := factor.InverseTo(&covariance); err != nil {
		return err
	}
	for i, name := range []string{"intercept", "slope", "noise"} {
		fmt.Printf("%s %.2f ± %.3f\n", name, result.X[i], math.Sqrt(covariance.At(i, i)))
	}
	return nil
}

func main() {
	if err := fit(measure()); err != nil {
		log.Fatal(err)
	}
}
