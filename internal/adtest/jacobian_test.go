package adtest_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func randomVector(rng *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	return v
}

func denseOf(t TestingT, s *Sparse) []float64 {
	t.Helper()
	require.Len(t, s.RowStart, s.Rows+1)
	require.Len(t, s.Values, len(s.ColIndex))
	dense := make([]float64, s.Rows*s.Cols)
	for i := range dense {
		dense[i] = s.At(i/s.Cols, i%s.Cols)
	}
	return dense
}

func transposeOf(a []float64, rows, cols int) []float64 {
	t := make([]float64, len(a))
	for k, v := range a {
		t[k%cols*rows+k/cols] = v
	}
	return t
}

func timesVector(a []float64, rows int, v []float64) []float64 {
	y := make([]float64, rows)
	for k, c := range a {
		y[k/len(v)] += c * v[k%len(v)]
	}
	return y
}

// requireJacobian checks every first-order call of p against a Jacobian.
func requireJacobian(t TestingT, p *Program, x, values, want []float64) {
	t.Helper()
	m, n := p.Dims()
	rng := rand.New(rand.NewPCG(1, 2))
	v, w := randomVector(rng, n), randomVector(rng, m)
	y, jac, jv, jw := make([]float64, m), make([]float64, m*n), make([]float64, m), make([]float64, n)
	require.NoError(t, p.Values(y, x))
	RequireClose(t, values, y, 1e-11)
	require.NoError(t, p.JacobianVec(jv, x, v))
	RequireClose(t, timesVector(want, m, v), jv, 1e-10)
	require.NoError(t, p.TransposeVec(jw, x, w))
	RequireClose(t, timesVector(transposeOf(want, m, n), n, w), jw, 1e-10)
	RequireClose(t, timesVector(jv, 1, w), timesVector(jw, 1, v), 1e-10)
	var s Sparse
	for range 2 { // the second time, the workspace is not new
		clear(y)
		require.NoError(t, p.Jacobian(jac, y, x))
		RequireClose(t, slices.Concat(values, want), slices.Concat(y, jac), 1e-10)
		clear(y)
		_, err := p.SparseJacobian(&s, y, x)
		require.NoError(t, err)
		RequireClose(t, slices.Concat(values, want), slices.Concat(y, denseOf(t, &s)), 1e-10)
	}
}

// requireHessian checks every second-order call of p against a Hessian.
func requireHessian(t TestingT, p *Program, x, want []float64, tol float64) {
	t.Helper()
	n := len(x)
	v, hv, hess := randomVector(rand.New(rand.NewPCG(3, 4)), n), make([]float64, n), make([]float64, n*n)
	var s Sparse
	for range 2 {
		require.NoError(t, p.Hessian(hess, x))
		RequireClose(t, want, hess, tol)
		RequireClose(t, transposeOf(hess, n, n), hess, 1e-10)
		require.NoError(t, p.HessianVec(hv, x, v))
		RequireClose(t, timesVector(hess, n, v), hv, 1e-10)
		_, err := p.SparseHessian(&s, x)
		require.NoError(t, err)
		RequireClose(t, hess, denseOf(t, &s), 1e-10)
	}
}

