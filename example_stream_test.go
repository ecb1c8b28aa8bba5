package ad_test

import (
	"fmt"
	"math"

	"github.com/ad/ad"
)

func ExampleOver() {
	tape := ad.NewTape()
	defer tape.Close()

	x, y := ad.ConstTensor([]float64{1, 2, 3}), ad.ConstTensor([]float64{2, 4, 7})
	slope := tape.Var(2)
	loss := ad.Over(x, y).
		Map(func(e []ad.Var) ad.Var { return slope.Mul(e[0]).Sub(e[1]).Square() }).
		Reduce(ad.Var.Add, 0)
	tape.Backward(loss.Scalar())
	fmt.Println(loss, slope.Adjoint())
	// Output: 1 -6
}

func ExampleRange() {
	x := ad.ConstTensor([]float64{1, 4, 9, 16})
	differences := ad.Range(x.Len() - 1).Map(func(i []ad.Var) ad.Var {
		return x.Take(i[0].AddConst(1)).Sub(x.Take(i[0]))
	})
	fmt.Println(differences.Collect())
	// Output: [3 5 7]
}

func ExampleMapRows() {
	points := ad.ConstTensor([]float64{3, 4, 0, 2}, 2, 2)
	fmt.Println(ad.MapRows(func(p []ad.Tensor) ad.Tensor { return p[0].Div(p[0].Norm()) }, points))
	// Output:
	// [[0.6 0.8]
	//  [0 1]]
}

// One pass can make several reductions.
func ExampleStream_ReduceTuple() {
	x := ad.ConstTensor([]float64{1, 5, 3})
	fmt.Println(ad.Over(x, x).ReduceTuple(func(y, a, b []ad.Var) {
		y[0], y[1] = a[0].Add(b[0]), a[1].Max(b[1])
	}, 0, math.Inf(-1)))
	// Output: [9 5]
}

// The recurrence h[i] = decay[i]·h[i−1] + input[i] is a scan of pairs.
func ExampleStream_ScanTuple() {
	decay, input := ad.ConstTensor([]float64{0.5, 0.5, 0.5}), ad.ConstTensor([]float64{8, 0, 1})
	h := ad.Over(decay, input).ScanTuple(func(y, a, b []ad.Var) {
		y[0], y[1] = a[0].Mul(b[0]), a[1].Mul(b[0]).Add(b[1])
	}).Row(1)
	fmt.Println(h)
	// Output: [8 4 3]
}

func ExampleStream_Histogram() {
	values, bins := ad.ConstTensor([]float64{1, 2, 3, 4}), ad.ConstTensor([]float64{0, 0, 100})
	fmt.Println(ad.Over(values).Histogram(ad.Var.Add, bins, []int{0, 2, 0, -1}))
	// Output: [4 0 102]
}

func ExampleStream_Scatter() {
	tape := ad.NewTape()
	defer tape.Close()

	values := tape.Tensor([]float64{1, 2, 3})
	y := ad.Over(values).Scatter(ad.ConstTensor([]float64{9, 9, 9}), []int{0, 2, 0})
	tape.Backward(y.Sum().Scalar())
	fmt.Println(y, values.Adjoints(nil))
	// Output: [3 9 2] [0 1 1]
}
