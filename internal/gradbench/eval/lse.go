package eval

import "github.com/ad/ad"

var lse = Eval{
	Name: "lse", Primal: "primal", Derivatives: []string{"gradient"},
	prepare: prepareLSE,
	workloads: func() (all []Workload) {
		for n := 2500; n <= 1280000; n *= 2 {
			all = append(all, workload(n == 320000, func(g generator) fields { return fields{"x": g.uniform(n)} }, "n=%d", n))
		}
		return all
	},
}

func prepareLSE(t *Task, in *object) error {
	x := in.vector("x", free)
	if in.err != nil {
		return in.err
	}
	return t.objective(ad.LogSumExp, func(x ad.Tensor) ad.Tensor { return x.LogSumExp() }, x)
}
