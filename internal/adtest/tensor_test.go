package adtest_test

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/oracle"

	"github.com/ad/ad/internal/tolerance"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// tensorMethod returns the elementwise operation that the oracle calls op.
func tensorMethod(t *testing.T, op string) func(a, b Tensor) Tensor {
	for m := range reflect.TypeFor[Tensor]().Methods() {
		if strings.EqualFold(m.Name, strings.ReplaceAll(op, "_", "")) {
			if f, ok := m.Func.Interface().(TensorFunc); ok {
				return func(a, _ Tensor) Tensor { return f(a) }
			}
			return m.Func.Interface().(func(a, b Tensor) Tensor)
		}
	}
	require.Failf(t, "unknown op", "%q", op)
	return nil
}

// inEveryTensorModeOnce is InEveryTensorMode for a function that is to be
// differentiated at many points.
func inEveryTensorModeOnce(t *testing.T, f TensorFunc, n int, test func(t *testing.T, gradient func(x floats) floats)) {
	t.Run("eager", func(t *testing.T) {
		tape := NewTestTape(t)
		test(t, func(x floats) floats {
			grad := make(floats, n)
			value, err := tape.TensorGradient(grad, f, x)
			require.NoError(t, err)
			return append(floats{value}, grad...)
		})
	})
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		p := newTensorProgram(t, f, Ramp(n, 0.4, 0.01), opts...)
		test(t, func(x floats) floats { return ProgramGradient(t, p, x) })
		require.Zero(t, p.Stats().Fallbacks)
	})
}

