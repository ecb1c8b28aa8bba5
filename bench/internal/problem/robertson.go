package problem

import (
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/solve"
)

// The tolerances on the last Newton step, for every form.
const robertsonRelative, robertsonAbsolute = 1e-8, 1e-10

// robertson is the squared error of the concentrations in Robertson's stiff kinetics,
//
//	a′ = −k₁a + k₃bc,  b′ = k₁a − k₃bc − k₂b²,  c′ = k₂b²
//
// after each of a number of backward Euler steps, which grow geometrically and are
// solved by Newton's method. The inputs are the logarithms of the rates.
type robertson struct {
	h, seen []float64
	tensors struct{ h, seen ad.Tensor }
}

// robertsonWeights scale the concentrations to about 1.
var robertsonWeights = [3]float64{1, 3e4, 1}

func newRobertson(steps int) Model {
	m := &robertson{h: make([]float64, steps), seen: normals(newRand(), 3*steps, 0, 0.01)}
	y, k := [3]float64{1}, [3]float64{0.04, 3e7, 1e4}
	for i := range m.h {
		m.h[i] = 1e-4 * math.Pow(1e6, float64(i)/float64(steps))
		y = eulerStep(&k, y, m.h[i])
		for j, w := range robertsonWeights {
			m.seen[3*i+j] += w * y[j]
		}
	}
	m.tensors.h, m.tensors.seen = ad.ConstTensor(m.h), ad.ConstTensor(m.seen)
	return m
}

func (*robertson) Start() []float64 { return []float64{-2.8, 16.8, 9.6} }

// eulerSolve returns J⁻¹r for the Jacobian of a step's equations at z, by
// elimination with partial pivoting.
func eulerSolve(k, z *[3]float64, h float64, r [3]float64) [3]float64 {
	byB, byC, square := h*k[2]*z[2], h*k[2]*z[1], 2*h*k[1]*z[1]
	a := [3][4]float64{
		{1 + h*k[0], -byB, -byC, r[0]},
		{-h * k[0], 1 + byB + square, byC, r[1]},
		{0, -square, 1, r[2]},
	}
	for p := range 2 {
		for i := p + 1; i < 3; i++ {
			if math.Abs(a[i][p]) > math.Abs(a[p][p]) {
				a[i], a[p] = a[p], a[i]
			}
		}
		for i := p + 1; i < 3; i++ {
			factor := a[i][p] / a[p][p]
			for j := p + 1; j < 4; j++ {
				a[i][j] -= factor * a[p][j]
			}
		}
	}
	r[2] = a[2][3] / a[2][2]
	r[1] = (a[1][3] - a[1][2]*r[2]) / a[1][1]
	r[0] = (a[0][3] - a[0][1]*r[1] - a[0][2]*r[2]) / a[0][0]
	return r
}

func eulerStep(k *[3]float64, y [3]float64, h float64) [3]float64 {
	z := y
	for going := true; going; {
		made, lost := h*(k[0]*z[0]-k[2]*z[1]*z[2]), h*k[1]*z[1]*z[1]
		step := eulerSolve(k, &z, h, [3]float64{z[0] - y[0] + made, z[1] - y[1] - made + lost, z[2] - y[2] - lost})
		going = false
		for j := range z {
			going = going || math.Abs(step[j]) > robertsonAbsolute+robertsonRelative*math.Abs(z[j])
			z[j] -= step[j]
		}
	}
	return z
}

func (m *robertson) Plain(x []float64) (sum float64) {
	y, k := [3]float64{1}, [3]float64{math.Exp(x[0]), math.Exp(x[1]), math.Exp(x[2])}
	for i, h := range m.h {
		y = eulerStep(&k, y, h)
		for j, w := range robertsonWeights {
			r := w*y[j] - m.seen[3*i+j]
			sum += r * r
		}
	}
	return sum
}

// Hand carries the derivatives by each rate forwards, by the implicit rule.
func (m *robertson) Hand(grad, x []float64) (sum float64) {
	y, k := [3]float64{1}, [3]float64{math.Exp(x[0]), math.Exp(x[1]), math.Exp(x[2])}
	var dy [3][3]float64
	clear(grad)
	for i, h := range m.h {
		y = eulerStep(&k, y, h)
		first, second, third := h*k[0]*y[0], h*k[1]*y[1]*y[1], h*k[2]*y[1]*y[2]
		for p, change := range [3][3]float64{{-first, first, 0}, {0, -second, second}, {third, -third, 0}} {
			dy[p] = eulerSolve(&k, &y, h, [3]float64{dy[p][0] + change[0], dy[p][1] + change[1], dy[p][2] + change[2]})
		}
		for j, w := range robertsonWeights {
			r := w*y[j] - m.seen[3*i+j]
			sum += r * r
			for p := range grad {
				grad[p] += 2 * r * w * dy[p][j]
			}
		}
	}
	return sum
}

func (m *robertson) PlainAD(x []ad.Var) ad.Var {
	k := [3]ad.Var{x[0].Exp(), x[1].Exp(), x[2].Exp()}
	state := [4]ad.Var{ad.Const(1)} // the concentrations and the sum
	ad.Loop(state[:], len(m.h), func(next, y []ad.Var, i ad.Var) {
		h := m.tensors.h.Take(i)
		copy(next, y)
		solve.Root(next[:3], func(r, z []ad.Var) {
			made, lost := h.Mul(k[0].Mul(z[0]).Sub(k[2].Mul(z[1]).Mul(z[2]))), h.Mul(k[1]).Mul(z[1].Square())
			r[0], r[1], r[2] = z[0].Sub(y[0]).Add(made), z[1].Sub(y[1]).Sub(made).Add(lost), z[2].Sub(y[2]).Sub(lost)
		}, solve.WithTolerance(robertsonRelative, robertsonAbsolute))
		for j, w := range robertsonWeights {
			seen := m.tensors.seen.Take(i.MulConst(3).AddConst(float64(j)))
			next[3] = next[3].Add(next[j].MulConst(w).Sub(seen).Square())
		}
	})
	return state[3]
}
