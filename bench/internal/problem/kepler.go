package problem

import (
	"math"

	"github.com/ad/ad"
)

// keplerTolerance is the size of the Newton step that ends an iteration.
const keplerTolerance = 1e-10

// kepler is the squared error of positions a·cos E along an orbit, where
//
//	E − e·sin E = ω·t + φ
//
// is solved for each time by Newton's method. The inputs are logit e, ω, φ and a.
type kepler struct {
	t, y    []float64
	tensors struct{ t, y ad.Tensor }
}

func newKepler(rows int) Model {
	rng := newRand()
	m := &kepler{t: make([]float64, rows), y: normals(rng, rows, 0, 0.05)}
	for i := range m.t {
		m.t[i] = 10 * rng.Float64()
		m.y[i] += 2 * math.Cos(anomaly(0.5, m.t[i]+0.3))
	}
	m.tensors.t, m.tensors.y = ad.ConstTensor(m.t), ad.ConstTensor(m.y)
	return m
}

func (*kepler) Start() []float64 { return []float64{-0.8, 1.05, 0.1, 1.5} }

func anomaly(e, mean float64) float64 {
	angle := mean
	for step := 1.0; math.Abs(step) > keplerTolerance; angle -= step {
		sin, cos := math.Sincos(angle)
		step = (angle - e*sin - mean) / (1 - e*cos)
	}
	return angle
}

func (m *kepler) Plain(x []float64) (sum float64) {
	e := sigmoid(x[0])
	for i, t := range m.t {
		r := x[3]*math.Cos(anomaly(e, x[1]*t+x[2])) - m.y[i]
		sum += r * r
	}
	return sum
}

// Hand differentiates the equation, and not the iteration.
func (m *kepler) Hand(grad, x []float64) (sum float64) {
	e := sigmoid(x[0])
	clear(grad)
	for i, t := range m.t {
		sin, cos := math.Sincos(anomaly(e, x[1]*t+x[2]))
		r := x[3]*cos - m.y[i]
		dMean := -2 * r * x[3] * sin / (1 - e*cos)
		sum += r * r
		grad[0], grad[1], grad[2], grad[3] = grad[0]+dMean*sin, grad[1]+dMean*t, grad[2]+dMean, grad[3]+2*r*cos
	}
	grad[0] *= e * (1 - e)
	return sum
}

func (m *kepler) PlainAD(x []ad.Var) ad.Var {
	const limit = 50
	e := x[0].Sigmoid()
	var sum [1]ad.Var
	ad.Loop(sum[:], len(m.t), func(next, sum []ad.Var, i ad.Var) {
		mean := x[1].Mul(m.tensors.t.Take(i)).Add(x[2])
		state := [...]ad.Var{mean, ad.Const(1)} // the angle, and the last step
		ad.While(state[:], limit,
			func(s []ad.Var) bool { return s[1].Abs().Greater(ad.Const(keplerTolerance)) },
			func(next, s []ad.Var) {
				next[1] = s[0].Sub(e.Mul(s[0].Sin())).Sub(mean).Div(ad.Const(1).Sub(e.Mul(s[0].Cos())))
				next[0] = s[0].Sub(next[1])
			})
		next[0] = sum[0].Add(x[3].Mul(state[0].Cos()).Sub(m.tensors.y.Take(i)).Square())
	})
	return sum[0]
}
