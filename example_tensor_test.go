package ad_test

import (
	"fmt"
	"log"

	"github.com/ad/ad"
)

func ExampleTensor() {
	tape := ad.NewTape()
	defer tape.Close()

	a := ad.ConstTensor([]float64{1, 2, 3, 4}, 2, 2)
	x := tape.Tensor([]float64{1, -1})
	y := a.MatVec(x)
	loss := y.Square().Sum().Scalar().Add(x.At(0)) // tensors and scalars mix
	tape.Backward(loss)
	fmt.Println(y, loss, x.Adjoints(nil))
	// Output: [-1 -1] 3 [-7 -12]
}

func ExampleParams() {
	var params ad.Params
	weights, bias := params.Add("weights", 2), params.Add("bias")
	features := ad.ConstTensor([]float64{1, 2, 3, 4, 5, 6}, 3, 2)
	f := func(x ad.Tensor) ad.Tensor {
		return features.MatVec(weights.In(x)).Add(bias.In(x)).Square().Sum()
	}

	tape := ad.NewTape()
	defer tape.Close()
	x, grad := make([]float64, params.Len()), make([]float64, params.Len())
	bias.Of(x)[0] = 1
	value, err := tape.TensorGradient(grad, f, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(value, weights.Of(grad), bias.Of(grad))
	// Output: 3 [18 24] [6]
}

func ExampleNewTensorOp() {
	var reversed *ad.TensorOp
	reversed = ad.NewTensorOp(ad.TensorRule{
		Name:  "reversed",
		Shape: func(operands [][]int) ([]int, error) { return operands[0], nil },
		Eval: func(out []float64, operands [][]float64, _ [][]int) error {
			for i, v := range operands[0] {
				out[len(out)-1-i] = v
			}
			return nil
		},
		Reverse: func(adjoints []ad.Tensor, adjoint, _ ad.Tensor, _ []ad.Tensor) {
			adjoints[0] = reversed.Apply(adjoint)
		},
	})

	tape := ad.NewTape()
	defer tape.Close()
	x := tape.Tensor([]float64{1, 2, 3})
	y := reversed.Apply(x)
	tape.TensorBackward(y, []float64{10, 20, 30})
	fmt.Println(y, x.Adjoints(nil))
	// Output: [3 2 1] [30 20 10]
}
