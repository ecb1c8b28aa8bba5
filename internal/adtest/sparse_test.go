package adtest_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func sparseHessian(t *testing.T, p *Program, x []float64) *Sparse {
	s := new(Sparse)
	changed, err := p.SparseHessian(s, x)
	require.NoError(t, err)
	require.True(t, changed)
	return s
}

func TestSparseHessianOfRosenbrock(t *testing.T) {
	const n = 1000
	x := Ramp(n, -1, 0.002)
	s := sparseHessian(t, NewTestProgram(t, Rosenbrock, x), x)
	require.Len(t, s.Values, 3*n-2)
	for i := 1; i < n-1; i++ {
		want := floats{-400 * x[i-1], 202 + 1200*x[i]*x[i] - 400*x[i+1], -400 * x[i]}
		RequireClose(t, want, s.Values[s.RowStart[i]:s.RowStart[i+1]], 1e-12)
		require.Equal(t, []int{i - 1, i, i + 1}, s.ColIndex[s.RowStart[i]:s.RowStart[i+1]])
	}
	_ = RequirePanicsWith(t, ErrIndex, func() { s.At(0, n) })
}

func TestSparseHessianWithSharedParameters(t *testing.T) {
	f := func(x []Var) (sum Var) {
		for _, a := range x[2:] {
			sum = sum.Add(a.Sub(x[0]).Mul(x[1].Exp()).Square())
		}
		return sum
	}
	x := Ramp(100, 0.1, 0.01)
	p := NewTestProgram(t, f, x)
	s := sparseHessian(t, p, x)
	require.Len(t, s.Values, 4+5*98)
	requireHessian(t, p, x, denseOf(t, s), 1e-12)
}

func TestPatternCoversEverySide(t *testing.T) {
	double, err := NewOp("double", 1, 1, func(y, jac, x []float64) { y[0], jac[0] = 2*x[0], 2 })
	require.NoError(t, err)
	weight := NewData(floats{0})
	p := newTestVectorProgram(t, func(y, x []Var) {
		y[0] = Where(x[0], x[1], x[2])
		y[1] = x[0].Max(x[3])
		y[2] = x[1].Mul(weight.Vars(x)[0]).Add(x[2].StopGradient())
		y[3], y[4] = double.Call(x[0]), double.Call(x[3])
	}, 5, floats{1, 2, 3, 4})
	var s Sparse
	changed, err := p.SparseJacobian(&s, nil, floats{1, 2, 3, 4})
	require.NoError(t, err)
	require.True(t, changed)
	require.Equal(t, []int{0, 2, 4, 5, 6, 7}, s.RowStart)
	require.Equal(t, []int{1, 2, 0, 3, 1, 0, 3}, s.ColIndex)
	require.Equal(t, floats{1, 0, 0, 1, 0, 2, 2}, s.Values)

	require.NoError(t, weight.Set(floats{5}))
	changed, err = p.SparseJacobian(&s, nil, floats{0, 2, 3, -4})
	require.NoError(t, err)
	require.False(t, changed)
	require.Equal(t, floats{0, 1, 1, 0, 5, 2, 2}, s.Values)
}

func TestSparseCallSaysWhenThePatternChanges(t *testing.T) {
	f := func(y, x []Var) {
		if branching(y, x); x[1].Less(Const(0)) { // another path with the same pattern
			y[0] = y[0].Neg()
		}
	}
	for _, opts := range [][]Option{nil, {WithCheck(1e-9)}} {
		p := newTestVectorProgram(t, f, 2, floats{1, 2, 3}, opts...)
		var s Sparse
		last := 0.0
		for range 10 {
			for _, x := range []floats{{1, 2, 3}, {1, -2, 3}, {-1, -2, 3}, {-1, 2, 3}, {-1, 2, 4}} {
				got := make(floats, 2)
				changed, err := p.SparseJacobian(&s, got, x)
				require.NoError(t, err)
				require.Equal(t, x[0] != last, changed)
				y, jac := tapeJacobian(t, f, 2, x)
				RequireClose(t, slices.Concat(y, jac), slices.Concat(got, denseOf(t, &s)), 1e-14)
				last = x[0]
			}
		}
		require.EqualValues(t, 3, p.Stats().Recompilations)
	}
}

func TestMatricesFromManyGoroutines(t *testing.T) {
	const n = 80
	p := NewTestProgram(t, func(x []Var) Var {
		if x[0].Less(Const(0)) {
			return Sum(x).Square()
		}
		return Rosenbrock(x)
	}, Ramp(n, 1, 0), WithWorkers(2))
	var group sync.WaitGroup
	for i := range 4 {
		group.Add(1)
		go func() {
			defer group.Done()
			var s Sparse
			x, hess := Ramp(n, float64(i%2*2-1), 0), make([]float64, n*n)
			for range 5 {
				_, err := p.SparseHessian(&s, x)
				assert.NoError(t, err)
				assert.NoError(t, p.Hessian(hess, x))
				want := floats{2, -400}[i%2]
				assert.Equal(t, floats{want, want}, floats{s.At(70, 71), hess[70*n+71]})
			}
		}()
	}
	group.Wait()
}
