package problem

import (
	"math"
	"slices"

	"github.com/ad/ad/bench/internal/closure"
)

func logSumExp(x []float64) float64 {
	top := slices.Max(x)
	var sum float64
	for _, v := range x {
		sum += math.Exp(v - top)
	}
	return top + math.Log(sum)
}

// softmax returns logSumExp(x) and stores its gradient in weight.
func softmax(weight, x []float64) float64 {
	top := slices.Max(x)
	var sum float64
	for i, v := range x {
		weight[i] = math.Exp(v - top)
		sum += weight[i]
	}
	inv := 1 / sum
	for i := range weight {
		weight[i] *= inv
	}
	return top + math.Log(sum)
}

func logSumExpClosure(x []closure.Var) closure.Var {
	top := x[0]
	for _, v := range x[1:] {
		top = top.Max(v)
	}
	sum := x[0].Const(0)
	for _, v := range x {
		sum = sum.Add(v.Sub(top).Exp())
	}
	return top.Add(sum.Log())
}
