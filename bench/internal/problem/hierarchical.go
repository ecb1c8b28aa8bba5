package problem

import (
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/closure"
)

// hierarchical is the negative log-density, up to a constant, of
//
//	θⱼ ~ N(μ, τ²),  yᵢ ~ N(θ[gᵢ], σ²)
//
// as a function of μ, log τ, log σ and the group means θ.
type hierarchical struct {
	group   []int
	y       []float64
	tensors struct{ y ad.Tensor }
}

func newHierarchical(rows int) Model {
	rng := newRand()
	theta := normals(rng, groups, 1, 2)
	m := &hierarchical{group: make([]int, rows), y: normals(rng, rows, 0, 0.5)}
	for i := range m.y {
		m.group[i] = rng.IntN(groups)
		m.y[i] += theta[m.group[i]]
	}
	m.tensors.y = ad.ConstTensor(m.y)
	return m
}

func (*hierarchical) Start() []float64 { return normals(newRand(), 3+groups, 0.5, 0.5) }

func (m *hierarchical) Data() Data { return Data{Y: m.y, Group: m.group} }

func (m *hierarchical) Plain(x []float64) float64 {
	mu, logTau, logSigma, theta := x[0], x[1], x[2], x[3:]
	invTau, invSigma := math.Exp(-logTau), math.Exp(-logSigma)
	var sum float64
	for _, t := range theta {
		z := (t - mu) * invTau
		sum += z * z
	}
	for i, y := range m.y {
		z := (theta[m.group[i]] - y) * invSigma
		sum += z * z
	}
	return 0.5*sum + groups*logTau + float64(len(m.y))*logSigma
}

func (m *hierarchical) Hand(grad, x []float64) float64 {
	mu, logTau, logSigma, theta := x[0], x[1], x[2], x[3:]
	invTau, invSigma := math.Exp(-logTau), math.Exp(-logSigma)
	dTheta := grad[3:][:len(theta)]
	var between, within, dMu float64
	for j, t := range theta {
		z := (t - mu) * invTau
		between += z * z
		dTheta[j] = z * invTau
		dMu -= z * invTau
	}
	for i, y := range m.y {
		g := m.group[i]
		z := (theta[g] - y) * invSigma
		within += z * z
		dTheta[g] += z * invSigma
	}
	rows := float64(len(m.y))
	grad[0], grad[1], grad[2] = dMu, groups-between, rows-within
	return 0.5*(between+within) + groups*logTau + rows*logSigma
}

func (m *hierarchical) Closure(x []closure.Var) closure.Var {
	mu, logTau, logSigma, theta := x[0], x[1], x[2], x[3:]
	invTau, invSigma := logTau.Neg().Exp(), logSigma.Neg().Exp()
	sum := mu.Const(0)
	for _, t := range theta {
		sum = sum.Add(t.Sub(mu).Mul(invTau).Square())
	}
	for i, y := range m.y {
		sum = sum.Add(theta[m.group[i]].AddConst(-y).Mul(invSigma).Square())
	}
	return sum.MulConst(0.5).Add(logTau.MulConst(groups)).Add(logSigma.MulConst(float64(len(m.y))))
}

func (m *hierarchical) Tensor(x ad.Tensor) ad.Tensor {
	mu, logTau, logSigma, theta := x.At(0), x.At(1), x.At(2), x.Slice(3, x.Len())
	between := theta.Sub(mu.Tensor()).Mul(logTau.Neg().Exp().Tensor())
	within := theta.Gather(m.group).Sub(m.tensors.y).Mul(logSigma.Neg().Exp().Tensor())
	sum := between.Dot(between).Scalar().Add(within.Dot(within).Scalar())
	return sum.MulConst(0.5).Add(logTau.MulConst(groups)).Add(logSigma.MulConst(float64(len(m.y)))).Tensor()
}

func (m *hierarchical) Vector(x closure.Vector) closure.Vector {
	mu, logTau, logSigma, theta := x.Slice(0, 1), x.Slice(1, 2), x.Slice(2, 3), x.Slice(3, x.Len())
	between := theta.SubScalar(mu).MulScalar(logTau.MulConst(-1).Exp())
	within := theta.Gather(m.group).SubData(m.y).MulScalar(logSigma.MulConst(-1).Exp())
	sum := between.Dot(between).Add(within.Dot(within))
	return sum.MulConst(0.5).Add(logTau.MulConst(groups)).Add(logSigma.MulConst(float64(len(m.y))))
}
