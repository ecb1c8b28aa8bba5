package adtest_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// derivatives are the ways to differentiate a function of one input inside another.
var derivatives = map[string]func(Func) Func{
	"Grad":    func(f Func) Func { return partial(f, 0) },
	"Tangent": func(f Func) Func { return along(f, 0) },
	"TensorGrad": func(f Func) Func {
		return func(x []Var) Var {
			return TensorGrad(func(x Tensor) Tensor { return f(x.Vars(nil)).Tensor() }, TensorOf(x)).Scalar()
		}
	},
	"TensorTangent": func(f Func) Func {
		return func(x []Var) Var {
			_, dy := TensorTangent(func(x Tensor) Tensor { return f(x.Vars(nil)).Tensor() }, x[0].Tensor(), Const(1).Tensor())
			return dy.Scalar()
		}
	},
}

// fifthPowers returns many ways to compute x⁵.
func fifthPowers(t *testing.T) map[string]Func {
	data := NewData(floats{2, 3})
	compound, err := NewCompound("fifth", 1, 1, func(y, x []Var) { y[0] = x[0].Square().Square().Mul(x[0]) })
	require.NoError(t, err)
	return map[string]Func{
		"primitives": func(x []Var) Var { return x[0].Log().MulConst(5).Exp() },
		"slices":     func(x []Var) Var { return Dot([]Var{Sum([]Var{x[0], x[0]})}, []Var{x[0].PowConst(4).MulConst(0.5)}) },
		"compound":   func(x []Var) Var { return compound.Call(x[0]) },
		"Data":       func(x []Var) Var { return x[0].Pow(Sum(data.Vars(x))) },
		"a captured variable": func(x []Var) Var {
			return Grad(func(y []Var) Var { return y[0].PowConst(4).Mul(x[0].Square()).MulConst(0.25) }, x)[0]
		},
		"a loop that converges": func(x []Var) Var {
			square, root := x[0].PowConst(10), Const(4)
			for settled := 0; settled < 3; { // derivatives settle later than the value
				next := root.Add(square.Div(root)).MulConst(0.5)
				if next.Sub(root).Abs().Less(Const(1e-10)) {
					settled++
				}
				root = next
			}
			return root
		},
		"tensors": func(x []Var) Var {
			a := x[0].Tensor().Broadcast(5, 5)
			return a.MatMul(a).MatVec(a.Row(0).PowConst(3)).Mean().Scalar().MulConst(1.0 / 25)
		},
		"a reduction": func(x []Var) Var { return Over(x[0].Tensor().Broadcast(5)).Reduce(Var.Mul, 1).Scalar() },
		"a map and a scan": func(x []Var) Var {
			return Over(x[0].Sqrt().Tensor().Broadcast(6)).Map(func(a []Var) Var { return x[0].Square().Div(a[0].Square()) }).Scan(Var.Mul).At(4)
		},
		"a derivative in a map": func(x []Var) Var {
			return Over(TensorOf(x)).Map(partial(func(a []Var) Var { return a[0].PowConst(5).Mul(x[0]).MulConst(0.2) }, 0)).Collect().Scalar()
		},
	}
}

func TestEveryMixOfModes(t *testing.T) {
	const a = 1.3
	x := floats{a}
	want := floats{5 * a * a * a * a, 20 * a * a * a, 60 * a * a, 120 * a}
	for name, f := range fifthPowers(t) {
		t.Run(name, func(t *testing.T) {
			for inner, first := range derivatives {
				RequireClose(t, want[:2], EagerGradient(t, first(f), x), 1e-11)
				for outer, second := range derivatives {
					if testing.Short() && len(inner)+len(outer) != len("Grad")+len("Tangent") {
						continue
					}
					t.Run(outer+" of "+inner, func(t *testing.T) {
						g := second(first(f))
						RequireClose(t, want[1:3], EagerGradient(t, g, x), 1e-11)
						RequireClose(t, want[2:], EagerGradient(t, along(g, 0), x), 1e-11)
						RequireClose(t, want[2:], EagerGradient(t, partial(g, 0), x), 1e-11)

						p, got := NewTestProgram(t, g, floats{1.31}), make(floats, 2)
						RequireClose(t, want[1:3], ProgramGradient(t, p, x), 1e-11)
						require.NoError(t, p.JacobianVec(got[:1], x, floats{1}))
						require.NoError(t, p.HessianVec(got[1:], x, floats{1}))
						RequireClose(t, want[2:], got, 1e-11)
					})
				}
			}
		})
	}
}

func TestLevelsAreNotConfused(t *testing.T) {
	for _, d := range derivatives {
		f := func(x []Var) Var { return x[0].Mul(d(func(y []Var) Var { return x[0].Add(y[0]) })([]Var{Const(1)})) }
		// The inner function starts from the very variable that it captures.
		g := func(x []Var) Var { return d(func(y []Var) Var { return x[0].Mul(y[0].Square()) })(x) }
		// It returns a variable that is not its own.
		h := func(x []Var) Var { return d(func([]Var) Var { return x[0] })(x) }
		InEveryMode(t, func(t *testing.T, gradient Mode) {
			require.Equal(t, floats{1, 1}, gradient(t, f, floats{1}))
			require.Equal(t, floats{18, 12}, gradient(t, g, floats{3}))
			require.Equal(t, floats{0, 0}, gradient(t, h, floats{3}))
		})
		for _, outer := range derivatives {
			require.Equal(t, 1.0, outer(f)([]Var{Const(1)}).Value())
		}
	}
}

