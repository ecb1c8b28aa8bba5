// Smoothing fits exponential smoothing with quarterly effects to a long series.
// The recurrence is a scan and the error a map-reduce, so each gradient is a few
// records on the tape and a few compiled loops, however long the series is.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

const quarters = 4

// simulate returns a series whose level takes up the share alpha of each
// surprise, and the quarter of each observation.
func simulate(n int, alpha float64, effects [quarters]float64) (series, quarter ad.Tensor) {
	rng := rand.New(rand.NewPCG(1, 2))
	y, q, level := make([]float64, n), make([]float64, n), 0.0
	for i := range y {
		surprise := rng.NormFloat64()
		y[i], q[i] = level+effects[i%quarters]+surprise, float64(i%quarters)
		level += alpha * surprise
	}
	return ad.ConstTensor(y), ad.ConstTensor(q)
}

// compose stores in y the map z ↦ y[0]·z + y[1] that applies a and then b.
func compose(y, a, b []ad.Var) { y[0], y[1] = a[0].Mul(b[0]), a[1].Mul(b[0]).Add(b[1]) }

// forecastError returns the mean squared error of the forecasts one step ahead.
// Its inputs are the logit of alpha, and the effects of all quarters but the first.
func forecastError(series, quarter ad.Tensor) ad.TensorFunc {
	n := series.Len()
	return func(x ad.Tensor) ad.Tensor {
		alpha, effects := x.At(0).Sigmoid(), x.Slice(1, quarters).Pad(0, 1, quarters)
		adjusted := func(e []ad.Var) ad.Var { return e[0].Sub(effects.Take(e[1])) }

		// level[i] = (1 − alpha)·level[i−1] + alpha·adjusted[i]
		level := ad.Over(series, quarter).MapTuple(2, func(step, e []ad.Var) {
			step[0], step[1] = ad.Const(1).Sub(alpha), alpha.Mul(adjusted(e))
		}).ScanTuple(compose).Row(1)

		return ad.Over(series.Slice(1, n), quarter.Slice(1, n), level.Slice(0, n-1)).
			Map(func(e []ad.Var) ad.Var { return adjusted(e).Sub(e[2]).Square() }).
			Reduce(ad.Var.Add, 0).MulConst(1 / float64(n-1))
	}
}

func main() {
	tape := ad.NewTape()
	defer tape.Close()

	f := forecastError(simulate(20_000, 0.3, [quarters]float64{0, 2, -1, 0.5}))
	problem := optim.GradientProblem(func(grad, x []float64) (float64, error) {
		return tape.TensorGradient(grad, f, x)
	})
	settings := &optimize.Settings{GradientThreshold: 1e-5}
	result, err := optimize.Minimize(problem, make([]float64, quarters), settings, &optimize.LBFGS{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("alpha %.1f, effects %.1f\n", ad.Const(result.X[0]).Sigmoid().Value(), result.X[1:])
}
