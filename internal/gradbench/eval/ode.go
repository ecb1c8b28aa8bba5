package eval

import "github.com/ad/ad"

var ode = Eval{
	Name: "ode", Primal: "primal", Derivatives: []string{"gradient"},
	Shortcut: "the compiler may drop cells that cannot reach the last, and GradBench's manual tool uses a closed form",
	prepare:  prepareODE,
	workloads: func() (all []Workload) {
		for _, n := range []int{1000, 10000, 100000} {
			for _, s := range []int{1, 10, 100} {
				all = append(all, workload(n == 10000 && s == 100, func(g generator) fields {
					return fields{"x": g.uniform(n), "s": s}
				}, "n=%d,s=%d", n, s))
			}
		}
		return all
	},
}

func prepareODE(t *Task, in *object) error {
	x, steps := in.vector("x", free), in.count("s", 1)
	if in.err != nil {
		return in.err
	}
	n := len(x)
	if !t.eager() {
		// A trace holds the value and the loops of each of a step's 25 operations.
		if err := t.reserve(25*floatBytes, n+1000, steps); err != nil {
			return err
		}
	}
	scalar := func(y, x []ad.Var) { rungeKutta(y, x, steps) }
	tensor := func(x ad.Tensor) ad.Tensor { return rungeKuttaTensor(x, steps) }
	if t.primal {
		y := make([]float64, n)
		t.output = func() any { return y }
		return t.values(y, scalar, tensor, x)
	}
	y := make([]ad.Var, n)
	return t.objective(
		func(x []ad.Var) ad.Var { scalar(y, x); return y[n-1] },
		func(x ad.Tensor) ad.Tensor { return tensor(x).Slice(n-1, n) }, x)
}

// rungeKutta stores the final state in y. A cell's four slopes need only the
// four stages of the cell before, so each step is one pass.
func rungeKutta(y, x []ad.Var, steps int) {
	h := 2 / float64(steps)
	one, half, whole := ad.Const(1), ad.Const(h/2), ad.Const(h)
	weights := []float64{1, h / 6, h / 3, h / 3, h / 6}
	clear(y)
	for range steps {
		y1, y2, y3, y4 := one, one, one, one
		for i, rate := range x {
			k1, k2, k3, k4 := rate.Mul(y1), rate.Mul(y2), rate.Mul(y3), rate.Mul(y4)
			y1 = y[i]
			y2, y3, y4 = k1.MulAdd(half, y1), k2.MulAdd(half, y1), k3.MulAdd(whole, y1)
			y[i] = ad.DotConst([]ad.Var{y1, k1, k2, k3, k4}, weights)
		}
	}
}

func rungeKuttaTensor(x ad.Tensor, steps int) ad.Tensor {
	h, one := 2/float64(steps), ad.ConstTensor([]float64{1})
	slope := func(y ad.Tensor) ad.Tensor { return x.Mul(ad.Concat(0, one, y.Slice(0, y.Len()-1))) }
	y := x.ZerosLike()
	for range steps {
		k1 := slope(y)
		k2 := slope(y.Add(k1.MulConst(h / 2)))
		k3 := slope(y.Add(k2.MulConst(h / 2)))
		k4 := slope(y.Add(k3.MulConst(h)))
		y = y.Add(k1.Add(k2.Add(k3).MulConst(2)).Add(k4).MulConst(h / 6))
	}
	return y
}
