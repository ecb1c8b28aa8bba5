package ad

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A tensorGenerator draws shapes, values and operations, all from one seed.
type tensorGenerator struct{ *rand.Rand }

func newTensorGenerator(seed uint64) tensorGenerator {
	return tensorGenerator{rand.New(rand.NewPCG(seed, 2))}
}

func forEachSeed(t *testing.T, property func(t testingT, seed uint64)) {
	checkProperty(t, func(t *rapid.T) {
		if seed := rapid.Uint64().Draw(t, "seed"); !testing.Short() || seed%8 == 0 {
			property(t, seed)
		}
	})
}

func (g tensorGenerator) extent() int {
	return []int{0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 8, 9, 13}[g.IntN(13)]
}

func (g tensorGenerator) values(n int) floats {
	x := make(floats, n)
	for i := range x {
		x[i] = 2*g.Float64() - 1
	}
	return x
}

func (g tensorGenerator) constant(shape ...int) Tensor {
	n := 1
	for _, d := range shape {
		n *= d
	}
	return ConstTensor(g.values(n)).Reshape(shape...)
}

// indices returns n indices below bound: scattered, or in runs.
func (g tensorGenerator) indices(n, bound int) []int {
	indices, kind := make([]int, n), g.IntN(3)
	for i := range indices {
		indices[i] = []int{g.IntN(bound), i % bound, i * bound / n}[kind]
	}
	return indices
}

// linear applies a random linear operation.
func (g tensorGenerator) linear(x Tensor) Tensor {
	if x.Rank() == 0 {
		return x.Broadcast(g.extent(), g.extent())
	}
	shape, axis := x.Shape(), g.IntN(x.Rank())
	n, last, lead := shape[axis], shape[x.Rank()-1], shape[:max(x.Rank()-2, 0)]
	start, step, dilation := g.IntN(n+1), 1+g.IntN(3), 1+g.IntN(2)
	for {
		switch kind := g.IntN(17); {
		case kind == 0:
			return x.Sum(axis)
		case kind == 1 && n > 0:
			return x.Mean(axis)
		case kind == 2:
			return x.BroadcastAlong(g.IntN(x.Rank()+1), g.IntN(4))
		case kind == 3:
			return x.Permute(g.Perm(x.Rank())...)
		case kind == 4:
			return x.Narrow(axis, start, g.IntN(n-start+1))
		case kind == 5:
			return x.Pad(axis, start, start+n+g.IntN(3))
		case kind == 6 && n > 0:
			return x.Unfold(axis, 1+g.IntN(min((n-1)/dilation+1, 4)), step, dilation)
		case kind == 7 && axis+1 < x.Rank() && x.Len() > 0:
			return x.Fold(axis, step, dilation, (n-1)*step+(shape[axis+1]-1)*dilation+1+g.IntN(step))
		case kind == 8 && shape[0] > 0:
			return x.Gather(g.indices(3*g.extent(), shape[0]))
		case kind == 9:
			rows := 1 + g.extent()
			return x.ScatterAdd(g.indices(shape[0], rows), rows)
		case kind == 10:
			return Concat(axis, slices.Repeat([]Tensor{x.Narrow(axis, 0, min(start, 2)), x}, []int{1, 1, 9}[g.IntN(3)])...)
		case kind == 11:
			return AddAll(slices.Repeat([]Tensor{x.Mul(g.constant(shape...)), x.Sum().MulConst(0.1)}, []int{1, 9}[g.IntN(2)])...)
		case kind == 12 && x.Rank() == 1:
			return g.constant(g.extent(), n).MatVec(x).Add(x.Dot(g.constant(n)))
		case kind == 13 && x.Rank() == 2:
			return x.MatVec(g.constant(last))
		case kind == 14 && x.Rank() > 1:
			return x.MatMul(g.constant(append(lead, last, g.extent())...))
		case kind == 15 && x.Rank() > 1:
			return g.constant(append(slices.Clone(lead), g.extent(), shape[len(lead)])...).MatMul(x)
		case kind == 16 && x.Rank() == 3 && x.Len() > 0:
			x = x.Reshape(1, shape[0], shape[1], shape[2])
			if g.IntN(2) == 0 {
				return x.Conv2D(g.constant(3, shape[0], 2, 3), step, 1)
			}
			return g.constant(2, shape[0], shape[1]+2, shape[2]+1).Conv2D(x, step, 0).Patches(1, 2, step, 1)
		}
	}
}

// requireEveryTensorMode checks the value and the gradient on a tape and on each back end.
func requireEveryTensorMode(t testingT, f TensorFunc, x floats, check func(got floats)) {
	check(eagerTensorGradient(t, f, x))
	for _, opts := range backends {
		check(programGradient(t, newTensorProgram(t, f, ramp(len(x), 0.4, 0.01), opts...), x))
	}
}