func newTensorProgram(t TestingT, f TensorFunc, x floats, opts ...Option) *Program {
	t.Helper()
	p, err := CompileTensor(f, x, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return p
}

// Each case takes its turn in one lane, among others that must not leak into it.
func TestOracleElementwise(t *testing.T) {
	const lanes = 7
	byOp := make(map[string][]oracle.Scalar)
	for _, c := range ScalarCases(t) {
		byOp[c.Op] = append(byOp[c.Op], c)
	}
	for op, cases := range byOp {
		method, arity := tensorMethod(t, op), len(cases[0].Args)
		for _, scalar := range []int{-1, 0, 1}[:2*arity-1] { // which operand is one
			f := func(x Tensor) Tensor {
				in := []Tensor{x.Slice(0, lanes), x.Slice(lanes, 2*lanes)}
				if scalar >= 0 {
					in[scalar] = in[scalar].Row(0)
				}
				return x.Slice(2*lanes, 3*lanes).Where(method(in[0], in[1]), Tensor{}).Sum()
			}
			t.Run(fmt.Sprint(op, scalar), func(t *testing.T) {
				inEveryTensorModeOnce(t, f, 3*lanes, func(t *testing.T, gradient func(floats) floats) {
					for i, c := range cases {
						x, at := make(floats, 3*lanes), []int{i % lanes, lanes + i%lanes}
						if x[2*lanes+i%lanes] = 1; scalar >= 0 {
							at[scalar] = scalar * lanes
						}
						for k, arg := range c.Args {
							for lane := range lanes {
								x[k*lanes+lane] = float64(cases[(i+lane+1)%len(cases)].Args[k])
							}
							x[at[k]] = float64(arg)
						}
						got := gradient(x)
						grad := got[1:]
						CheckScalar(t, c, floats{got[0], grad[at[0]], grad[at[1]]})
						grad[at[0]], grad[at[1]] = 0, 0
						RequireClose(t, make(floats, len(x)), grad, 0)
					}
				})
			})
		}
	}
}

func TestOracleElementwiseWithAConstantOperand(t *testing.T) {
	for _, c := range ScalarCases(t) {
		if len(c.Args) == 2 {
			f, args := tensorMethod(t, c.Op), oracle.Floats(c.Args)
			left := EagerTensorGradient(t, func(x Tensor) Tensor { return f(x, Const(args[1]).Tensor()) }, args[:1])
			right := EagerTensorGradient(t, func(x Tensor) Tensor { return f(Const(args[0]).Tensor(), x) }, args[1:])
			CheckScalar(t, c, append(left, right[1]))
		}
	}
}

func TestTensorEdgeCases(t *testing.T) {
	type T = Tensor
	c := func(values ...float64) T { return ConstTensor(values) }
	first := func(x T) T { return x.Reshape(x.Len()).Row(0) }
	norm, greatest, lse := func(x T) T { return x.Norm() }, func(x T) T { return x.Greatest() }, func(x T) T { return x.LogSumExp() }
	least, squaredNorm := func(x T) T { return x.Least() }, func(x T) T { return x.Norm().Square() }
	pool := func(x T) T { return x.Reshape(1, 1, 2, 3).MaxPool(2, 1).Sum() }
	// poisoned returns ones, but for a last element that is not finite.
	poisoned := func(v float64, shape ...int) T {
		values := Const(1).Tensor().Broadcast(shape...).Values(nil)
		values[len(values)-1] = v
		return ConstTensor(values, shape...)
	}
	repeat := func(v float64, n int) floats { return Ramp(n, v, 0) }
	cases := []struct {
		name    string
		f       TensorFunc
		x, want floats
	}{
		{"0^b", func(x T) T { return c(0).Pow(x) }, floats{1}, floats{0, 0}},
		{"x^p at 0", func(x T) T { return x.Pow(c(2, 1, 0.5, 0)).Sum() }, repeat(0, 4), floats{1, 0, 1, inf, 0}},
		{"constant powers at 0", func(x T) T { return AddAll(x.PowConst(0), x.PowConst(1), x.PowConst(2), x.PowConst(3)) }, floats{0}, floats{1, 1}},
		{"negative base", func(x T) T { return x.PowConst(2).Add(x.Pow(c(2))) }, floats{-2}, floats{8, -8}},
		{"root", T.Sqrt, floats{1e-20}, floats{1e-10, 5e9}},
		{"untaken side", func(x T) T { return x.Step(T{}).Where(x, x.Neg().Sqrt()).Sum() }, floats{1, -4}, floats{3, 1, -0.25}},
		{"unused root", func(x T) T { return Concat(0, x, x.Sqrt()).Row(0) }, floats{0}, floats{0, 1}},
		{"root of a clamp", func(x T) T { return x.Max(T{}).Sqrt().Sum() }, floats{-1, 4}, floats{2, 0, 0.25}},
		{"tie in Max and Min", func(x T) T { return x.Row(0).Max(x.Row(1)).Add(x.Row(0).Min(x.Row(1))) }, floats{2, 2}, floats{4, 2, 0}},
		{"max(x, x)", func(x T) T { return x.Max(x) }, floats{2}, floats{2, 1}},
		{"softplus and tanh", func(x T) T { return x.Row(0).Softplus().Add(x.Row(1).Tanh()) }, floats{0, 800}, floats{math.Ln2 + 1, 0.5, 0}},
		{"MulAdd and StopGradient", func(x T) T { return x.MulAdd(x.StopGradient(), x) }, floats{3}, floats{12, 4}},
		{"norm at 0", norm, repeat(0, 3), repeat(0, 4)},
		{"squared norm at 0", squaredNorm, repeat(0, 3), repeat(0, 4)},
		{"huge norm", norm, floats{3e300, -4e300}, floats{5e300, 0.6, -0.8}},
		{"tiny norm", norm, floats{3e-300, -4e-300}, floats{5e-300, 0.6, -0.8}},
		{"subnormal norm", norm, floats{0x3p-1074, 0x4p-1074}, floats{0x5p-1074, 0.6, 0.8}},
		{"lopsided norm", norm, floats{1e200, 1e-100}, floats{1e200, 1, 1e-300}},
		{"huge squared norm", squaredNorm, floats{3e153, 4e153}, floats{25e306, 6e153, 8e153}},
		{"overflowing squared norm", squaredNorm, floats{3e200, 4e200}, floats{inf, 6e200, 8e200}},
		{"tiny squared norm", squaredNorm, floats{3e-153, 4e-153}, floats{25e-306, 6e-153, 8e-153}},
		{"underflowing squared norm", squaredNorm, floats{3e-200, 4e-200}, floats{0, 6e-200, 8e-200}},
		{"norms of rows", func(x T) T { return x.Reshape(3, 2).Norm(1).Sum() }, floats{0, 0, 3e200, 4e200, 0, 1e-200}, floats{5e200, 0, 0, 0.6, 0.8, 0, 1}},
		{"norm of a NaN", norm, floats{1, nan}, repeat(nan, 3)},
		{"greatest tie", greatest, floats{2, 2, 1}, floats{2, 1, 0, 0}},
		{"least tie", least, floats{3, 1, 2, 2, 2, 1, 1}, floats{1, 0, 1, 0, 0, 0, 0, 0}},
		{"greatest NaN", greatest, floats{inf, nan, 1, nan, 5}, floats{nan, 0, 1, 0, 0, 0}},
		{"least NaN", least, floats{nan, nan}, floats{nan, 1, 0}},
		{"greatest of −Inf", greatest, floats{-inf, -inf}, floats{-inf, 1, 0}},
		{"greatest of zeros", func(x T) T { return x.Greatest().StopGradient().Recip() }, floats{math.Copysign(0, -1), 0}, floats{-inf, 0, 0}},
		{"greatest routes", func(x T) T { return x.Greatest().Sqrt() }, floats{-1, 0}, floats{0, 0, inf}},
		{"ties in columns", func(x T) T { return x.Reshape(2, 2).Greatest(0).Sum() }, floats{1, 2, 1, 3}, floats{4, 1, 0, 0, 1}},
		{"pool ties", pool, floats{0, 5, 5, 5, 5, 5}, floats{10, 0, 2, 0, 0, 0, 0}},
		{"pool NaN", pool, floats{9, 1, 2, nan, 1, 2}, floats{nan, 0, 0, 1, 1, 0, 0}},
		{"log-sum-exp of −Inf", lse, floats{-inf, -inf}, floats{-inf, 0, 0}},
		{"log-sum-exp of nothing", func(x T) T { return x.Slice(1, 1).LogSumExp() }, floats{1}, floats{-inf, 0}},
		{"huge log-sum-exp", lse, floats{1e300, 1e300, -inf}, floats{1e300, 0.5, 0.5, 0}},
		{"log-sum-exp of a row of −Inf", func(x T) T { return x.Reshape(2, 2).LogSumExp(1).LogSumExp() }, floats{-inf, -inf, 0, 0}, floats{math.Ln2, 0, 0, 0.5, 0.5}},
		{"huge log-softmax", func(x T) T { return first(x.LogSoftmax()) }, floats{1e300, 1e300}, floats{-math.Ln2, 0.5, -0.5}},
		{"gather", func(x T) T { return c(10, 20, 30).Dot(x.Gather([]int{0, 1, 1})) }, floats{1, 2}, floats{110, 10, 50}},
		{"every second row", func(x T) T { return x.Reshape(3, 2).Unfold(0, 1, 2, 1).Sum() }, floats{1, 2, nan, inf, 3, 4}, floats{10, 1, 1, 0, 0, 1, 1}},
		{"unused input", func(T) T { return c(3) }, floats{1, 2}, floats{3, 0, 0}},
		{"the input itself", func(x T) T { return x }, floats{3}, floats{3, 1}},
		{"zeros and ones", func(x T) T { return x.Sqrt().ZerosLike().Add(x.OnesLike()).Sum() }, floats{-1, inf}, floats{2, 0, 0}},
		{"unused dot", func(x T) T { return c(0).Where(x.Dot(c(inf)), x) }, floats{2}, floats{2, 1}},
		{"unused row in MatVec", func(x T) T { return first(poisoned(inf, 3, 5).MatVec(x)) }, repeat(1, 5), append(floats{5}, repeat(1, 5)...)},
		{"unused row in a small MatMul", func(x T) T { return first(poisoned(nan, 2, 2).MatMul(x.Reshape(2, 1))) }, floats{1, 2}, floats{3, 1, 1}},
		{"unused row in MatMul", func(x T) T { return poisoned(inf, 9, 5).MatMul(x.Reshape(5, 6)).Row(0).Sum() }, repeat(1, 30), append(floats{30}, repeat(1, 30)...)},
		{"unused column in MatMul", func(x T) T {
			return x.Reshape(2, 3, 5).MatMul(poisoned(nan, 2, 5, 9)).Narrow(2, 0, 1).Sum()
		}, repeat(1, 30), append(floats{30}, repeat(1, 30)...)},
		{"used infinity in MatMul", func(x T) T { return poisoned(inf, 9, 2).MatMul(x.Reshape(2, 4)).Sum() }, repeat(1, 8), floats{inf, 9, 9, 9, 9, inf, inf, inf, inf}},
		{"unused pixel in Conv2D", func(x T) T {
			return poisoned(inf, 2, 1, 5, 5).Conv2D(x.Reshape(2, 1, 2, 2), 1, 0).Narrow(3, 0, 1).Sum()
		}, repeat(1, 8), append(floats{64}, repeat(8, 8)...)},
		{"unused filter in Conv2D", func(x T) T {
			return x.Reshape(1, 1, 4, 4).Conv2D(poisoned(nan, 5, 1, 2, 2), 2, 0).Narrow(1, 0, 1).Sum()
		}, repeat(1, 16), append(floats{16}, repeat(1, 16)...)},
		{"variance of BatchNorm", func(x T) T { _, _, v := x.Reshape(2, 1).BatchNorm(c(1), c(0), 0); return v }, floats{1, 5}, floats{4, -2, 2}},
		{"unused column in BatchNorm", func(x T) T {
			y, _, _ := x.Reshape(2, 2).BatchNorm(c(1, 1), c(0, 0), 0)
			return first(y)
		}, floats{3, 1, 1, 1}, floats{1, 0, 0, 0, 0}},
	}
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		for _, c := range cases {
			got := gradient(t, c.f, c.x)
			assert.True(t, slices.EqualFunc(got, c.want, func(got, want float64) bool { return tolerance.Agree(got, want, 1e-14*math.Abs(want)) }),
				"%s: got %v, want %v", c.name, got, c.want)
		}
	})
}

