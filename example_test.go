package ad_test

import (
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/ad/ad"
)

func ExampleTape() {
	tape := ad.NewTape()
	defer tape.Close()

	x, y := tape.Var(3), tape.Var(4)
	z := x.Hypot(y)
	tape.Backward(z)
	fmt.Println(z.Value(), x.Adjoint(), y.Adjoint())
	// Output: 5 0.6 0.8
}

func ExampleTape_Jacobian() {
	tape := ad.NewTape()
	defer tape.Close()

	f := func(y, x []ad.Var) { y[0], y[1] = x[0].Mul(x[1]), x[0].Sub(x[1]) }
	jac, y := make([]float64, 2*2), make([]float64, 2)
	if err := tape.Jacobian(jac, y, f, []float64{2, 3}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(y, jac)
	// Output: [6 -1] [3 2 1 -1]
}

func ExampleCompile() {
	rosenbrock := func(x []ad.Var) (sum ad.Var) {
		for i := range len(x) - 1 {
			a, b := x[i+1].Sub(x[i].Square()), ad.Const(1).Sub(x[i])
			sum = sum.Add(a.Square().MulConst(100).Add(b.Square()))
		}
		return sum
	}
	program, err := ad.Compile(rosenbrock, make([]float64, 3))
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	grad := make([]float64, 3)
	value, err := program.Gradient(grad, []float64{1, 2, 3})
	fmt.Println(value, grad, err)
	// Output: 201 [-400 1002 -200] <nil>
}

func ExampleData() {
	batch := ad.NewData([]float64{1, 2})
	loss := func(x []ad.Var) (sum ad.Var) {
		for _, observed := range batch.Vars(x) {
			sum = sum.Add(x[0].Sub(observed).Square())
		}
		return sum
	}
	x, grad := []float64{0}, make([]float64, 1)
	program, err := ad.Compile(loss, x)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	if err := batch.Set([]float64{3, 4}); err != nil {
		log.Fatal(err)
	}
	value, err := program.Gradient(grad, x)
	fmt.Println(value, grad, err, program.Stats().Recompilations)
	// Output: 25 [-14] <nil> 0
}

func ExampleNewOp() {
	bessel, err := ad.NewOp("j0", 1, 1, func(y, jac, x []float64) {
		y[0], jac[0] = math.J0(x[0]), -math.J1(x[0])
	})
	if err != nil {
		log.Fatal(err)
	}
	f := func(x []ad.Var) ad.Var { return bessel.Call(x[0]).Square() }
	fmt.Println(ad.CheckGradient(f, []float64{1.5}, 1e-6))
	// Output: <nil>
}

func ExampleNewCompound() {
	term, err := ad.NewCompound("term", 2, 1, func(y, x []ad.Var) {
		a, b := x[1].Sub(x[0].Square()), ad.Const(1).Sub(x[0])
		y[0] = a.Square().MulConst(100).Add(b.Square())
	})
	if err != nil {
		log.Fatal(err)
	}
	tape := ad.NewTape()
	defer tape.Close()

	x, y := tape.Var(2), tape.Var(3)
	tape.Backward(term.Call(x, y))
	fmt.Println(x.Adjoint(), y.Adjoint(), "from", tape.Stats().Nodes, "nodes")
	// Output: 802 -200 from 3 nodes
}

func ExampleCheckSmooth() {
	f := func(x []ad.Var) ad.Var { return ad.Dot(x, x).Sqrt().Cos() }
	if e, ok := errors.AsType[*ad.SingularError](ad.CheckSmooth(f, []float64{0, 0})); ok {
		fmt.Println(e.Op, e.Operands) // e.File and e.Line say where
	}
	fmt.Println(ad.CheckSmooth(f, []float64{0, 1}))
	// Output:
	// Sqrt [0]
	// <nil>
}

func ExampleCheckHessian() {
	f := func(x []ad.Var) ad.Var { return x[0].Abs().Cos() } // which is cos x, but has a kink on the way
	fmt.Println(ad.CheckHessian(f, []float64{1}, 1e-6))
	if e, ok := errors.AsType[*ad.HessianError](ad.CheckHessian(f, []float64{0}, 1e-6)); ok {
		fmt.Printf("entry %d, %d should be %.3f\n", e.Row, e.Column, e.Estimate)
	}
	// Output:
	// <nil>
	// entry 0, 0 should be -1.000
}

func ExampleCheckFinite() {
	f := func(x []ad.Var) ad.Var { return x[0].Sub(x[1]).Sqrt() }
	if e, ok := errors.AsType[*ad.NonFiniteError](ad.CheckFinite(f, []float64{2, 2})); ok {
		fmt.Println(e.Op, e.Operands, e.Result, e.InGradient) // e.File and e.Line say where
	}
	// Output: sqrt [0] +Inf true
}