// For a linear operation Jv is its value at v, so ⟨Jv, w⟩ must equal ⟨v, Jᵀw⟩.
func TestLinearOperationsAreTransposed(t *testing.T) {
	forEachSeed(t, func(t testingT, seed uint64) {
		g := newTensorGenerator(^seed)
		v := g.constant([]int{g.extent(), 1 + g.extent(), 1 + g.extent()}[g.IntN(3):]...)
		f := func(x Tensor) Tensor {
			g := newTensorGenerator(seed)
			y := g.linear(x.Reshape(v.Shape()...))
			if g.IntN(2) == 0 {
				y = g.linear(y)
			}
			return y.Mul(g.constant(y.Shape()...)).Sum()
		}
		want := f(v).Values(nil)
		requireEveryTensorMode(t, f, v.Values(nil), func(got floats) {
			requireClose(t, want, got[:1], 1e-10)
			requireClose(t, want, ConstTensor(got[1:]).Dot(v.Reshape(v.Len())).Values(nil), 1e-10)
		})
	})
}

// composedWindows returns the windows of images as [N C OH height OW width].
func composedWindows(x Tensor, height, width, stride, padding int) Tensor {
	x = x.Pad(2, padding, x.Dim(2)+2*padding).Pad(3, padding, x.Dim(3)+2*padding)
	return x.Unfold(3, width, stride, 1).Unfold(2, height, stride, 1)
}

func composedPatches(x Tensor, height, width, stride, padding int) Tensor {
	w := composedWindows(x, height, width, stride, padding)
	return w.Permute(0, 1, 3, 5, 2, 4).Reshape(w.Dim(0), w.Dim(1)*height*width, w.Dim(2)*w.Dim(4))
}

func TestLayersMatchTheirCompositions(t *testing.T) {
	forEachSeed(t, func(t testingT, seed uint64) {
		g := newTensorGenerator(seed)
		n, c, filters, kh, kw, stride, padding := 1+g.IntN(3), 1+g.IntN(3), 1+g.IntN(5), 1+g.IntN(3), 1+g.IntN(3), 1+g.IntN(3), g.IntN(3)
		var params Params
		images, kernels := params.Add("images", n, c, kh+g.IntN(6), 3+g.IntN(7)), params.Add("kernels", filters, c, kh, kw)
		columns := 1 + g.extent()
		batch, scale, shift := params.Add("batch", 2+g.extent(), columns), params.Add("scale", columns), params.Add("shift", columns)
		layers := []struct {
			fused, composed TensorFunc
			tol             float64
		}{{
			func(x Tensor) Tensor { return images.In(x).Patches(kh, kw, stride, padding) },
			func(x Tensor) Tensor { return composedPatches(images.In(x), kh, kw, stride, padding) }, 0,
		}, {
			func(x Tensor) Tensor { return images.In(x).MaxPool(kh, stride) },
			func(x Tensor) Tensor { return composedWindows(images.In(x), kh, kh, stride, 0).Greatest(5).Greatest(3) }, 0,
		}, {
			func(x Tensor) Tensor { return images.In(x).Conv2D(kernels.In(x), stride, padding) },
			func(x Tensor) Tensor {
				w := composedWindows(images.In(x), kh, kw, stride, padding)
				y := kernels.In(x).Reshape(filters, c*kh*kw).BroadcastAlong(0, n).MatMul(composedPatches(images.In(x), kh, kw, stride, padding))
				return y.Reshape(n, filters, w.Dim(2), w.Dim(4))
			}, 1e-12,
		}, {
			func(x Tensor) Tensor {
				y, mean, variance := batch.In(x).BatchNorm(scale.In(x), shift.In(x), 0.01)
				return Concat(0, y, mean.Reshape(1, columns), variance.Reshape(1, columns))
			},
			func(x Tensor) Tensor {
				a := batch.In(x)
				wide := func(row Tensor) Tensor { return row.BroadcastAlong(0, a.Dim(0)) }
				centred := a.Sub(wide(a.Mean(0)))
				variance := centred.Square().Mean(0)
				y := centred.Div(wide(variance.AddConst(0.01).Sqrt())).MulAdd(wide(scale.In(x)), wide(shift.In(x)))
				return Concat(0, y, a.Mean(0).Reshape(1, columns), variance.Reshape(1, columns))
			}, 1e-10,
		}}
		layer, x := layers[g.IntN(len(layers))], ConstTensor(g.values(params.Len()))
		want, got := layer.composed(x), layer.fused(x)
		require.Equal(t, want.Shape(), got.Shape())
		requireClose(t, want.Values(nil), got.Values(nil), layer.tol)

		// Small whole numbers make ties, and sums that are exact in any order.
		whole := func(n int) floats {
			values := g.values(n)
			for i, v := range values {
				values[i] = math.Round(4 * v)
			}
			return values
		}
		at, weights := whole(x.Len()), ConstTensor(whole(want.Len()), want.Shape()...)
		weighted := func(f TensorFunc) TensorFunc { return func(x Tensor) Tensor { return f(x).Mul(weights).Sum() } }
		gradient := eagerTensorGradient(t, weighted(layer.composed), at)
		requireEveryTensorMode(t, weighted(layer.fused), at, func(got floats) { requireClose(t, gradient, got, layer.tol) })
	})
}

