// Epidemic fits the rates of a differential equation by maximum likelihood. The
// model is plain Go, and one twin that is written by hand calls the solver.
package main

import (
	"fmt"
	"log"
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
	"github.com/ad/ad/solve"
)

//go:generate go tool adgen cost rates

// The cases on certain days, among 1,000 people. They are made up.
var (
	days  = []float64{0, 2, 4, 6, 8, 10}
	cases = []float64{10, 50, 180, 310, 270, 180}
)

// rates stores the change in the susceptible and the infected shares.
func rates(dy, y, p []float64) {
	dy[0] = -p[0] * y[0] * y[1]
	dy[1] = p[0]*y[0]*y[1] - p[1]*y[1]
}

// cost is the Poisson negative log-likelihood of the logarithms of the rates, less a constant.
func cost(x []float64) (sum float64) {
	ys := simulate([]float64{0.99, 0.01}, []float64{math.Exp(x[0]), math.Exp(x[1])}, days)
	for i, seen := range cases {
		mean := 1000 * ys[2*i+1]
		sum += mean - seen*math.Log(mean)
	}
	return sum
}

// simulateAD returns the state at each time, one after another.
func simulateAD(y0, p []ad.Var, times []float64) []ad.Var {
	rhs := func(dy []ad.Var, _ ad.Var, y []ad.Var) { ratesAD(dy, y, p) }
	return solve.ODE(rhs, y0, times).Vars(nil)
}

// simulate is simulateAD of constants. Where cost calls it, costAD calls simulateAD.
func simulate(y0, p, times []float64) []float64 {
	vars := func(x []float64) []ad.Var { return ad.ConstTensor(x).Vars(nil) }
	return ad.TensorOf(simulateAD(vars(y0), vars(p), times)).Values(nil)
}

func fit() error {
	start := []float64{0, -1}
	program, err := ad.Compile(costAD, start)
	if err != nil {
		return err
	}
	defer program.Close()
	result, err := optim.Minimize(program.Gradient, start)
	if err != nil {
		return err
	}
	fmt.Printf("infection %.2f, recovery %.2f a day\n", math.Exp(result.X[0]), math.Exp(result.X[1]))
	fmt.Printf("cost %.2f, and in plain Go %.2f\n", result.F, cost(result.X))
	return nil
}

func main() {
	if err := fit(); err != nil {
		log.Fatal(err)
	}
}
