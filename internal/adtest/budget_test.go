package adtest_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// irregular returns a function of n operations in which nothing repeats.
func irregular(n int) Func {
	return func(x []Var) Var {
		random, all := rand.New(rand.NewPCG(1, 2)), append([]Var{}, x...)
		ops := []func(a, b Var) Var{Var.Add, Var.Sub, Var.Mul, Var.Div, func(a, _ Var) Var { return a.Sin() }}
		for range n {
			all = append(all, ops[random.IntN(len(ops))](all[len(all)-1], all[random.IntN(len(all))]))
		}
		return all[len(all)-1]
	}
}

func TestCompilingIsCountedAsItCosts(t *testing.T) {
	limit, x := WithMaxBytes(4<<20), Ramp(10, 0.1, 0.1)
	_, err := Compile(irregular(20_000), x, limit)
	require.ErrorIs(t, err, ErrTapeFull)
	require.ErrorContains(t, err, "compiling it needs")
	NewTestProgram(t, Rosenbrock, Ramp(20_000/8, 0, 1e-4), limit) // as many operations, in one loop

	p := NewTestProgram(t, irregular(4000), x, limit)
	require.ErrorIs(t, p.HessianVec(make(floats, len(x)), x, x), ErrTapeFull)
	require.ErrorIs(t, p.Hessian(make(floats, len(x)*len(x)), x), ErrTapeFull)
	ProgramGradient(t, p, x)
}

func TestRowTablesAreCounted(t *testing.T) {
	x := Ramp(1<<12, 0, 1)
	// Each has arrays that fit, and loops with too many rows.
	for name, f := range map[string]TensorFunc{
		"MaxPool": func(x Tensor) Tensor { return x.BroadcastAlong(0, 32).Reshape(2, 16, 64, 64).MaxPool(32, 1) },
		"MapRows": func(x Tensor) Tensor {
			square := ConstTensor(make(floats, 400*400), 400, 400)
			return MapRows(func(row []Tensor) Tensor { return square.MatVec(row[0]).Sum() }, x.Slice(0, 400).BroadcastAlong(0, 400))
		},
	} {
		sum := func(x Tensor) Tensor { return f(x).Sum() }
		for range 2 { // the second time, the plan is in the cache
			for _, err := range tensorErrors(t, sum, x, WithMaxBytes(4<<20)) {
				assert.ErrorContains(t, err, "ad: "+name, name)
				assert.ErrorContains(t, err, "compiling it needs", name)
			}
			EagerTensorGradient(t, sum, x)
		}
	}
}

func TestNestReturnsWhatItHeld(t *testing.T) {
	tp := NewTestTape(t, WithMaxBytes(1<<20))
	x := tp.Var(1)
	before := tp.Stats().Bytes
	_ = RequirePanicsWith(t, ErrTapeFull, func() {
		Grad(func(a []Var) Var {
			return Grad(func([]Var) Var {
				for inner := TensorOf(a); ; {
					inner.At(0)
				}
			}, []Var{Const(2)})[0]
		}, []Var{x})
	})
	assert.Less(t, tp.Stats().Bytes, before+100)
	assert.Equal(t, 2.0, Grad(ofOne(Var.Square), []Var{x})[0].Value())
}

func TestEarlierConstantsAreTheUsers(t *testing.T) {
	const n = 3 << 20
	large, tp := ConstTensor(make(floats, n)), NewTestTape(t, WithMaxBytes(1<<20))
	first := func(c Tensor, x Tensor) Tensor { return c.Slice(0, 1).Dot(x) }
	_, err := tp.TensorGradient(floats{0}, func(x Tensor) Tensor { return first(large, x) }, floats{1})
	require.NoError(t, err)
	_, err = tp.TensorGradient(floats{0}, func(x Tensor) Tensor { return first(large.Neg(), x) }, floats{1})
	require.ErrorIs(t, err, ErrTapeFull)
}