// randomTensorFunc mixes tensors, scalars, views, constants and replaceable data.
func randomTensorFunc(seed uint64, data *Data, indices *Indices, op *TensorOp) TensorFunc {
	return func(x Tensor) Tensor {
		g := newTensorGenerator(seed)
		pool := []Tensor{x, x, data.Tensor(x), g.constant(9)}
		// pick returns a run of an earlier tensor, repeated if it is too short.
		pick := func(n int) Tensor {
			a := pool[len(pool)-1-min(g.IntN(len(pool)), g.IntN(len(pool)))]
			if a = a.Reshape(a.Len()); a.Len() < n {
				return a.Gather(g.indices(n, a.Len()))
			}
			from := g.IntN(a.Len() - n + 1)
			return a.Slice(from, from+n)
		}
		for range 2 + g.IntN(9) {
			rows, columns := 1+g.extent(), 1+g.extent()
			a, b := pick(rows*columns).Reshape(rows, columns), pick(rows*columns).Reshape(rows, columns)
			s, axis := pick(1).Scalar(), g.IntN(2)
			steps := []func() Tensor{
				func() Tensor { return a.Mul(b).Sin() },
				func() Tensor { return a.Sub(s.Cos().Tensor()).Div(b.Square().AddConst(1.5)) },
				func() Tensor { return a.Step(Const(0.123).Tensor()).Where(b.Sigmoid(), s.Tensor()) },
				func() Tensor { return a.Max(b.Cos().MulConst(0.731)).Add(a.StopGradient().Mul(b.OnesLike())) },
				func() Tensor { return g.linear(a) },
				func() Tensor { return g.linear(g.linear(a)).Tanh() },
				func() Tensor { return a.MatMul(b.Reshape(columns, rows)).Tanh() },
				func() Tensor { return a.MatVec(b.Row(0)).Atan() },
				func() Tensor { return a.LogSoftmax(axis).Exp().Add(b.LogSumExp().MulConst(0.1)) },
				func() Tensor { return a.AddConst(0.321).Norm(axis).Log1p() },
				func() Tensor { return a.Add(g.constant(rows, columns)).Greatest(axis) },
				func() Tensor { y, _, v := a.BatchNorm(b.Row(0), a.Row(0), 0.5); return y.MatVec(v).Tanh() },
				func() Tensor { return op.Apply(a.Sin()) },
				func() Tensor { return indices.TensorGather(pick(indices.bound*rows).Reshape(indices.bound, rows), x) },
				func() Tensor { return s.Mul(b.At(0, 0)).Sin().Tensor() },
				func() Tensor {
					vars := append(a.Row(0).Vars(nil), Const(0.5), s, data.Vars([]Var{x.At(0)})[axis])
					for i := 1; i < len(vars); i += 1 + axis {
						vars[i] = vars[i].Add(vars[i-1].MulConst(0.5)).Sin()
					}
					return TensorOf(vars)
				},
				func() Tensor { return TensorOf(a.Vars(nil)) },
			}
			if y := steps[g.IntN(len(steps))](); y.Len() > 0 {
				pool = append(pool, y)
			}
		}
		y := pick(3).Norm().Scalar()
		for _, a := range pool[len(pool)-2:] {
			y = y.Add(a.Mul(g.constant(a.Shape()...)).Sum().Scalar())
		}
		return y.Tensor()
	}
}

func checkRandomTensorProgram(t testingT, seed uint64) {
	g := newTensorGenerator(^seed)
	n, data := 1+g.IntN(150), NewData(g.values(40))
	indices, err := NewIndices(g.indices(11, 5), 5)
	require.NoError(t, err)
	f := randomTensorFunc(seed, data, indices, cubeOp(nil))
	var programs []*Program
	for _, opts := range backends {
		programs = append(programs, newTensorProgram(t, f, g.values(n), opts...))
	}
	for range 2 {
		x := g.values(n)
		want := eagerTensorGradient(t, f, x)
		requireClose(t, want[1:], TensorGrad(f, newTestTape(t).Tensor(x)).Values(nil), 1e-9)
		for _, p := range programs {
			requireClose(t, want, programGradient(t, p, x), 1e-9)
			value, err := p.Value(x)
			require.NoError(t, err)
			requireClose(t, want[:1], floats{value}, 1e-9)
			require.Zero(t, p.Stats().Fallbacks)
		}
		require.NoError(t, data.Set(g.values(40)))
		require.NoError(t, indices.Set(g.indices(11, 5)))
	}
}

func TestRandomTensorPrograms(t *testing.T) { forEachSeed(t, checkRandomTensorProgram) }

func FuzzCompileTensor(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) { checkRandomTensorProgram(t, seed) })
}
