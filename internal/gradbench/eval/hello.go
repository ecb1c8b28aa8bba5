package eval

import (
	"encoding/json"
	"errors"

	"github.com/ad/ad"
)

var hello = Eval{
	Name: "hello", Primal: "square", Derivatives: []string{"double"},
	prepare: prepareHello,
	workloads: func() []Workload {
		return []Workload{{Description: "x=3", input: func(generator) (any, error) { return 3, nil }}}
	},
}

func prepareHello(t *Task, in *object) error {
	var x *float64
	if json.Unmarshal(in.text, &x) != nil || x == nil {
		return errors.New("input must be a number")
	}
	err := t.objective(func(x []ad.Var) ad.Var { return x[0].Square() }, nil, []float64{*x})
	if !t.primal {
		t.output = func() any { return t.grad[0] }
	}
	return err
}