func TestEmptyTensors(t *testing.T) {
	type T = Tensor
	data := NewData(nil)
	indices, err := NewIndices(nil, 0)
	require.NoError(t, err)
	cases := []struct {
		f     func(none, x T) T
		shape []int
		sum   float64
	}{
		{func(e, x T) T { return e.Exp().Mul(x.Sum()) }, []int{0}, 0},
		{func(e, _ T) T { return e.Dot(e) }, []int{}, 0},
		{func(e, _ T) T { return e.Reshape(3, 0).MatVec(e) }, []int{3}, 0},
		{func(e, _ T) T { return e.Reshape(9, 0).MatMul(e.Reshape(0, 9)) }, []int{9, 9}, 0},
		{func(e, _ T) T { return e.Reshape(0, 9, 9).MatMul(e.Reshape(0, 9, 9)) }, []int{0, 9, 9}, 0},
		{func(e, _ T) T { return e.Mean() }, []int{}, nan},
		{func(e, _ T) T { return e.Reshape(2, 0).Greatest(1) }, []int{2}, -inf},
		{func(e, _ T) T { return e.Reshape(2, 0).Greatest(0) }, []int{0}, 0},
		{func(e, _ T) T { return e.Least() }, []int{}, inf},
		{func(e, _ T) T { return e.Norm() }, []int{}, 0},
		{func(e, _ T) T { return e.Reshape(0, 2).LogSumExp(0) }, []int{2}, -inf},
		{func(e, _ T) T { return e.LogSoftmax() }, []int{0}, 0},
		{func(e, _ T) T { return e.Reshape(2, 0, 3).Permute(2, 0, 1).Row(1).ZerosLike() }, []int{2, 0}, 0},
		{func(e, _ T) T { return e.Pad(0, 1, 3) }, []int{3}, 0},
		{func(e, _ T) T { return e.Reshape(4, 0).Unfold(0, 2, 1, 1).Fold(0, 1, 1, 4) }, []int{4, 0}, 0},
		{func(e, _ T) T { return Concat(0, e, ConstTensor(floats{7}), ConstTensor(nil), TensorOf(nil)) }, []int{1}, 7},
		{func(e, _ T) T { return e.ScatterAdd(nil, 2) }, []int{2}, 0},
		{func(e, _ T) T { return e.Reshape(2, 0).Gather([]int{1, 1, 0}) }, []int{3, 0}, 0},
		{func(_, x T) T { return x.Gather(nil) }, []int{0}, 0},
		{func(_, x T) T { return x.BroadcastAlong(1, 0) }, []int{2, 0}, 0},
		{func(_, x T) T { return x.Sum().Broadcast(0) }, []int{0}, 0},
		{func(_, x T) T { return x.At(0).Tensor().Reshape(1).Slice(1, 1).Exp() }, []int{0}, 0},
		{func(e, x T) T { return e.Reshape(0, 1, 3, 3).Conv2D(x.Reshape(1, 1, 1, 2), 1, 0).MaxPool(2, 1) }, []int{0, 1, 2, 1}, 0},
		{func(e, _ T) T { return e.Reshape(1, 0, 3, 3).Conv2D(e.Reshape(2, 0, 2, 2), 1, 0) }, []int{1, 2, 2, 2}, 0},
		{func(e, _ T) T { return e.Reshape(1, 1, 0, 0).Patches(2, 2, 1, 1) }, []int{1, 4, 1}, 0},
		{func(e, x T) T { _, mean, _ := e.Reshape(0, 2).BatchNorm(x, x, 1); return mean }, []int{2}, nan},
		{func(e, _ T) T { _, _, variance := e.Reshape(2, 0).BatchNorm(e, e, 1); return variance }, []int{0}, 0},
		{func(e, x T) T { return data.Tensor(x, 0, 2).MatVec(x).Add(data.Tensor(e)) }, []int{0}, 0},
		{func(_, x T) T { return TensorOf(data.Vars(x.Vars(nil))) }, []int{0}, 0},
		{func(e, x T) T { indices.Gather(nil, nil, x.Vars(nil)); return indices.TensorGather(e, x) }, []int{0}, 0},
	}
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		for i, c := range cases {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				RequireClose(t, floats{c.sum, 0, 0}, gradient(t, func(x T) T {
					y := c.f(x.Slice(2, 2), x)
					require.Equal(t, c.shape, y.Shape())
					require.Len(t, y.Vars(nil), y.Len())
					return y.Sum()
				}, floats{1, 2}), 0)
			})
		}
		assert.Equal(t, floats{1}, gradient(t, func(x T) T { return x.Exp().Sum().Exp() }, nil))
	})
}

