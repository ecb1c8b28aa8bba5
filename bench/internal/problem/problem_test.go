package problem

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

// The engines are checked against Hand, so Hand is checked against Plain alone.
func TestHandMatchesFiniteDifferences(t *testing.T) {
	for _, spec := range All {
		t.Run(spec.Name, func(t *testing.T) {
			m := spec.New(9)
			x := m.Start()
			want := fd.Gradient(nil, m.Plain, x, &fd.Settings{Formula: fd.Central})
			got := make([]float64, len(x))
			assert.InEpsilon(t, m.Plain(x), m.Hand(got, x), 1e-13)
			assert.InDeltaSlice(t, want, got, 1e-7*floats.Norm(want, math.Inf(1)))
		})
	}
}

func TestDataAreSeeded(t *testing.T) {
	for _, spec := range All {
		a, b := spec.New(9), spec.New(9)
		assert.Equal(t, a.Plain(a.Start()), b.Plain(b.Start()), spec.Name)
	}
}
