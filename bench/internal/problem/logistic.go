package problem

import (
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/closure"
)

const features = 50

// logistic is the negative log-likelihood of a logistic regression, as a
// function of its weights.
type logistic struct {
	design  []float64 // row-major, features to a row
	label   []float64 // 0 or 1
	tensors struct{ design, label ad.Tensor }
}

func newLogistic(rows int) Model {
	rng := newRand()
	truth := normals(rng, features, 0, 0.2)
	m := &logistic{design: normals(rng, rows*features, 0, 1), label: make([]float64, rows)}
	for i := range m.label {
		var z float64
		for j, v := range m.row(i) {
			z += truth[j] * v
		}
		if rng.Float64() < sigmoid(z) {
			m.label[i] = 1
		}
	}
	m.tensors.design, m.tensors.label = ad.ConstTensor(m.design, rows, features), ad.ConstTensor(m.label)
	return m
}

func (m *logistic) row(i int) []float64 { return m.design[i*features:][:features] }

func (*logistic) Start() []float64 { return normals(newRand(), features, 0.05, 0.05) }

func (m *logistic) Data() Data { return Data{Y: m.label, Design: m.design} }

func (m *logistic) Plain(w []float64) float64 {
	w = w[:features]
	var sum float64
	for i, y := range m.label {
		var z float64
		for j, v := range m.row(i) {
			z += w[j] * v
		}
		sum += softplus(z) - z*y
	}
	return sum
}

func (m *logistic) Hand(grad, w []float64) float64 {
	grad, w = grad[:features], w[:features]
	clear(grad)
	var sum float64
	for i, y := range m.label {
		row := m.row(i)
		var z float64
		for j, v := range row {
			z += w[j] * v
		}
		e := math.Exp(-math.Abs(z))
		sum += max(z, 0) + math.Log1p(e) - z*y
		dz := 0.5 + math.Copysign(1/(1+e)-0.5, z) - y // sigmoid(z) - y, without a branch
		for j, v := range row {
			grad[j] += dz * v
		}
	}
	return sum
}

func (m *logistic) Closure(w []closure.Var) closure.Var {
	sum := w[0].Const(0)
	for i, y := range m.label {
		z := w[0].Const(0)
		for j, v := range m.row(i) {
			z = z.Add(w[j].MulConst(v))
		}
		sum = sum.Add(z.Softplus().Sub(z.MulConst(y)))
	}
	return sum
}

func (m *logistic) Tensor(w ad.Tensor) ad.Tensor {
	z := m.tensors.design.MatVec(w)
	return z.Softplus().Sum().Sub(z.Dot(m.tensors.label))
}

func (m *logistic) Vector(w closure.Vector) closure.Vector {
	z := w.Transform(m.design)
	return z.Softplus().Sum().Sub(z.DotData(m.label))
}
