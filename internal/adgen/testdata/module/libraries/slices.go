package libraries

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

var (
	data   = []float64{0.3, 1.1, 0.7, 2.4}
	design = mat.NewDense(2, 4, []float64{1, 2, 3, 4, 5, 6, 7, 8})
)

func ReductionsMerged(x []float64) float64 {
	return floats.Dot(x, x)*floats.Dot(x, data) + floats.Dot(data, x)*floats.Dot(data, data) + floats.LogSumExp(x)*floats.Sum(x) +
		floats.Max(x)*floats.Min(x) + floats.Prod(x) + floats.SumCompensated(x)
}

func NormsMerged(x []float64) (sum float64) {
	for _, l := range []float64{1, 2, 3, math.Inf(1)} {
		sum += floats.Norm(x, l) * floats.Distance(x, data, l)
	}
	return sum
}

func InPlaceMerged(x []float64) float64 {
	y, z := make([]float64, 4), make([]float64, 4)
	floats.AddScaledTo(y, data, x[0], x)
	floats.Scale(x[1], y)
	floats.Add(y, data)
	floats.Sub(y, x)
	floats.Mul(y, x)
	floats.Div(y, data)
	floats.AddConst(x[2], y)
	floats.AddScaled(y, 2, floats.CumSum(z, x))
	floats.MulTo(z, floats.CumProd(z, x), floats.SubTo(make([]float64, 4), data, x))
	floats.Reverse(z)
	return floats.Dot(y, z)
}

func Searches(x []float64) float64 {
	order := make([]int, 4)
	span := floats.Span(make([]float64, 5), x[0], x[1])
	sum := x[floats.MaxIdx(x)] + 2*x[floats.MinIdx(x)] + x[floats.NearestIdx(x, 0.5)] + span[3] +
		floats.LogSpan(make([]float64, 3), 3+x[2], 3+x[3])[1]*float64(floats.Count(func(v float64) bool { return v > 0 }, x))
	floats.Argsort(x, order)
	if floats.HasNaN(x) || floats.EqualApprox(x, data, 1e-9) || floats.Same(x, data) {
		return 0
	}
	return sum + x[1]*float64(order[0])
}

func MatrixAsDataMerged(x []float64) (sum float64) {
	for i := range 2 {
		if r := floats.Dot(design.RawRowView(i), x); r > 0 {
			sum += r * design.At(i, 0)
		}
	}
	return sum
}

func Statistics(x []float64) float64 {
	return stat.Mean(x, data) + stat.StdDev(x, nil)*stat.Correlation(x, data, nil)
}

// Below about 10, gonum's Digamma has only 10 or 11 correct digits.
func SpecialFunctions(x []float64) float64 {
	a, b, p := 3+x[0], 3+x[1], 0.5+x[2]/5
	return mathext.Lbeta(a, b) + mathext.Digamma(20+a)*mathext.NormalQuantile(p) + mathext.GammaIncReg(a, b) - mathext.GammaIncRegComp(2, a) +
		mathext.RegIncBeta(a, b, p) + distuv.Normal{Mu: x[3], Sigma: a}.CDF(1) + distuv.Gamma{Alpha: a, Beta: b}.CDF(p) + distuv.UnitNormal.Quantile(p)
}

func LikelihoodMerged(x []float64) (sum float64) {
	priors := []distuv.LogProber{distuv.Normal{Sigma: 2}, distuv.Laplace{Mu: x[1], Scale: 1}}
	for _, y := range data {
		sum += distuv.Gamma{Alpha: math.Exp(x[0]), Beta: math.Exp(x[1])}.LogProb(y) + distuv.Poisson{Lambda: 3 + x[2]}.LogProb(2)
	}
	return sum + priors[0].LogProb(x[3]) + priors[1].LogProb(x[2])
}
