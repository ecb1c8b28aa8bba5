package eval

import "github.com/ad/ad"

var llsq = Eval{
	Name: "llsq", Primal: "primal", Derivatives: []string{"gradient"},
	prepare: prepareLLSQ,
	workloads: func() (all []Workload) {
		for _, n := range []int{16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8196, 16392} {
			all = append(all, workload(n == 16392, func(g generator) fields {
				return fields{"x": g.uniform(128), "n": n}
			}, "n=%d,m=128", n))
		}
		return all
	},
}

// maxMappedTerms keeps a polynomial within the size of a map's body.
const maxMappedTerms = 10_000

func prepareLLSQ(t *Task, in *object) error {
	x, n := in.vector("x", free), in.count("n", 2)
	if in.err != nil {
		return in.err
	}
	if err := t.reserve(8*floatBytes, n); err != nil {
		return err
	}
	points, signs := make([]float64, n), make([]float64, n)
	for i := range points {
		if points[i] = -1 + 2*float64(i)/float64(n-1); points[i] > 0 {
			signs[i] = 1
		} else if points[i] < 0 {
			signs[i] = -1
		}
	}

	powers := make([]float64, len(x))
	scalar := func(x []ad.Var) (sum ad.Var) {
		for i, point := range points {
			power := 1.0
			for j := range powers {
				powers[j], power = power, power*point
			}
			sum = sum.Add(ad.DotConst(x, powers).AddConst(-signs[i]).Square())
		}
		return sum.MulConst(0.5)
	}
	tensor := func(x ad.Tensor) ad.Tensor {
		coefficients := x.Vars(nil)
		return ad.Over(ad.ConstTensor(points), ad.ConstTensor(signs)).Map(func(e []ad.Var) ad.Var {
			return horner(coefficients, e[0]).Sub(e[1]).Square()
		}).Reduce(ad.Var.Add, 0).MulConst(0.5)
	}
	if len(x) > maxMappedTerms {
		tensor = nil
	}
	return t.objective(scalar, tensor, x)
}

// horner evaluates the polynomial whose coefficients start with the constant term.
func horner(coefficients []ad.Var, t ad.Var) ad.Var {
	y := coefficients[len(coefficients)-1]
	for j := len(coefficients) - 2; j >= 0; j-- {
		y = y.Mul(t).Add(coefficients[j])
	}
	return y
}
