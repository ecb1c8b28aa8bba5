package adtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// requireWeightedHessian checks the dense and the sparse call, and returns whether the pattern changed.
func requireWeightedHessian(t *testing.T, p *Program, s *Sparse, x, w, want floats) bool {
	t.Helper()
	dense := make(floats, len(want))
	require.NoError(t, p.WeightedHessian(dense, x, w))
	RequireClose(t, want, dense, 1e-13)
	changed, err := p.SparseWeightedHessian(s, x, w)
	require.NoError(t, err)
	RequireClose(t, want, denseOf(t, s), 1e-13)
	return changed
}

func TestWeightedHessian(t *testing.T) {
	f := func(y, x []Var) {
		y[0], y[1], y[2] = x[0].Square().Mul(x[1]), x[2].Sqrt(), x[0].Add(x[2])
		if x[0].Less(Const(0)) {
			y[0] = y[0].Neg()
		}
	}
	for _, opts := range [][]Option{nil, {WithInterpreter()}, {WithCheck(1e-12)}} {
		p := newTestVectorProgram(t, f, 3, floats{1, 2, 4}, opts...)
		var s Sparse
		require.True(t, requireWeightedHessian(t, p, &s, floats{1, 2, 4}, floats{3, 32, 5}, floats{12, 6, 0, 6, 0, 0, 0, 0, -1}))
		require.Equal(t, []int{0, 1, 0, 2}, s.ColIndex)
		for range 3 { // on the tape, and then compiled
			// A zero weight hides a result that has no derivative, and changes no pattern.
			require.False(t, requireWeightedHessian(t, p, &s, floats{-1, 2, 0}, floats{1, 0, 5}, floats{-4, 2, 0, 2, 0, 0, 0, 0, 0}))
			require.False(t, requireWeightedHessian(t, p, &s, floats{1, 2, -1}, floats{0, 0, 0}, make(floats, 9)))
		}
	}
}

func TestWeightedHessianOfAControlProblem(t *testing.T) {
	const steps = 40
	x, w := scattered(3*steps+4), Ramp(2*steps+1, -1, 0.03)
	want := make(floats, len(x)*len(x))
	require.NoError(t, NewTestProgram(t, func(x []Var) Var {
		y := make([]Var, len(w))
		Control(y, x)
		return Dot(y, ConstTensor(w).Vars(nil))
	}, x).Hessian(want, x))
	p, s := newTestVectorProgram(t, Control, len(w), x), new(Sparse)
	requireWeightedHessian(t, p, s, x, w, want)
	require.Len(t, s.Values, 8*steps)
	require.Zero(t, testing.AllocsPerRun(5, func() { _, _ = p.SparseWeightedHessian(s, x, w) }))
}

func TestWeightedHessianRefusesBadArguments(t *testing.T) {
	x, hess := floats{1, 2, 3}, Ramp(9, math.Pi, 0)
	p := newTestVectorProgram(t, branching, 2, x)
	require.ErrorContains(t, p.WeightedHessian(hess, x, floats{1}), "w has length 1")
	require.ErrorIs(t, p.WeightedHessian(hess[1:], x, floats{1, 2}), ErrShape)
	require.ErrorIs(t, p.WeightedHessian(hess, x[1:], floats{1, 2}), ErrShape)
	require.Equal(t, Ramp(9, math.Pi, 0), hess)
	_, err := p.SparseWeightedHessian(new(Sparse), x, nil)
	require.ErrorIs(t, err, ErrShape)
	_, err = p.SparseWeightedHessian(nil, x, floats{1, 2})
	require.ErrorIs(t, err, ErrShape)

	none := newTestVectorProgram(t, func(_, _ []Var) {}, 0, x)
	requireWeightedHessian(t, none, new(Sparse), x, nil, make(floats, 9))
}
