package problem

import (
	"math"

	"github.com/ad/ad"
)

// recurrence is the squared error Σ (hᵢ − yᵢ)² of a leaky integrator observed at
// uneven intervals t,
//
//	hᵢ = exp(−ρ·tᵢ)·hᵢ₋₁ + β·uᵢ
//
// as a function of log ρ and β.
type recurrence struct {
	t, u, y []float64
	tensors struct{ t, u, y ad.Tensor }
	keep, h []float64 // scratch; h is one longer, and starts with 0
}

func newRecurrence(steps int) Model {
	const rate, gain = 0.3, 1.5
	rng := newRand()
	m := &recurrence{
		t: make([]float64, steps), u: normals(rng, steps, 0, 1), y: normals(rng, steps, 0, 0.1),
		keep: make([]float64, steps), h: make([]float64, steps+1),
	}
	var h float64
	for i, u := range m.u {
		m.t[i] = rng.ExpFloat64()
		h = math.Exp(-rate*m.t[i])*h + gain*u
		m.y[i] += h
	}
	m.tensors.t, m.tensors.u, m.tensors.y = ad.ConstTensor(m.t), ad.ConstTensor(m.u), ad.ConstTensor(m.y)
	return m
}

func (*recurrence) Start() []float64 { return []float64{0, 1} }

func (m *recurrence) Plain(x []float64) float64 {
	rate, gain := math.Exp(x[0]), x[1]
	var h, sum float64
	for i, y := range m.y {
		h = math.Exp(-rate*m.t[i])*h + gain*m.u[i]
		sum += (h - y) * (h - y)
	}
	return sum
}

func (m *recurrence) Hand(grad, x []float64) float64 {
	rate, gain := math.Exp(x[0]), x[1]
	var h, sum float64
	for i, y := range m.y {
		m.keep[i] = math.Exp(-rate * m.t[i])
		h = m.keep[i]*h + gain*m.u[i]
		m.h[i+1] = h
		sum += (h - y) * (h - y)
	}
	var dh, dRate, dGain float64
	for i := len(m.y) - 1; i >= 0; i-- {
		dh += 2 * (m.h[i+1] - m.y[i])
		dGain += dh * m.u[i]
		dh *= m.keep[i]
		dRate -= dh * m.h[i] * m.t[i]
	}
	grad[0], grad[1] = dRate*rate, dGain
	return sum
}

// Tensor scans the steps as affine maps h ↦ a·h + b, under composition.
func (m *recurrence) Tensor(x ad.Tensor) ad.Tensor {
	leak, gain := x.At(0).Exp().Neg(), x.At(1)
	h := ad.Over(m.tensors.t, m.tensors.u).MapTuple(2, func(step, e []ad.Var) {
		step[0], step[1] = leak.Mul(e[0]).Exp(), gain.Mul(e[1])
	}).ScanTuple(func(both, first, second []ad.Var) {
		both[0], both[1] = first[0].Mul(second[0]), first[1].MulAdd(second[0], second[1])
	}).Row(1)
	r := h.Sub(m.tensors.y)
	return r.Dot(r)
}
