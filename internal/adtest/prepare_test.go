package adtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func TestOnlyPreparedCallsAreAnswered(t *testing.T) {
	x, one, two, four, sparse := floats{1, 2}, floats{1}, make([]float64, 2), make([]float64, 4), new(Sparse)
	p := NewTestProgram(t, Rosenbrock, x, WithPreparedOnly())
	ProgramGradient(t, p, x)
	for call, try := range map[Call]func() error{
		ForValues:                func() error { _, err := p.Value(x); return err },
		ForJacobianVec:           func() error { return p.JacobianVec(one, x, x) },
		ForTransposeVec:          func() error { return p.TransposeVec(two, x, one) },
		ForJacobian:              func() error { return p.Jacobian(two, nil, x) },
		ForSparseJacobian:        func() error { _, err := p.SparseJacobian(sparse, nil, x); return err },
		ForHessianVec:            func() error { return p.HessianVec(two, x, x) },
		ForHessian:               func() error { return p.Hessian(four, x) },
		ForSparseHessian:         func() error { _, err := p.SparseHessian(sparse, x); return err },
		ForWeightedHessian:       func() error { return p.WeightedHessian(four, x, one) },
		ForSparseWeightedHessian: func() error { _, err := p.SparseWeightedHessian(sparse, x, one); return err },
		ForBatchValues:           func() error { return p.BatchValues(one, x) },
		ForGradients:             func() error { return p.Gradients(one, two, x) },
		ForJacobians:             func() error { return p.Jacobians(two, nil, x) },
	} {
		require.ErrorIs(t, try(), ErrNotPrepared, call)
		require.NoError(t, p.Prepare(x, call))
		require.NoError(t, try(), call)
		assert.Zero(t, testing.AllocsPerRun(3, func() { _ = try() }), call)
	}
	assert.Zero(t, p.Stats().Fallbacks)
	require.ErrorContains(t, p.Prepare(x, "Listing"), `"Listing" is not a call`)
	require.ErrorIs(t, p.Prepare(one), ErrShape)
}

// unusedLength is one for which no tensor operation has been compiled, even if the tests are repeated.
var unusedLength = 7321

func TestPreparedOnlyCompilesNoPath(t *testing.T) {
	unusedLength++
	f := func(x []Var) Var {
		v := TensorOf(x).Cos().Sum().Scalar()
		if x[0].Less(Const(0)) {
			return v.Mul(x[1])
		} else if x[1].Less(Const(0)) {
			return ConstTensor(Ramp(unusedLength, 0, 1e-4)).Mul(v.Tensor()).Sum().Scalar()
		}
		return v
	}
	p := NewTestProgram(t, f, floats{1, 1}, WithPreparedOnly())
	for range 5 {
		RequireClose(t, EagerGradient(t, f, floats{-1, 2}), ProgramGradient(t, p, floats{-1, 2}), 1e-14)
	}
	assert.Zero(t, p.Stats().Recompilations)
	_, err := p.Gradient(make([]float64, 2), floats{1, -1})
	require.ErrorIs(t, err, ErrNotPrepared)

	for range 2 {
		require.NoError(t, p.Prepare(floats{1, -1}))
	}
	RequireClose(t, EagerGradient(t, f, floats{2, -3}), ProgramGradient(t, p, floats{2, -3}), 1e-12)
	stats := p.Stats()
	assert.Equal(t, [2]int64{1, 5}, [2]int64{stats.Recompilations, stats.Fallbacks})
}

func TestPreparedPathsNeverFallBack(t *testing.T) {
	f := func(x []Var) Var { return x[1].Square().MulConst(x[0].Value()) } // a path for each x[0]
	p := NewTestProgram(t, f, floats{0, 1}, WithPreparedOnly())
	call := func(path float64) {
		require.Equal(t, floats{9 * path, 0, 6 * path}, ProgramGradient(t, p, floats{path, 3}))
	}
	for path := range 4 {
		require.NoError(t, p.Prepare(floats{float64(path), 1}))
	}
	for i := range 80 {
		call(float64(i / 20))
	}
	assert.Zero(t, p.Stats().Fallbacks, "staying on one path")
	for range 20 {
		call(7)
	}
	for i := range 80 {
		call(float64(i % 4))
	}
	assert.EqualValues(t, 20, p.Stats().Fallbacks, "after calls on a path that is not prepared")
}
