package adtest_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// A tensorGenerator draws extents and values, all from one seed.
type tensorGenerator struct{ *rand.Rand }

func newTensorGenerator(seed uint64) tensorGenerator {
	return tensorGenerator{rand.New(rand.NewPCG(seed, 2))}
}

func forEachSeed(t *testing.T, property func(t TestingT, seed uint64)) {
	CheckProperty(t, func(t *rapid.T) {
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

// requireEveryTensorMode checks the value and the gradient on a tape and on each back end.
func requireEveryTensorMode(t TestingT, f TensorFunc, x floats, check func(got floats)) {
	check(EagerTensorGradient(t, f, x))
	for _, opts := range Backends {
		check(ProgramGradient(t, newTensorProgram(t, f, Ramp(len(x), 0.4, 0.01), opts...), x))
	}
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
	forEachSeed(t, func(t TestingT, seed uint64) {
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
		RequireClose(t, want.Values(nil), got.Values(nil), layer.tol)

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
		gradient := EagerTensorGradient(t, weighted(layer.composed), at)
		requireEveryTensorMode(t, weighted(layer.fused), at, func(got floats) { RequireClose(t, gradient, got, layer.tol) })
	})
}
