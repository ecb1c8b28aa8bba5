package eval

import "github.com/ad/ad"

var particle = Eval{
	Name: "particle", Derivatives: modePairs,
	prepare: prepareParticle,
	workloads: func() []Workload {
		return []Workload{workload(true, func(generator) fields { return fields{"w": 0} }, "w=0")}
	},
}

func prepareParticle(t *Task, in *object) error {
	start := in.real("w")
	if in.err != nil {
		return in.err
	}
	// field stores the gradient of the potential by x[:2], for the control x[2].
	field, err := t.compound("field", 3, 2, func(grad, x []ad.Var) {
		t.inner(func(at []ad.Var) ad.Var { return potential(at, x[2]) })(grad, x[:2])
	})
	miss := func(w []ad.Var) ad.Var { return squaredMiss(field, w[0]) }
	gradient := t.outer(miss)
	var best float64
	t.run = func() error { best = argmin(miss, gradient, []ad.Var{ad.Const(start)})[0].Value(); return nil }
	t.output = func() any { return best }
	return err
}

func potential(x []ad.Var, w ad.Var) ad.Var {
	across := x[0].AddConst(-10).Square()
	charge := func(height ad.Var) ad.Var { return across.Add(height.Square()).Sqrt().Recip() }
	return charge(x[1].Sub(ad.Const(10).Sub(w))).Add(charge(x[1]))
}

// squaredMiss simulates the particle, and returns the square of where it crosses the axis.
func squaredMiss(field ad.VectorFunc, w ad.Var) ad.Var {
	const dt = 0.1
	x, v, grad := []ad.Var{ad.Const(0), ad.Const(8), w}, [2]ad.Var{ad.Const(0.75)}, make([]ad.Var, 2)
	for range maxSteps {
		field(grad, x)
		height := x[1].Add(v[1].MulConst(dt))
		if !height.Greater(ad.Const(0)) {
			return x[0].Sub(x[1].Div(v[1]).Mul(v[0])).Square()
		}
		x[0], x[1] = x[0].Add(v[0].MulConst(dt)), height
		v[0], v[1] = v[0].Sub(grad[0].MulConst(dt)), v[1].Sub(grad[1].MulConst(dt))
	}
	panic(errEndless)
}
