// Minimize finds the minimum of the Rosenbrock function by L-BFGS,
// taking exact gradients from one tape that every iteration reuses.
package main

import (
	"fmt"
	"log"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

//go:generate go tool adgen rosenbrock

// rosenbrock is Σ 100(xᵢ₊₁ − xᵢ²)² + (xᵢ − 1)², which is least where every xᵢ is 1.
func rosenbrock(x []float64) (sum float64) {
	for i := range len(x) - 1 {
		valley, offset := x[i+1]-x[i]*x[i], x[i]-1
		sum += 100*valley*valley + offset*offset
	}
	return sum
}

func main() {
	tape := ad.NewTape()
	defer tape.Close()

	gradient := func(grad, x []float64) (float64, error) { return tape.Gradient(grad, rosenbrockAD, x) }
	result, err := optim.Minimize(gradient, make([]float64, 5))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("minimum %.6f at %.6f\n", result.F, result.X)
}
