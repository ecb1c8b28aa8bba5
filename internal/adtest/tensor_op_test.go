package adtest_test

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// cubeRule cubes each element, after calling hook if that is not nil.
func cubeRule(hook func(x floats) error) TensorRule {
	return TensorRule{
		Name:  "cube",
		Shape: func(in [][]int) ([]int, error) { return in[0], nil },
		Eval: func(out floats, in []floats, _ [][]int) error {
			for i, x := range in[0] {
				out[i] += x * x * x
			}
			if hook != nil {
				return hook(in[0])
			}
			return nil
		},
		Reverse: func(adjoints []Tensor, adjoint, _ Tensor, in []Tensor) {
			adjoints[0] = adjoint.Mul(in[0].Square()).MulConst(3)
		},
	}
}

func cubeOp(hook func(x floats) error) *TensorOp { return NewTensorOp(cubeRule(hook)) }

func sumOfOp(op *TensorOp) TensorFunc { return func(x Tensor) Tensor { return op.Apply(x).Sum() } }

func TestTensorOp(t *testing.T) {
	op := cubeOp(func(x floats) error { clear(x); return nil }) // which must reach only a copy
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		assert.Equal(t, floats{9, 3, 12}, gradient(t, sumOfOp(op), floats{1, 2}))
		assert.Equal(t, floats{8, 0, 12}, gradient(t, func(x Tensor) Tensor { return op.Apply(x.At(1).Tensor(), x) }, floats{1, 2}))
		assert.Equal(t, floats{12, 0, 12}, gradient(t, func(x Tensor) Tensor { return TensorGrad(sumOfOp(op), x).Row(1) }, floats{1, 2}))
		assert.Equal(t, floats{2, 0, 1}, gradient(t, func(x Tensor) Tensor { return x.Row(1).Where(x.Row(1), op.Apply(x).Sum()) }, floats{inf, 2}))
		// The adjoint of the operation is zero here, but its derivative is not.
		residual := func(x Tensor) Tensor { return op.Apply(x).AddConst(-1).Square() }
		assert.Equal(t, floats{0, 18}, gradient(t, func(x Tensor) Tensor { return TensorGrad(residual, x) }, floats{1}))
	})
}

func TestElementwiseUserFunction(t *testing.T) {
	bessel, err := NewOp("j0", 1, 1, func(y, jac, x floats) { y[0], jac[0] = math.J0(x[0]), -math.J1(x[0]) })
	require.NoError(t, err)
	x, want := Ramp(10, 0.5, 0.3), floats{0}
	for _, v := range x {
		want[0] += math.J0(v)
		want = append(want, -math.J1(v))
	}
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		RequireClose(t, want, gradient(t, func(x Tensor) Tensor {
			y := Over(x.Reshape(2, 5)).Map(func(x []Var) Var { return bessel.Call(x...) }).Collect()
			require.Equal(t, []int{2, 5}, y.Shape())
			return y.Sum()
		}, x), 1e-14)
	})
}

func TestBadTensorRules(t *testing.T) {
	type reverse = func(adjoints []Tensor, adjoint, result Tensor, in []Tensor)
	with := func(r reverse) func(*TensorRule) { return func(rule *TensorRule) { rule.Reverse = r } }
	shape := func(err error, dims ...int) func(*TensorRule) {
		return func(rule *TensorRule) { rule.Shape = func([][]int) ([]int, error) { return dims, err } }
	}
	own, foreign := errors.New("own"), NewTestTape(t).Tensor(floats{1, 2})
	for i, c := range []struct {
		kind  error
		spoil func(*TensorRule)
	}{
		{own, shape(own)},
		{ErrShape, shape(nil, -1)},
		{ErrTapeFull, shape(nil, 1<<20, 1<<20)},
		{own, func(rule *TensorRule) { rule.Eval = func(floats, []floats, [][]int) error { return own } }},
		{ErrDerivative, with(nil)},
		{ErrShape, with(func(d []Tensor, a, _ Tensor, _ []Tensor) { d[0] = a.Sum() })},
		{ErrTrace, with(func(_ []Tensor, a, _ Tensor, _ []Tensor) { a.Values(nil) })},
		{ErrTrace, with(func(d []Tensor, a, _ Tensor, _ []Tensor) { d[0] = NewData(floats{1, 2}).Tensor(a) })},
		{ErrMixedTapes, with(func(d []Tensor, a, _ Tensor, _ []Tensor) { d[0] = a.Mul(foreign) })},
		{ErrMixedTapes, with(func(d []Tensor, _, _ Tensor, _ []Tensor) { d[0] = foreign })},
	} {
		rule := cubeRule(nil)
		c.spoil(&rule)
		for _, err := range tensorErrors(t, sumOfOp(NewTensorOp(rule)), floats{1, 2}) {
			assert.ErrorIs(t, err, c.kind, i)
		}
	}
	_ = RequirePanicsWith(t, ErrShape, func() { cubeOp(nil).Apply(make([]Tensor, 41)...) })
	assert.Equal(t, "0", cubeOp(nil).Apply(make([]Tensor, 40)...).String())
}

