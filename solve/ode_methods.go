package solve

import (
	"math"
	"slices"

	"github.com/ad/ad"
)

// A method is a way to take one step of a differential equation.
type method struct {
	// step stores in next the solution at t + h, and in errs an estimate of its error.
	step func(next, errs []ad.Var, f system, t, h ad.Var, y []ad.Var)
	// errorOrder is the power of h that the estimate is proportional to.
	errorOrder float64
}

var (
	dormandPrince = method{dormandPrinceStep, 5}
	rodas         = method{rodasStep, 4}
)

// combine returns base + scale·Σ weights[j]·stages[j].
func combine(base []ad.Var, scale ad.Var, weights []float64, stages [][]ad.Var) []ad.Var {
	sum := slices.Clone(base)
	for j, w := range weights {
		if w == 0 {
			continue
		}
		factor := scale.MulConst(w)
		for i, k := range stages[j] {
			sum[i] = factor.MulAdd(k, sum[i])
		}
	}
	return sum
}

// The pair of orders 5 and 4 by Dormand and Prince. Its last stage is at the new solution.
var (
	dormandPrinceStages = []struct {
		time    float64
		weights []float64
	}{
		{0, nil},
		{1. / 5, []float64{1. / 5}},
		{3. / 10, []float64{3. / 40, 9. / 40}},
		{4. / 5, []float64{44. / 45, -56. / 15, 32. / 9}},
		{8. / 9, []float64{19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729}},
		{1, []float64{9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656}},
		{1, []float64{35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}},
	}
	dormandPrinceError = []float64{71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40}
)

func dormandPrinceStep(next, errs []ad.Var, f system, t, h ad.Var, y []ad.Var) {
	slopes := make([][]ad.Var, len(dormandPrinceStages))
	for i, stage := range dormandPrinceStages {
		copy(next, combine(y, h, stage.weights, slopes))
		slopes[i] = evaluate(f.at(t.Add(h.MulConst(stage.time))), next)
	}
	copy(errs, combine(make([]ad.Var, len(y)), h, dormandPrinceError, slopes))
}

// Rodas, by Hairer and Wanner, is L-stable. With J = ∂f/∂y, each stage solves
//
//	(1/(γh) − J) k = f(t + time·h, y + Σ weights·k) + Σ coupling·k / h + drift·h ∂f/∂t
//
// for its k. The last k is both the final correction and the estimate of the error.
const rodasGamma = 0.25

var rodasStages = []struct {
	time, drift       float64
	weights, coupling []float64
}{
	{0, 0.25, nil, nil},
	{0.386, -0.1043, []float64{1.544}, []float64{-5.6688}},
	{0.21, 0.1035,
		[]float64{0.9466785280815826, 0.2557011698983284},
		[]float64{-2.430093356833875, -0.2063599157091915}},
	{0.63, -0.0362,
		[]float64{3.314825187068521, 2.896124015972201, 0.9986419139977817},
		[]float64{-0.1073529058151375, -9.594562251023355, -20.47028614809616}},
	{1, 0,
		[]float64{1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950},
		[]float64{7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160}},
	{1, 0,
		[]float64{1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1},
		[]float64{8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054}},
}

func rodasStep(next, errs []ad.Var, f system, t, h ad.Var, y []ad.Var) {
	n, perStep := len(y), h.Recip()
	byTime := make([]ad.Var, n)
	ad.Tangent(nil, byTime, func(dy, t []ad.Var) { copy(dy, evaluate(f.at(t[0]), y)) }, []ad.Var{t}, []ad.Var{ad.Const(1)})
	byTime = finiteOrZero(ad.TensorOf(byTime)).Vars(nil)
	inverse := invert(identity(n).Mul(perStep.MulConst(1/rodasGamma).Tensor()).Sub(finiteOrZero(jacobian(f.at(t), y))), largest)

	ks := make([][]ad.Var, len(rodasStages))
	for i, stage := range rodasStages {
		copy(next, combine(y, ad.Const(1), stage.weights, ks))
		slope := evaluate(f.at(t.Add(h.MulConst(stage.time))), next)
		slope = combine(slope, h, []float64{stage.drift}, [][]ad.Var{byTime})
		ks[i] = product(inverse, combine(slope, perStep, stage.coupling, ks))
	}
	for i, k := range ks[len(ks)-1] {
		next[i], errs[i] = next[i].Add(k), k
	}
}

// finiteOrZero drops infinite slopes, such as that of √y at 0. One would make a step
// and its error both 0, whereas without it the step is only short.
func finiteOrZero(slopes ad.Tensor) ad.Tensor {
	return ad.Const(math.MaxFloat64).Tensor().Step(slopes.Abs()).Where(slopes, ad.Tensor{})
}

func identity(n int) ad.Tensor {
	cells := make([]float64, n*n)
	for i := range n {
		cells[i*n+i] = 1
	}
	return ad.ConstTensor(cells, n, n)
}