func TestWorkersShareAProduct(t *testing.T) {
	for name, shapes := range map[string][2][]int{
		"rows":     {{191, 180}, {180, 185}},
		"matrices": {{7, 90, 100}, {7, 100, 101}},
		"filters":  {{3, 16, 32, 32}, {25, 16, 3, 3}},
	} {
		var params Params
		a, b := params.Add("a", shapes[0]...), params.Add("b", shapes[1]...)
		f := func(x Tensor) Tensor {
			if name == "filters" {
				return a.In(x).Conv2D(b.In(x), 1, 1).Square().Sum()
			}
			y := a.In(x).MatMul(b.In(x))
			return y.Slice(0, y.Dim(0)-1).Square().Sum()
		}
		x := newTensorGenerator(1).values(params.Len())
		if left := a.Of(x); name != "filters" {
			left[len(left)-1] = inf // in a part of the result that is not used
		}
		p, want := newTensorProgram(t, f, x, WithWorkers(3)), ProgramGradient(t, newTensorProgram(t, f, x), x)
		require.False(t, slices.ContainsFunc(want, math.IsNaN))
		RequireClose(t, want, ProgramGradient(t, p, x), 1e-10)
		assert.Len(t, regexp.MustCompile(`3 parts at once.*\s+matrix product`).FindAllString(p.Listing(), -1), 3, name)
	}
}