func TestTensorOpCannotDisturbItsTape(t *testing.T) {
	for name, misuse := range map[string]func(tape *Tape, x Tensor){
		"Reset":          func(tape *Tape, _ Tensor) { tape.Reset() },
		"Close":          func(tape *Tape, _ Tensor) { must(tape.Close()) },
		"Backward":       func(tape *Tape, x Tensor) { tape.Backward(x.At(0)) },
		"TensorBackward": func(tape *Tape, x Tensor) { tape.TensorBackward(x, floats{1, 1}) },
		"Tensor":         func(tape *Tape, _ Tensor) { tape.Tensor(make(floats, 1<<16)) },
		"Var":            func(tape *Tape, _ Tensor) { tape.Var(1) },
		"scalar":         func(_ *Tape, x Tensor) { x.At(0).Sin() },
		"tensor":         func(_ *Tape, x Tensor) { x.Sin() },
	} {
		for _, stage := range []string{"Shape", "Eval", "Reverse", "Eval in Reverse"} {
			t.Run(name+" in "+stage, func(t *testing.T) {
				tape, grad := NewTestTape(t), make(floats, 2)
				var x Tensor
				rule, bad := cubeRule(nil), cubeRule(func(floats) error { misuse(tape, x); return nil })
				switch stage {
				case "Shape":
					rule.Shape = func(in [][]int) ([]int, error) { misuse(tape, x); return in[0], nil }
				case "Eval":
					rule = bad
				case "Reverse":
					rule.Reverse = func(d []Tensor, a, y Tensor, in []Tensor) { misuse(tape, x); bad.Reverse(d, a, y, in) }
				default:
					rule.Reverse = func(d []Tensor, _, _ Tensor, in []Tensor) { d[0] = NewTensorOp(bad).Apply(in[0]) }
				}
				_, err := tape.TensorGradient(grad, func(input Tensor) Tensor { x = input; return NewTensorOp(rule).Apply(x).Sum() }, floats{1, 2})
				switch {
				case stage != "Shape":
					require.ErrorIs(t, err, ErrBusy)
				case name == "Close": // the operation has not begun, so this is ordinary use
					require.ErrorIs(t, err, ErrClosed)
					return
				case name == "Reset":
					require.ErrorIs(t, err, ErrStale)
				default:
					require.NoError(t, err)
					require.Equal(t, floats{3, 12}, grad)
				}
				_, err = tape.TensorGradient(grad, sumOfOp(cubeOp(nil)), floats{1, 2})
				require.NoError(t, err)
				require.Equal(t, floats{3, 12}, grad)
			})
		}
	}
}

func TestPanicInATensorOpPassesThrough(t *testing.T) {
	f := sumOfOp(cubeOp(func(x floats) error {
		if x[0] < 0 {
			panic("negative")
		}
		return nil
	}))
	inEveryTensorModeOnce(t, f, 1, func(t *testing.T, gradient func(floats) floats) {
		assert.PanicsWithValue(t, "negative", func() { gradient(floats{-1}) })
		assert.Equal(t, floats{8, 12}, gradient(floats{2}))
	})
}

