package adtest_test

import (
	"math"

	. "github.com/ad/ad"
)

var (
	inf = math.Inf(1)
	nan = math.NaN()
)

func finite(x float64) bool { return !math.IsNaN(x - x) }

func valuesOf(vars []Var) []float64 { return TensorOf(vars).Values(nil) }

// sumOf returns the sum of n terms, added one by one.
func sumOf(n int, term func(i int) Var) (sum Var) {
	for i := range n {
		sum = sum.Add(term(i))
	}
	return sum
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