func TestTensorBackward(t *testing.T) {
	tape := NewTestTape(t)
	x := tape.Tensor(floats{1, 2, 3})
	y := x.Square()
	for range 2 {
		tape.TensorBackward(y.Slice(1, 3), floats{10, 100})
		assert.Equal(t, floats{0, 40, 600}, x.Adjoints(nil))
	}
	tape.TensorBackward(y.At(0).Tensor(), floats{3})
	assert.Equal(t, floats{6, 0, 0}, x.Adjoints(nil))
	assert.Equal(t, floats{0, 0, 0}, y.Exp().Adjoints(nil))
	for _, y := range []Tensor{y.OnesLike(), ConstTensor(floats{1, 2}), y.Slice(3, 3), {}} {
		tape.TensorBackward(y, Ramp(y.Len(), 1, 1))
		assert.Equal(t, floats{0, 0, 0}, x.Adjoints(nil))
	}
	_ = RequirePanicsWith(t, ErrShape, func() { tape.TensorBackward(y, floats{1}) })
	_ = RequirePanicsWith(t, ErrMixedTapes, func() { NewTestTape(t).TensorBackward(y, floats{1, 2, 3}) })
}

func TestWarmTensorsDoNotAllocate(t *testing.T) {
	SkipUnderRace(t)
	type T = Tensor
	data, constant, op, rows := NewData(Ramp(36, 0, 1)), ConstTensor(Ramp(36, 1, 1), 6, 6), cubeOp(nil), []int{5, 0, 0}
	indices, err := NewIndices(rows, 6)
	require.NoError(t, err)
	var params Params
	matrix, vars := params.Add("matrix", 6, 6), make([]Var, 6)
	for name, f := range map[string]TensorFunc{
		"elementwise": func(a T) T {
			return AddAll(a.Step(constant).Where(a.Exp(), a.OnesLike()), a.PowConst(3), a.MulConst(2))
		},
		"products":   func(a T) T { return a.MatMul(constant).MatVec(a.Row(0)).Dot(a.Row(1)) },
		"reductions": func(a T) T { return AddAll(a.Sum(0), a.Mean(1), a.Greatest(), a.Norm(0), a.LogSoftmax(1).LogSumExp(0)) },
		"structure": func(a T) T {
			return Concat(1, a.Permute(1, 0), a.Sum().Broadcast(6, 1)).Narrow(1, 1, 6).Pad(0, 1, 8).Unfold(0, 2, 2, 1).Fold(0, 2, 1, 8).BroadcastAlong(0, 2)
		},
		"gathers": func(a T) T {
			return a.Gather(rows).Mul(indices.TensorGather(data.Tensor(a, 6, 6), a)).ScatterAdd(rows, 7)
		},
		"layers": func(a T) T {
			y, _, _ := a.BatchNorm(a.Row(0), a.Row(1), 1e-5)
			return y.Reshape(1, 1, 6, 6).Conv2D(a.Reshape(4, 1, 3, 3), 1, 1).MaxPool(2, 2).Patches(2, 2, 1, 0)
		},
		"scalars": func(a T) T { vars = a.Row(2).Vars(vars[:0]); vars[1] = vars[0].Sin(); return TensorOf(vars, 2, 3) },
		"user":    func(a T) T { return op.Apply(a) },
	} {
		objective := func(x T) T { return f(matrix.In(x)).Sum() }
		tape, x, grad := NewTestTape(t), Ramp(36, 0.1, 0.01), make(floats, 36)
		calls := map[string]func() (float64, error){"eager": func() (float64, error) { return tape.TensorGradient(grad, objective, x) }}
		for backend, opts := range Backends {
			p := newTensorProgram(t, objective, x, opts...)
			calls[backend] = func() (float64, error) { return p.Gradient(grad, x) }
		}
		for mode, call := range calls {
			assert.Zero(t, testing.AllocsPerRun(3, func() { _, err = call() }), "%s, %s", name, mode)
			require.NoError(t, err)
		}
	}
}

