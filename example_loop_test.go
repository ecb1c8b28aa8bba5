package ad_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/ad/ad"
)

// A level follows a series, from the start x[0] and with the gain x[1].
func ExampleLoop() {
	series := ad.NewData([]float64{1, 3, 2, 4})
	program, err := ad.Compile(func(x []ad.Var) ad.Var {
		observed := series.Tensor(x[0].Tensor())
		state := []ad.Var{x[0], {}} // the level, and the loss so far
		ad.Loop(state, observed.Len(), func(next, state []ad.Var, i ad.Var) {
			miss := observed.Take(i).Sub(state[0])
			next[0], next[1] = state[0].Add(miss.Mul(x[1])), state[1].Add(miss.Square())
		})
		return state[1]
	}, []float64{0, 0})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	grad := make([]float64, 2)
	value, err := program.Gradient(grad, []float64{1, 0.5})
	fmt.Println(value, grad, err)
	// Output: 8 [-2.5 -4] <nil>
}

// Newton's iteration for a square root takes as many steps as each point needs.
func ExampleWhile() {
	program, err := ad.Compile(func(x []ad.Var) ad.Var {
		root := []ad.Var{ad.Const(1)}
		ad.While(root, 50,
			func(root []ad.Var) bool { return root[0].Square().Sub(x[0]).Abs().Greater(ad.Const(1e-12)) },
			func(next, root []ad.Var) { next[0] = root[0].Add(x[0].Div(root[0])).MulConst(0.5) })
		return root[0]
	}, []float64{2})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	grad := make([]float64, 1)
	value, err := program.Gradient(grad, []float64{100})
	fmt.Printf("%.4f %.4f %v\n", value, grad, err)
	_, err = program.Gradient(grad, []float64{-2})
	fmt.Println(errors.Is(err, ad.ErrDomain))
	// Output:
	// 10.0000 [0.0500] <nil>
	// true
}

func ExampleIterate() {
	tape := ad.NewTape()
	defer tape.Close()
	rate := tape.Var(2)
	powers := ad.Iterate([]ad.Var{ad.Const(1)}, 4, 1, nil, func(next, row, state []ad.Var, _ ad.Var) {
		next[0], row[0] = state[0].Mul(rate), state[0]
	})
	tape.Backward(powers.Sum().Scalar())
	fmt.Println(powers.Values(nil), rate.Adjoint())
	// Output: [1 2 4 8] 17
}

// Huber's loss is compiled with both of its sides, and refuses a scale that is not positive.
func ExampleBranch() {
	program, err := ad.Compile(func(x []ad.Var) ad.Var {
		return ad.Branch(func() ad.Var {
			if x[1].LessEq(ad.Const(0)) {
				ad.Refuse("the scale is not positive")
			}
			r := x[0].Div(x[1]).Abs()
			if r.Less(ad.Const(1)) {
				return r.Square().MulConst(0.5)
			}
			return r.SubConst(0.5)
		})
	}, []float64{0.5, 1})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	value, err := program.Value([]float64{6, 2})
	fmt.Println(value, err, program.Stats().GuardFailures)
	_, err = program.Value([]float64{6, -2})
	fmt.Println(errors.Is(err, ad.ErrDomain))
	// Output:
	// 2.5 <nil> 0
	// true
}
