//go:build !race

package adtest_test

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// residentGrowth returns the most by which f raises the resident memory.
func residentGrowth(t *testing.T, f func()) int64 {
	read := func(field string) (kib int64) {
		status, err := os.ReadFile("/proc/self/status")
		require.NoError(t, err)
		_, rest, _ := strings.Cut(string(status), field)
		_, err = fmt.Sscan(rest, &kib)
		require.NoError(t, err)
		return kib << 10
	}
	debug.FreeOSMemory()
	before := read("VmRSS:")
	f()
	return read("VmHWM:") - before
}

// runaways are steps that a function repeats for ever.
func runaways(t *testing.T) map[string]func(x Tensor, i int) Tensor {
	double, err := NewOp("double", 1, 1, func(y, jac, x []float64) { y[0], jac[0] = 2*x[0], 2 })
	require.NoError(t, err)
	half, err := NewRuleOp("half", 1, 1, func(y, x []float64) { y[0] = x[0] / 2 }, func(jac, _, _ []Var) { jac[0] = Const(0.5) })
	require.NoError(t, err)
	ix, err := NewIndices([]int{0}, 1)
	require.NoError(t, err)
	scalar := func(f func(a Var, i int) Var) func(Tensor, int) Tensor {
		return func(x Tensor, i int) Tensor { return f(x.Scalar(), i).Tensor().Reshape(1) }
	}
	many := make(floats, 1<<12)
	return map[string]func(Tensor, int) Tensor{
		"scalars": scalar(func(a Var, _ int) Var { return a.Sin() }),
		"guards":  scalar(func(a Var, i int) Var { a.Less(Const(float64(i))); return a.Sin() }),
		"Op":      scalar(func(a Var, _ int) Var { return double.Call(a) }),
		"RuleOp":  scalar(func(a Var, _ int) Var { return half.Call(a) }),
		"Grad":    scalar(func(a Var, _ int) Var { return Grad(ofOne(Var.Sin), []Var{a})[0] }),
		"Indices": scalar(func(a Var, _ int) Var { v := []Var{a.Sin()}; ix.Gather(v, v, v); return v[0] }),
		"Checkpoint": scalar(func(a Var, _ int) Var {
			state := append(make([]Var, 200), a)
			Checkpoint(state, func(next, state, _ []Var, _ int) { next[200] = state[200].Sin().AddConst(1).Sin() }, 1, nil, 1<<20)
			return state[200]
		}),
		"tensors":       func(x Tensor, _ int) Tensor { return x.Sin() },
		"large tensors": func(x Tensor, _ int) Tensor { return x.Sum().Broadcast(1<<14).Sin().Slice(0, 1) },
		"views":         func(x Tensor, i int) Tensor { return x.Pad(0, i%9, 9).Reshape(1, 9).Narrow(1, i%9, 1).Row(0) },
		"shapes":        func(x Tensor, i int) Tensor { return x.Reshape(1, 1).Unfold(0, 1, i+1, 1).Reshape(1) },
		"streams":       func(x Tensor, _ int) Tensor { return Over(x).Map(ofOne(Var.Sin)).Collect() },
		"constants":     func(x Tensor, _ int) Tensor { return ConstTensor(many).Slice(0, 1).Add(x) },
		"Data":          func(x Tensor, _ int) Tensor { return NewData(many).Tensor(x).Slice(0, 1).Add(x) },
		"small Data":    func(x Tensor, _ int) Tensor { NewData(nil).Tensor(x); return x },
	}
}

// underLimit runs f in each way, in a process of its own, and requires the
// resident memory to stay under twice the limit and a constant.
func underLimit(t *testing.T, limit int64, f TensorFunc, x floats, check func(*testing.T, error)) {
	nested := func(x Tensor) Tensor { return TensorGrad(f, x).Sum() }
	eager := func(f TensorFunc) error {
		_, err := NewTape(WithMaxBytes(limit)).TensorGradient(make(floats, len(x)), f, x)
		return err
	}
	compile := func(f TensorFunc) error { _, err := CompileTensor(f, x, WithMaxBytes(limit)); return err }
	for name, run := range map[string]func() error{
		"tape":          func() error { return eager(f) },
		"nest in tape":  func() error { return eager(nested) },
		"trace":         func() error { return compile(f) },
		"nest in trace": func() error { return compile(nested) },
	} {
		t.Run(name, func(t *testing.T) {
			if InChild(t) {
				growth := residentGrowth(t, func() { check(t, run()) })
				t.Logf("resident memory grew by %d MiB", growth>>20)
				require.Less(t, growth, 2*limit+64<<20)
			}
		})
	}
}

func TestRunawaysAreRefusedNearTheLimit(t *testing.T) {
	for name, step := range runaways(t) {
		t.Run(name, func(t *testing.T) {
			underLimit(t, 32<<20, func(x Tensor) Tensor {
				for i := 0; ; i++ {
					x = step(x, i)
				}
			}, floats{1}, func(t *testing.T, err error) { require.ErrorIs(t, err, ErrTapeFull) })
		})
	}
}

func TestLargeWorkFitsOrIsRefused(t *testing.T) {
	image := Ramp(1000*1000, 0, 1e-6)
	for name, c := range map[string]struct {
		f TensorFunc
		x floats
	}{
		"MaxPool": {func(x Tensor) Tensor { return x.Reshape(1, 1, 1000, 1000).MaxPool(31, 1).Sum() }, image},
		"Conv2D": {func(x Tensor) Tensor {
			return x.Reshape(1, 1, 1000, 1000).Conv2D(x.Slice(0, 961).Reshape(1, 1, 31, 31), 1, 0).Sum()
		}, image},
		"Permute": {func(x Tensor) Tensor {
			return x.Reshape(2, 5, 2, 5, 2, 5, 2, 5, 2, 5, 2, 5).Permute(11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0).Sin().Sum()
		}, image},
		"irregular":      {func(x Tensor) Tensor { return irregular(30_000)(x.Vars(nil)).Tensor() }, image[:10]},
		"very irregular": {func(x Tensor) Tensor { return irregular(300_000)(x.Vars(nil)).Tensor() }, image[:10]},
	} {
		t.Run(name, func(t *testing.T) {
			underLimit(t, 64<<20, c.f, c.x, func(t *testing.T, err error) {
				if err != nil {
					require.ErrorIs(t, err, ErrTapeFull)
				}
			})
		})
	}
}

func TestWidePoolFits(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a large image")
	}
	x := Ramp(1000*1000, 0, 1)
	value, err := NewTestTape(t, WithMaxBytes(192<<20)).TensorGradient(make(floats, len(x)), func(x Tensor) Tensor {
		return x.Reshape(1, 1, 1000, 1000).MaxPool(31, 1).Mean()
	}, x)
	require.NoError(t, err)
	require.Equal(t, 1001*(30+999)/2.0, value) // each window's maximum is its last pixel
}