func TestTensorString(t *testing.T) {
	tape := NewTestTape(t)
	x := tape.Tensor(Ramp(20, 0, 0.5))
	for want, tensor := range map[string]Tensor{
		"0":                           {},
		"95":                          x.Sum(),
		"[[1.5]]":                     x.At(3).Tensor().Reshape(1, 1),
		"[]":                          x.Slice(4, 4),
		"[[]\n []]":                   ConstTensor(nil, 2, 0),
		"[NaN -Inf]":                  ConstTensor(floats{nan, -inf}),
		"[0 0.5 1 1.5 … 8 8.5 9 9.5]": x,
		"[[[1 1.5]\n  [2 2.5]]\n [[3 3.5]\n  [4 4.5]]]": x.Slice(2, 10).Reshape(2, 2, 2),
	} {
		assert.Equal(t, want, fmt.Sprint(tensor))
	}
	tape.Reset()
	assert.Equal(t, "tensor[20](ad: String: stale variable: its tape was reset after it was made)", x.String())

	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		assert.Equal(t, floats{3, 1, 1}, gradient(t, func(x Tensor) Tensor {
			assert.Equal(t, "[1 1]", x.OnesLike().String())
			assert.Regexp(t, `^\[(1 2|0.4 0.41.*)\]$`, x.String())
			return x.Sum()
		}, floats{1, 2}))
	})
}

