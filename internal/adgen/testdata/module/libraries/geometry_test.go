package libraries

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/ad/ad"
	"user/check"
)

func TestPoseGraph(t *testing.T) {
	const poses, calls = 100, 50
	rng := rand.New(rand.NewPCG(3, 4))
	var g Graph
	for i := range poses {
		for _, step := range []int{1, 7} {
			g.Edges = append(g.Edges, Edge{i, (i + step) % poses, r3.Vec{X: 0.1 * rng.NormFloat64(), Y: 0.1 * rng.NormFloat64()}, quat.Number{Real: 1}})
		}
	}
	// The usual start: every rotation is exactly the identity, which r3 takes as a special case.
	start := make([]float64, 7*poses)
	for i := range poses {
		start[7*i], start[7*i+3] = 0.1*rng.NormFloat64(), 1
	}
	program, err := ad.Compile(g.CostAD, start)
	require.NoError(t, err)
	defer program.Close()
	x, grad := make([]float64, len(start)), make([]float64, len(start))
	for call := range calls {
		for i := range x {
			x[i] = start[i] + 0.02*float64(call)*rng.NormFloat64()
		}
		value, err := program.Gradient(grad, x)
		require.NoError(t, err)
		require.InEpsilon(t, g.Cost(x), value, 1e-12)
		for i := range 14 {
			want := check.Difference(g.Cost, x, i, 1e-5)
			require.True(t, check.Close(want, grad[i], 1e-5), "call %d, derivative %d: %v, not %v", call, i, grad[i], want)
		}
	}
	require.Zero(t, program.Stats().GuardFailures)
	t.Logf("%d edges, %d calls, no guard failures", len(g.Edges), calls)
}

func TestWhereGonumTakesShortcuts(t *testing.T) {
	require.Equal(t, 4, check.Twin(t, check.Pair{Plain: Shortcuts, Twin: ShortcutsAD}, [][]float64{{0, 0, 0, 0}}))
}

func TestLengthsAreSmoothOnTheAxes(t *testing.T) {
	for axis := range 3 {
		x := make([]float64, 4)
		x[axis] = 2
		require.NoError(t, ad.CheckSmooth(LengthsAD, x), "at %v", x)
		require.NoError(t, ad.CheckHessian(LengthsAD, x, 1e-6), "at %v", x)
	}
}
