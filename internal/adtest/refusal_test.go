package adtest_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
)

func TestEachKindOfTraceRefusesWhatItCannotDo(t *testing.T) {
	point, table, data := floats{0, 1}, ConstTensor(floats{3, 4}), NewData(floats{1})
	copied, err := NewOp("copied", 1, 1, func(y, jac, x []float64) { y[0], jac[0] = x[0], 1 })
	require.NoError(t, err)
	const value, read, tensor, call, take = "read the value", "read Data", "use tensors", "call a primitive", "use Take"
	const compare, refuse = "compare", "fail on some of its paths"
	deeds := map[string]func(a Var) Var{
		compare: func(a Var) Var { a.Less(Var{}); return a },
		value:   func(a Var) Var { a.Value(); return a },
		refuse: func(a Var) Var {
			if a.Less(Const(-1)) {
				Refuse("it is too low")
			}
			return a
		},
		read:   func(a Var) Var { return a.Mul(data.Vars([]Var{a})[0]) },
		tensor: func(a Var) Var { return table.Mul(a.Tensor()).Sum().Scalar() },
		call:   func(a Var) Var { return copied.Call(a) },
		take:   func(a Var) Var { return table.Take(a.Step(Const(0.5))) },
	}
	compile := func(f TensorFunc) error {
		p, err := CompileTensor(f, point)
		if err != nil {
			return err
		}
		return p.Close()
	}
	for name, c := range map[string]struct {
		trace   func(f func(Var) Var) error
		refused []string
	}{
		"a program": {trace: func(f func(Var) Var) error {
			return compile(func(x Tensor) Tensor { return f(x.At(0)).Tensor() })
		}},
		"CheckFinite": {trace: func(f func(Var) Var) error {
			return CheckFinite(func(x []Var) Var { return f(x[1]) }, point)
		}},
		"a compound operation": {func(f func(Var) Var) error {
			return errorOf(NewCompound("f", 1, 1, func(y, x []Var) { y[0] = f(x[0]) }))
		}, []string{value, read, tensor, call, take}},
		"a rule": {func(f func(Var) Var) error {
			op, err := NewRuleOp("f", 1, 1, func(_, _ []float64) {}, func(jac, _, x []Var) { jac[0] = f(x[0]) })
			require.NoError(t, err)
			return compile(func(x Tensor) Tensor { return op.Call(x.At(0)).Tensor() })
		}, []string{value, refuse, read, take}},
		"the body": {func(f func(Var) Var) error {
			return compile(func(x Tensor) Tensor { return Over(x).Map(func(e []Var) Var { return f(e[0]) }).Collect().Sum() })
		}, []string{value, read}},
		"the operator": {func(f func(Var) Var) error {
			return compile(func(x Tensor) Tensor { return Over(x).Reduce(func(a, b Var) Var { return a.Add(f(b)) }, 0) })
		}, []string{value, read, tensor, call}},
	} {
		for deed, f := range deeds {
			err := c.trace(f)
			if !slices.Contains(c.refused, deed) {
				assert.NoError(t, err, "%s may %s", name, deed)
			} else if assert.ErrorIs(t, err, ErrTrace, "%s cannot %s", name, deed) {
				assert.Regexp(t, name+" cannot "+deed+`.* at \S*refusal_test.go:\d+; `, err.Error())
			}
		}
	}
}