func newTestVectorProgram(t TestingT, f VectorFunc, outputs int, x []float64, opts ...Option) *Program {
	t.Helper()
	p, err := CompileVector(f, outputs, x, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	return p
}

func tapeJacobian(t TestingT, f VectorFunc, outputs int, x []float64) (y, jac []float64) {
	t.Helper()
	y, jac = make([]float64, outputs), make([]float64, outputs*len(x))
	require.NoError(t, NewTestTape(t).Jacobian(jac, y, f, x))
	return y, jac
}

// differenceHessian returns central differences of the tape's gradient.
func differenceHessian(t TestingT, f TensorFunc, x []float64) (hess []float64) {
	const h = 1e-6
	tape, moved, lo, hi := NewTestTape(t), slices.Clone(x), make([]float64, len(x)), make([]float64, len(x))
	for j := range x {
		for step, grad := range map[float64][]float64{-h: lo, h: hi} {
			moved[j] = x[j] + step
			_, err := tape.TensorGradient(grad, f, moved)
			require.NoError(t, err)
		}
		moved[j] = x[j]
		for i := range x {
			hess = append(hess, (hi[i]-lo[i])/(2*h))
		}
	}
	return hess
}

// requireDerivatives checks every way to take the first two derivatives of f
// against the tape's reverse mode.
func requireDerivatives(t *testing.T, f TensorFunc, x []float64) {
	m, n := f(NewTestTape(t).Tensor(x)).Len(), len(x)
	y, jac := tapeJacobian(t, func(y, x []Var) { f(TensorOf(x)).Vars(y[:0]) }, m, x)
	p := NewTestTensorProgram(t, f, x)
	requireJacobian(t, p, x, y, jac)

	rng := rand.New(rand.NewPCG(5, 6))
	v, w := randomVector(rng, n), ConstTensor(randomVector(rng, m))
	_, dy := TensorTangent(f, NewTestTape(t).Tensor(x), ConstTensor(v))
	RequireClose(t, timesVector(jac, m, v), dy.Values(nil), 1e-10)

	// The sine gives a linear operation something to carry to the second order.
	g := func(x Tensor) Tensor { return f(x).Reshape(m).Sin().Dot(w) }
	q, hess := NewTestTensorProgram(t, g, x), make([]float64, n*n)
	requireHessian(t, q, x, differenceHessian(t, g, x), 1e-5)
	require.NoError(t, q.Hessian(hess, x))
	require.Zero(t, p.Stats().Fallbacks+q.Stats().Fallbacks)

	gradient := func(x Tensor) Tensor { return TensorGrad(g, x) }
	_, hv := TensorTangent(gradient, NewTestTape(t).Tensor(x), ConstTensor(v))
	RequireClose(t, timesVector(hess, n, v), hv.Values(nil), 1e-9)
	for _, slope := range []TensorFunc{
		func(x Tensor) Tensor { return gradient(x).Dot(ConstTensor(v)) },
		func(x Tensor) Tensor { _, dy := TensorTangent(g, x, ConstTensor(v)); return dy },
	} {
		RequireClose(t, timesVector(hess, n, v), EagerTensorGradient(t, slope, x)[1:], 1e-9)
	}
}

func TestDerivativesOfTheOracleOperations(t *testing.T) {
	rng, seen := rand.New(rand.NewPCG(7, 8)), make(map[string]int)
	for i, c := range ArrayCases(t) {
		kind := c.Op + c.Attrs.Operator
		if seen[kind]++; seen[kind] > 2 || testing.Short() && seen[kind] > 1 {
			continue
		}
		t.Run(fmt.Sprint(kind, i), func(t *testing.T) {
			// A random point has none of the oracle's ties and infinities.
			f, x := OracleTensorFunc(t, &c)
			for j := range x {
				x[j] = 2*rng.Float64() - 1
			}
			requireDerivatives(t, f, x)
		})
	}
}

func mixing(y, x []Var) {
	for i := range y {
		a, b := x[i%len(x)], x[(3*i+1)%len(x)]
		y[i] = a.Mul(b).AddConst(float64(i)).Sin().Add(x[0].Square())
	}
}

func TestJacobianOfEveryShape(t *testing.T) {
	OnEveryBackend(t, func(t *testing.T, opts []Option) {
		for _, dims := range [][2]int{{0, 3}, {1, 1}, {1, 5}, {5, 1}, {3, 7}, {200, 3}, {3, 200}, {70, 67}, {67, 70}} {
			m, x := dims[0], Ramp(dims[1], 0.3, 0.05)
			p := newTestVectorProgram(t, mixing, m, Ramp(len(x), 1, 1), opts...)
			y, jac := tapeJacobian(t, mixing, m, x)
			requireJacobian(t, p, x, y, jac)
			require.Zero(t, p.Stats().Fallbacks)
		}
	})
}

func TestJacobianOfConstantsAndBareInputs(t *testing.T) {
	x := []float64{2, 3}
	requireJacobian(t, newTestVectorProgram(t, func(y, x []Var) { y[0], y[2], y[3] = x[1], Const(5), x[1] }, 4, x),
		x, []float64{3, 0, 5, 3}, []float64{0, 1, 0, 0, 0, 0, 0, 1})
	requireJacobian(t, NewTestTensorProgram(t, func(x Tensor) Tensor { return x }, x), x, x, []float64{1, 0, 0, 1})
	constant := func(Tensor) Tensor { return ConstTensor([]float64{1, 7, 8}).Slice(1, 3) }
	requireJacobian(t, NewTestTensorProgram(t, constant, x), x, []float64{7, 8}, make([]float64, 4))
	requireJacobian(t, NewTestTensorProgram(t, constant, nil), nil, []float64{7, 8}, nil)
	requireHessian(t, NewTestProgram(t, Sum, x), x, make([]float64, 4), 0)
	requireHessian(t, NewTestProgram(t, Sum, nil), nil, nil, 0)
}

// branching depends on another input when the first is negative.
func branching(y, x []Var) {
	k := 1
	if x[0].Less(Const(0)) {
		k = 2
	}
	for i := range y {
		y[i] = x[0].Mul(x[k]).MulConst(float64(i + 1)).Sin()
	}
}

func TestDerivativesOffTheTracedPath(t *testing.T) {
	traced, x := []float64{1, 2, 3}, []float64{-1, 2, 3}
	// Value pins a trace to one point, so that every call is left to the tape.
	pinned := func(y, x []Var) { _ = x[1].Value(); branching(y, x) }
	for _, m := range []int{2, 200} {
		for _, opts := range [][]Option{nil, {WithCheck(1e-9)}} {
			y, jac := tapeJacobian(t, branching, m, x)
			requireJacobian(t, newTestVectorProgram(t, branching, m, traced, opts...), x, y, jac)

			p := newTestVectorProgram(t, pinned, m, traced, opts...)
			got := make([]float64, 3*m)
			for i, call := range []func(x []float64) (want []float64, err error){
				func(x []float64) ([]float64, error) { return jac, p.Jacobian(got, nil, x) },
				func(x []float64) ([]float64, error) {
					return timesVector(jac, m, traced), p.JacobianVec(got[:m], x, traced)
				},
				func(x []float64) ([]float64, error) {
					return timesVector(transposeOf(jac, m, 3), 3, y), p.TransposeVec(got[:3], x, y)
				},
			} {
				want, err := call([]float64{-1, float64(10 + i), 3})
				require.NoError(t, err)
				RequireClose(t, want, got[:len(want)], 1e-11)
			}
			require.EqualValues(t, 3, p.Stats().Fallbacks)
		}
	}
	f := func(x []Var) Var { var y [1]Var; branching(y[:], x); return y[0] }
	s, c := math.Sin(-3), math.Cos(-3)
	want := []float64{-9 * s, 0, c + 3*s, 0, 0, 0, c + 3*s, 0, -s}
	requireHessian(t, NewTestProgram(t, f, traced), x, want, 1e-12)
	requireHessian(t, NewTestProgram(t, f, traced, WithCheck(1e-9)), x, want, 1e-12)
}

func TestMatrixSeesOneVersionOfData(t *testing.T) {
	const n = 100 // several batches
	scale := NewData([]float64{1})
	calls := 1.0
	replace, err := NewOp("replace", 1, 1, func(y, jac, x []float64) {
		y[0], jac[0], calls = x[0], 1, calls+1
		require.NoError(t, scale.Set([]float64{calls}))
	})
	require.NoError(t, err)
	p := newTestVectorProgram(t, func(y, x []Var) {
		c := scale.Vars(x)[0]
		for i := range y {
			y[i] = replace.Call(x[i]).Mul(c)
		}
	}, n, Ramp(n, 0, 1))
	jac, want := make([]float64, n*n), calls
	require.NoError(t, p.Jacobian(jac, nil, Ramp(n, 0, 1)))
	for i := range n {
		require.Equal(t, want, jac[i*n+i])
	}
}

func TestDerivativesRefuseBadArguments(t *testing.T) {
	x, two, six := []float64{1, 2, 3}, make([]float64, 2), make([]float64, 6)
	p, scalar := newTestVectorProgram(t, mixing, 2, x), NewTestProgram(t, Rosenbrock, x)
	second := func(_ any, err error) error { return err }
	for i, err := range []error{
		second(p.Value(x)), second(p.Gradient(x, x)), p.HessianVec(x, x, x), p.Hessian(make([]float64, 9), x),
		second(p.SparseHessian(new(Sparse), x)), second(CompileVector(mixing, -1, x)),
		p.Values(x, x), p.Values(two, two), p.JacobianVec(x, x, x), p.JacobianVec(two, x, two),
		p.TransposeVec(two, x, two), p.TransposeVec(x, x, x), p.Jacobian(x, two, x), p.Jacobian(six, x, x),
		second(p.SparseJacobian(nil, nil, x)), second(p.SparseJacobian(new(Sparse), x, x)),
		scalar.HessianVec(two, x, x), scalar.HessianVec(x, x, two), scalar.Hessian(six, x),
	} {
		require.ErrorIs(t, err, ErrShape, i)
	}

	shrinking := NewTestTensorProgram(t, func(x Tensor) Tensor { return x.Slice(0, int(x.At(1).Value())) }, x)
	require.ErrorIs(t, shrinking.Values(two, []float64{1, 1, 1}), ErrShape)
	require.ErrorIs(t, shrinking.JacobianVec(two, []float64{1, 3, 1}, x), ErrShape)

	require.NoError(t, p.Close())
	require.ErrorIs(t, p.Jacobian(six, two, x), ErrClosed)
}

func TestDenseMatrixPastTheLimit(t *testing.T) {
	x := Ramp(1000, 0, 0.001)
	p := NewTestProgram(t, Rosenbrock, x, WithMaxBytes(4<<20))
	err := p.Hessian(nil, x)
	require.ErrorIs(t, err, ErrTapeFull)
	require.ErrorContains(t, err, "use SparseHessian or HessianVec")
	_, err = p.SparseHessian(new(Sparse), x)
	require.NoError(t, err)

	full := NewTestTensorProgram(t, func(x Tensor) Tensor { return x.Mul(x.Sum()) }, x, WithMaxBytes(4<<20))
	require.ErrorContains(t, full.Jacobian(nil, nil, x), "SparseJacobian")
	_, err = full.SparseJacobian(new(Sparse), nil, x)
	require.ErrorIs(t, err, ErrTapeFull)
}

func TestDerivativesDoNotAllocate(t *testing.T) {
	const n = 50
	p := NewTestProgram(t, Rosenbrock, Ramp(n, 0, 0.01))
	var s [2]Sparse
	x, v, dst, y, hess := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, 1), make([]float64, n*n)
	require.Zero(t, testing.AllocsPerRun(5, func() {
		_, errGradient := p.Gradient(dst, x)
		_, errJacobian := p.SparseJacobian(&s[0], y, x)
		_, errHessian := p.SparseHessian(&s[1], x)
		for _, err := range []error{
			errGradient, errJacobian, errHessian, p.Values(y, x), p.JacobianVec(y, x, v), p.TransposeVec(dst, x, y),
			p.Jacobian(dst, y, x), p.HessianVec(dst, x, v), p.Hessian(hess, x),
		} {
			require.NoError(t, err)
		}
	}))
}
