package ad

import (
	"flag"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var (
	inf = math.Inf(1)
	nan = math.NaN()
)

func finite(x float64) bool { return !math.IsNaN(x - x) }

// checkProperty runs a property from a fixed seed, unless -rapid.seed gives another.
func checkProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}

// testingT is what *testing.T and *rapid.T share.
type testingT interface {
	require.TestingT
	Helper()
	Cleanup(func())
}

// requireClose requires agreement to tol·max(1, |want|). NaN matches NaN.
func requireClose(t testingT, want, got []float64, tol float64) {
	t.Helper()
	require.Len(t, got, len(want))
	for i, w := range want {
		g := got[i]
		near := !math.IsInf(w, 0) && math.Abs(w-g) <= tol*max(1, math.Abs(w))
		if !near && w != g && (!math.IsNaN(w) || !math.IsNaN(g)) {
			require.Failf(t, "values differ", "element %d of %d: want %v, got %v", i, len(want), w, g)
		}
	}
}

// requirePanicsWith requires f to panic with an error of the given kind.
func requirePanicsWith(t *testing.T, kind error, f func(), msgAndArgs ...any) (err error) {
	t.Helper()
	defer func() {
		err, _ = recover().(error)
		require.ErrorIs(t, err, kind, msgAndArgs...)
	}()
	f()
	return nil
}

func newTestTape(t testingT, opts ...Option) *Tape {
	tp := NewTape(opts...)
	t.Cleanup(func() { require.NoError(t, tp.Close()) })
	return tp
}

// eagerGradient returns the value of f at x followed by its gradient.
func eagerGradient(t testingT, f Func, x []float64) []float64 {
	t.Helper()
	out := make([]float64, 1+len(x))
	var err error
	out[0], err = newTestTape(t).Gradient(out[1:], f, x)
	require.NoError(t, err)
	return out
}

func ramp(n int, start, step float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = start + float64(i)*step
	}
	return x
}

// scramble returns a number that looks unrelated to i.
func scramble(i int) int { return int(uint32(i) * 0x9e3779b1 >> 12) }

func rosenbrock(x []Var) (sum Var) {
	for i := range len(x) - 1 {
		a := x[i+1].Sub(x[i].Square())
		b := Const(1).Sub(x[i])
		sum = sum.Add(a.Square().MulConst(100).Add(b.Square()))
	}
	return sum
}
