package eval

import (
	"math"
	"slices"

	"github.com/ad/ad"
)

var gmm = Eval{
	Name: "gmm", Primal: "objective", Derivatives: []string{"jacobian"},
	prepare: prepareGMM,
	workloads: func() (all []Workload) {
		const n = 1000
		for _, d := range []int{2, 10, 20, 32, 64} {
			for _, k := range []int{5, 10, 25, 50, 100} {
				all = append(all, workload(d == 20 && k == 25, func(g generator) fields {
					return fields{
						"d": d, "k": k, "n": n, "m": 0, "gamma": 1, "x": g.normalMatrix(n, d), "alpha": g.normal(k),
						"mu": g.uniformMatrix(k, d), "q": g.normalMatrix(k, d), "l": g.normalMatrix(k, d*(d-1)/2),
					}
				}, "%d_%d_%d", d, k, n))
			}
		}
		return all
	},
}

// A mixture is the part of a gmm input that is not differentiated.
type mixture struct {
	d, k, n, m      int
	gamma           float64
	points          matrix
	alpha, mu, q, l ad.Param
}

func prepareGMM(t *Task, in *object) error {
	d, k, n := in.integer("d", 1, math.MaxInt16), in.count("k", 1), in.count("n", 1)
	g := &mixture{d: d, k: k, n: n, m: in.count("m", 0), gamma: in.real("gamma"), points: in.matrix("x", n, d)}
	in.require(g.gamma > 0, "gamma", "must be positive")
	lower := d * (d - 1) / 2
	x := slices.Concat(in.vector("alpha", k), in.matrix("mu", k, d).data, in.matrix("q", k, d).data, in.matrix("l", k, lower).data)
	if in.err != nil {
		return in.err
	}
	if !t.eager() {
		// A trace holds the value of each operation on [k d n] tensors.
		if err := t.reserve(5*floatBytes, k, d+1, n); err != nil {
			return err
		}
	}
	var params ad.Params
	g.alpha, g.mu, g.q, g.l = params.Add("alpha", k), params.Add("mu", k, d), params.Add("q", k, d), params.Add("l", k, lower)
	err := t.objective(g.scalar, g.tensor, x)
	if !t.primal {
		t.output = func() any {
			return fields{
				"alpha": g.alpha.Of(t.grad), "mu": matrix{k, d, g.mu.Of(t.grad)},
				"q": matrix{k, d, g.q.Of(t.grad)}, "l": matrix{k, lower, g.l.Of(t.grad)},
			}
		}
	}
	return err
}

// constant returns the terms of the objective that have no parameter.
func (g *mixture) constant() float64 {
	d := float64(g.d)
	nu := d + float64(g.m) + 1
	logGamma := d * (d - 1) / 4 * math.Log(math.Pi)
	for j := range g.d {
		term, _ := math.Lgamma((nu - float64(j)) / 2)
		logGamma += term
	}
	return -float64(g.n)*d/2*math.Log(2*math.Pi) + float64(g.k)*(nu*d*math.Log(g.gamma/math.Sqrt2)-logGamma)
}

// below returns where l has entry (i, j) of the factor of component c, for i > j.
func (g *mixture) below(c, i, j int) int {
	return c*(g.d*(g.d-1)/2) + j*(2*g.d-j-1)/2 + i - j - 1
}

func (g *mixture) scalar(x []ad.Var) ad.Var {
	d, k := g.d, g.k
	alpha, mu, q, l := x[:k], x[k:][:k*d], x[k+k*d:][:k*d], x[k+2*k*d:]
	factors, offsets := make([]ad.Var, 0, len(q)+len(l)), make([]ad.Var, k) // rows of triangles, end to end
	for c := range k {
		for i := range d {
			for j := range i {
				factors = append(factors, l[g.below(c, i, j)])
			}
			factors = append(factors, q[c*d+i].Exp())
		}
		offsets[c] = alpha[c].Add(ad.Sum(q[c*d:][:d]))
	}

	total := ad.Sum(q).MulConst(float64(g.m)).Sub(ad.Dot(factors, factors).MulConst(g.gamma * g.gamma / 2))
	centred, scaled, beta := make([]ad.Var, d), make([]ad.Var, d), make([]ad.Var, k)
	for p := range g.n {
		rows := factors
		for c := range k {
			for i, coordinate := range g.points.row(p) {
				centred[i] = mu[c*d+i].AddConst(-coordinate)
				scaled[i], rows = ad.Dot(rows[:i+1], centred[:i+1]), rows[i+1:]
			}
			beta[c] = offsets[c].Sub(ad.Dot(scaled, scaled).MulConst(0.5))
		}
		total = total.Add(ad.LogSumExp(beta))
	}
	return total.Sub(ad.LogSumExp(alpha).MulConst(float64(g.n))).AddConst(g.constant())
}

func (g *mixture) tensor(x ad.Tensor) ad.Tensor {
	d, k, n := g.d, g.k, g.n
	alpha, mu, q, l := g.alpha.In(x), g.mu.In(x), g.q.In(x), g.l.In(x)
	entries := ad.Concat(0, ad.ConstTensor([]float64{0}), q.Exp().Reshape(q.Len()), l.Reshape(l.Len()))
	places := make([]int, k*d*d)
	for c := range k {
		for i := range d {
			row := places[(c*d+i)*d:]
			for j := range i {
				row[j] = 1 + q.Len() + g.below(c, i, j)
			}
			row[i] = 1 + c*d + i
		}
	}
	factors := entries.Gather(places).Reshape(k, d, d)

	// Q(x − μ) is Qx − Qμ, and all the Qx are one matrix product.
	columns := ad.ConstTensor(g.points.data, n, d).Permute(1, 0)
	centres := factors.MatMul(mu.Reshape(k, d, 1)).Reshape(k, d)
	scaled := factors.Reshape(k*d, d).MatMul(columns).Reshape(k, d, n).Sub(centres.BroadcastAlong(2, n))
	beta := alpha.Add(q.Sum(1)).BroadcastAlong(1, n).Sub(scaled.Square().Sum(1).MulConst(0.5))

	likelihood := beta.LogSumExp(0).Sum().Sub(alpha.LogSumExp().MulConst(float64(n)))
	prior := q.Sum().MulConst(float64(g.m)).Sub(entries.Dot(entries).MulConst(g.gamma * g.gamma / 2))
	return likelihood.Add(prior).AddConst(g.constant())
}
