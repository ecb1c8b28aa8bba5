package solve

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/internal/target"
)

func init() { target.VerifyAll() }

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes long to compile")
	}
}

// inBothForms runs a test with matrices as scalars, and as tensors.
func inBothForms(t *testing.T, test func(*testing.T)) {
	t.Run("inline", test)
	t.Run("tensors", func(t *testing.T) {
		skipIfShort(t)
		defer func(n int) { maxInline = n }(maxInline)
		maxInline = 0
		test(t)
	})
}

// A wrapper makes one function of another.
type wrapper func(ad.Func) ad.Func

func plain(f ad.Func) ad.Func { return f }

// slope is the derivative along a fixed direction, by Grad.
func slope(f ad.Func) ad.Func {
	return func(x []ad.Var) ad.Var { return ad.DotConst(ad.Grad(f, x), adtest.Ramp(len(x), 1, -0.3)) }
}

// tangent is slope by Tangent.
func tangent(f ad.Func) ad.Func {
	return func(x []ad.Var) ad.Var {
		var dy [1]ad.Var
		v := ad.ConstTensor(adtest.Ramp(len(x), 1, -0.3)).Vars(nil)
		ad.Tangent(nil, dy[:], func(y, x []ad.Var) { y[0] = f(x) }, x, v)
		return dy[0]
	}
}

// shifted returns x moved by a little for each unit of i.
func shifted(x []ad.Var, i ad.Var) []ad.Var {
	x = slices.Clone(x)
	x[0] = x[0].Add(i.MulConst(0.05))
	return x
}

var wrappers = map[string]wrapper{
	"plain": plain, "Grad": slope, "Tangent": tangent,
	"map": func(f ad.Func) ad.Func {
		return func(x []ad.Var) ad.Var {
			return ad.Range(9).Map(func(i []ad.Var) ad.Var { return f(shifted(x, i[0])) }).Collect().Sum().Scalar()
		}
	},
	"loop": func(f ad.Func) ad.Func {
		return func(x []ad.Var) ad.Var {
			var sum [1]ad.Var
			ad.Loop(sum[:], 3, func(next, sum []ad.Var, _ ad.Var) { next[0] = sum[0].Add(f(shifted(x, sum[0].Sin()))) })
			return sum[0]
		}
	},
}

// requireSame requires f to have the value, gradient and Hessian of a closed form,
// in every wrapper. Under Grad and Tangent that is the third order, which is slow to
// compile, so those have a tape and one program. The others have every mode.
func requireSame(t *testing.T, closed, f ad.Func, x []float64, tol float64) {
	for name, wrap := range wrappers {
		if testing.Short() && name != "plain" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			closed, f := wrap(closed), wrap(f)
			want, p := adtest.EagerGradient(t, closed, x), tracedElsewhere(t, f, len(x))
			if name == "Grad" || name == "Tangent" {
				adtest.RequireClose(t, want, adtest.EagerGradient(t, f, x), tol)
				adtest.RequireClose(t, want, adtest.ProgramGradient(t, p, x), tol)
			} else {
				adtest.InEveryMode(t, func(t *testing.T, mode adtest.Mode) { adtest.RequireClose(t, want, mode(t, f, x), tol) })
			}
			adtest.RequireClose(t, hessian(t, closed, x), programHessian(t, p, x), tol)
		})
	}
}

// tracedElsewhere compiles f at a point that no test asks about.
func tracedElsewhere(t *testing.T, f ad.Func, inputs int) *ad.Program {
	return adtest.NewTestProgram(t, f, adtest.Ramp(inputs, 0.4, 0.01))
}

func hessian(t *testing.T, f ad.Func, x []float64) []float64 {
	return programHessian(t, tracedElsewhere(t, f, len(x)), x)
}

func programHessian(t *testing.T, p *ad.Program, x []float64) []float64 {
	hess := make([]float64, len(x)*len(x))
	require.NoError(t, p.Hessian(hess, x))
	require.Zero(t, p.Stats().Fallbacks)
	return hess
}

// here returns the position of its call.
func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line)
}

// requireRefused requires a function of one input to fail at bad, with an error that
// has some words, and to work at good before and afterwards.
func requireRefused(t *testing.T, f func(x ad.Var) ad.Var, good, bad float64, words ...string) {
	of := func(x []ad.Var) ad.Var { return f(x[0]) }
	inMap := func(x []ad.Var) ad.Var {
		return ad.Over(ad.TensorOf([]ad.Var{ad.Const(good), x[0]})).Map(of).Collect().At(1)
	}
	for _, f := range []ad.Func{of, inMap} {
		tape, p := adtest.NewTestTape(t), adtest.NewTestProgram(t, f, []float64{good})
		onTape := func(grad, x []float64) (float64, error) { return tape.Gradient(grad, f, x) }
		want := adtest.EagerGradient(t, f, []float64{good})
		for _, gradient := range []func(grad, x []float64) (float64, error){onTape, p.Gradient} {
			got := make([]float64, 2)
			value, err := gradient(got[1:], []float64{bad})
			require.ErrorIs(t, err, ad.ErrDomain)
			assert.True(t, math.IsNaN(value))
			for _, word := range words {
				assert.ErrorContains(t, err, word)
			}
			got[0], err = gradient(got[1:], []float64{good})
			require.NoError(t, err)
			adtest.RequireClose(t, want, got, 1e-9)
		}
	}
}
