package libraries

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
	"user/check"
)

type testFunction struct {
	check.Pair
	original any
}

// dimension returns the greatest length up to 12 that f takes.
func dimension(f func([]float64) float64) int {
	takes := func(n int) (ok bool) {
		defer func() { ok = recover() == nil }()
		f(slices.Repeat([]float64{1}, n))
		return
	}
	n := 12
	for n > 0 && !takes(n) {
		n--
	}
	return n
}

func TestFunctions(t *testing.T) {
	tape := ad.NewTape()
	defer tape.Close()
	withGrad := 0
	for _, f := range testFunctions {
		rng := rand.New(rand.NewPCG(5, 6))
		points := make([][]float64, 24)
		for i := range points {
			low := []float64{0.1, -2}[i%2]
			for range dimension(f.Plain) {
				points[i] = append(points[i], low+(2-low)*rng.Float64())
			}
		}
		t.Run(f.Name, func(t *testing.T) {
			check.Twin(t, f.Pair, points)
			for _, x := range points {
				got, want := make([]float64, len(x)), make([]float64, len(x))
				switch original := f.original.(type) {
				case interface{ Grad(grad, x []float64) }:
					original.Grad(want, x)
				case interface {
					Grad(grad, x []float64) []float64
				}:
					original.Grad(want, x)
				default:
					return
				}
				_, err := tape.Gradient(got, f.Twin, x)
				require.NoError(t, err)
				for i := range x {
					require.True(t, check.Close(want[i], got[i], 1e-10), "at %v derivative %d is %v; Grad has %v, and differences %v",
						x, i, got[i], want[i], check.Difference(f.Plain, x, i, 1e-4))
				}
			}
			withGrad++
		})
	}
	t.Logf("%d functions, of which %d agree with a Grad", len(testFunctions), withGrad)
}
