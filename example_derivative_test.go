package ad_test

import (
	"fmt"
	"log"

	"github.com/ad/ad"
)

func ExampleGrad() {
	f := func(x []ad.Var) ad.Var { return x[0].Square().Mul(x[1]) }
	// The squared norm of the gradient of f, which is 4x²y² + x⁴.
	penalty := func(x []ad.Var) ad.Var {
		g := ad.Grad(f, x)
		return ad.Dot(g, g)
	}
	tape := ad.NewTape()
	defer tape.Close()

	grad := make([]float64, 2)
	value, err := tape.Gradient(grad, penalty, []float64{1, 2})
	fmt.Println(value, grad, err)
	// Output: 17 [36 16] <nil>
}

func ExampleTangent() {
	f := func(y, x []ad.Var) { y[0], y[1] = x[0].Mul(x[1]), x[0].Sub(x[1]) }
	x := []ad.Var{ad.Const(2), ad.Const(3)}
	direction := []ad.Var{ad.Const(1), ad.Const(0)}

	y, dy := make([]ad.Var, 2), make([]ad.Var, 2)
	ad.Tangent(y, dy, f, x, direction)
	fmt.Println(y, dy)
	// Output: [6 -1] [3 1]
}

func ExampleCompileVector() {
	f := func(y, x []ad.Var) { y[0], y[1] = x[0].Mul(x[1]), x[0].Sub(x[1]) }
	x := []float64{2, 3}
	program, err := ad.CompileVector(f, 2, x)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	jac, y := make([]float64, 2*2), make([]float64, 2)
	err = program.Jacobian(jac, y, x)
	fmt.Println(y, jac, err)
	// Output: [6 -1] [3 2 1 -1] <nil>
}

func ExampleProgram_HessianVec() {
	f := func(x []ad.Var) ad.Var { return x[0].Square().Mul(x[1]) }
	x := []float64{1, 2} // where the Hessian is [4 2; 2 0]
	program, err := ad.Compile(f, x)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	product := make([]float64, 2)
	err = program.HessianVec(product, x, []float64{1, 10})
	fmt.Println(product, err)
	// Output: [24 2] <nil>
}

func ExampleProgram_SparseHessian() {
	springs := func(x []ad.Var) (energy ad.Var) {
		for i := range len(x) - 1 {
			energy = energy.Add(x[i+1].Sub(x[i]).Square())
		}
		return energy
	}
	x := make([]float64, 4)
	program, err := ad.Compile(springs, x)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	var hess ad.Sparse
	if _, err := program.SparseHessian(&hess, x); err != nil {
		log.Fatal(err)
	}
	for i := range hess.Rows {
		from, to := hess.RowStart[i], hess.RowStart[i+1]
		fmt.Println(hess.ColIndex[from:to], hess.Values[from:to])
	}
	// Output:
	// [0 1] [2 -2]
	// [0 1 2] [-2 4 -2]
	// [1 2 3] [-2 4 -2]
	// [2 3] [-2 2]
}
