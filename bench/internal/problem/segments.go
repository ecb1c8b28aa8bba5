package problem

import "github.com/ad/ad"

// segments is the squared error Σ (sⱼ − yⱼ)² of the segment sums
// sⱼ = Σ wᵢ·xᵢ over gᵢ = j, as a function of x. The segments are in no order.
type segments struct {
	group   []int
	w, y    []float64
	tensors struct{ w, y, zeros ad.Tensor }
	r       [groups]float64 // scratch
}

func newSegments(n int) Model {
	rng := newRand()
	m := &segments{group: make([]int, n), w: normals(rng, n, 1, 0.2), y: normals(rng, groups, 0, 1)}
	for i := range m.group {
		m.group[i] = rng.IntN(groups)
	}
	m.tensors.w, m.tensors.y = ad.ConstTensor(m.w), ad.ConstTensor(m.y)
	m.tensors.zeros = m.tensors.y.ZerosLike()
	return m
}

func (m *segments) Start() []float64 { return normals(newRand(), len(m.w), 0.1, 0.1) }

func (m *segments) Plain(x []float64) float64 {
	clear(m.r[:])
	for i, g := range m.group {
		m.r[g] += m.w[i] * x[i]
	}
	var sum float64
	for j, y := range m.y {
		m.r[j] -= y
		sum += m.r[j] * m.r[j]
	}
	return sum
}

func (m *segments) Hand(grad, x []float64) float64 {
	sum := m.Plain(x)
	for i, g := range m.group {
		grad[i] = 2 * m.r[g] * m.w[i]
	}
	return sum
}

func (m *segments) Tensor(x ad.Tensor) ad.Tensor {
	product := func(e []ad.Var) ad.Var { return e[0].Mul(e[1]) }
	sums := ad.Over(m.tensors.w, x).Map(product).Histogram(ad.Var.Add, m.tensors.zeros, m.group)
	r := sums.Sub(m.tensors.y)
	return r.Dot(r)
}
