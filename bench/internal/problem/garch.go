package problem

import (
	"math"

	"github.com/ad/ad/bench/internal/closure"
)

// firstVariance starts the recurrence. It is the long-run variance of the data.
const firstVariance = 1

// garch is the negative log-likelihood, up to a constant, of GARCH(1,1):
//
//	rₜ ~ N(μ, hₜ),  hₜ₊₁ = ω + α(rₜ − μ)² + βhₜ
//
// as a function of μ, log ω, logit α and logit β. Every step waits for the one
// before, so the loop does not vectorise as written.
type garch struct{ returns []float64 }

func newGARCH(n int) Model {
	const mu, omega, alpha, beta = 0.05, 0.05, 0.1, 0.85
	m := &garch{normals(newRand(), n, 0, 1)}
	h := float64(firstVariance)
	for t, z := range m.returns {
		e := z * math.Sqrt(h)
		m.returns[t] = mu + e
		h = omega + alpha*e*e + beta*h
	}
	return m
}

func (*garch) Start() []float64 { return []float64{0.1, -1.5, -1.5, 0.5} }

func (m *garch) Plain(x []float64) float64 {
	mu, omega, alpha, beta := x[0], math.Exp(x[1]), sigmoid(x[2]), sigmoid(x[3])
	sum, h := 0.0, float64(firstVariance)
	for _, r := range m.returns {
		e := mu - r
		e2 := e * e
		sum += math.Log(h) + e2/h
		h = omega + alpha*e2 + beta*h
	}
	return 0.5 * sum
}

// Hand carries the four derivatives of h forwards, which needs no second pass.
func (m *garch) Hand(grad, x []float64) float64 {
	mu, omega, alpha, beta := x[0], math.Exp(x[1]), sigmoid(x[2]), sigmoid(x[3])
	sum, h := 0.0, float64(firstVariance)
	var hMu, hOmega, hAlpha, hBeta, dMu, dOmega, dAlpha, dBeta float64
	for _, r := range m.returns {
		e := mu - r
		e2, inv := e*e, 1/h
		sum += math.Log(h) + e2*inv
		dh := (1 - e2*inv) * inv
		dMu += dh*hMu + 2*e*inv
		dOmega += dh * hOmega
		dAlpha += dh * hAlpha
		dBeta += dh * hBeta
		hMu, hOmega, hAlpha, hBeta = 2*alpha*e+beta*hMu, 1+beta*hOmega, e2+beta*hAlpha, h+beta*hBeta
		h = omega + alpha*e2 + beta*h
	}
	grad[0] = 0.5 * dMu
	grad[1] = 0.5 * dOmega * omega
	grad[2] = 0.5 * dAlpha * alpha * (1 - alpha)
	grad[3] = 0.5 * dBeta * beta * (1 - beta)
	return 0.5 * sum
}

func (m *garch) Closure(x []closure.Var) closure.Var {
	mu, omega, alpha, beta := x[0], x[1].Exp(), x[2].Sigmoid(), x[3].Sigmoid()
	sum, h := mu.Const(0), mu.Const(firstVariance)
	for _, r := range m.returns {
		e2 := mu.AddConst(-r).Square()
		sum = sum.Add(h.Log().Add(e2.Div(h)))
		h = omega.Add(alpha.Mul(e2)).Add(beta.Mul(h))
	}
	return sum.MulConst(0.5)
}
