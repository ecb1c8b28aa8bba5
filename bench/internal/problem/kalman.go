package problem

import (
	"math"
	"slices"

	"github.com/ad/ad"
)

const (
	kalmanStates  = 4
	kalmanSensors = 2 // which see the first states

	// The inputs are the transition matrix, and then the logarithms of the variances.
	kalmanDrift  = kalmanStates * kalmanStates
	kalmanNoise  = kalmanDrift + kalmanStates
	kalmanInputs = kalmanNoise + kalmanSensors
)

// kalman is twice the negative log-likelihood, up to a constant, of the model
//
//	xₜ = F·xₜ₋₁ + N(0, Q),  yₜ = the first two of xₜ + N(0, R)
//
// by a Kalman filter, as a function of the dense F and the diagonals of Q and R. Many
// of those explain the data equally well, so a prior round the start picks one.
type kalman struct {
	y       []float64
	tensor  ad.Tensor
	history []belief // for Hand: the belief before each operation
}

// A belief is a mean and a covariance.
type belief struct {
	m [kalmanStates]float64
	p [kalmanStates][kalmanStates]float64
}

// A beliefAdjoint has the derivatives of the result by a belief.
type beliefAdjoint belief

func newKalman(steps int) Model {
	rng, m := newRand(), &kalman{history: make([]belief, 0, steps*(1+kalmanSensors))}
	var x [kalmanStates]float64
	for range steps {
		x = [...]float64{0.9*x[0] + 0.4*x[2], 0.9*x[1] + 0.4*x[3], 0.8*x[2] - 0.3*x[3], 0.3*x[2] + 0.8*x[3]}
		for i := range x {
			x[i] += 0.3 * rng.NormFloat64()
		}
		m.y = append(m.y, x[0]+0.5*rng.NormFloat64(), x[1]+0.5*rng.NormFloat64())
	}
	m.tensor = ad.ConstTensor(m.y)
	return m
}

var kalmanStart = [kalmanInputs]float64{
	0.7, 0.05, 0.3, 0.02,
	0.04, 0.7, 0.03, 0.3,
	0.01, 0.02, 0.6, -0.1,
	0.03, 0.01, 0.1, 0.6,
	-1, -1, -1, -1, -1, -1,
}

const kalmanPrecision = 100 // of the prior

func (*kalman) Start() []float64 { return slices.Clone(kalmanStart[:]) }

func (m *kalman) Plain(x []float64) float64 { return m.filter(x, false) }

// filter takes the sensors one after the other, which R allows.
func (m *kalman) filter(x []float64, keep bool) (sum float64) {
	var f [kalmanStates][kalmanStates]float64
	var variances [kalmanStates + kalmanSensors]float64
	var b belief
	for i := range f {
		copy(f[i][:], x[i*kalmanStates:])
		b.p[i][i] = 1
	}
	for i := range variances {
		variances[i] = math.Exp(x[kalmanDrift+i])
	}
	m.history = m.history[:0]
	for t := 0; t < len(m.y); t += kalmanSensors {
		if keep {
			m.history = append(m.history, b)
		}
		b.predict(&f, variances[:kalmanStates])
		det := 1.0
		for j := range kalmanSensors {
			if keep {
				m.history = append(m.history, b)
			}
			s, e, row := b.p[j][j]+variances[kalmanStates+j], m.y[t+j]-b.m[j], b.p[j]
			inv := 1 / s
			for i := range b.p {
				gain := b.p[i][j] * inv
				b.m[i] += gain * e
				for k := range row {
					b.p[i][k] -= gain * row[k]
				}
			}
			sum, det = sum+e*e*inv, det*s
		}
		sum += math.Log(det)
	}
	for i, mean := range kalmanStart {
		sum += kalmanPrecision * (x[i] - mean) * (x[i] - mean)
	}
	return sum
}

func dot4(a, b *[kalmanStates]float64) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] + a[3]*b[3] }

// predict takes p to f·pᵀ·fᵀ + q. As p is symmetric, all products are then of rows.
func (b *belief) predict(f *[kalmanStates][kalmanStates]float64, q []float64) {
	old := *b
	for i := range f {
		b.m[i] = dot4(&f[i], &old.m)
		var fp [kalmanStates]float64
		for k := range fp {
			fp[k] = dot4(&f[i], &old.p[k])
		}
		for k := range f {
			b.p[i][k] = dot4(&fp, &f[k])
		}
		b.p[i][i] += q[i]
	}
}

