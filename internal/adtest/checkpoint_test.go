package adtest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// ring couples each state to its neighbour, and branches on the first.
func ring(next, state, params []Var, i int) {
	rate := params[0].MulConst(0.01)
	if state[0].Less(Const(0.2)) {
		rate = rate.Mul(params[1])
	}
	for k, s := range state {
		next[k] = s.Add(state[(k+1)%len(state)].Sub(s).Mul(rate)).AddConst(float64(i%3-1) * 1e-3)
	}
}

// stepped returns a function that steps all but its first two inputs.
func stepped(steps int, loop func(state []Var, step StepFunc, steps int, params []Var)) Func {
	return func(x []Var) Var {
		state := append([]Var{x[2].Sin(), Const(0.5)}, x[3:]...)
		loop(state, ring, steps, []Var{x[0].Exp(), x[1]})
		return Norm(state).Mul(x[0])
	}
}

func plainLoop(state []Var, step StepFunc, steps int, params []Var) {
	next := make([]Var, len(state))
	for i := range steps {
		step(next, state, params, i)
		copy(state, next)
	}
}

func within(budget int64) func([]Var, StepFunc, int, []Var) {
	return func(state []Var, step StepFunc, steps int, params []Var) {
		Checkpoint(state, step, steps, params, budget)
	}
}

func TestCheckpointedEqualsPlain(t *testing.T) {
	x := Ramp(6, 0.1, 0.02)
	for _, steps := range []int{0, 1, 2, 7, 150} {
		want := EagerGradient(t, stepped(steps, plainLoop), x)
		for _, budget := range []int64{1500, 1700, 2500, 1 << 20} {
			RequireClose(t, want, EagerGradient(t, stepped(steps, within(budget)), x), 1e-13)
		}
		RequireClose(t, want, ProgramGradient(t, NewTestProgram(t, stepped(steps, within(2000)), Ramp(6, 1, 0)), x), 1e-13)
	}
}

func TestCheckpointKeepsToItsBudget(t *testing.T) {
	const steps, budget = 5000, 8000
	calls := 0
	tp := NewTestTape(t)
	x := tp.Tensor(Ramp(6, 0.1, 0.02)).Vars(nil)
	state := x[2:]
	Checkpoint(state, func(next, state, params []Var, i int) { calls++; ring(next, state, params, i) }, steps, x[:2], budget)
	tp.Backward(Sum(state))
	assert.Less(t, tp.Stats().PeakBytes, int64(budget))
	assert.Less(t, calls, 3*steps+2, "over a hundred snapshots reverse 5000 steps in two repeats")

	first := x[0].Adjoint()
	tp.Backward(Sum(state))
	assert.Equal(t, first, x[0].Adjoint(), "the snapshots are taken again")
}

func TestCheckpointErrors(t *testing.T) {
	tp, x := NewTestTape(t), Ramp(6, 0.1, 0.02)
	gradient := func(f Func) error {
		_, err := tp.Gradient(make([]float64, len(x)), f, x)
		return err
	}
	err := gradient(stepped(10, within(100)))
	require.ErrorIs(t, err, ErrTapeFull)
	var need int64
	_, scanErr := fmt.Sscanf(err.Error(), "ad: Checkpoint: tape is full: one step needs %d bytes", &need)
	require.NoError(t, scanErr)
	assert.ErrorIs(t, gradient(stepped(10, within(need-1))), ErrTapeFull)
	assert.NoError(t, gradient(stepped(1, within(need))))
	assert.ErrorIs(t, gradient(stepped(-1, within(need))), ErrShape)

	for kind, late := range map[error]func(x []Var) Var{
		ErrMixedTapes: func(x []Var) Var { return x[1] },
		ErrBusy:       func([]Var) Var { tp.Reset(); return Var{} },
	} {
		assert.ErrorIs(t, gradient(func(x []Var) Var {
			Checkpoint(x[:1], func(next, state, _ []Var, i int) {
				if next[0] = state[0]; i == 5 {
					next[0] = late(x)
				}
			}, 10, nil, 1<<20)
			return x[0]
		}), kind)
	}
	assert.NoError(t, gradient(stepped(10, within(1<<20))))
}

// BenchmarkCheckpoint compares a long loop in 16 MiB with a short one on the tape.
func BenchmarkCheckpoint(b *testing.B) {
	for _, c := range []struct {
		name  string
		steps int
		loop  func([]Var, StepFunc, int, []Var)
	}{{"taped", 1000, plainLoop}, {"checkpointed", 1e6, within(16 << 20)}} {
		b.Run(c.name, func(b *testing.B) {
			tp, x, f := NewTestTape(b), Ramp(101, 0.3, 1e-3), stepped(c.steps, c.loop)
			for b.Loop() {
				_, err := tp.Gradient(make([]float64, len(x)), f, x)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*c.steps), "ns/step")
			b.ReportMetric(float64(tp.Stats().PeakBytes)/(1<<20), "MiB")
		})
	}
}

func TestCheckpointParametersMayBePartOfTheState(t *testing.T) {
	f := func(x []Var) Var {
		state := []Var{x[0]}
		Checkpoint(state, func(next, state, params []Var, _ int) { next[0] = state[0].Mul(params[0]) }, 3, state, 1<<20)
		return state[0]
	}
	InEveryMode(t, func(t *testing.T, gradient Mode) { RequireClose(t, floats{16, 32}, gradient(t, f, floats{2}), 0) })
}

func TestCheckpointBudgetCoversTheReverseOfTensors(t *testing.T) {
	step := func(next, state, _ []Var, _ int) {
		all := TensorOf(state)
		MapRows(func(row []Tensor) Tensor { return all.Sub(row[0]).Sin().LogSumExp() }, all).Vars(next[:0])
	}
	gradient := func(budget int64) error {
		_, err := NewTestTape(t).Gradient(make([]float64, 100), func(x []Var) Var {
			Checkpoint(x, step, 3, nil, budget)
			return Norm(x)
		}, Ramp(100, 0, 0.1))
		return err
	}
	var need int64
	_, err := fmt.Sscanf(gradient(1).Error(), "ad: Checkpoint: tape is full: one step needs %d bytes", &need)
	require.NoError(t, err)
	assert.NoError(t, gradient(need))
}
