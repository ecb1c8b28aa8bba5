package adtest_test

import (
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// tensorErrors returns what comes of f at x on a tape, in a nest and in a trace.
func tensorErrors(t *testing.T, f TensorFunc, x floats, opts ...Option) []error {
	tape, grad := NewTestTape(t, opts...), make(floats, len(x))
	_, eager := tape.TensorGradient(grad, f, x)
	_, nested := tape.TensorGradient(grad, func(x Tensor) Tensor { return TensorGrad(f, x).Sum() }, x)
	_, compiled := CompileTensor(f, x, opts...)

	_, err := tape.TensorGradient(grad, func(x Tensor) Tensor { return x.Sum() }, x)
	require.NoError(t, err)
	require.Equal(t, Ramp(len(x), 1, 0), grad)
	return []error{eager, nested, compiled}
}

func TestBadTensorArguments(t *testing.T) {
	type T = Tensor
	const most, least = math.MaxInt, math.MinInt
	image := func(a T) T { return a.Reshape(1, 1, 2, 3) }
	none := func(a T, shape ...int) T { return a.Slice(0, 0).Reshape(shape...) }
	// Each is given the shape [2 3]. The key is how its error starts, up to any #.
	for kind, cases := range map[error]map[string]TensorFunc{
		ErrShape: {
			"add of [3] and [2]":            func(a T) T { return a.Row(0).Add(a.Row(1).Slice(0, 2)) },
			"mul of [2 3] and [3 2]":        func(a T) T { return a.Mul(a.Reshape(3, 2)) },
			"sub of [2 3] and [1]":          func(a T) T { return a.Sub(ConstTensor(floats{1})) },
			"div of [0] and [2 3]":          func(a T) T { return none(a, 0).Div(a) },
			"where of [2 3] and [] and [3]": func(a T) T { return a.Where(T{}, a.Row(0)) },
			"AddAll of [2 3] and [3]":       func(a T) T { return AddAll(a, a.Row(0)) },
			"Dot of [2 3] and [2 3]":        func(a T) T { return a.Dot(a) },
			"MatVec of [2 3] and [6]":       func(a T) T { return a.MatVec(a.Reshape(6)) },
			"MatMul of [2 3] and [2 3]":     func(a T) T { return a.MatMul(a) },
			"MatMul of [] and []":           func(a T) T { return a.Sum().MatMul(T{}) },
			"MatMul of [2 1 3] and [1 3 2]": func(a T) T { return a.Reshape(2, 1, 3).MatMul(a.Reshape(1, 3, 2)) },
			"Sum of [2 3]":                  func(a T) T { return a.Sum(2) },
			"Mean of [2 3]":                 func(a T) T { return a.Mean(-1) },
			"Norm#two axes":                 func(a T) T { return a.Norm(0, 1) },
			"LogSoftmax of []":              func(a T) T { return a.Sum().LogSoftmax(0) },
			"Broadcast of [2 3]":            func(a T) T { return a.Broadcast(2, 2, 3) },
			"Broadcast#negative":            func(a T) T { return a.Sum().Broadcast(-1, -1) },
			"Broadcast#rank":                func(a T) T { return a.Sum().Broadcast(make([]int, 16)...) },
			"BroadcastAlong of [2 3]":       func(a T) T { return a.BroadcastAlong(3, 1) },
			"BroadcastAlong#negative":       func(a T) T { return a.BroadcastAlong(0, least) },
			"Reshape#size":                  func(a T) T { return a.Reshape(4) },
			"Reshape#negative":              func(a T) T { return a.Reshape(-2, -3) },
			"Permute of [2 3]#repeated":     func(a T) T { return a.Permute(0, 0) },
			"Permute of [2 3]#short":        func(a T) T { return a.Permute(0) },
			"Narrow of [2 3]#long":          func(a T) T { return a.Narrow(0, 1, most) },
			"Narrow of [2 3]#late":          func(a T) T { return a.Narrow(1, most, 1) },
			"Narrow of [2 3]#early":         func(a T) T { return a.Narrow(0, least, 1) },
			"Pad of [2 3]#short":            func(a T) T { return a.Pad(1, 1, 3) },
			"Pad of [2 3]#late":             func(a T) T { return a.Pad(1, most, 5) },
			"Unfold of [2 3]#size":          func(a T) T { return a.Unfold(1, most, 1, 1) },
			"Unfold of [2 3]#dilation":      func(a T) T { return a.Unfold(1, 3, 1, most) },
			"Unfold of [2 3]#step":          func(a T) T { return a.Unfold(1, 1, 0, 1) },
			"Fold of [2 3]#axis":            func(a T) T { return a.Fold(1, 1, 1, 4) },
			"Fold of [2 3]#extent":          func(a T) T { return a.Fold(0, 1, 1, 5) },
			"Fold of [2 3]#step":            func(a T) T { return a.Fold(0, most, 1, 4) },
			"Concat#nothing":                func(T) T { return Concat(0) },
			"Concat of [2 3] and [3 2]":     func(a T) T { return Concat(0, a, a.Reshape(3, 2)) },
			"Concat of [2 3] and [3]":       func(a T) T { return Concat(1, a, a.Row(0)) },
			"Gather#scalar":                 func(a T) T { return a.Sum().Gather(nil) },
			"ScatterAdd of [2 3]":           func(a T) T { return a.ScatterAdd([]int{0}, 2) },
			"ScatterAdd#negative":           func(a T) T { return none(a, 0).ScatterAdd(nil, -1) },
			"Patches of [2 3]":              func(a T) T { return a.Patches(1, 1, 1, 0) },
			"Patches of [1 1 2 3]#padding":  func(a T) T { return image(a).Patches(1, 1, 1, most) },
			"Patches of [1 1 2 3]#window":   func(a T) T { return image(a).Patches(5, 1, 1, 1) },
			"Conv2D of [1 1 2 3]#channels":  func(a T) T { return image(a).Conv2D(a.Reshape(1, 2, 1, 3), 1, 0) },
			"Conv2D of [1 1 2 3]#stride":    func(a T) T { return image(a).Conv2D(image(a), -1, 0) },
			"MaxPool of [1 1 2 3]":          func(a T) T { return image(a).MaxPool(3, 1) },
			"BatchNorm of [2 3] and [2 3]":  func(a T) T { y, _, _ := a.BatchNorm(a, a, 1); return y },
			"At":                            func(a T) T { return a.At(1).Tensor() },
			"Dim":                           func(a T) T { return a.Row(a.Dim(2)) },
			"Row":                           func(a T) T { return a.Sum().Row(0) },
			"Scalar":                        func(a T) T { return a.Scalar().Tensor() },
			"TensorOf":                      func(a T) T { return TensorOf(a.Vars(nil), 7) },
			"ConstTensor":                   func(T) T { return ConstTensor(nil, 1) },
			"Data.Tensor":                   func(a T) T { return NewData(floats{1}).Tensor(a, 2) },
		},
		ErrIndex: {
			"At#late":    func(a T) T { return a.At(0, 3).Tensor() },
			"At#early":   func(a T) T { return a.At(1, -1).Tensor() },
			"Row":        func(a T) T { return a.Row(2) },
			"Slice":      func(a T) T { return a.Slice(1, 0) },
			"Gather":     func(a T) T { return a.Gather([]int{0, 2}) },
			"ScatterAdd": func(a T) T { return a.ScatterAdd([]int{0, -1}, 2) },
			"Take":       func(a T) T { return a.Take(a.At(0, 0).AddConst(0.5)).Tensor() },
		},
		ErrTapeFull: {
			"Broadcast#overflow": func(a T) T { return a.Sum().Broadcast(1<<16, 1<<16, 1<<16, 1<<16) },
			"Broadcast#limit":    func(a T) T { return a.Sum().Broadcast(1 << 28) },
			"BroadcastAlong":     func(a T) T { return a.BroadcastAlong(1, most) },
			"Reshape":            func(a T) T { return none(a, 0, most, most) },
			"Pad":                func(a T) T { return a.Pad(0, 0, most) },
			"Fold":               func(a T) T { return a.Fold(0, 1<<27, 1, 1<<28) },
			"ScatterAdd":         func(a T) T { return a.ScatterAdd([]int{0, 1}, most) },
			"Sum":                func(a T) T { return none(a, 0, 1<<30).Sum(0) },
			"Concat":             func(a T) T { e := none(a, 0, 1<<30); return Concat(1, e, e, e, e) },
			"MatMul#overflow":    func(a T) T { return none(a, 1<<20, 0).MatMul(none(a, 0, 1<<20)) },
			"MatMul#limit":       func(a T) T { return none(a, 1<<14, 0).MatMul(none(a, 0, 1<<14)) },
			"Patches":            func(a T) T { return image(a).Patches(1, 1, 1<<20, 1<<13) },
			"Conv2D":             func(a T) T { return image(a).Conv2D(image(a), 1, 1<<23) },
		},
	} {
		for name, f := range cases {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			start, _, _ := strings.Cut(name, "#")
			for _, err := range tensorErrors(t, func(x T) T { return f(x.Reshape(2, 3)) }, Ramp(6, 1, 1), WithMaxBytes(1<<20)) {
				assert.ErrorIs(t, err, kind, name)
				assert.ErrorContains(t, err, "ad: "+start, name)
			}
			runtime.ReadMemStats(&after)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20), name)
		}
	}
	_, err := NewTestTape(t).TensorGradient(make(floats, 2), Tensor.Exp, floats{1, 2})
	assert.ErrorIs(t, err, ErrShape)
}

