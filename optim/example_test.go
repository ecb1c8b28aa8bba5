package optim_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

func ExampleProblem() {
	// exp(x) - 2x is least at log 2.
	f := func(x []ad.Var) ad.Var { return x[0].Exp().Sub(x[0].MulConst(2)) }

	tape := ad.NewTape()
	defer tape.Close()

	settings := &optimize.Settings{GradientThreshold: 1e-7}
	result, err := optimize.Minimize(optim.Problem(tape, f), []float64{0}, settings, &optimize.LBFGS{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", result.X[0])
	// Output: 0.6931
}

func ExampleCompiledProblem() {
	f := func(x []ad.Var) ad.Var { return x[0].Exp().Sub(x[0].MulConst(2)) }
	start := []float64{0}

	program, err := ad.Compile(f, start)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	settings := &optimize.Settings{GradientThreshold: 1e-7}
	result, err := optimize.Minimize(optim.CompiledProblem(program), start, settings, &optimize.LBFGS{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", result.X[0])
	// Output: 0.6931
}
