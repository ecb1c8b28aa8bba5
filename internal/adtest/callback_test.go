package adtest_test

import (
	"math"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func TestAppendsToTheArgumentAreSeparate(t *testing.T) {
	f := func(x []Var) Var {
		a, b := append(x, x[0]), append(x, x[1])
		return a[2].MulConst(10).Add(b[2])
	}
	want := []float64{12, 10, 1}
	InEveryMode(t, func(t *testing.T, gradient Mode) { require.Equal(t, want, gradient(t, f, []float64{1, 2})) })

	tp, got := NewTestTape(t), make([]float64, 9)
	_, err := tp.Gradient(got, Sum, Ramp(9, 0, 1))
	require.NoError(t, err)
	got[0], err = tp.Gradient(got[1:3], f, []float64{1, 2})
	require.NoError(t, err)
	require.Equal(t, want, got[:3])
}

func TestSlicesGivenToFunctionsHaveNoSpareCapacity(t *testing.T) {
	seen := 0
	tight := func(where string, lists ...any) {
		for _, list := range lists {
			v := reflect.ValueOf(list)
			assert.Equal(t, v.Len(), v.Cap(), where)
			seen++
		}
	}
	// Sizes fall, so that whatever is reused has had a longer use.
	for _, n := range []int{37, 5, 3} {
		data := NewData(Ramp(n, 1, 1))
		op, err := NewOp("op", n, n, func(y, jac, x []float64) { tight("NewOp", y, jac, x) })
		require.NoError(t, err)
		rule, err := NewRuleOp("rule", n, n, func(y, x []float64) { tight("NewRuleOp", y, x) },
			func(jac, y, x []Var) { tight("NewRuleOp", jac, y, x) })
		require.NoError(t, err)
		_, err = NewCompound("compound", n, n, func(y, x []Var) { tight("NewCompound", y, x) })
		require.NoError(t, err)
		tensorOp := NewTensorOp(TensorRule{
			Shape: func(in [][]int) ([]int, error) { tight("Shape", in, in[0]); return nil, nil },
			Eval: func(out []float64, in [][]float64, shapes [][]int) error {
				tight("Eval", out, in, in[0], shapes, shapes[0])
				return nil
			},
			Reverse: func(adjoints []Tensor, _, _ Tensor, operands []Tensor) { tight("Reverse", adjoints, operands) },
		})
		scalar := func(x []Var) Var { tight("Func", x); return x[0] }
		vector := func(y, x []Var) { tight("VectorFunc", y, x); copy(y, x) }
		f := func(x []Var) Var {
			y, v := make([]Var, n, 2*n), TensorOf(x)
			tight("f", x, data.Vars(x), Grad(scalar, x), v.Shape())
			Tangent(nil, y, vector, x, x)
			Checkpoint(y, func(next, state, params []Var, _ int) { tight("StepFunc", next, state, params) }, 3, x, 1<<20)
			op.Apply(y, x)
			rule.Apply(y, x)
			pairs := Over(v, v, v).MapTuple(n, vector).Map(scalar).MapTuple(2, vector)
			folded := pairs.ScanTuple(func(y, a, b []Var) { tight("operator", y, a, b); copy(y, b) })
			rows := MapRows(func(rows []Tensor) Tensor { tight("MapRows", rows); return rows[0] }, v, v, v)
			return Sum(y).Add(AddAll(folded.Sum(), rows.Sum(), tensorOp.Apply(v, v, v)).Scalar())
		}
		InEveryMode(t, func(t *testing.T, gradient Mode) { gradient(t, f, Ramp(n, 1, 1)) })
	}
	tp := NewTestTape(t)
	for _, n := range []int{7, 2} {
		data := NewData(Ramp(n, 1, 1))
		require.NoError(t, tp.Jacobian(make([]float64, n*n), make([]float64, n), func(y, x []Var) { tight("Jacobian", y, x, data.Vars(x)) }, Ramp(n, 1, 1)))
	}
	// The fallback of a program runs its function in a nest.
	p := NewTestProgram(t, func(x []Var) Var { tight("fallback", x); return Const(x[0].Value()) }, Ramp(37, 1, 1))
	require.NoError(t, p.HessianVec(make([]float64, 37), Ramp(37, 2, 1), Ramp(37, 1, 1)))
	require.Greater(t, seen, 500)
}

func TestFunctionThatUsesItsOwnProgramIsBusy(t *testing.T) {
	x := []float64{-1}
	for name, use := range map[string]func(p *Program) error{
		"Value":         func(p *Program) error { _, err := p.Value([]float64{1}); return err },
		"Gradient":      func(p *Program) error { _, err := p.Gradient([]float64{0}, x); return err },
		"Hessian":       func(p *Program) error { return p.Hessian([]float64{0}, x) },
		"SparseHessian": func(p *Program) error { _, err := p.SparseHessian(new(Sparse), x); return err },
		"Close":         (*Program).Close,
	} {
		for mode, opts := range map[string][]Option{"compiled": nil, "interpreted": {WithInterpreter()}, "checked": {WithCheck(1e-9)}} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				var p *Program
				uses := 0
				reenter := func() {
					if p != nil {
						assert.ErrorIs(t, use(p), ErrBusy)
						assert.NotEmpty(t, p.Stats().Backend)
						uses++
					}
				}
				double, err := NewOp("double", 1, 1, func(y, jac, x []float64) { reenter(); y[0], jac[0] = 2*x[0], 2 })
				require.NoError(t, err)
				p = NewTestProgram(t, func(x []Var) Var {
					if reenter(); x[0].Less(Var{}) {
						return double.Call(x[0].Neg())
					}
					return x[0]
				}, []float64{1}, opts...)
				for call := range 4 { // two fallbacks, a retrace, and replays that run the Op
					uses = 0
					require.Equal(t, []float64{2, -2}, ProgramGradient(t, p, x))
					require.Positive(t, uses, call)
				}
				require.EqualValues(t, 1, p.Stats().Recompilations)
			})
		}
	}
}

