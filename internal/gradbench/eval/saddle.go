package eval

import (
	"cmp"

	"github.com/ad/ad"
)

var saddle = Eval{
	Name: "saddle", Derivatives: modePairs,
	Shortcut: "the compiler replays the inner descent along its traced path, checking each turn",
	prepare:  prepareSaddle,
	workloads: func() []Workload {
		return []Workload{workload(true, func(generator) fields { return fields{"start": []int{1, 1}} }, "start=1,1")}
	},
}

func prepareSaddle(t *Task, in *object) error {
	start := in.vector("start", 2)
	if in.err != nil {
		return in.err
	}
	// To a trace, the start and x* are data. As constants they would let the
	// compiler do the inner descent once and for all.
	origin, x := constants(start), make([]ad.Var, 2)
	originData, xData := ad.NewData(start), ad.NewData(start)
	given := func(vars []ad.Var, data *ad.Data, inputs []ad.Var) []ad.Var {
		if t.eager() {
			return vars
		}
		return data.Vars(inputs)
	}
	worst, byX, errX := t.outer(func(x []ad.Var) ad.Var {
		return payoff(x, argmin(loss(x), t.inner(loss(x)), given(origin, originData, x)))
	}, start)
	reply, byY, errY := t.outer(func(y []ad.Var) ad.Var { return loss(given(x, xData, y))(y) }, start)

	point := make([]float64, 4)
	t.run = func() error {
		copy(x, argmin(worst, byX, origin))
		storeValues(point, x)
		if err := xData.Set(point[:2]); err != nil {
			return err
		}
		storeValues(point[2:], argmin(reply, byY, origin))
		return nil
	}
	t.output = func() any { return point }
	return cmp.Or(errX, errY)
}

func payoff(x, y []ad.Var) ad.Var {
	return x[0].Square().Add(x[1].Square()).Sub(y[0].Square().Add(y[1].Square()))
}

// loss returns the function of y whose minimum is the payoff's maximum.
func loss(x []ad.Var) ad.Func {
	return func(y []ad.Var) ad.Var { return payoff(x, y).Neg() }
}