func (m *kalman) Hand(grad, x []float64) float64 {
	sum := m.filter(x, true)
	clear(grad)
	var d beliefAdjoint
	noise := [kalmanSensors]float64{math.Exp(x[kalmanNoise]), math.Exp(x[kalmanNoise+1])}
	for at := len(m.history) - 1; at >= 0; at-- {
		b, t, j := &m.history[at], at/(1+kalmanSensors), at%(1+kalmanSensors)-1
		if j < 0 {
			d.unpredict(b, grad, x)
		} else {
			grad[kalmanNoise+j] += d.unobserve(b, j, m.y[t*kalmanSensors+j], noise[j])
		}
	}
	for i := kalmanDrift; i < kalmanInputs; i++ {
		grad[i] *= math.Exp(x[i])
	}
	for i, mean := range kalmanStart {
		grad[i] += 2 * kalmanPrecision * (x[i] - mean)
	}
	return sum
}

// unobserve takes an adjoint back over the update of b by sensor j, and returns that of its variance.
func (d *beliefAdjoint) unobserve(b *belief, j int, y, variance float64) float64 {
	inv, e := 1/(b.p[j][j]+variance), y-b.m[j]
	dE, dS := 2*e*inv, inv-e*e*inv*inv
	var dRow [kalmanStates]float64
	for i := range b.p {
		gain, dGain := b.p[i][j]*inv, d.m[i]*e-dot4(&d.p[i], &b.p[j])
		for k := range dRow {
			dRow[k] -= d.p[i][k] * gain
		}
		dE, dS = dE+d.m[i]*gain, dS-dGain*gain*inv
		d.p[i][j] += dGain * inv
	}
	for k := range dRow {
		d.p[j][k] += dRow[k]
	}
	d.p[j][j] += dS
	d.m[j] -= dE
	return dS
}

// unpredict takes an adjoint back over the prediction from b, and adds to those of F and Q.
func (d *beliefAdjoint) unpredict(b *belief, grad, x []float64) {
	row := func(of []float64, i int) *[kalmanStates]float64 { return (*[kalmanStates]float64)(of[i*kalmanStates:]) }
	after := *d
	*d = beliefAdjoint{}
	for i := range after.p {
		grad[kalmanDrift+i] += after.p[i][i]
		f, dF := row(x, i), row(grad, i)
		for k := range f {
			fp, dFP := dot4(f, &b.p[k]), 0.0
			for l := range f {
				dFP += after.p[i][l] * row(x, l)[k]
				row(grad, l)[k] += after.p[i][l] * fp
			}
			for l := range f {
				dF[l] += dFP * b.p[k][l]
				d.p[k][l] += dFP * f[l]
			}
			dF[k] += after.m[i] * b.m[k]
			d.m[k] += after.m[i] * f[k]
		}
	}
}

func (m *kalman) PlainAD(x []ad.Var) ad.Var {
	const n = kalmanStates
	var variances [n + kalmanSensors]ad.Var
	for i := range variances {
		variances[i] = x[kalmanDrift+i].Exp()
	}
	row := func(matrix []ad.Var, i int) []ad.Var { return matrix[i*n:][:n] }

	// The state is the covariance, the mean as one more row, and the sum.
	const mean, sum = n * n, n*n + n
	var state [sum + 1]ad.Var
	for i := range n {
		state[i*n+i] = ad.Const(1)
	}
	ad.Loop(state[:], len(m.y)/kalmanSensors, func(next, old []ad.Var, t ad.Var) {
		for i := range n {
			next[mean+i] = ad.Dot(row(x, i), row(old, n))
			var fp [n]ad.Var
			for k := range fp {
				fp[k] = ad.Dot(row(x, i), row(old, k))
			}
			for k := range n {
				next[i*n+k] = ad.Dot(fp[:], row(x, k))
			}
			next[i*n+i] = next[i*n+i].Add(variances[i])
		}
		total, det := old[sum], ad.Const(1)
		for j := range kalmanSensors {
			y := m.tensor.Take(t.MulConst(kalmanSensors).AddConst(float64(j)))
			s, e, seen := next[j*n+j].Add(variances[n+j]), y.Sub(next[mean+j]), [n]ad.Var(row(next, j))
			inv := s.Recip()
			for i := range n {
				gain := next[i*n+j].Mul(inv)
				next[mean+i] = next[mean+i].Add(gain.Mul(e))
				for k := range seen {
					next[i*n+k] = next[i*n+k].Sub(gain.Mul(seen[k]))
				}
			}
			total, det = total.Add(e.Square().Mul(inv)), det.Mul(s)
		}
		next[sum] = total.Add(det.Log())
	})
	total := state[sum]
	for i, start := range kalmanStart {
		total = total.Add(x[i].SubConst(start).Square().MulConst(kalmanPrecision))
	}
	return total
}
