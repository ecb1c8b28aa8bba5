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
	if t.eager() {
		text := constants(net.sequence.data)
		return t.objective(func(x []ad.Var) ad.Var { return net.taped(text, x) }, nil, x)
	}
	return t.objective(net.looped(ad.NewData(net.sequence.data)), nil, x)
}

// taped is the loss in scalar operations alone, given the sequence as constants.
func (net network) taped(text, x []ad.Var) ad.Var {
	state, b := constants(net.state.data), net.sequence.cols
	y, exps := make([]ad.Var, b), make([]ad.Var, b)
	var total ad.Var
	for t := range net.sequence.rows - 1 {
		predict(y, state, text[t*b:][:b], x)
		next, ones := net.sequence.row(t+1), 0.0
		for i, bit := range next {
			exps[i], ones = y[i].Exp(), ones+bit
		}
		total = total.Add(ad.DotConst(y, next).Sub(ad.Sum(exps).AddConst(2).Log().MulConst(ones)))
	}
	return total.MulConst(-1 / float64(len(text)-b))
}

// looped returns the loss with its step traced once, for any text of the same length.
func (net network) looped(data *ad.Data) ad.Func {
	steps, b := net.sequence.rows-1, net.sequence.cols
	return func(x []ad.Var) ad.Var {
		text := data.Tensor(x[0].Tensor(), steps+1, b)
		ys := ad.Iterate(constants(net.state.data), steps, b, nil, func(next, y, state []ad.Var, t ad.Var) {
			copy(next, state)
			bits := make([]ad.Var, b)
			for i := range bits {
				bits[i] = text.Take(t.MulConst(float64(b)).AddConst(float64(i)))
			}
			predict(y, next, bits, x)
		})
		next := text.Slice(1, steps+1)
		normalisers := ys.Exp().Sum(1).AddConst(2).Log()
		return ys.Mul(next).Sum().Sub(normalisers.Dot(next.Sum(1))).Scalar().MulConst(-1 / float64(b*steps))
	}
}

// predict advances the state by one character, given as bits, and stores the scores of the next in y.
func predict(y, state, bits, x []ad.Var) {
	b := len(bits)
	layers := len(state) / (2 * b)
	extra := x[8*layers*b:]
	for i, bit := range bits {
		z := extra[i].Mul(bit)
		for l := range layers {
			weights, biases := x[8*l*b+i:], x[(8*l+4)*b+i:]
			gate := func(k int, v ad.Var) ad.Var { return v.Mul(weights[k*b]).Add(biases[k*b]) }
			h, s := &state[2*l*b+i], &state[(2*l+1)*b+i]
			*s = s.Mul(gate(0, z).Sigmoid()).Add(gate(1, *h).Sigmoid().Mul(gate(3, *h).Tanh()))
			*h = gate(2, z).Sigmoid().Mul(s.Tanh())
			z = *h
		}
		y[i] = z.Mul(extra[b+i]).Add(extra[2*b+i])
	}
}