func TestForwardModeRoutes(t *testing.T) {
	f := func(x []Var) Var { return x[0].Max(Const(0)).Sqrt().Add(x[1].Sqrt()) }
	x, dy := floats{-1, 0}, floats{nan}
	require.Zero(t, along(f, 0)(constsOf(x)).Value())
	require.NoError(t, NewTestProgram(t, f, floats{1, 1}).JacobianVec(dy, x, floats{1, 0}))
	require.Zero(t, dy[0])
}

func TestInnerBranchesAreGuarded(t *testing.T) {
	p := NewTestProgram(t, partial(func(x []Var) Var {
		if x[0].Less(Const(0)) {
			return x[0].PowConst(3)
		}
		return x[0].Square()
	}, 0), floats{1})
	for range 4 {
		require.Equal(t, floats{12, -12}, ProgramGradient(t, p, floats{-2}))
		require.Equal(t, floats{4, 2}, ProgramGradient(t, p, floats{2}))
	}
	require.EqualValues(t, 1, p.Stats().Recompilations)
}

func TestLeakedInnerVariables(t *testing.T) {
	x := []Var{Const(2)}
	var leaked Var
	var tensor Tensor
	Grad(func(y []Var) Var { leaked, tensor = y[0], TensorOf(y).Exp(); return y[0] }, x)
	returning := func([]Var) Var { return leaked }
	for name, use := range map[string]func(){
		"arithmetic":       func() { leaked.Sin() },
		"Value":            func() { leaked.Value() },
		"a comparison":     func() { leaked.Less(x[0]) },
		"with a tape":      func() { NewTestTape(t).Var(1).Add(leaked) },
		"a tensor":         func() { tensor.Sum() },
		"an element":       func() { tensor.At(0) },
		"as an input":      func() { Grad(Sum, []Var{leaked}) },
		"as a lone input":  func() { Grad(func(y []Var) Var { return y[0] }, []Var{leaked}) },
		"captured":         func() { Grad(func(y []Var) Var { return y[0].Mul(leaked) }, x) },
		"as a result":      func() { Grad(returning, x) },
		"as a deep result": func() { Grad(partial(returning, 0), x) },
		"in forward mode":  func() { along(returning, 0)(x) },
		"as a direction":   func() { Tangent(nil, make([]Var, 1), func(y, x []Var) { y[0] = x[0] }, x, []Var{leaked}) },
		"a tensor input":   func() { TensorGrad(func(x Tensor) Tensor { return x }, tensor) },
		"to the level above": func() {
			Grad(func(y []Var) (inner Var) {
				Grad(func(z []Var) Var { inner = z[0].Mul(y[0]); return inner }, y)
				return inner
			}, x)
		},
	} {
		_ = RequirePanicsWith(t, ErrStale, use, name)
	}
	_, err := Compile(returning, floats{1})
	require.ErrorIs(t, err, ErrStale)
	_, err = NewTestTape(t).Gradient(floats{0}, returning, floats{1})
	require.ErrorIs(t, err, ErrStale)
}

func TestNestedDerivativesRefuseBadShapes(t *testing.T) {
	x, same := constsOf(floats{1, 2}), func(x Tensor) Tensor { return x }
	_ = RequirePanicsWith(t, ErrShape, func() { Tangent(nil, x, mixing, x, x[:1]) })
	_ = RequirePanicsWith(t, ErrShape, func() { Tangent(x[:1], x, mixing, x, x) })
	_ = RequirePanicsWith(t, ErrShape, func() { TensorGrad(same, TensorOf(x)) })
	_ = RequirePanicsWith(t, ErrShape, func() { TensorTangent(same, TensorOf(x), TensorOf(x, 2, 1)) })
	require.Empty(t, Grad(Sum, nil))
}

func TestGradFromManyGoroutines(t *testing.T) {
	var group sync.WaitGroup
	for i := range 4 {
		group.Add(1)
		go func() {
			defer group.Done()
			third := partial(along(partial(func(x []Var) Var { return x[0].PowConst(4) }, 0), 0), 0)
			for range 100 {
				assert.Equal(t, float64(24*i), third([]Var{Const(float64(i))}).Value())
			}
		}()
	}
	group.Wait()
}

func TestGradAllocatesOnlyItsResult(t *testing.T) {
	tape, x, grad := NewTestTape(t), Ramp(20, 0, 0.1), make([]float64, 20)
	dy, v := make([]Var, 5), constsOf(x)
	scalar := func(x Tensor) Tensor { return x.Sin().Dot(x) }
	for name, c := range map[string]struct {
		f    Func
		want float64
	}{
		"Grad":       {func(x []Var) Var { return Sum(Grad(Rosenbrock, x)) }, 1},
		"Tangent":    {func(x []Var) Var { Tangent(nil, dy, mixing, x, v); return Sum(dy) }, 0},
		"TensorGrad": {func(x []Var) Var { return TensorGrad(scalar, TensorOf(x)).Sum().Scalar() }, 0},
	} {
		// The least of several, as a pool may drop what it holds.
		least := inf
		for range 20 {
			least = min(least, testing.AllocsPerRun(1, func() {
				_, err := tape.Gradient(grad, c.f, x)
				require.NoError(t, err)
			}))
		}
		assert.Equal(t, c.want, least, name)
	}
}
