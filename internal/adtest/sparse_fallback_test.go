package adtest_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// robustly applies a loss that takes a branch for each result of f.
func robustly(f VectorFunc) VectorFunc {
	return func(y, x []Var) {
		f(y, x)
		for k, r := range y {
			if Const(0.5).Less(r.Abs()) {
				y[k] = r.Abs().AddConst(-0.25).Sqrt()
			}
		}
	}
}

func TestSparseCallsKeepToTheBudget(t *testing.T) {
	const points, calls = 10, 8
	pairs := Clique(points)
	for name, c := range map[string]struct {
		f      VectorFunc
		traced bool // the pattern takes a trace
	}{
		"scalars": {f: robustly(Springs(pairs))},
		"maxima": {f: robustly(func(y, x []Var) {
			for k, pair := range pairs {
				y[k] = Where(x[pair[0]].Step(Const(2)), x[10+pair[1]].Max(x[20+pair[0]]).Sin(), Const(0))
			}
		})},
		"zero factors": {f: robustly(func(y, x []Var) {
			for k, pair := range pairs {
				ramp := x[pair[0]].Dim(Const(2))
				y[k] = ramp.Mul(x[10+pair[1]]).Square().Div(x[20+pair[0]]).Mul(x[20+pair[1]].Pow(ramp))
			}
		})},
		"tensors": {traced: true, f: robustly(func(y, x []Var) { Springs(pairs)(y, TensorOf(x).Log().Vars(nil)) })},
		"lookup": {traced: true, f: robustly(func(y, x []Var) {
			Springs(pairs)(y, x)
			y[0] = TensorOf(x[:5]).Take(x[0].Floor()).Square()
		})},
	} {
		t.Run(name, func(t *testing.T) {
			x, w, runs := scattered(3*points), Ramp(len(pairs), 0, 0.1), 0
			p := newTestVectorProgram(t, func(y, x []Var) { runs++; c.f(y, x) }, len(pairs), x)
			var jac, hess Sparse
			r, y, dense := rand.New(rand.NewPCG(1, 2)), make(floats, len(pairs)), make(floats, len(x)*len(x))
			call := func(first bool) {
				changed, err := p.SparseJacobian(&jac, y, x)
				require.NoError(t, err)
				require.Equal(t, first, changed)
				values, want := tapeJacobian(t, c.f, len(y), x)
				RequireClose(t, slices.Concat(values, want), slices.Concat(y, denseOf(t, &jac)), 1e-12)
			}
			move := func() {
				for i := range x {
					x[i] = 1 + 2*r.Float64()
				}
			}
			call(true)
			for i := range calls {
				move()
				call(false)
				move()
				changed, err := p.SparseWeightedHessian(&hess, x, w)
				require.NoError(t, err)
				require.Equal(t, i == 0, changed)
				require.NoError(t, newTestVectorProgram(t, c.f, len(y), x).WeightedHessian(dense, x, w))
				RequireClose(t, dense, denseOf(t, &hess), 1e-10)
			}
			require.Zero(t, p.Stats().Recompilations)
			require.EqualValues(t, 2*calls, p.Stats().Fallbacks)
			if !c.traced {
				require.Less(t, runs, 2*calls+10, "the function should run about once for each call")
				require.Zero(t, testing.AllocsPerRun(5, func() { move(); _, _ = p.SparseJacobian(&jac, y, x) }))
			}

			for range calls { // paths that recur are compiled, but not without limit
				move()
				for range 3 {
					call(false)
				}
			}
			require.EqualValues(t, 4, p.Stats().Recompilations)
		})
	}
}

func TestPatternFollowsPathsThatNeverRecur(t *testing.T) {
	pairs := Clique(12)
	near := func(y, x []Var) {
		for k, pair := range pairs {
			if gap := x[pair[0]].Sub(x[pair[1]]); gap.Abs().Less(Const(0.3)) {
				y[k] = gap.Square()
			}
		}
	}
	x, r := scattered(12), rand.New(rand.NewPCG(3, 4))
	p := newTestVectorProgram(t, near, len(pairs), x)
	var got Sparse
	for range 10 {
		for i := range x {
			x[i] = r.Float64()
		}
		changed, err := p.SparseJacobian(&got, nil, x)
		require.NoError(t, err)
		require.True(t, changed)
		var want Sparse
		_, err = newTestVectorProgram(t, near, len(pairs), x).SparseJacobian(&want, nil, x)
		require.NoError(t, err)
		require.Equal(t, [][]int{want.RowStart, want.ColIndex}, [][]int{got.RowStart, got.ColIndex})
		RequireClose(t, want.Values, got.Values, 1e-14)
	}
	require.Zero(t, p.Stats().Recompilations)
}

// A tape takes one side of a Branch, and cannot see it at all inside the nest of a Hessian.
func TestPatternOnTheTapeHasBothSidesOfABranch(t *testing.T) {
	f := func(x []Var) Var {
		x[3].Value()
		return Branch(func() Var {
			if x[0].Less(Const(0)) {
				return x[0].Mul(x[1])
			}
			return x[0].Mul(x[2])
		})
	}
	p := NewTestProgram(t, f, floats{1, 1, 1, 0})
	s := sparseHessian(t, p, floats{-1, 1, 1, 1})
	require.EqualValues(t, 1, p.Stats().Fallbacks)
	require.Equal(t, []int{1, 2, 0, 0}, s.ColIndex)
	require.Equal(t, floats{1, 0, 1, 0}, s.Values)

	p = NewTestProgram(t, f, floats{1, 1, 1, 0}, WithPreparedOnly())
	require.NoError(t, p.Prepare(floats{1, 1, 1, 0}, ForSparseHessian))
	require.Equal(t, []int{1, 0}, sparseHessian(t, p, floats{-1, 1, 1, 1}).ColIndex, "without a trace, the side that was taken")
}

func TestSparseFallbackOfAFullRowAndColumn(t *testing.T) {
	const n = 150
	runs := 0
	f := func(y, x []Var) {
		runs++
		x[n].Value()
		terms := TensorOf(x[:n]).Mul(x[n].Tensor()).Sin()
		Concat(0, terms, terms.Square().Sum().Reshape(1)).Vars(y[:0])
	}
	p, x := newTestVectorProgram(t, f, n+1, Ramp(n+1, 0, 1)), scattered(n+1)
	var s Sparse
	_, err := p.SparseJacobian(&s, nil, x)
	require.NoError(t, err)
	require.Less(t, runs, 12)
	_, want := tapeJacobian(t, f, n+1, x)
	RequireClose(t, want, denseOf(t, &s), 1e-12)
}

func TestSparseFallbackOfALongRecurrence(t *testing.T) {
	decay := func(y, x []Var) {
		state := x[0]
		if x[1].Less(Const(0)) {
			state = state.Neg()
		}
		for k := range y {
			state = state.Mul(x[1]).Sin()
			y[k] = state
		}
	}
	const steps = 600 // too many to sweep one by one
	p, x := newTestVectorProgram(t, decay, steps, floats{1, 1}), floats{1, -1}
	var s Sparse
	_, err := p.SparseJacobian(&s, nil, x)
	require.NoError(t, err)
	_, want := tapeJacobian(t, decay, steps, x)
	RequireClose(t, want, denseOf(t, &s), 1e-11)
	require.EqualValues(t, 1, p.Stats().Fallbacks)
}
