package adtest_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func TestWildIndexNamesItsTake(t *testing.T) {
	var line int
	here := func(a Var) Var { _, _, line, _ = runtime.Caller(1); return a }
	long, short := vector(1, 2, 3), vector(1, 2)
	body := func(e []Var) Var {
		first := long.Take(e[0])
		return first.Mul(short.Take(here(e[0])))
	}
	for name, f := range map[string]TensorFunc{
		"Collect": func(x Tensor) Tensor { return Over(x).Map(body).Collect().Sum() },
		"Reduce":  func(x Tensor) Tensor { return Over(x).Map(body).Reduce(Var.Add, 0) },
		"Grad": func(x Tensor) Tensor {
			return Over(x).Map(func(e []Var) Var { return Grad(body, e)[0] }).Reduce(Var.Add, 0)
		},
		"nested": func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor { return Over(r[0]).Map(body).Collect() }, x).Sum()
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := CompileTensor(f, floats{0, 1})
			require.NoError(t, err)
			defer func() { require.NoError(t, p.Close()) }()
			_, compiled := p.Value(floats{0, 2})
			_, eager := NewTestTape(t).TensorGradient(make([]float64, 2), f, floats{0, 2})
			for _, err := range []error{eager, compiled} {
				require.ErrorIs(t, err, ErrIndex)
				require.ErrorContains(t, err, fmt.Sprintf("body_check_test.go:%d is given a position that is not a whole number in [0, 2)", line))
			}
		})
	}
}

func TestTakeOfNothingInBody(t *testing.T) {
	sum := func(n int) Tensor {
		return Range(n).Map(func(i []Var) Var { return vector().Take(i[0]) }).Reduce(Var.Add, 0)
	}
	require.Equal(t, []float64{0}, sum(0).Values(nil))
	_ = RequirePanicsWith(t, ErrIndex, func() { sum(1) })
}
