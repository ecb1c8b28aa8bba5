package adtest

import (
	"flag"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ad/ad"
)

// CheckProperty runs a property from a fixed seed, unless -rapid.seed gives another.
func CheckProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}

// TestingT is what *testing.T and *rapid.T share.
type TestingT interface {
	require.TestingT
	Helper()
	Cleanup(func())
}

// RequireClose requires agreement to tol·max(1, |want|). NaN matches NaN.
func RequireClose(t TestingT, want, got []float64, tol float64) {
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

// RequirePanicsWith requires f to panic with an error of the given kind.
func RequirePanicsWith(t *testing.T, kind error, f func(), msgAndArgs ...any) (err error) {
	t.Helper()
	defer func() {
		err, _ = recover().(error)
		require.ErrorIs(t, err, kind, msgAndArgs...)
	}()
	f()
	return nil
}

// NewTestTape returns a tape that is closed when the test ends.
func NewTestTape(t TestingT, opts ...ad.Option) *ad.Tape {
	tp := ad.NewTape(opts...)
	t.Cleanup(func() { require.NoError(t, tp.Close()) })
	return tp
}

// EagerGradient returns the value of f at x followed by its gradient.
func EagerGradient(t TestingT, f ad.Func, x []float64) []float64 {
	t.Helper()
	out := make([]float64, 1+len(x))
	var err error
	out[0], err = NewTestTape(t).Gradient(out[1:], f, x)
	require.NoError(t, err)
	return out
}

// Ramp returns n numbers from start, step apart.
func Ramp(n int, start, step float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = start + float64(i)*step
	}
	return x
}

// Rosenbrock is Rosenbrock's function of any number of inputs.
func Rosenbrock(x []ad.Var) (sum ad.Var) {
	for i := range len(x) - 1 {
		a := x[i+1].Sub(x[i].Square())
		b := ad.Const(1).Sub(x[i])
		sum = sum.Add(a.Square().MulConst(100).Add(b.Square()))
	}
	return sum
}

// InChild reports whether the test is running in a process of its own. If not,
// it runs it in one.
func InChild(t *testing.T) bool {
	const marker = "AD_TEST_CHILD"
	if os.Getenv(marker) != "" {
		return true
	}
	if testing.Short() {
		t.Skip("starts a process, which an emulator may not do")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), marker+"=1")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return false
}

// Scramble returns a number that looks unrelated to i.
func Scramble(i int) int { return int(uint32(i) * 0x9e3779b1 >> 12) }
