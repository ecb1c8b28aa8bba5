// Package foreign has unexported state and types, for the twins of other packages to meet.
package foreign

import (
	"fmt"
	"math"
)

type config struct{ k float64 }

func (c *config) set(k float64) { c.k = k }

// These change after their declarations.
var (
	filled   = make([]float64, 3)
	copied   = []float64{0, 0}
	settings = &config{k: 1}
)

func fill(s []float64) { s[0] = 5 }

func init() {
	fill(filled)
	copy(copied, table[:])
	settings.set(4)
}

func Changed(t float64) float64 {
	t *= filled[0]        // refused: can change
	t *= copied[0]        // refused: can change
	return t * settings.k // refused: can change
}

// These are only read.
var (
	table = [...]float64{1, 2, 3}
	rows  = [][]float64{{1, 2}, {3, 4}}
)

func horner(t float64, coefficients []float64) (sum float64) {
	for _, c := range coefficients {
		sum = sum*t + c
	}
	return sum
}

func Table(t float64) (sum float64) {
	for _, row := range rows {
		sum += horner(t, row)
	}
	return sum + horner(t, table[:])
}

type domain struct{ n int }

func (d *domain) Error() string { return fmt.Sprint("domain ", d.n) }

func Log(t float64) (float64, error) {
	if t <= 0 {
		return 0, &domain{1} // refused: the type is not exported
	}
	return math.Log(t), nil
}

type kind int

type Model struct {
	kind     kind
	inner    struct{ a, b float64 }
	settings *config
}

func New(a float64) *Model {
	m := &Model{kind: 1, settings: &config{3}}
	m.Set(a)
	return m
}

func (m *Model) Set(a float64) { m.inner.a = a }

func (m *Model) At(t float64) float64 {
	return t*m.inner.a + m.settings.k*min(t, float64(max(1, m.kind)))
}

var Activation = math.Tanh

func Activate(t float64) float64 { return Activation(t) }
