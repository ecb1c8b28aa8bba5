package adtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// sineWithState keeps its cosines, and so has a first derivative only.
func sineWithState(cells func(in [][]int) int) *ad.TensorOp {
	return ad.NewTensorOp(ad.TensorRule{
		Name:  "sine",
		Shape: func(in [][]int) ([]int, error) { return in[0], nil },
		State: cells,
		Eval: func(out []float64, in [][]float64, _ [][]int) error {
			for i, x := range in[0] {
				out[i], out[len(in[0])+i] = math.Sincos(x)
			}
			return nil
		},
		Reverse: func(adjoints []ad.Tensor, adjoint, _ ad.Tensor, operands []ad.Tensor) {
			adjoints[0] = adjoint.Mul(operands[1].Reshape(adjoint.Shape()...))
		},
	})
}

func TestTensorRuleKeepsState(t *testing.T) {
	sine := sineWithState(func(in [][]int) int { return in[0][0] * in[0][1] })
	f := func(x ad.Tensor) ad.Tensor { return sine.Apply(sine.Apply(x.Reshape(1, 2))).Sum() }
	x, grad := []float64{0.3, 2}, make([]float64, 2)
	want := []float64{math.Cos(math.Sin(0.3)) * math.Cos(0.3), math.Cos(math.Sin(2)) * math.Cos(2)}
	assert.Equal(t, []int{2, 1}, sine.Apply(ad.ConstTensor(x, 2, 1)).Shape())
	assert.InDeltaSlice(t, want, ad.TensorGrad(f, ad.ConstTensor(x)).Values(nil), 1e-15)

	tape := ad.NewTape()
	defer tape.Close()
	_, err := tape.TensorGradient(grad, f, x)
	require.NoError(t, err)
	assert.InDeltaSlice(t, want, grad, 1e-15)
	_, err = tape.TensorGradient(grad, func(x ad.Tensor) ad.Tensor { return ad.TensorGrad(f, x).Sum() }, x)
	require.NoError(t, err)
	assert.True(t, math.IsNaN(grad[0]), "a second derivative through the state is %v", grad[0])

	for _, opts := range [][]ad.Option{nil, {ad.WithInterpreter()}} {
		p, err := ad.CompileTensor(f, []float64{1, 1}, opts...)
		require.NoError(t, err)
		defer p.Close()
		_, err = p.Gradient(grad, x)
		require.NoError(t, err)
		assert.InDeltaSlice(t, want, grad, 1e-15)
		require.NoError(t, p.JacobianVec(grad[:1], x, []float64{0, 1}))
		assert.InDelta(t, want[1], grad[0], 1e-15)
		require.NoError(t, p.HessianVec(grad, x, x))
		assert.True(t, math.IsNaN(grad[0]), "a second derivative through the state is %v", grad[0])
	}
}

func TestTensorRuleWithABadState(t *testing.T) {
	for cells, want := range map[int]error{-1: ad.ErrShape, math.MaxInt: ad.ErrTapeFull} {
		sine := sineWithState(func([][]int) int { return cells })
		_, err := ad.CompileTensor(func(x ad.Tensor) ad.Tensor { return sine.Apply(x) }, []float64{1})
		assert.ErrorIs(t, err, want)
	}
}
