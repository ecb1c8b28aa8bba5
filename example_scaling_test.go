package ad_test

import (
	"fmt"
	"log"

	"github.com/ad/ad"
)

func ExampleWithWorkers() {
	// The mean of exp(−rate·t) over [0, 1], by the midpoint rule.
	const n = 1_000_000
	f := func(x ad.Tensor) ad.Tensor {
		rate := x.Scalar()
		return ad.Range(n).
			Map(func(i []ad.Var) ad.Var { return rate.Mul(i[0].AddConst(0.5)).MulConst(-1.0 / n).Exp() }).
			Reduce(ad.Var.Add, 0).
			MulConst(1.0 / n)
	}
	x, grad := []float64{1}, make([]float64, 1)
	program, err := ad.CompileTensor(f, x, ad.WithWorkers(4))
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	value, err := program.Gradient(grad, x)
	fmt.Printf("%.4f %.4f %v\n", value, grad, err)
	// Output: 0.6321 [-0.2642] <nil>
}

func ExampleShards() {
	parts := [][]float64{{1, 2}, {3}, {4, 5, 6}}
	shards := ad.NewShards(len(parts), func(i int, x []ad.Var) (sum ad.Var) {
		for _, observed := range parts[i] {
			if excess := ad.Const(observed).Sub(x[0]); excess.Value() > 0 {
				sum = sum.Add(excess.Square())
			}
		}
		return sum
	}, ad.WithWorkers(2))
	defer shards.Close()

	grad := make([]float64, 1)
	value, err := shards.Gradient(grad, []float64{2})
	fmt.Println(value, grad, err)
	// Output: 30 [-20] <nil>
}

func ExampleCheckpoint() {
	// Euler's method for u′ = −rate·u over [0, 1], in a budget of 4 KiB.
	const steps = 10_000
	step := func(next, state, params []ad.Var, _ int) {
		next[0] = state[0].Sub(params[0].Mul(state[0]).MulConst(1.0 / steps))
	}
	f := func(x []ad.Var) ad.Var {
		state, rate := []ad.Var{x[0]}, x[1:]
		ad.Checkpoint(state, step, steps, rate, 4<<10)
		return state[0]
	}
	tape := ad.NewTape()
	defer tape.Close()

	grad := make([]float64, 2)
	value, err := tape.Gradient(grad, f, []float64{2, 1})
	fmt.Printf("%.3f %.3f %v\n", value, grad, err)
	// Output: 0.736 [0.368 -0.736] <nil>
}
