package problem

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

// The engines are checked against Hand, so Hand is checked against Plain alone.
func TestHandMatchesFiniteDifferences(t *testing.T) {
	for _, spec := range slices.Concat(All, Iterations) {
		t.Run(spec.Name, func(t *testing.T) {
			m := spec.New(9)
			x := m.Start()
			got := make([]float64, len(x))
			assert.InEpsilon(t, m.Plain(x), m.Hand(got, x), 1e-13)
			// Of thousands of inputs, a sample is enough.
			for i := 0; i < len(x); i += 1 + len(x)/1000*20 {
				want := fd.Derivative(func(v float64) float64 {
					moved := slices.Clone(x)
					moved[i] = v
					return m.Plain(moved)
				}, x[i], &fd.Settings{Formula: fd.Central})
				assert.InDelta(t, want, got[i], 1e-7*floats.Norm(got, math.Inf(1)), "input %d", i)
			}
		})
	}
}

func TestFormsAreAsDeclared(t *testing.T) {
	for _, spec := range slices.Concat(All, Iterations) {
		m := spec.New(spec.MinSize)
		_, scalar := m.(ScalarModel)
		_, tensor := m.(TensorModel)
		_, vector := m.(VectorModel)
		assert.Equal(t, []bool{scalar, tensor, vector},
			[]bool{spec.Forms.Has(Scalar), spec.Forms.Has(Tensor), spec.Forms.Has(Vector)}, spec.Name)
	}
}

func TestDataAreSeeded(t *testing.T) {
	for _, spec := range slices.Concat(All, Iterations) {
		a, b := spec.New(9), spec.New(9)
		assert.Equal(t, a.Plain(a.Start()), b.Plain(b.Start()), spec.Name)
	}
}
