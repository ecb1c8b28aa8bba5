// Stderrors fits a Poisson regression by Newton's method, and takes the standard
// errors of the estimates from the Hessian of the negative log-likelihood.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

// observe stands in for a study in which the mean count is exp(0.5 + 0.8·dose).
func observe() (doses, counts []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		dose, count := 2*rng.Float64(), 0.0
		for wait := rng.ExpFloat64(); wait < math.Exp(0.5+0.8*dose); wait += rng.ExpFloat64() {
			count++
		}
		doses, counts = append(doses, dose), append(counts, count)
	}
	return doses, counts
}

// estimate returns the parameters that minimise a negative log-likelihood, and
// their covariance, which is the inverse of the Hessian there.
func estimate(loss ad.Func, start []float64) ([]float64, *mat.SymDense, error) {
	program, err := ad.Compile(loss, start)
	if err != nil {
		return nil, nil, err
	}
	defer program.Close()

	settings := &optimize.Settings{GradientThreshold: 1e-4}
	result, err := optimize.Minimize(optim.CompiledProblem(program), start, settings, &optimize.Newton{})
	if err != nil {
		return nil, nil, err
	}
	n := len(start)
	hess := make([]float64, n*n)
	if err := program.Hessian(hess, result.X); err != nil {
		return nil, nil, err
	}
	var factor mat.Cholesky
	if !factor.Factorize(mat.NewSymDense(n, hess)) {
		return nil, nil, errors.New("the data do not determine the parameters")
	}
	covariance := new(mat.SymDense)
	return result.X, covariance, factor.InverseTo(covariance)
}

//go:generate go tool adgen poissonLoss:b

// poissonLoss is the negative log-likelihood, less a constant.
func poissonLoss(b, doses, counts []float64) (sum float64) {
	for i, dose := range doses {
		logMean := b[0] + b[1]*dose
		sum += math.Exp(logMean) - counts[i]*logMean
	}
	return sum
}

func main() {
	doses, counts := observe()
	loss := func(b []ad.Var) ad.Var { return poissonLossAD(b, doses, counts) }
	b, covariance, err := estimate(loss, []float64{0, 0})
	if err != nil {
		log.Fatal(err)
	}
	for i, name := range []string{"intercept", "slope"} {
		fmt.Printf("%s %.3f ± %.3f\n", name, b[i], math.Sqrt(covariance.At(i, i)))
	}
}
