package eval

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
)

// A Workload is one of the inputs that GradBench runs by default. Its random
// numbers have the distribution of GradBench's, but are not the same ones.
type Workload struct {
	Description string
	// Typical marks the workload of each eval that comparisons use unless told otherwise.
	Typical bool

	input func(g generator) (any, error)
}

// Workloads returns the eval's default workloads. The last is the largest.
func (e *Eval) Workloads() []Workload { return e.workloads() }

// Input generates the input, the same every time. That of ht needs reference,
// the folder of GradBench's reference cases, and otherwise fails with [ErrNoModel].
func (w Workload) Input(reference string) (json.RawMessage, error) {
	input, err := w.input(generator{rand.New(rand.NewPCG(1, 2)), reference})
	if err != nil {
		return nil, err
	}
	return json.Marshal(input)
}

// fields is a JSON object under construction.
type fields = map[string]any

// workload returns a workload whose input cannot fail.
func workload(typical bool, input func(g generator) fields, format string, args ...any) Workload {
	return Workload{fmt.Sprintf(format, args...), typical, func(g generator) (any, error) { return input(g), nil }}
}

type generator struct {
	*rand.Rand
	reference string
}

func (g generator) uniform(n int) []float64 { return draw(n, g.Float64) }
func (g generator) normal(n int) []float64  { return draw(n, g.NormFloat64) }

func (g generator) uniformMatrix(rows, cols int) matrix {
	return matrix{rows, cols, g.uniform(rows * cols)}
}

func (g generator) normalMatrix(rows, cols int) matrix {
	return matrix{rows, cols, g.normal(rows * cols)}
}

func draw(n int, next func() float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = next()
	}
	return x
}
