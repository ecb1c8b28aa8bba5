package ad_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// coupled has results that all depend on all inputs, through a chain that they share.
func coupled(y, x []Var) {
	var state Var
	for i := range 10 * max(len(x), len(y)) {
		state = state.MulConst(0.9).Add(x[i%len(x)].Mul(x[(3*i+1)%len(x)]))
		y[i%len(y)] = y[i%len(y)].Add(state.Mul(x[i%len(x)]))
	}
}

// rowByRow returns the Jacobian of f from a gradient for each result.
func rowByRow(t testing.TB, f VectorFunc, rows int, x []float64) []float64 {
	tp, jac, y := NewTestTape(t), make([]float64, rows*len(x)), make([]Var, rows)
	for i := range rows {
		_, err := tp.Gradient(jac[i*len(x):][:len(x)], func(x []Var) Var { clear(y); f(y, x); return y[i] }, x)
		require.NoError(t, err)
	}
	return jac
}

func TestJacobianAgreesWithGradients(t *testing.T) {
	for name, f := range map[string]VectorFunc{
		"coupled":   coupled,
		"constants": func([]Var, []Var) {},
		"inputs":    func(y, x []Var) { copy(y, x) },
		"tensors":   func(y, x []Var) { coupled(y, TensorOf(x).Sin().Vars(nil)) },
		"singular": func(y, x []Var) {
			coupled(y, x)
			zero := x[0].Sub(x[0])
			y[0] = y[0].Add(x[0].SubConst(x[0].Value()).Sqrt()) // infinite in one entry alone
			y[1] = y[1].Add(zero.Sqrt().Square())               // finite in reverse only
			y[2] = y[2].Add(zero.Square().Sqrt())               // finite forward only
		},
	} {
		tp := NewTestTape(t)
		for _, rows := range []int{3, 8, 9, 20} {
			for _, cols := range []int{1, 8, 9, 20} {
				t.Run(fmt.Sprintf("%s/%dx%d", name, rows, cols), func(t *testing.T) {
					x, jac := Ramp(cols, 0.3, 0.02), make([]float64, rows*cols)
					require.NoError(t, tp.Jacobian(jac, make([]float64, rows), f, x))
					RequireClose(t, rowByRow(t, f, rows, x), jac, 1e-13)
				})
			}
		}
	}
}

// The derivative of x·k·k/k is k, and a reverse sweep stays in range. A forward one meets k².
func TestJacobianAtExtremeScales(t *testing.T) {
	tp := NewTestTape(t)
	for _, k := range []float64{1e-280, 1e-200, 1e-160, 1e-20, 1e20, 1e160, 1e200, 1e280} {
		for _, rows := range []int{1, 8, 9} {
			jac := make([]float64, rows)
			require.NoError(t, tp.Jacobian(jac, make([]float64, rows), func(y, x []Var) {
				for i := range y {
					y[i] = x[0].MulConst(k).MulConst(k).MulConst(1 / k)
				}
			}, []float64{1 / k}))
			for _, got := range jac {
				require.InEpsilon(t, k, got, 1e-15, "%d rows at the scale %g", rows, k)
			}
		}
	}
}

func TestJacobianKeepsToTheLimit(t *testing.T) {
	const n = 20
	x, y, jac := Ramp(n, 0.3, 0.02), make([]float64, n), make([]float64, n*n)
	roomy := NewTestTape(t)
	require.NoError(t, roomy.Jacobian(jac, y, coupled, x))
	stats := roomy.Stats()
	assert.GreaterOrEqual(t, stats.PeakBytes, stats.Bytes+64*int64(stats.Nodes))

	limit := stats.Bytes + 1024
	tight := NewTestTape(t, WithMaxBytes(limit))
	clear(jac)
	require.NoError(t, tight.Jacobian(jac, y, coupled, x))
	assert.LessOrEqual(t, tight.Stats().PeakBytes, limit)
	RequireClose(t, rowByRow(t, coupled, n, x), jac, 1e-13)
}

// BenchmarkTapeJacobian sets a Jacobian beside one recording and a sweep for each row.
func BenchmarkTapeJacobian(b *testing.B) {
	for _, shape := range [][2]int{{3, 15}, {8, 1000}, {100, 100}, {1000, 8}} {
		rows, cols, tp := shape[0], shape[1], NewTestTape(b)
		x, y, jac := Ramp(cols, 0.3, 1e-4), make([]float64, rows), make([]float64, rows*cols)
		b.Run(fmt.Sprintf("%dx%d/rows", rows, cols), func(b *testing.B) {
			inputs, results := make([]Var, cols), make([]Var, rows)
			for b.Loop() {
				tp.Reset()
				for j := range x {
					inputs[j] = tp.Var(x[j])
				}
				clear(results)
				coupled(results, inputs)
				for _, result := range results {
					tp.Backward(result)
				}
			}
		})
		b.Run(fmt.Sprintf("%dx%d/Jacobian", rows, cols), func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, tp.Jacobian(jac, y, coupled, x))
			}
		})
	}
}
