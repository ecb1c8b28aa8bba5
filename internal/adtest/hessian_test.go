package adtest_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/oracle"

	"github.com/ad/ad/internal/tolerance"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// A hessianMode prepares to take Hessians of a function of n inputs.
type hessianMode func(t *testing.T, f Func, n int) func(x []float64) []float64

func unit(n, j int) []float64 {
	v := make([]float64, n)
	v[j] = 1
	return v
}

func constsOf(values []float64) []Var { return ConstTensor(values).Vars(nil) }

// along returns the derivative of f by input j, in forward mode.
func along(f Func, j int) Func {
	return func(x []Var) Var {
		var dy [1]Var
		Tangent(nil, dy[:], func(y, x []Var) { y[0] = f(x) }, x, constsOf(unit(len(x), j)))
		return dy[0]
	}
}

// partial is along in reverse mode.
func partial(f Func, j int) Func { return func(x []Var) Var { return Grad(f, x)[j] } }

// inEveryHessianMode runs a test on each way of taking a second derivative.
func inEveryHessianMode(t *testing.T, test func(*testing.T, hessianMode)) {
	byRows := func(name string, row func(t *testing.T, f Func, x []float64, i int) []float64) {
		t.Run(name, func(t *testing.T) {
			test(t, func(t *testing.T, f Func, n int) func([]float64) []float64 {
				return func(x []float64) (hess []float64) {
					for i := range n {
						hess = append(hess, row(t, f, x, i)...)
					}
					return hess
				}
			})
		})
	}
	byRows("Grad on a tape", func(t *testing.T, f Func, x []float64, i int) []float64 {
		return EagerGradient(t, partial(f, i), x)[1:]
	})
	byRows("Tangent on a tape", func(t *testing.T, f Func, x []float64, i int) []float64 { return EagerGradient(t, along(f, i), x)[1:] })
	byRows("Grad of Grad", func(_ *testing.T, f Func, x []float64, i int) []float64 {
		return valuesOf(Grad(partial(f, i), constsOf(x)))
	})
	byRows("Tangent of Grad", func(_ *testing.T, f Func, x []float64, i int) []float64 {
		row := make([]Var, len(x))
		Tangent(nil, row, func(y, x []Var) { copy(y, Grad(f, x)) }, constsOf(x), constsOf(unit(len(x), i)))
		return valuesOf(row)
	})
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		compiled := func(name string, fill func(p *Program, hess, x []float64) error) {
			t.Run(name, func(t *testing.T) {
				test(t, func(t *testing.T, f Func, n int) func([]float64) []float64 {
					p := NewTestProgram(t, f, Ramp(n, 0.4, 0.01), opts...)
					return func(x []float64) []float64 {
						hess := make([]float64, n*n)
						require.NoError(t, fill(p, hess, x))
						require.Zero(t, p.Stats().Fallbacks)
						return hess
					}
				})
			})
		}
		compiled("Hessian", (*Program).Hessian)
		compiled("HessianVec", func(p *Program, hess, x []float64) error {
			for i, n := 0, len(x); i < n; i++ {
				if err := p.HessianVec(hess[i*n:][:n], x, unit(n, i)); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func TestOracleHessian(t *testing.T) {
	cases := ScalarCases(t)
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		hessians := make(map[string]func([]float64) []float64)
		var hard int
		var missed []string
		for _, c := range cases {
			if hessians[c.Op] == nil {
				hessians[c.Op] = prepare(t, OracleFunc(t, c.Op), len(c.Args))
			}
			got, holds := hessians[c.Op](oracle.Floats(c.Args)), true
			for i, want := range c.Hess {
				if want != nil {
					w := float64(*want)
					holds = holds && tolerance.Agree(got[i], w, 1e-9*math.Abs(w))
				}
			}
			if !c.Hard {
				assert.True(t, holds, "%s%v: got %v", c.Op, c.Args, got)
			} else if hard++; !holds {
				missed = append(missed, fmt.Sprint(c.Op, c.Args, got))
			}
		}
		t.Logf("%d of %d hard points hold; the others are %v", hard-len(missed), hard, missed)
	})
}

func TestSecondDerivativesAtEdges(t *testing.T) {
	zero := Const(0)
	product := func(x []Var) Var { return Over(TensorOf(x)).Reduce(Var.Mul, 1).Scalar() }
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		for name, c := range map[string]struct {
			f       Func
			x, want []float64
		}{
			"a zero adjoint":    {func(x []Var) Var { return x[0].Sin().Square() }, floats{0}, floats{2}},
			"a zero residual":   {func(x []Var) Var { return x[0].Mul(x[1]).AddConst(-6).Square() }, floats{2, 3}, floats{18, 12, 12, 8}},
			"an untaken side":   {func(x []Var) Var { return Where(x[0].Step(zero), x[0].Sqrt().Sin(), x[0].Square()) }, floats{-1}, floats{2}},
			"a clamped root":    {func(x []Var) Var { return x[0].Max(zero).Sqrt() }, floats{-1}, floats{0}},
			"an unused root":    {func(x []Var) Var { x[0].Sqrt(); return x[0].Square() }, floats{0}, floats{2}},
			"a separate pole":   {func(x []Var) Var { return x[0].Sqrt().Add(x[1].Square()) }, floats{0, 1}, floats{-inf, 0, 0, 2}},
			"x to the 0":        {func(x []Var) Var { return x[0].PowConst(0) }, floats{0}, floats{0}},
			"x to the 1":        {func(x []Var) Var { return x[0].PowConst(1) }, floats{0}, floats{0}},
			"x to the 2":        {func(x []Var) Var { return x[0].PowConst(2) }, floats{0}, floats{2}},
			"x to the 2.5":      {func(x []Var) Var { return x[0].PowConst(2.5) }, floats{0}, floats{0}},
			"a negative base":   {func(x []Var) Var { return x[0].PowConst(5) }, floats{-2}, floats{-160}},
			"a stopped factor":  {func(x []Var) Var { return x[0].Square().Mul(x[0].StopGradient()) }, floats{3}, floats{6}},
			"a product's zero":  {product, floats{0, 2, 3}, floats{0, 3, 2, 3, 0, 0, 2, 0, 0}},
			"a product's zeros": {product, floats{0, 0, 3}, floats{0, 3, 0, 3, 0, 0, 0, 0, 0}},
			"a bin's zero": {func(x []Var) Var {
				return Over(TensorOf(x)).Histogram(Var.Mul, ConstTensor(floats{1}), []int{0, 0, 0}).Scalar()
			}, floats{0, 2, 3}, floats{0, 3, 2, 3, 0, 0, 2, 0, 0}},
			"running products": {func(x []Var) Var { return Over(TensorOf(x)).Scan(Var.Mul).Sum().Scalar() },
				floats{2, 3, 0}, floats{0, 1, 3, 1, 0, 2, 3, 2, 0}},
			"a log-sum-exp with no weight": {func(x []Var) Var { return TensorOf(x).LogSumExp().Scalar() },
				floats{0, -inf, 0}, floats{0.25, 0, -0.25, 0, 0, 0, -0.25, 0, 0.25}},
		} {
			t.Run(name, func(t *testing.T) { RequireClose(t, c.want, prepare(t, c.f, len(c.x))(c.x), 1e-14) })
		}
	})
}

