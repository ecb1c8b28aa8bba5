package closure

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A Vector is a vector on a tape; a scalar has one element. An operation is one
// closure and one allocation for its values and adjoints. Constants are plain
// slices, slicing shares memory, and gonum's assembly is used wherever it applies.
type Vector struct {
	tape           *Tape
	value, adjoint []float64
}

// VectorGradient returns f(x) and stores its gradient in grad.
func (t *Tape) VectorGradient(grad []float64, f func(x Vector) Vector, x []float64) float64 {
	clear(grad)
	y := f(Vector{t, x, grad})
	y.adjoint[0] = 1
	t.sweep()
	return y.value[0]
}

// result returns n zeros, and records the rule that passes their adjoints on.
func (a Vector) result(n int, reverse func(value, adjoint []float64)) Vector {
	cells := make([]float64, 2*n)
	a.tape.steps = append(a.tape.steps, func() { reverse(cells[:n], cells[n:]) })
	return Vector{a.tape, cells[:n], cells[n:]}
}

// Slice returns the elements [from, to).
func (a Vector) Slice(from, to int) Vector {
	return Vector{a.tape, a.value[from:to], a.adjoint[from:to]}
}

// Len returns the number of elements.
func (a Vector) Len() int { return len(a.value) }

// Add returns a + b.
func (a Vector) Add(b Vector) Vector {
	r := a.result(a.Len(), func(_, d []float64) {
		floats.Add(a.adjoint, d)
		floats.Add(b.adjoint, d)
	})
	floats.AddTo(r.value, a.value, b.value)
	return r
}

// Sub returns a - b.
func (a Vector) Sub(b Vector) Vector {
	r := a.result(a.Len(), func(_, d []float64) {
		floats.Add(a.adjoint, d)
		floats.Sub(b.adjoint, d)
	})
	floats.SubTo(r.value, a.value, b.value)
	return r
}

// Mul returns a * b, element by element.
func (a Vector) Mul(b Vector) Vector {
	r := a.result(a.Len(), func(_, d []float64) {
		addProducts(a.adjoint, 1, d, b.value)
		addProducts(b.adjoint, 1, d, a.value)
	})
	floats.MulTo(r.value, a.value, b.value)
	return r
}

// Square returns a * a, element by element.
func (a Vector) Square() Vector {
	r := a.result(a.Len(), func(_, d []float64) { addProducts(a.adjoint, 2, d, a.value) })
	floats.MulTo(r.value, a.value, a.value)
	return r
}

// SubScalar returns a less the scalar s.
func (a Vector) SubScalar(s Vector) Vector {
	r := a.result(a.Len(), func(_, d []float64) {
		floats.Add(a.adjoint, d)
		s.adjoint[0] -= floats.Sum(d)
	})
	copy(r.value, a.value)
	floats.AddConst(-s.value[0], r.value)
	return r
}

// MulScalar returns a times the scalar s.
func (a Vector) MulScalar(s Vector) Vector {
	r := a.result(a.Len(), func(_, d []float64) {
		floats.AddScaled(a.adjoint, s.value[0], d)
		s.adjoint[0] += floats.Dot(d, a.value)
	})
	floats.ScaleTo(r.value, s.value[0], a.value)
	return r
}

// AddConst returns a + c.
func (a Vector) AddConst(c float64) Vector {
	r := a.result(a.Len(), func(_, d []float64) { floats.Add(a.adjoint, d) })
	copy(r.value, a.value)
	floats.AddConst(c, r.value)
	return r
}

// MulConst returns a * c.
func (a Vector) MulConst(c float64) Vector {
	r := a.result(a.Len(), func(_, d []float64) { floats.AddScaled(a.adjoint, c, d) })
	floats.ScaleTo(r.value, c, a.value)
	return r
}

// SubData returns a - c.
func (a Vector) SubData(c []float64) Vector {
	r := a.result(a.Len(), func(_, d []float64) { floats.Add(a.adjoint, d) })
	floats.SubTo(r.value, a.value, c)
	return r
}

// ScaleData returns c times the scalar a.
func (a Vector) ScaleData(c []float64) Vector {
	r := a.result(len(c), func(_, d []float64) { a.adjoint[0] += floats.Dot(d, c) })
	floats.ScaleTo(r.value, a.value[0], c)
	return r
}

// Exp returns the exponential of each element.
func (a Vector) Exp() Vector {
	r := a.result(a.Len(), func(e, d []float64) { addProducts(a.adjoint, 1, d, e) })
	for i, v := range a.value {
		r.value[i] = math.Exp(v)
	}
	return r
}

// Softplus returns log(1 + exp(v)) for each element v.
func (a Vector) Softplus() Vector {
	slope := make([]float64, a.Len())
	r := a.result(a.Len(), func(_, d []float64) { addProducts(a.adjoint, 1, d, slope) })
	for i, v := range a.value {
		e := math.Exp(-math.Abs(v))
		r.value[i], slope[i] = max(v, 0)+math.Log1p(e), 0.5+math.Copysign(1/(1+e)-0.5, v)
	}
	return r
}

// Gather returns the elements at the given indices.
func (a Vector) Gather(indices []int) Vector {
	r := a.result(len(indices), func(_, d []float64) {
		for i, j := range indices {
			a.adjoint[j] += d[i]
		}
	})
	for i, j := range indices {
		r.value[i] = a.value[j]
	}
	return r
}

// Sum returns the sum of the elements.
func (a Vector) Sum() Vector {
	r := a.result(1, func(_, d []float64) { floats.AddConst(d[0], a.adjoint) })
	r.value[0] = floats.Sum(a.value)
	return r
}

// Dot returns the inner product of a and b.
func (a Vector) Dot(b Vector) Vector {
	r := a.result(1, func(_, d []float64) {
		floats.AddScaled(a.adjoint, d[0], b.value)
		floats.AddScaled(b.adjoint, d[0], a.value)
	})
	r.value[0] = floats.Dot(a.value, b.value)
	return r
}

// DotData returns the inner product of a and c.
func (a Vector) DotData(c []float64) Vector {
	r := a.result(1, func(_, d []float64) { floats.AddScaled(a.adjoint, d[0], c) })
	r.value[0] = floats.Dot(a.value, c)
	return r
}

// Transform returns the product of a row-major matrix with a.
func (a Vector) Transform(matrix []float64) Vector {
	n := a.Len()
	r := a.result(len(matrix)/n, func(_, d []float64) {
		for i, v := range d {
			floats.AddScaled(a.adjoint, v, matrix[i*n:][:n])
		}
	})
	for i := range r.value {
		r.value[i] = floats.Dot(matrix[i*n:][:n], a.value)
	}
	return r
}

// addProducts adds c·a[i]·b[i] to dst[i].
func addProducts(dst []float64, c float64, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] += c * a[i] * b[i]
	}
}
