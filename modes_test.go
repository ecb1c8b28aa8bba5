package ad

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A mode returns the value of f at x followed by its gradient.
type mode func(t testingT, f Func, x []float64) []float64

// backends are the options that choose each back end that runs here.
var backends = map[string][]Option{"compiled": nil, "interpreted": {WithInterpreter()}}

// inEveryMode runs a test on each way of taking a gradient.
func inEveryMode(t *testing.T, test func(*testing.T, mode)) {
	t.Run("eager", func(t *testing.T) { test(t, eagerGradient) })
	t.Run("nested", func(t *testing.T) {
		test(t, func(t testingT, f Func, x []float64) []float64 {
			inputs := newTestTape(t).Tensor(x).Vars(nil)
			return valuesOf(append([]Var{f(inputs)}, Grad(f, inputs)...))
		})
	})
	onEveryBackend(t, func(t *testing.T, opts []Option) {
		test(t, func(t testingT, f Func, x []float64) []float64 {
			// Traced elsewhere, so that no value can have been frozen.
			p, err := Compile(f, ramp(len(x), 0.4, 0.01), opts...)
			require.NoError(t, err)
			defer func() { require.NoError(t, p.Close()) }()
			got := programGradient(t, p, x)
			require.Zero(t, p.Stats().Fallbacks)
			return got
		})
	})
}

func onEveryBackend(t *testing.T, test func(*testing.T, []Option)) {
	for name, opts := range backends {
		t.Run(name, func(t *testing.T) { test(t, opts) })
	}
}

func newTestProgram(t testingT, f Func, x []float64, opts ...Option) *Program {
	t.Helper()
	p, err := Compile(f, x, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return p
}

// programGradient returns the value at x followed by the gradient.
func programGradient(t testingT, p *Program, x []float64) []float64 {
	t.Helper()
	out := make([]float64, 1+len(x))
	var err error
	out[0], err = p.Gradient(out[1:], x)
	require.NoError(t, err)
	return out
}

// A tensorMode is a mode for a function of a tensor.
type tensorMode func(t testingT, f TensorFunc, x []float64) []float64

func eagerTensorGradient(t testingT, f TensorFunc, x []float64) []float64 {
	t.Helper()
	out := make([]float64, 1+len(x))
	var err error
	out[0], err = newTestTape(t).TensorGradient(out[1:], f, x)
	require.NoError(t, err)
	return out
}

// inEveryTensorMode is inEveryMode for functions of a tensor.
func inEveryTensorMode(t *testing.T, test func(*testing.T, tensorMode)) {
	t.Run("eager", func(t *testing.T) { test(t, eagerTensorGradient) })
	t.Run("nested", func(t *testing.T) {
		test(t, func(t testingT, f TensorFunc, x []float64) []float64 {
			input := newTestTape(t).Tensor(x)
			return TensorGrad(f, input).Values(f(input).Values(nil))
		})
	})
	onEveryBackend(t, func(t *testing.T, opts []Option) {
		test(t, func(t testingT, f TensorFunc, x []float64) []float64 {
			p, err := CompileTensor(f, ramp(len(x), 0.4, 0.01), opts...)
			require.NoError(t, err)
			defer func() { require.NoError(t, p.Close()) }()
			got := programGradient(t, p, x)
			require.Zero(t, p.Stats().Fallbacks)
			return got
		})
	})
}