// The plan is known by then, so it is the tape or trace that must refuse.
func TestTensorLimitHoldsForCachedPlans(t *testing.T) {
	f := func(x Tensor) Tensor { return x.Sum().Broadcast(1 << 15).Sum() }
	assert.Equal(t, floats{1 << 15, 1 << 15}, EagerTensorGradient(t, f, floats{1}))
	for _, err := range tensorErrors(t, f, floats{1}, WithMaxBytes(1<<16)) {
		assert.ErrorIs(t, err, ErrTapeFull)
	}
}

func TestHugeStepsThatAreNeverTaken(t *testing.T) {
	const most = math.MaxInt
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		assert.Equal(t, floats{12, 3, 1, 1, 1}, gradient(t, func(x Tensor) Tensor {
			image := x.Reshape(1, 1, 2, 2)
			return AddAll(x.Unfold(0, 1, most, most).Fold(0, most, most, 3).Sum(), image.MaxPool(1, most).Sum(), image.Patches(2, 2, most, 0).Sum())
		}, floats{1, 2, 3, 4}))
	})
}

func TestMisusedTensors(t *testing.T) {
	makers := map[string]func(x Tensor) Tensor{
		"input":   func(x Tensor) Tensor { return x },
		"result":  func(x Tensor) Tensor { return x.Exp().Slice(1, 2) },
		"empty":   func(x Tensor) Tensor { return x.Slice(2, 2).Exp() },
		"inert":   Tensor.OnesLike,
		"element": func(x Tensor) Tensor { return x.At(1).Tensor().Reshape(1) },
		"data":    func(x Tensor) Tensor { return NewData(floats{1}).Tensor(x) },
	}
	for name, maker := range makers {
		t.Run(name, func(t *testing.T) {
			tape, other := NewTestTape(t), NewTestTape(t)
			y, foreign := maker(tape.Tensor(floats{1, 2})), other.Tensor(floats{1})
			_ = RequirePanicsWith(t, ErrMixedTapes, func() { Concat(0, y, foreign) })
			_ = RequirePanicsWith(t, ErrMixedTapes, func() { foreign.Sum().Add(y) })
			for _, err := range tensorErrors(t, func(x Tensor) Tensor { return Concat(0, x, y).Sum() }, floats{1}) {
				assert.ErrorIs(t, err, ErrMixedTapes)
			}
			refused := func(kind error, y Tensor) {
				_ = RequirePanicsWith(t, kind, func() { y.Neg() })
				_ = RequirePanicsWith(t, kind, func() { y.ZerosLike() })
				_ = RequirePanicsWith(t, kind, func() { y.Gather(nil) })
				_ = RequirePanicsWith(t, kind, func() { NewData(nil).Tensor(y) })
				if y.Len() > 0 {
					_ = RequirePanicsWith(t, kind, func() { y.Values(nil) })
					_ = RequirePanicsWith(t, kind, func() { y.Adjoints(nil) })
					_ = RequirePanicsWith(t, kind, func() { y.At(0).Neg() })
				}
			}
			tape.Reset()
			tape.Tensor(Ramp(100, 0, 1))
			refused(ErrStale, y)
			_ = RequirePanicsWith(t, ErrStale, func() { tape.TensorBackward(y, make(floats, y.Len())) })
			require.NoError(t, tape.Close())
			refused(ErrClosed, y)
			_ = RequirePanicsWith(t, ErrClosed, func() { tape.Tensor(nil) })

			newTensorProgram(t, func(x Tensor) Tensor { y = maker(x); return x.Sum() }, floats{1, 2})
			refused(ErrStale, y)
		})
	}
}

func TestSlicesMayChangeAfterwards(t *testing.T) {
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		assert.Equal(t, floats{210, 100, 10, 30}, gradient(t, func(x Tensor) Tensor {
			values, shape, rows, order, vars := floats{10, 20, 30, 40}, []int{2, 2}, []int{1, 0, 2, 0}, []int{1, 0}, x.Vars(nil)
			c, a := ConstTensor(values, shape...), TensorOf(vars).Gather(rows).Reshape(shape...).Permute(order...)
			y := c.Permute(order...).Mul(a).Sum().Add(x.Row(0).MulConst(40))
			for _, s := range [][]int{shape, rows, order, a.Shape()} {
				s[0], s[1] = math.MaxInt, -1
			}
			clear(values)
			clear(vars)
			clear(c.Values(nil))
			return y
		}, floats{1, 2, 3}))
	})
	tape, values := NewTestTape(t), floats{3}
	x := tape.Tensor(values)
	y := x.Square()
	values[0] = 0
	tape.Backward(y.Scalar())
	assert.Equal(t, floats{6}, x.Adjoints(nil))
}