func TestTensorOpFailsOnlyOnAStalePath(t *testing.T) {
	for _, fail := range []func() error{func() error { return ErrDomain }, func() error { panic("negative") }} {
		op := cubeOp(func(x floats) error {
			if x[0] < 0 {
				return fail()
			}
			return nil
		})
		OnEveryBackend(t, func(t *testing.T, opts []Option) {
			p := newTensorProgram(t, func(x Tensor) Tensor {
				if x.At(0).Less(Var{}) {
					return x.Neg()
				}
				return op.Apply(x)
			}, floats{1}, opts...)
			for range 4 {
				assert.Equal(t, floats{2, -1}, ProgramGradient(t, p, floats{-2}))
				assert.Equal(t, floats{8, 12}, ProgramGradient(t, p, floats{2}))
			}
		})
	}
}

func TestGoroutinesShareATensorOp(t *testing.T) {
	f := sumOfOp(cubeOp(nil))
	p := newTensorProgram(t, f, floats{1})
	var group sync.WaitGroup
	for x := range 4 {
		tape, x := NewTestTape(t), float64(x)
		group.Go(func() {
			for range 20 {
				eager, compiled := floats{0}, floats{0}
				_, err1 := tape.TensorGradient(eager, f, floats{x})
				_, err2 := p.Gradient(compiled, floats{x})
				assert.NoError(t, errors.Join(err1, err2))
				assert.Equal(t, floats{3 * x * x, 3 * x * x}, append(eager, compiled...))
			}
		})
	}
	group.Wait()
}

func TestCheckTensorFinite(t *testing.T) {
	type T = Tensor
	for i, c := range []struct {
		op         string // empty if nothing is to blame
		inGradient bool
		f          TensorFunc
	}{
		{"", false, func(x T) T { return x.Step(x.OnesLike()).Where(x.Log(), x).Sum() }},
		{"", false, func(x T) T { return x.Sqrt().Row(2) }},
		{"", false, func(x T) T { return x.Slice(0, 0).Sum() }},
		{"log", false, func(x T) T { return x.Log().Exp().MulConst(2).Sum() }},
		{"log", false, func(x T) T { return TensorOf([]Var{x.At(2), x.At(0).Log()}).Sum() }},
		{"log", false, func(x T) T { return x.Log().At(0).Sin().Tensor() }},
		{"log", false, func(x T) T { return x.Log().StopGradient().Sum() }},
		{"recip", false, func(x T) T { return x.Recip().Log().Row(1) }},
		{"mul", false, func(x T) T { return x.MulConst(inf).Sum() }},
		{"Mean", false, func(x T) T { return x.Slice(0, 0).Mean().Add(x.Sum()) }},
		{"recip", false, func(x T) T { return x.Step(T{}).Where(x.Sqrt(), x).Recip().Sum() }},
		{"recip", false, func(x T) T { return x.Sqrt().Slice(1, 3).Recip().Sum() }},
		{"recip", false, func(x T) T { return x.Step(T{}).Where(x.Sqrt(), x).Add(x.Recip()).Sum() }},
		{"recip", false, func(x T) T { return x.Step(T{}).Where(x.Sqrt().Add(x.Recip()), x).Sum() }},
		{"recip", false, func(x T) T { return x.Sqrt().Add(x.Recip()).Row(1) }},
		{"recip", false, func(x T) T { return x.Sqrt().Add(x.Recip()).Gather([]int{1, 2}).Sum() }},
		{"sqrt", true, func(x T) T { return x.Abs().MulConst(2).Sqrt().Exp().Sum().Add(x.Slice(1, 3).Sqrt().Sum()) }},
		{"sqrt", true, func(x T) T { return x.Exp().AddConst(-1).At(1).Sqrt().Tensor().Mul(x.Exp()).Sum() }},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			err := CheckTensorFinite(c.f, floats{-1, 0, 2})
			if c.op == "" {
				require.NoError(t, err)
				return
			}
			var e *NonFiniteError
			require.ErrorAs(t, err, &e)
			assert.Equal(t, c.op, e.Op)
			assert.Equal(t, c.inGradient, e.InGradient)
			assert.False(t, finite(e.Result))
		})
	}
	var e *NonFiniteError
	require.ErrorAs(t, CheckTensorFinite(func(x T) T { return x.Exp().Sum() }, floats{1, nan}), &e)
	assert.Equal(t, "exp", e.Op)
	assert.ErrorIs(t, CheckTensorFinite(Tensor.Exp, floats{1, 2}), ErrShape)
}
