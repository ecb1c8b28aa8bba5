package solve_test

import (
	"fmt"
	"log"
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/solve"
)

// show prints the value and the gradient of f at a point, by a compiled program.
func show(f ad.Func, x ...float64) {
	program, err := ad.Compile(f, x)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	grad := make([]float64, len(x))
	value, err := program.Gradient(grad, x)
	fmt.Printf("%.5f %.5f %v\n", value, grad, err)
}

// Kepler's equation gives the angle along an orbit, from its eccentricity and the mean angle.
func ExampleRoot() {
	show(func(x []ad.Var) ad.Var {
		e, mean := x[0], x[1]
		angle := []ad.Var{mean}
		solve.Root(angle, func(r, z []ad.Var) { r[0] = z[0].Sub(e.Mul(z[0].Sin())).Sub(mean) })
		return angle[0]
	}, 0.5, math.Pi/2-0.5)
	// Output: 1.57080 [1.00000 1.00000] <nil>
}

// The root is found by plain Go, in an operation that gives no derivative.
func ExampleImplicit() {
	cubeRoot, err := ad.NewOp("cube root", 1, 1, func(y, _, x []float64) { y[0] = math.Cbrt(x[0]) })
	if err != nil {
		log.Fatal(err)
	}
	show(func(x []ad.Var) ad.Var {
		z := []ad.Var{cubeRoot.Call(x[0])}
		solve.Implicit(z, func(r, z []ad.Var) { r[0] = z[0].PowConst(3).Sub(x[0]) })
		return z[0]
	}, 8)
	// Output: 2.00000 [0.08333] <nil>
}

// A spring of stiffness x[0] is let go from x[1].
func ExampleODE() {
	show(func(x []ad.Var) ad.Var {
		y := solve.ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) {
			dy[0], dy[1] = y[1], x[0].Mul(y[0]).Neg()
		}, []ad.Var{x[1], {}}, []float64{0, 0.5, 1})
		return y.At(2, 0)
	}, 4, 1)
	// Output: -0.41615 [-0.22732 -0.41615] <nil>
}
