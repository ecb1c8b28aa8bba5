package adtest_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// requireSparseMatrices compares the sparse Jacobian of f with the tape's, and likewise a
// product with its weighted Hessian. It returns how the two were done.
func requireSparseMatrices(t *testing.T, f VectorFunc, m int, x floats) (jacobian, hessian SparseStats) {
	t.Helper()
	p, w, v := newTestVectorProgram(t, f, m, x), scattered(m), scattered(len(x))
	var s Sparse
	_, err := p.SparseWeightedHessian(&s, x, w)
	require.NoError(t, err)
	got := make(floats, len(x))
	for k, entry := range denseOf(t, &s) {
		got[k/len(x)] += entry * v[k%len(x)]
	}
	weighted := func(x []Var) Var {
		y := make([]Var, m)
		f(y, x)
		return DotConst(y, w)
	}
	RequireClose(t, EagerGradient(t, func(x []Var) Var { return DotConst(Grad(weighted, x), v) }, x)[1:], got, 1e-10)
	return requireSparseJacobian(t, f, m, x), p.Stats().Sparse[0]
}

func TestPositionsThatNoInputAffectsKeepAPatternSparse(t *testing.T) {
	const n = 130 // a map of loops runs in tiles of 64
	link := func(v Tensor, i Var) Var { return v.Take(i).Mul(v.Take(i.AddConst(1))).Sin() }
	for name, f := range map[string]func(v Tensor) Tensor{
		"Range": func(v Tensor) Tensor { return Range(n).Map(func(i []Var) Var { return link(v, i[0]) }).Collect() },
		"constants": func(v Tensor) Tensor {
			return Over(ConstTensor(Ramp(n, n-1, -1))).Map(func(i []Var) Var { return link(v, i[0]) }).Collect()
		},
		"step": func(v Tensor) Tensor {
			return Iterate(nil, n, 1, nil, func(_, row, _ []Var, i Var) { row[0] = link(v, i) })
		},
		"before a While": func(v Tensor) Tensor {
			return Range(n).Map(func(i []Var) Var { return heron(link(v, i[0]).AddConst(3), 100) }).Collect()
		},
		"counter": func(v Tensor) Tensor {
			return Iterate([]Var{{}}, n, 1, nil, func(next, row, s []Var, _ Var) {
				next[0], row[0] = s[0].AddConst(7).ModConst(n), link(v, s[0])
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			jacobian, hessian := requireSparseMatrices(t, func(y, x []Var) { f(TensorOf(x)).Vars(y[:0]) }, n, scattered(n+1))
			require.Equal(t, [2]int{2 * n, 3*n + 1}, [2]int{jacobian.Entries, hessian.Entries})
		})
	}
}

// Machine code may round a position otherwise than Go does, and data may change.
func TestOtherPositionsMayBeAnywhere(t *testing.T) {
	const n = 10
	offset := NewData(floats{0})
	for name, position := range map[string]func(i Var, x []Var) Var{
		"rounded": func(i Var, _ []Var) Var { return i.MulConst(0.1).MulConst(10).Floor() },
		"data":    func(i Var, x []Var) Var { return i.Add(offset.Vars(x)[0]) },
	} {
		stats := requireSparseJacobian(t, func(y, x []Var) {
			v := TensorOf(x)
			offset.Vars(x)
			Range(n).Map(func(i []Var) Var { return v.Take(position(i[0], x)) }).Collect().Vars(y[:0])
		}, n, scattered(n))
		require.Equal(t, n*n, stats.Entries, name)
	}
}

func TestFullRowAndColumnInOneLoop(t *testing.T) {
	const n = 60
	jacobian, _ := requireSparseMatrices(t, func(y, x []Var) {
		v, cost := TensorOf(x), []Var{{}}
		Iterate(cost, n, 1, nil, func(next, row, s []Var, i Var) {
			row[0] = v.Take(i.AddConst(1)).Sub(v.Take(i).Sin().Mul(x[n+1]))
			next[0] = s[0].MulConst(0.9).Add(v.Take(i).Square())
		}).Vars(y[:0])
		y[n] = cost[0]
	}, n+1, scattered(n+2))
	require.Equal(t, SparseStats{Call: "SparseJacobian", Entries: 4 * n, Method: "colouring", Products: 3}, jacobian)
}

func TestTheLimitOfAWhileDoesNotFillAPattern(t *testing.T) {
	const n = 130 // two tiles and a rest
	p := newTestVectorProgram(t, func(y, x []Var) {
		Over(TensorOf(x)).Map(func(a []Var) Var {
			root := heron(a[0], 5000)
			return root.Add(a[0].Div(root)).Log() // one more step, as derivatives converge later
		}).Collect().Vars(y[:0])
	}, n, scattered(n))
	var jac, hess Sparse
	x, want := scattered(n), make(floats, 2*n)
	_, err := p.SparseJacobian(&jac, nil, x)
	require.NoError(t, err)
	_, err = p.SparseWeightedHessian(&hess, x, Ramp(n, 1, 0))
	require.NoError(t, err)
	for i, a := range x {
		want[i], want[n+i] = 0.5/a, -0.5/(a*a)
	}
	RequireClose(t, want, append(jac.Values, hess.Values...), 1e-9)
}

// What the first input reaches moves on by one cell in each step.
func TestLongLoopsHaveAllTheirEntries(t *testing.T) {
	const n, steps = 9, 100
	shift := func(next, s []Var) {
		for i := range n {
			next[i] = s[(i+1)%n].Sin()
		}
		next[n] = s[n].AddConst(1)
	}
	for entries, run := range map[int]func(state []Var){
		n: func(state []Var) { Loop(state, steps, func(next, s []Var, _ Var) { shift(next, s) }) },
		n * n: func(state []Var) {
			While(state, 2*steps, func(s []Var) bool { return s[n].Less(Const(steps)) }, shift)
		},
	} {
		jacobian, _ := requireSparseMatrices(t, func(y, x []Var) {
			state := append(slices.Clone(x), Const(0))
			run(state)
			copy(y, state)
		}, n, scattered(n))
		require.Equal(t, entries, jacobian.Entries)
	}
}
