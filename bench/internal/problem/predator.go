package problem

import (
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/solve"
)

const (
	predatorInputs = 6
	// The tolerances of a step, for every form.
	predatorRelative, predatorAbsolute = 1e-8, 1e-10
	// More counts than this are closer together than a year. Over centuries, forms
	// that take different steps would drift out of phase.
	predatorYears = 20
)

// predator is the squared error of counts of prey u and predators v, where
//
//	u′ = (α − β·v)·u,  v′ = (δ·u − γ)·v
//
// is solved by the adaptive Dormand-Prince method. The inputs are the logarithms
// of α, β, γ, δ and the first u and v.
type predator struct {
	times, counts []float64
	tensor        ad.Tensor
	rates         [4]float64
	solver        dopri
}

func newPredator(intervals int) Model {
	m := &predator{times: make([]float64, intervals+1), counts: normals(newRand(), 2*(intervals+1), 0, 0.1)}
	for i := range m.times {
		m.times[i] = float64(i) * min(1, predatorYears/float64(intervals))
	}
	m.integrate([]float64{0, -0.7, -0.3, -1.2, 1.2, 0}, 2, func(i int, y []float64) {
		m.counts[2*i] += y[0]
		m.counts[2*i+1] += y[1]
	})
	m.tensor = ad.ConstTensor(m.counts, intervals+1, 2)
	return m
}

func (*predator) Start() []float64 { return []float64{0.1, -0.6, -0.35, -1.1, 1.1, 0.1} }

// Tolerance allows for the forms taking different steps.
func (*predator) Tolerance() float64 { return 1e-5 }

// slope stores u′ and v′, and then those of any derivatives of u and v by the inputs.
func (m *predator) slope(dy, y []float64) {
	u, v, k := y[0], y[1], &m.rates
	grow, gain := k[0]-k[1]*v, k[3]*u-k[2]
	if dy[0], dy[1] = grow*u, gain*v; len(y) == 2 {
		return
	}
	for j := 2; j < len(y); j += 2 {
		dy[j], dy[j+1] = grow*y[j]-k[1]*u*y[j+1], k[3]*v*y[j]+gain*y[j+1]
	}
	dy[2] += k[0] * u
	dy[4] -= k[1] * u * v
	dy[7] -= k[2] * v
	dy[9] += k[3] * u * v
}

// integrate solves for the first n of what slope describes, and shows them at each time.
func (m *predator) integrate(x []float64, n int, visit func(i int, y []float64)) {
	for i := range m.rates {
		m.rates[i] = math.Exp(x[i])
	}
	u, v := math.Exp(x[4]), math.Exp(x[5])
	m.solver.y = [dopriSize]float64{0: u, 1: v, 10: u, 13: v}
	m.solver.solve(m, n, visit)
}

func (m *predator) Plain(x []float64) (sum float64) {
	m.integrate(x, 2, func(i int, y []float64) {
		du, dv := y[0]-m.counts[2*i], y[1]-m.counts[2*i+1]
		sum += du*du + dv*dv
	})
	return sum
}

// Hand takes the derivatives through the same steps as the solution.
func (m *predator) Hand(grad, x []float64) (sum float64) {
	clear(grad)
	m.integrate(x, dopriSize, func(i int, y []float64) {
		du, dv := y[0]-m.counts[2*i], y[1]-m.counts[2*i+1]
		sum += du*du + dv*dv
		for j := range grad {
			grad[j] += 2 * (du*y[2+2*j] + dv*y[3+2*j])
		}
	})
	return sum
}

func (m *predator) PlainAD(x []ad.Var) ad.Var {
	var k [predatorInputs]ad.Var
	for i := range k {
		k[i] = x[i].Exp()
	}
	errs := solve.ODE(func(dy []ad.Var, _ ad.Var, y []ad.Var) {
		dy[0], dy[1] = k[0].Sub(k[1].Mul(y[1])).Mul(y[0]), k[3].Mul(y[0]).Sub(k[2]).Mul(y[1])
	}, k[4:], m.times, solve.WithTolerance(predatorRelative, predatorAbsolute)).Sub(m.tensor)
	return errs.Square().Sum().Scalar()
}

const dopriSize = 2 + 2*predatorInputs

// A dopri is the Dormand-Prince method in plain Go, with the step control of
// [solve.ODE] on the first two components. It keeps the last slope of a step for the next.
type dopri struct {
	y, at [dopriSize]float64
	k     [7][dopriSize]float64
}

func (d *dopri) solve(m *predator, n int, visit func(i int, y []float64)) {
	y, first := d.y[:n], d.k[0][:n]
	m.slope(first, y)
	planned := 0.01 * math.Hypot(y[0], y[1]) / math.Hypot(first[0], first[1])
	for i, end := range m.times {
		for left := end - m.times[max(i-1, 0)]; left > 0 && planned > 1e-15; {
			h, isLast := planned, left <= 1.01*planned
			if isLast {
				h = left
			}
			squared := d.try(m, n, h)
			resized := h * min(max(0.9*math.Exp(-0.1*math.Log(squared)), 0.2), 10)
			if squared <= 1 {
				copy(y, d.at[:n])
				copy(first, d.k[6][:n])
				if left -= h; isLast {
					resized = max(resized, planned)
				}
			}
			planned = resized
		}
		visit(i, y)
	}
}

// try stores the result of a step in at, and returns its mean squared error.
func (d *dopri) try(m *predator, n int, h float64) (squared float64) {
	y, at, k := d.y[:n], d.at[:n], &d.k
	for i := range y {
		at[i] = y[i] + h*(1./5*k[0][i])
	}
	m.slope(k[1][:n], at)
	for i := range y {
		at[i] = y[i] + h*(3./40*k[0][i]+9./40*k[1][i])
	}
	m.slope(k[2][:n], at)
	for i := range y {
		at[i] = y[i] + h*(44./45*k[0][i]-56./15*k[1][i]+32./9*k[2][i])
	}
	m.slope(k[3][:n], at)
	for i := range y {
		at[i] = y[i] + h*(19372./6561*k[0][i]-25360./2187*k[1][i]+64448./6561*k[2][i]-212./729*k[3][i])
	}
	m.slope(k[4][:n], at)
	for i := range y {
		at[i] = y[i] + h*(9017./3168*k[0][i]-355./33*k[1][i]+46732./5247*k[2][i]+49./176*k[3][i]-5103./18656*k[4][i])
	}
	m.slope(k[5][:n], at)
	for i := range y {
		at[i] = y[i] + h*(35./384*k[0][i]+500./1113*k[2][i]+125./192*k[3][i]-2187./6784*k[4][i]+11./84*k[5][i])
	}
	m.slope(k[6][:n], at)
	for i := range 2 {
		e := h * (71./57600*k[0][i] - 71./16695*k[2][i] + 71./1920*k[3][i] - 17253./339200*k[4][i] + 22./525*k[5][i] - 1./40*k[6][i])
		e /= predatorAbsolute + predatorRelative*max(math.Abs(y[i]), math.Abs(at[i]))
		squared += e * e / 2
	}
	return squared
}
