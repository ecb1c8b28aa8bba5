// Package libraries has functions that call gonum. The tests add one for each of
// optimize/functions.
package libraries

import "gonum.org/v1/gonum/stat/distuv"

// Each of these takes the variate and then the parameters.

func bernoulli(x []float64) float64  { return distuv.Bernoulli{P: x[1]}.LogProb(1) }
func beta(x []float64) float64       { return distuv.Beta{Alpha: x[1], Beta: x[2]}.LogProb(x[0]) }
func binomial(x []float64) float64   { return distuv.Binomial{N: 4 + x[2], P: x[1]}.LogProb(3) }
func chi(x []float64) float64        { return distuv.Chi{K: x[1]}.LogProb(x[0]) }
func chiSquared(x []float64) float64 { return distuv.ChiSquared{K: x[1]}.LogProb(x[0]) }
func fisher(x []float64) float64     { return distuv.F{D1: x[1], D2: x[2]}.LogProb(x[0]) }
func gamma(x []float64) float64      { return distuv.Gamma{Alpha: x[1], Beta: x[2]}.LogProb(x[0]) }
func gumbel(x []float64) float64     { return distuv.GumbelRight{Mu: x[1], Beta: x[2]}.LogProb(x[0]) }
func logistic(x []float64) float64   { return distuv.Logistic{Mu: x[1], S: x[2]}.LogProb(x[0]) }
func logNormal(x []float64) float64  { return distuv.LogNormal{Mu: x[1], Sigma: x[2]}.LogProb(x[0]) }
func noncentral(x []float64) float64 { return distuv.NoncentralT{Nu: 2 + x[1], Mu: x[2]}.LogProb(x[0]) }
func pareto(x []float64) float64     { return distuv.Pareto{Xm: x[1], Alpha: x[2]}.LogProb(1 + x[0]) }
func poisson(x []float64) float64    { return distuv.Poisson{Lambda: x[1]}.LogProb(3) }

func categorical(x []float64) float64 { return distuv.NewCategorical(x, nil).LogProb(2) }

func inverseGamma(x []float64) float64 {
	return distuv.InverseGamma{Alpha: x[1], Beta: x[2]}.LogProb(x[0])
}

func student(x []float64) float64 {
	return distuv.StudentsT{Mu: x[1], Sigma: x[2], Nu: x[3]}.LogProb(x[0])
}

func exponential(x []float64) float64 { return distuv.Exponential{Rate: x[1]}.LogProb(x[0]) }
func laplace(x []float64) float64     { return distuv.Laplace{Mu: x[1], Scale: x[2]}.LogProb(x[0]) }
func normal(x []float64) float64      { return distuv.Normal{Mu: x[1], Sigma: x[2]}.LogProb(x[0]) }
func uniform(x []float64) float64     { return distuv.Uniform{Min: x[1] - 1, Max: x[2] + 1}.LogProb(x[0]) }
func weibull(x []float64) float64     { return distuv.Weibull{K: x[1], Lambda: x[2]}.LogProb(x[0]) }

func triangle(x []float64) float64 {
	return distuv.NewTriangle(x[1]-1, x[2]+1, x[3], nil).LogProb(x[0])
}
