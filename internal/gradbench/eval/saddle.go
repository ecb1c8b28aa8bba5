package eval

import "github.com/ad/ad"

var saddle = Eval{
	Name: "saddle", Derivatives: modePairs,
	prepare: prepareSaddle,
	workloads: func() []Workload {
		return []Workload{workload(true, func(generator) fields { return fields{"start": []int{1, 1}} }, "start=1,1")}
	},
}

func prepareSaddle(t *Task, in *object) error {
	start := constants(in.vector("start", 2))
	if in.err != nil {
		return in.err
	}
	// slope stores the gradient by y of the loss, given x and then y.
	slope, err := t.compound("slope", 4, 2, func(grad, xy []ad.Var) { t.inner(loss(xy[:2]))(grad, xy[2:]) })
	worst := func(x []ad.Var) ad.Var {
		xy := []ad.Var{x[0], x[1], {}, {}}
		y := argmin(loss(x), func(grad, y []ad.Var) { copy(xy[2:], y); slope(grad, xy) }, start)
		return payoff(x, y)
	}
	var x []ad.Var
	reply := func(y []ad.Var) ad.Var { return loss(x)(y) }
	byX, byY := t.outer(worst), t.outer(reply)

	point := make([]float64, 4)
	t.run = func() error {
		x = argmin(worst, byX, start)
		storeValues(point, x)
		storeValues(point[2:], argmin(reply, byY, start))
		return nil
	}
	t.output = func() any { return point }
	return err
}

func payoff(x, y []ad.Var) ad.Var {
	return x[0].Square().Add(x[1].Square()).Sub(y[0].Square().Add(y[1].Square()))
}

// loss returns the function of y whose minimum is the payoff's maximum.
func loss(x []ad.Var) ad.Func {
	return func(y []ad.Var) ad.Var { return payoff(x, y).Neg() }
}
