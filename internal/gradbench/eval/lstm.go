package eval

import (
	"slices"

	"github.com/ad/ad"
)

var lstm = Eval{
	Name: "lstm", Primal: "objective", Derivatives: []string{"jacobian"},
	prepare: prepareLSTM,
	workloads: func() (all []Workload) {
		const b = 14
		for _, l := range []int{2, 4, 6} {
			for _, c := range []int{1024, 4096, 8192} {
				all = append(all, workload(l == 4 && c == 4096, func(g generator) fields {
					return fields{
						"main_params": g.uniformMatrix(2*l, 4*b), "extra_params": g.uniformMatrix(3, b), "state": g.uniformMatrix(2*l, b),
						"sequence": matrix{c, b, draw(c*b, func() float64 { return float64(g.IntN(2)) })},
					}
				}, "l=%d,c=%d", l, c))
			}
		}
		return all
	},
}

// A network is the part of an lstm input that is not differentiated.
type network struct{ state, sequence matrix }

func prepareLSTM(t *Task, in *object) error {
	net := network{state: in.matrix("state", free, free)}
	rows, b := net.state.rows, net.state.cols
	in.require(rows%2 == 0, "state", "has %d rows, not two for each layer", rows)
	net.sequence = in.matrix("sequence", free, b)
	in.require(net.sequence.rows >= 2, "sequence", "must have at least 2 rows")
	x := slices.Concat(in.matrix("main_params", rows, 4*b).data, in.matrix("extra_params", 3, b).data)
	if in.err != nil {
		return in.err
	}
	return t.objective(net.loss, nil, x)
}

func (net network) loss(x []ad.Var) ad.Var {
	layers, b, steps := net.state.rows/2, net.state.cols, net.sequence.rows-1
	state, extra := constants(net.state.data), x[8*layers*b:]
	y, exps := make([]ad.Var, b), make([]ad.Var, b)
	var total ad.Var
	for t := range steps {
		for i, bit := range net.sequence.row(t) {
			z := extra[i].MulConst(bit)
			for l := range layers {
				weights, biases := x[8*l*b+i:], x[(8*l+4)*b+i:]
				gate := func(k int, v ad.Var) ad.Var { return v.Mul(weights[k*b]).Add(biases[k*b]) }
				h, s := &state[2*l*b+i], &state[(2*l+1)*b+i]
				*s = s.Mul(gate(0, z).Sigmoid()).Add(gate(1, *h).Sigmoid().Mul(gate(3, *h).Tanh()))
				*h = gate(2, z).Sigmoid().Mul(s.Tanh())
				z = *h
			}
			y[i] = z.Mul(extra[b+i]).Add(extra[2*b+i])
			exps[i] = y[i].Exp()
		}
		next, ones := net.sequence.row(t+1), 0.0
		for _, bit := range next {
			ones += bit
		}
		total = total.Add(ad.DotConst(y, next).Sub(ad.Sum(exps).AddConst(2).Log().MulConst(ones)))
	}
	return total.MulConst(-1 / (float64(b) * float64(steps)))
}
