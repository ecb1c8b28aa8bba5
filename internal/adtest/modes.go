package adtest

import (
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// A Mode returns the value of f at x followed by its gradient.
type Mode func(t TestingT, f ad.Func, x []float64) []float64

// Backends are the options that choose each back end that runs here.
var Backends = map[string][]ad.Option{"compiled": nil, "interpreted": {ad.WithInterpreter()}}

// InEveryMode runs a test on each way of taking a gradient.
func InEveryMode(t *testing.T, test func(*testing.T, Mode)) {
	t.Run("eager", func(t *testing.T) { test(t, EagerGradient) })
	t.Run("nested", func(t *testing.T) {
		test(t, func(t TestingT, f ad.Func, x []float64) []float64 {
			inputs := NewTestTape(t).Tensor(x).Vars(nil)
			return ad.TensorOf(append([]ad.Var{f(inputs)}, ad.Grad(f, inputs)...)).Values(nil)
		})
	})
	OnEveryBackend(t, func(t *testing.T, opts []ad.Option) {
		test(t, func(t TestingT, f ad.Func, x []float64) []float64 {
			// Traced elsewhere, so that no value can have been frozen.
			p, err := ad.Compile(f, Ramp(len(x), 0.4, 0.01), opts...)
			require.NoError(t, err)
			defer func() { require.NoError(t, p.Close()) }()
			got := ProgramGradient(t, p, x)
			require.Zero(t, p.Stats().Fallbacks)
			return got
		})
	})
}

// OnEveryBackend runs a test with the options that choose each back end.
func OnEveryBackend(t *testing.T, test func(*testing.T, []ad.Option)) {
	for name, opts := range Backends {
		t.Run(name, func(t *testing.T) { test(t, opts) })
	}
}

// NewTestProgram compiles f, and closes the program when the test ends.
func NewTestProgram(t TestingT, f ad.Func, x []float64, opts ...ad.Option) *ad.Program {
	t.Helper()
	p, err := ad.Compile(f, x, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return p
}

// ProgramGradient returns the value at x followed by the gradient.
func ProgramGradient(t TestingT, p *ad.Program, x []float64) []float64 {
	t.Helper()
	out := make([]float64, 1+len(x))
	var err error
	out[0], err = p.Gradient(out[1:], x)
	require.NoError(t, err)
	return out
}

// A TensorMode is a mode for a function of a tensor.
type TensorMode func(t TestingT, f ad.TensorFunc, x []float64) []float64

// EagerTensorGradient is [EagerGradient] for a function of a tensor.
func EagerTensorGradient(t TestingT, f ad.TensorFunc, x []float64) []float64 {
	t.Helper()
	out := make([]float64, 1+len(x))
	var err error
	out[0], err = NewTestTape(t).TensorGradient(out[1:], f, x)
	require.NoError(t, err)
	return out
}

// InEveryTensorMode is InEveryMode for functions of a tensor.
func InEveryTensorMode(t *testing.T, test func(*testing.T, TensorMode)) {
	t.Run("eager", func(t *testing.T) { test(t, EagerTensorGradient) })
	t.Run("nested", func(t *testing.T) {
		test(t, func(t TestingT, f ad.TensorFunc, x []float64) []float64 {
			input := NewTestTape(t).Tensor(x)
			return ad.TensorGrad(f, input).Values(f(input).Values(nil))
		})
	})
	OnEveryBackend(t, func(t *testing.T, opts []ad.Option) {
		test(t, func(t TestingT, f ad.TensorFunc, x []float64) []float64 {
			p, err := ad.CompileTensor(f, Ramp(len(x), 0.4, 0.01), opts...)
			require.NoError(t, err)
			defer func() { require.NoError(t, p.Close()) }()
			got := ProgramGradient(t, p, x)
			require.Zero(t, p.Stats().Fallbacks)
			return got
		})
	})
}

// NewTestTensorProgram is [NewTestProgram] for a function of a tensor.
func NewTestTensorProgram(t TestingT, f ad.TensorFunc, x []float64, opts ...ad.Option) *ad.Program {
	t.Helper()
	p, err := ad.CompileTensor(f, x, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return p
}

// SkipUnderRace skips a test that counts allocations, if the race detector is on.
func SkipUnderRace(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
}
