// Package check compares twins with their originals.
package check

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// A Pair is a function and its twin.
type Pair struct {
	Name      string
	Plain     func([]float64) float64
	Twin      ad.Func
	Unguarded bool
}

// Points returns n points of four numbers between -2 and 2.
func Points(n int) [][]float64 {
	rng := rand.New(rand.NewPCG(1, 2))
	points := make([][]float64, n)
	for i := range points {
		for range 4 {
			points[i] = append(points[i], 4*rng.Float64()-2)
		}
	}
	return points
}

// Close reports whether a and b agree to a tolerance, relative to the larger or to 1.
func Close(a, b, tolerance float64) bool {
	return a == b || a != a && b != b || math.Abs(a-b) <= tolerance*max(1, math.Abs(a), math.Abs(b)) && !math.IsInf(a-b, 0)
}

// Difference returns the derivative of f by x[i], by central differences of the fourth order.
func Difference(f func([]float64) float64, x []float64, i int, h float64) float64 {
	at := func(step float64) float64 {
		moved := slices.Clone(x)
		moved[i] += step
		return f(moved)
	}
	return (8*(at(h)-at(-h)) - (at(2*h) - at(-2*h))) / (12 * h)
}

// reliableDifference is Difference with the shortest step that the rounding of the
// value does not swamp. It reports false if there is none, or that straddles a kink.
func reliableDifference(f func([]float64) float64, x []float64, i int, value float64) (float64, bool) {
	for _, h := range []float64{1e-5, 1e-4, 1e-3} {
		if d := Difference(f, x, i, h); math.Abs(value) < 1e9*h*max(1, math.Abs(d)) {
			return d, Close(d, Difference(f, x, i, 3*h), 1e-7)
		}
	}
	return 0, false
}

// Twin checks the value and the gradient at each point, on a tape and compiled at
// the first. It returns how many derivatives it has compared with differences.
func Twin(t *testing.T, p Pair, points [][]float64) (compared int) {
	twin := func(x []ad.Var) ad.Var { return p.Twin(slices.Clone(x)) }
	tape := ad.NewTape()
	defer tape.Close()
	program, err := ad.Compile(twin, points[0])
	require.NoError(t, err)
	defer program.Close()
	for _, x := range points {
		want := p.Plain(slices.Clone(x))
		eager, compiled := make([]float64, len(x)), make([]float64, len(x))
		got, err := tape.Gradient(eager, twin, x)
		require.NoError(t, err)
		require.True(t, Close(want, got, 1e-11), "at %v the value is %v, not %v", x, got, want)
		got, err = program.Gradient(compiled, x)
		require.NoError(t, err)
		require.True(t, Close(want, got, 1e-10), "at %v the compiled value is %v, not %v", x, got, want)
		if math.IsInf(want, 0) || math.IsNaN(want) {
			continue
		}
		for i := range x {
			require.True(t, Close(eager[i], compiled[i], 1e-9), "at %v the gradient is %v, but %v compiled", x, eager, compiled)
			if d, ok := reliableDifference(p.Plain, x, i, want); ok {
				require.True(t, Close(d, eager[i], 1e-6), "at %v derivative %d is %v, not %v", x, i, eager[i], d)
				compared++
			}
		}
	}
	if p.Unguarded {
		require.Zero(t, program.Stats().GuardFailures, "%v", program.Stats().Guards)
	}
	return compared
}

// All checks each pair at 12 points.
func All(t *testing.T, pairs []Pair) {
	total := 0
	for _, p := range pairs {
		t.Run(p.Name, func(t *testing.T) {
			compared := Twin(t, p, Points(12))
			require.Positive(t, compared)
			total += compared
		})
	}
	t.Logf("%d functions, %d of %d derivatives compared with differences", len(pairs), total, 48*len(pairs))
}
