package ad

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
)

// Params lays out named parameters of different shapes in one vector, which is
// what optimisers work on. The zero Params is empty.
type Params struct{ len int }

// A Param is the place of one parameter in the vector. The zero Param is a
// scalar at the start.
type Param struct {
	name  string
	first int
	shape array.Shape
}

// Add appends a parameter. With no extents, it is a scalar.
func (ps *Params) Add(name string, shape ...int) Param {
	p := Param{name, ps.len, array.NewShape(name, shape...)}
	array.NewShape(name, ps.len+min(p.shape.Size(), array.MaxSize+1-ps.len)) // the sum could overflow an int
	ps.len += p.shape.Size()
	return p
}

// Len returns the length of the vector.
func (ps *Params) Len() int { return ps.len }

// Name returns the name that the parameter was given.
func (p Param) Name() string { return p.name }

// In returns the parameter's part of the argument of a [TensorFunc], in constant time.
func (p Param) In(x Tensor) Tensor {
	p.check(x.Len())
	return x.view(p.first, p.shape)
}

// Of returns the parameter's part of a vector of values or derivatives. The
// result shares memory with x, so it also serves to set starting values.
func (p Param) Of(x []float64) []float64 {
	p.check(len(x))
	return x[p.first:][:p.shape.Size():p.shape.Size()]
}

func (p *Param) check(n int) {
	if end := p.first + p.shape.Size(); end > n {
		panic(fault.New(p.name, ErrShape, "the parameter ends at %d and the vector has length %d", end, n))
	}
}
