package eval

import (
	"math"

	"github.com/ad/ad"
)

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
	miss, gradient, err := t.outer(func(w []ad.Var) ad.Var {
		return squaredMiss(t.inner(func(x []ad.Var) ad.Var { return potential(x, w[0]) }))
	}, []float64{start})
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

// squaredMiss simulates the particle, and returns the square of where it crosses
// the axis. The step at which it stops depends on w, so that is a mask, and only
// a batch of steps ends in a branch. One trace then serves a wide range of w.
func squaredMiss(field gradient) ad.Var {
	const dt, batch = 0.1, 32
	x, v, grad := []ad.Var{{}, ad.Const(8)}, [2]ad.Var{ad.Const(0.75)}, make([]ad.Var, 2)
	for range maxSteps / batch {
		var moving ad.Var
		for range batch {
			field(grad, x)
			moving = x[1].Add(v[1].MulConst(dt)).Step(ad.Const(math.SmallestNonzeroFloat64))
			step := moving.MulConst(dt)
			for i := range x {
				x[i], v[i] = x[i].Add(v[i].Mul(step)), v[i].Sub(grad[i].Mul(step))
			}
		}
		if moving.Equal(ad.Var{}) {
			return x[0].Sub(x[1].Div(v[1]).Mul(v[0])).Square()
		}
	}
	panic(errEndless)
}
