package optim_test

import (
	"fmt"
	"log"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

func ExampleMinimize() {
	// The point of the unit square that is nearest to (2, 0.5).
	f := func(x []ad.Var) ad.Var { return x[0].AddConst(-2).Hypot(x[1].AddConst(-0.5)) }
	start := []float64{0, 0}

	program, err := ad.Compile(f, start)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	result, err := optim.Minimize(program.Gradient, start, optim.WithBounds([]float64{0, 0}, []float64{1, 1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f at %.4f\n", result.F, result.X)
	// Output: 1.0000 at [1.0000 0.5000]
}

func ExampleLeastSquares() {
	// A line through five points, of which the third is an outlier.
	heights := []float64{1, 3, 50, 7, 9}
	residuals := func(r, line []ad.Var) {
		for i, y := range heights {
			r[i] = line[1].MulConst(float64(i)).Add(line[0]).AddConst(-y)
		}
	}
	start := []float64{0, 0}

	program, err := ad.CompileVector(residuals, len(heights), start)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	result, err := optim.LeastSquares(program, start, optim.WithLoss(optim.Huber(0.01), 0, len(heights), 1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", result.X)
	// Output: [1.00 2.00]
}
