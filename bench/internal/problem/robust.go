package problem

import (
	"math"

	"github.com/ad/ad"
)

const (
	robustColumns = 4
	huberKnee     = 1.345
)

// robust is a linear regression with Huber's loss, which is r²/2 for a small
// residual r and linear beyond a knee. A tenth of the rows are outliers. The rows
// on each side of the knee change with every move of the coefficients.
type robust struct{ design, y []float64 }

func newRobust(rows int) Model {
	rng := newRand()
	m := &robust{normals(rng, rows*robustColumns, 0, 1), normals(rng, rows, 0, 1)}
	for i := range m.y {
		if rng.IntN(10) == 0 {
			m.y[i] *= 20
		}
		for j, v := range m.row(i) {
			m.y[i] += v * float64(j-1)
		}
	}
	return m
}

func (m *robust) row(i int) []float64 { return m.design[i*robustColumns:][:robustColumns] }

func (*robust) Start() []float64 { return []float64{0.5, 0.5, 0.5, 0.5} }

func (m *robust) residual(x []float64, i int) float64 {
	r := -m.y[i]
	for j, v := range m.row(i) {
		r += x[j] * v
	}
	return r
}

func huber(r float64) float64 {
	if size := math.Abs(r); size > huberKnee {
		return huberKnee * (size - huberKnee/2)
	}
	return 0.5 * r * r
}

func (m *robust) Plain(x []float64) (sum float64) {
	for i := range m.y {
		sum += huber(m.residual(x, i))
	}
	return sum
}

func (m *robust) Hand(grad, x []float64) (sum float64) {
	clear(grad)
	for i := range m.y {
		r := m.residual(x, i)
		sum += huber(r)
		slope := min(max(r, -huberKnee), huberKnee)
		for j, v := range m.row(i) {
			grad[j] += slope * v
		}
	}
	return sum
}

func (m *robust) PlainAD(x []ad.Var) (sum ad.Var) {
	for i, y := range m.y {
		r := ad.DotConst(x, m.row(i)).SubConst(y)
		sum = sum.Add(ad.Branch(func() ad.Var {
			if size := r.Abs(); size.Greater(ad.Const(huberKnee)) {
				return size.SubConst(huberKnee / 2).MulConst(huberKnee)
			}
			return r.Square().MulConst(0.5)
		}))
	}
	return sum
}