func TestDerivativesOfOtherOperations(t *testing.T) {
	data := NewData(Ramp(12, 1, 0.5))
	indices, err := NewIndices([]int{3, 3, 0, 11}, 12)
	require.NoError(t, err)
	matrix := func(x Tensor) Tensor { return x.Reshape(3, 4) }
	general := func(a, b Var) Var { return a.Add(b).Add(a.Mul(b)) }
	cases := map[string]TensorFunc{
		"Norm":     func(x Tensor) Tensor { return matrix(x).Norm(1) },
		"Mean":     func(x Tensor) Tensor { return matrix(x).Mean(0) },
		"extremes": func(x Tensor) Tensor { return Concat(0, matrix(x).Greatest(0), matrix(x).Least(1)) },
		"Where":    func(x Tensor) Tensor { return x.Step(Tensor{}).Where(x.Sqrt(), x.Square()) },
		"MulAdd":   func(x Tensor) Tensor { return x.Slice(0, 4).MulAdd(x.Slice(4, 8), x.Slice(7, 11)) },
		"AddAll":   func(x Tensor) Tensor { return AddAll(x, x.Exp(), x) },
		"Patches":  func(x Tensor) Tensor { return x.Reshape(1, 1, 3, 4).Patches(2, 2, 1, 1) },
		"Take":     func(x Tensor) Tensor { return x.Take(x.At(0).Step(Var{}).AddConst(2)).Mul(x.At(1)).Tensor() },
		"Data":     func(x Tensor) Tensor { return data.Tensor(x).Mul(x) },
		"Indices":  func(x Tensor) Tensor { return indices.TensorGather(x.Square(), x) },
		"MatMul": func(x Tensor) Tensor {
			a := x.BroadcastAlong(0, 6).Mul(ConstTensor(Ramp(72, 0, 0.01), 6, 12))
			return a.MatMul(a.Permute(1, 0))
		},
		"Map": func(x Tensor) Tensor {
			c := x.At(2)
			return Over(x).Map(func(a []Var) Var { return a[0].Mul(c).Sin() }).Collect()
		},
		"Range": func(x Tensor) Tensor {
			return Range(5).Map(func(i []Var) Var { return x.Take(i[0]).Square() }).Scan(general)
		},
		"MapRows": func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor { return r[0].Mul(x.Slice(0, 4)).LogSumExp() }, matrix(x))
		},
		"MapTuple":    func(x Tensor) Tensor { return Over(x, x.Cos()).MapTuple(3, mixing).Collect() },
		"ReduceTuple": func(x Tensor) Tensor { return Over(x.Slice(0, 6), x.Slice(6, 12)).ReduceTuple(LinearOperator, 1, 0) },
		"HistogramTuple": func(x Tensor) Tensor {
			return Over(x.Slice(0, 4), x.Slice(4, 8)).HistogramTuple(func(y, a, b []Var) { y[0], y[1] = a[0].Mul(b[0]), general(a[1], b[1]) },
				x.Slice(8, 12).Reshape(2, 2), []int{1, 0, 1, 1})
		},
		"a recurrence": func(x Tensor) Tensor {
			y, state := make([]Var, 60), x.At(0)
			for i := range y {
				state = state.Mul(x.At(1)).Add(x.At(2 + i%10)).Tanh()
				y[i] = state
			}
			return TensorOf(y)
		},
	}
	x := randomVector(rand.New(rand.NewPCG(9, 10)), 12)
	for name, f := range cases {
		t.Run(name, func(t *testing.T) { requireDerivatives(t, f, x) })
	}
}

