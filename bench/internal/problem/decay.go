package problem

import (
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/closure"
)

// decay is the squared error Σ (a[gᵢ]·exp(−b·tᵢ) − yᵢ)², as a function of the
// rate b and the groups' amplitudes a.
type decay struct {
	group   []int
	t, y    []float64
	tensors struct{ t, y ad.Tensor }
}

func newDecay(rows int) Model {
	const rate = 0.7
	rng := newRand()
	amplitude := normals(rng, groups, 2, 0.5)
	m := &decay{group: make([]int, rows), t: make([]float64, rows), y: normals(rng, rows, 0, 0.05)}
	for i := range m.y {
		m.group[i], m.t[i] = rng.IntN(groups), 4*rng.Float64()
		m.y[i] += amplitude[m.group[i]] * math.Exp(-rate*m.t[i])
	}
	m.tensors.t, m.tensors.y = ad.ConstTensor(m.t), ad.ConstTensor(m.y)
	return m
}

func (*decay) Start() []float64 { return normals(newRand(), 1+groups, 1, 0.1) }

func (m *decay) Data() Data { return Data{Y: m.y, T: m.t, Group: m.group} }

func (m *decay) Plain(x []float64) float64 {
	b, a := x[0], x[1:]
	var sum float64
	for i, y := range m.y {
		r := a[m.group[i]]*math.Exp(-b*m.t[i]) - y
		sum += r * r
	}
	return sum
}

func (m *decay) Hand(grad, x []float64) float64 {
	b, a := x[0], x[1:]
	da := grad[1:][:len(a)]
	clear(da)
	var sum, db float64
	for i, y := range m.y {
		g, t := m.group[i], m.t[i]
		e := math.Exp(-b * t)
		r := a[g]*e - y
		sum += r * r
		d := 2 * r * e
		db -= d * a[g] * t
		da[g] += d
	}
	grad[0] = db
	return sum
}

func (m *decay) Closure(x []closure.Var) closure.Var {
	b, a := x[0], x[1:]
	sum := b.Const(0)
	for i, y := range m.y {
		r := a[m.group[i]].Mul(b.MulConst(-m.t[i]).Exp()).AddConst(-y)
		sum = sum.Add(r.Square())
	}
	return sum
}

func (m *decay) Tensor(x ad.Tensor) ad.Tensor {
	b, a := x.At(0), x.Slice(1, x.Len())
	r := a.Gather(m.group).Mul(m.tensors.t.Mul(b.Neg().Tensor()).Exp()).Sub(m.tensors.y)
	return r.Dot(r)
}

func (m *decay) Vector(x closure.Vector) closure.Vector {
	b, a := x.Slice(0, 1), x.Slice(1, x.Len())
	r := a.Gather(m.group).Mul(b.MulConst(-1).ScaleData(m.t).Exp()).SubData(m.y)
	return r.Dot(r)
}
