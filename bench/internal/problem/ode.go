package problem

import (
	"math"

	"github.com/ad/ad/bench/internal/closure"
)

const (
	cells = 100
	dt    = 0.02
)

// A field has a value in cells 1 to 100, between two that stay at zero.
type field[T any] = [cells + 2]T

// ode is the squared error of a reaction-diffusion chain,
//
//	u̇ᵢ = D(uᵢ₋₁ + uᵢ₊₁ − 2uᵢ) + rᵢ(uᵢ − uᵢ²),
//
// solved by the classical Runge-Kutta method and observed after every step, as a
// function of log D and the growth rates r.
type ode struct {
	initial  field[float64]
	observed []field[float64]

	// Hand's record of each step: the four points at which the slope was taken, then the result.
	history [][5]field[float64]
}

func newODE(steps int) Model {
	rng := newRand()
	m := &ode{observed: make([]field[float64], steps), history: make([][5]field[float64], steps)}
	truth := normals(rng, 1+cells, 1.5, 0.3)
	truth[0] = math.Log(0.5)
	for i := 1; i <= cells; i++ {
		m.initial[i] = 0.05 + 0.4*rng.Float64()
	}
	m.solve(truth)
	for s := range m.observed {
		for i := 1; i <= cells; i++ {
			m.observed[s][i] = m.history[s][4][i] + 0.01*rng.NormFloat64()
		}
	}
	return m
}

func (*ode) Start() []float64 {
	x := normals(newRand(), 1+cells, 1, 0.05)
	x[0] = -0.2
	return x
}

func slope(k, u *field[float64], diffusion float64, rate *[cells]float64) {
	for i := 1; i <= cells; i++ {
		k[i] = diffusion*(u[i-1]+u[i+1]-2*u[i]) + rate[i-1]*(u[i]-u[i]*u[i])
	}
}

// advance sets v = u + h·k.
func advance(v, u, k *field[float64], h float64) {
	for i := 1; i <= cells; i++ {
		v[i] = u[i] + h*k[i]
	}
}

func (m *ode) Plain(x []float64) float64 {
	diffusion, rate := math.Exp(x[0]), (*[cells]float64)(x[1:])
	u := m.initial
	var v, k1, k2, k3, k4 field[float64]
	var sum float64
	for s := range m.observed {
		slope(&k1, &u, diffusion, rate)
		advance(&v, &u, &k1, dt/2)
		slope(&k2, &v, diffusion, rate)
		advance(&v, &u, &k2, dt/2)
		slope(&k3, &v, diffusion, rate)
		advance(&v, &u, &k3, dt)
		slope(&k4, &v, diffusion, rate)
		observed := &m.observed[s]
		for i := 1; i <= cells; i++ {
			u[i] += dt / 6 * (k1[i] + k4[i] + 2*(k2[i]+k3[i]))
			r := u[i] - observed[i]
			sum += r * r
		}
	}
	return sum
}

// solve is Plain, keeping every stage in m.history.
func (m *ode) solve(x []float64) float64 {
	diffusion, rate := math.Exp(x[0]), (*[cells]float64)(x[1:])
	u := &m.initial
	var k1, k2, k3, k4 field[float64]
	var sum float64
	for s := range m.observed {
		v, observed := &m.history[s], &m.observed[s]
		v[0] = *u
		slope(&k1, u, diffusion, rate)
		advance(&v[1], u, &k1, dt/2)
		slope(&k2, &v[1], diffusion, rate)
		advance(&v[2], u, &k2, dt/2)
		slope(&k3, &v[2], diffusion, rate)
		advance(&v[3], u, &k3, dt)
		slope(&k4, &v[3], diffusion, rate)
		for i := 1; i <= cells; i++ {
			v[4][i] = u[i] + dt/6*(k1[i]+k4[i]+2*(k2[i]+k3[i]))
			r := v[4][i] - observed[i]
			sum += r * r
		}
		u = &v[4]
	}
	return sum
}

// Hand is the discrete adjoint of the solver: the stages again, last to first.
func (m *ode) Hand(grad, x []float64) float64 {
	// A stage's slope enters the step with its weight, and the next stage's point with its reach.
	weight, reach := [4]float64{dt / 6, dt / 3, dt / 3, dt / 6}, [4]float64{dt / 2, dt / 2, dt, 0}

	sum := m.solve(x)
	clear(grad)
	diffusion, rate, dRate := math.Exp(x[0]), (*[cells]float64)(x[1:]), (*[cells]float64)(grad[1:])
	var du, dNext, dv, dk field[float64]
	var dDiffusion float64
	for s := len(m.observed) - 1; s >= 0; s-- {
		next, observed := &m.history[s][4], &m.observed[s]
		for i := 1; i <= cells; i++ {
			du[i] += 2 * (next[i] - observed[i])
		}
		dNext = du
		for stage := 3; stage >= 0; stage-- {
			v, w, h := &m.history[s][stage], weight[stage], reach[stage]
			for i := 1; i <= cells; i++ {
				dk[i] = w*dNext[i] + h*dv[i]
			}
			for i := 1; i <= cells; i++ {
				spread := dk[i-1] + dk[i+1] - 2*dk[i] // the Laplacian is its own transpose
				dDiffusion += spread * v[i]
				dRate[i-1] += dk[i] * (v[i] - v[i]*v[i])
				dv[i] = diffusion*spread + dk[i]*rate[i-1]*(1-2*v[i])
				du[i] += dv[i]
			}
		}
	}
	grad[0] = dDiffusion * diffusion
	return sum
}

func slopeClosure(k, u *field[closure.Var], diffusion closure.Var, rate []closure.Var) {
	for i := 1; i <= cells; i++ {
		spread := u[i-1].Add(u[i+1]).Sub(u[i].MulConst(2))
		k[i] = diffusion.Mul(spread).Add(rate[i-1].Mul(u[i].Sub(u[i].Square())))
	}
}

func advanceClosure(v, u, k *field[closure.Var], h float64) {
	for i := 1; i <= cells; i++ {
		v[i] = u[i].Add(k[i].MulConst(h))
	}
}

func (m *ode) Closure(x []closure.Var) closure.Var {
	diffusion, rate := x[0].Exp(), x[1:]
	var u, v, k1, k2, k3, k4 field[closure.Var]
	for i, c := range &m.initial {
		u[i] = x[0].Const(c)
	}
	v = u
	sum := x[0].Const(0)
	for s := range m.observed {
		slopeClosure(&k1, &u, diffusion, rate)
		advanceClosure(&v, &u, &k1, dt/2)
		slopeClosure(&k2, &v, diffusion, rate)
		advanceClosure(&v, &u, &k2, dt/2)
		slopeClosure(&k3, &v, diffusion, rate)
		advanceClosure(&v, &u, &k3, dt)
		slopeClosure(&k4, &v, diffusion, rate)
		observed := &m.observed[s]
		for i := 1; i <= cells; i++ {
			u[i] = u[i].Add(k1[i].Add(k4[i]).Add(k2[i].Add(k3[i]).MulConst(2)).MulConst(dt / 6))
			sum = sum.Add(u[i].AddConst(-observed[i]).Square())
		}
	}
	return sum
}