func TestPrimitiveWithOnlyAFirstDerivative(t *testing.T) {
	cube, err := NewOp("cube", 1, 1, func(y, jac, x []float64) { y[0], jac[0] = x[0]*x[0]*x[0], 3*x[0]*x[0] })
	require.NoError(t, err)
	x, dst := floats{2, 3}, make([]float64, 4)
	f := func(x []Var) Var { return cube.Call(x[0]).Mul(x[1]) }
	p := NewTestProgram(t, f, x)
	offPath := NewTestProgram(t, func(x []Var) Var { _ = x[0].Value(); return f(x) }, floats{1, 1})
	second := func(_ any, err error) error { return err }
	for i, err := range []error{
		p.HessianVec(dst[:2], x, x), p.Hessian(dst, x), second(p.SparseHessian(new(Sparse), x)), offPath.Hessian(dst, x),
		second(Compile(partial(f, 0), x)), second(Compile(along(f, 0), x)),
		second(NewTestTape(t).Gradient(dst[:2], partial(f, 0), x)), second(NewTestTape(t).Gradient(dst[:2], along(f, 0), x)),
		RequirePanicsWith(t, ErrDerivative, func() { Grad(partial(f, 0), constsOf(x)) }),
		RequirePanicsWith(t, ErrDerivative, func() { along(partial(f, 0), 0)(constsOf(x)) }),
	} {
		require.ErrorIs(t, err, ErrDerivative, i)
		require.ErrorContains(t, err, "cube", i)
	}

	// No second derivative of the primitive is needed for these.
	requireJacobian(t, p, x, floats{24}, floats{36, 8})
	require.Equal(t, floats{36, 36}, valuesOf([]Var{partial(f, 0)(constsOf(x)), along(f, 0)(constsOf(x))}))
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		g := func(x []Var) Var { cube.Call(x[1]); return cube.Call(x[0].StopGradient()).Mul(x[1].Square()) }
		require.Equal(t, floats{0, 0, 0, 16}, prepare(t, g, 2)(x))
	})
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		require.Equal(t, floats{8, 12, 0}, gradient(t, func(x []Var) Var {
			return Grad(func(y []Var) Var { return f([]Var{x[0], y[0]}) }, x[1:])[0]
		}, x))
	})
}

func TestRuleOpHasEveryOrder(t *testing.T) {
	// One rule uses the operation's results, and the other the operation itself.
	var sincos, sine *Op
	sincos, err := NewRuleOp("sincos", 1, 2, func(y, x []float64) { y[0], y[1] = math.Sincos(x[0]) },
		func(jac, y, _ []Var) { jac[0], jac[1] = y[1], y[0].Neg() })
	require.NoError(t, err)
	sine, err = NewRuleOp("sine", 2, 1, func(y, x []float64) { y[0] = x[1] * math.Sin(x[0]) },
		func(jac, _, x []Var) {
			jac[0], jac[1] = sine.Call(x[0].AddConst(math.Pi/2), x[1]), sine.Call(x[0], Const(1))
		})
	require.NoError(t, err)

	x := floats{0.3, 2}
	s, c := math.Sincos(x[0])
	for _, f := range []Func{
		func(x []Var) Var { var y [2]Var; sincos.Apply(y[:], x[:1]); return y[0].Mul(x[1]) },
		func(x []Var) Var { return sine.Call(x...) },
	} {
		inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
			RequireClose(t, floats{-2 * s, c, c, 0}, prepare(t, f, 2)(x), 1e-14)
			RequireClose(t, floats{-2 * c, -s, -s, 0}, prepare(t, along(f, 0), 2)(x), 1e-14)
			RequireClose(t, floats{2 * s, -c, -c, 0}, prepare(t, partial(partial(f, 0), 0), 2)(x), 1e-14)
		})
		requireJacobian(t, NewTestProgram(t, f, slices.Clone(x)), x, floats{2 * s}, floats{2 * c, s})
	}
}

func TestSecondOrderCallsReturnToCompiledCode(t *testing.T) {
	p := NewTestProgram(t, func(x []Var) Var { var y [1]Var; branching(y[:], x); return y[0] }, floats{1, 2, 3})
	x, dst := floats{-1, 2, 3}, make(floats, 3)
	for range 10 {
		require.NoError(t, p.HessianVec(dst, x, x))
		require.NoError(t, p.JacobianVec(dst[:1], x, x))
	}
	require.EqualValues(t, 1, p.Stats().Recompilations)
	require.EqualValues(t, 2, p.Stats().Fallbacks)
}