func TestParams(t *testing.T) {
	var params Params
	a, none, b, c := params.Add("a"), params.Add("none", 0), params.Add("b", 2, 2), params.Add("c", 1)
	x := Ramp(params.Len(), 1, 1)
	assert.Equal(t, floats{2, 3, 4, 5}, b.Of(x))
	assert.Empty(t, none.Of(x))
	_ = append(b.Of(x), 0)
	assert.Equal(t, floats{6}, c.Of(x))
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		assert.Equal(t, floats{4, 4, 0, 0, 1, 0, 0}, gradient(t, func(x Tensor) Tensor { return b.In(x).Mul(a.In(x)).At(1, 0).Tensor() }, x))
	})
	assert.ErrorContains(t, RequirePanicsWith(t, ErrShape, func() { b.Of(x[:4]) }), "ad: b: ")
	_ = RequirePanicsWith(t, ErrShape, func() { c.In(ConstTensor(x[:5])) })
	_ = RequirePanicsWith(t, ErrShape, func() { params.Add("negative", -1) })
	params.Add("large", 1<<30)
	_ = RequirePanicsWith(t, ErrTapeFull, func() { params.Add("too large", 1<<30) })
	assert.Equal(t, 6+1<<30, params.Len())
}

func TestIndicesGatherData(t *testing.T) {
	table := NewData(floats{10, 20, 30})
	indices, err := NewIndices([]int{2, 2}, 3)
	require.NoError(t, err)
	f := func(x []Var) Var {
		weights := make([]Var, 2)
		indices.Gather(weights, table.Vars(x), x)
		return Dot(weights, x)
	}
	InEveryMode(t, func(t *testing.T, gradient Mode) { assert.Equal(t, floats{90, 30, 30}, gradient(t, f, floats{1, 2})) })
	var programs []*Program
	for _, opts := range Backends {
		programs = append(programs, NewTestProgram(t, f, floats{1, 2}, opts...))
	}
	require.NoError(t, indices.Set([]int{1, 0}))
	require.NoError(t, table.Set(floats{5, 7, nan}))
	for _, p := range programs {
		assert.Equal(t, floats{17, 7, 5}, ProgramGradient(t, p, floats{1, 2}))
		assert.Zero(t, p.Stats().Fallbacks)
	}
}
