package linalg_test

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/ad/ad"
	"github.com/ad/ad/linalg"
)

// The gradient of a Gaussian's negative log density by its covariance.
func Example() {
	tape := ad.NewTape()
	defer tape.Close()

	cov := linalg.FromMatrix(tape, mat.NewSymDense(2, []float64{2, 1, 1, 2}))
	y := ad.ConstTensor([]float64{1, -2})
	loss := linalg.LogDet(cov).Add(y.Dot(linalg.Solve(cov, y))).MulConst(0.5)
	tape.Backward(loss.Scalar())
	fmt.Printf("%.3f\n", mat.Formatted(linalg.DenseAdjoint(cov)))
	// Output:
	// ⎡-0.556   0.944⎤
	// ⎣ 0.944  -1.056⎦
}