func TestConcurrentFallbacksWaitTheirTurn(t *testing.T) {
	var running atomic.Int32
	inner := NewTestProgram(t, func(x []Var) Var {
		assert.EqualValues(t, 1, running.Add(1))
		defer running.Add(-1)
		runtime.Gosched()
		return Const(x[0].Value() * 2)
	}, []float64{0})
	var callers sync.WaitGroup
	for g := range 4 {
		// These call a busy program from inside a function, but not their own.
		outer := NewTestProgram(t, func(x []Var) Var {
			y, err := inner.Value([]float64{x[0].Value()})
			assert.NoError(t, err)
			return Const(y)
		}, []float64{0})
		callers.Go(func() {
			for i := range 200 {
				x := float64(1000*g + i)
				y, err := []*Program{inner, outer}[i%2].Value([]float64{x})
				assert.NoError(t, err)
				assert.Equal(t, 2*x, y)
			}
		})
	}
	callers.Wait()
}

func TestShardThatUsesItsOwnShardsIsBusy(t *testing.T) {
	var s *Shards
	s = NewShards(4, func(_ int, x []Var) Var {
		_, err := s.Gradient([]float64{0}, []float64{1})
		assert.ErrorIs(t, err, ErrBusy)
		assert.ErrorIs(t, s.Close(), ErrBusy)
		return x[0]
	}, WithWorkers(2))
	value, err := s.Gradient([]float64{0}, []float64{1})
	require.NoError(t, err)
	require.Equal(t, 4.0, value)
	require.NoError(t, s.Close())
}

func TestCheckpointNoticesAChangedStep(t *testing.T) {
	twice := func(second float64, from int) Func {
		return func(x []Var) Var {
			state, factor := []Var{x[0]}, 1.0
			step := func(next, state, _ []Var, i int) {
				if next[0] = state[0]; i >= from {
					next[0] = state[0].MulConst(factor)
				}
			}
			Checkpoint(state, step, 3, nil, 1<<20)
			factor = second
			Checkpoint(state, step, 3, nil, 1<<20)
			return state[0]
		}
	}
	for name, c := range map[string]struct {
		f Func
		x float64
	}{"every step": {twice(2, 0), 1}, "the last step": {twice(2, 2), 1}, "slightly": {twice(1+1e-8, 0), 1}, "a state of zeros": {twice(2, 0), 0}} {
		_, err := NewTestTape(t).Gradient([]float64{0}, c.f, []float64{c.x})
		require.ErrorIs(t, err, ErrChanged, name)
	}
	// Elsewhere the steps run only once.
	require.Equal(t, 8.0, Grad(twice(2, 0), []Var{NewTestTape(t).Var(1)})[0].Value())
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		require.Equal(t, []float64{8, 8}, ProgramGradient(t, NewTestProgram(t, twice(2, 0), []float64{3}, opts...), []float64{1}))
	})
}

// cancelling returns weights that sum to 0 but for rounding, which depends on their order.
func cancelling() map[int]float64 {
	weights := make(map[int]float64)
	for i := range 20 {
		weights[i], weights[-1-i] = math.Sqrt(float64(i+2)), -math.Sqrt(float64(i+2))
	}
	return weights
}

func TestCheckpointAllowsASumInMapOrder(t *testing.T) {
	weights := cancelling()
	got := EagerGradient(t, func(x []Var) Var {
		state := []Var{x[0], {}}
		Checkpoint(state, func(next, state, _ []Var, _ int) {
			next[0] = state[0].MulConst(1.01)
			for _, w := range weights {
				next[1] = next[1].Add(state[0].MulConst(w))
			}
		}, 50, nil, 4<<10)
		return Sum(state)
	}, []float64{1})
	RequireClose(t, []float64{math.Pow(1.01, 50), math.Pow(1.01, 50)}, got, 1e-12)
}

func TestSumInMapOrderIsNoChange(t *testing.T) {
	weights := cancelling()
	for name, sum := range map[string]func(x Var) Var{
		"scalars": func(x Var) (sum Var) {
			for _, w := range weights {
				sum = sum.Add(x.MulConst(w))
			}
			return sum
		},
		"tensors": func(x Var) Var {
			var terms []float64
			for _, w := range weights {
				terms = append(terms, w)
			}
			return ConstTensor(terms).Mul(x.Tensor()).Sum().Scalar()
		},
	} {
		OnEveryBackend(t, func(t *testing.T, opts []Option) {
			for _, scale := range []float64{1e-30, 1, 1e30} {
				offset := 0.0
				p, err := CompileVector(func(y, x []Var) {
					y[0], y[1] = sum(x[0]).AddConst(offset).MulConst(scale), Const(x[1].Value()*1e40)
				}, 2, []float64{1, 1}, opts...)
				require.NoError(t, err)
				y := make([]float64, 2)
				for call := range 63 {
					require.NoError(t, p.Values(y, []float64{1, float64(call + 2)}), name)
					require.InDelta(t, 0, y[0]/scale, 1e-13)
				}
				offset = 1e-8
				require.ErrorIs(t, p.Values(y, []float64{1, -1}), ErrChanged, name)
				require.NoError(t, p.Close())
			}
		})
	}
}
