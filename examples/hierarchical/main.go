// Hierarchical fits a regression with an intercept for each group, by maximising
// the posterior density with gonum's L-BFGS. The intercepts share a prior, which
// pulls those of small groups towards the common mean.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

const rows, groups = 2000, 20

// The values that the data are simulated from.
const trueMean, trueSpread, trueNoise = 3.0, 1.0, 0.5

var trueSlopes = []float64{1.5, -2}

// A model is y ~ N(intercept[group] + features·slopes, noise²) with
// intercept ~ N(mean, spread²).
type model struct {
	features, y ad.Tensor
	group       []int

	params                                        ad.Params
	slopes, intercepts, mean, logSpread, logNoise ad.Param
}

func newModel(features, y []float64, group []int) *model {
	m := &model{features: ad.ConstTensor(features, rows, len(trueSlopes)), y: ad.ConstTensor(y), group: group}
	m.slopes = m.params.Add("slopes", len(trueSlopes))
	m.intercepts = m.params.Add("intercepts", groups)
	m.mean = m.params.Add("mean")
	m.logSpread = m.params.Add("log spread")
	m.logNoise = m.params.Add("log noise")
	return m
}

// loss is the negative log posterior for each row, less a constant.
func (m *model) loss(x ad.Tensor) ad.Tensor {
	intercepts, logSpread := m.intercepts.In(x), m.logSpread.In(x)
	predicted := m.features.MatVec(m.slopes.In(x)).Add(intercepts.Gather(m.group))
	return ad.AddAll(
		normalLoss(m.y, predicted, m.logNoise.In(x)),
		normalLoss(intercepts, m.mean.In(x), logSpread),
		normalLoss(logSpread, ad.Tensor{}, ad.Tensor{}), // which keeps the spread from collapsing
	).MulConst(1.0 / rows)
}

// normalLoss is the negative log density of independent normal values, less a constant.
func normalLoss(values, mean, logSD ad.Tensor) ad.Tensor {
	squares := values.Sub(mean).Square().Sum().Mul(logSD.MulConst(-2).Exp())
	return squares.MulConst(0.5).Add(logSD.MulConst(float64(values.Len())))
}

// fit returns the parameters at the mode.
func (m *model) fit() ([]float64, error) {
	tape := ad.NewTape()
	defer tape.Close()
	start, settings := make([]float64, m.params.Len()), &optimize.Settings{GradientThreshold: 1e-6}
	result, err := optimize.Minimize(optim.TensorProblem(tape, m.loss), start, settings, &optimize.LBFGS{})
	if err != nil {
		return nil, err
	}
	return result.X, nil
}

func simulate() (features, y []float64, group []int) {
	random := rand.New(rand.NewPCG(1, 2))
	var intercepts [groups]float64
	for g := range intercepts {
		intercepts[g] = trueMean + trueSpread*random.NormFloat64()
	}
	for range rows {
		g := random.IntN(groups)
		value := intercepts[g] + trueNoise*random.NormFloat64()
		for _, slope := range trueSlopes {
			feature := random.NormFloat64()
			features, value = append(features, feature), value+slope*feature
		}
		y, group = append(y, value), append(group, g)
	}
	return features, y, group
}

func main() {
	m := newModel(simulate())
	x, err := m.fit()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("slopes %.2f, noise %.2f\n", m.slopes.Of(x), math.Exp(m.logNoise.Of(x)[0]))
	fmt.Printf("intercepts %.1f ± %.1f\n", m.mean.Of(x)[0], math.Exp(m.logSpread.Of(x)[0]))
}
