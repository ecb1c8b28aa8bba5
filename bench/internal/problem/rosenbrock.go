package problem

import (
	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/closure"
)

// rosenbrock is the chained function Σ 100(xᵢ₊₁ − xᵢ²)² + (xᵢ − 1)².
type rosenbrock struct{ n int }

func newRosenbrock(n int) Model { return rosenbrock{n} }

func (m rosenbrock) Start() []float64 {
	x := make([]float64, m.n)
	for i := range x {
		x[i] = [2]float64{-1.2, 1}[i%2]
	}
	return x
}

func (rosenbrock) Data() Data { return Data{} }

func (rosenbrock) Plain(x []float64) float64 {
	var sum float64
	for i := range len(x) - 1 {
		a, b := x[i+1]-x[i]*x[i], x[i]-1
		sum += 100*a*a + b*b
	}
	return sum
}

func (rosenbrock) Hand(grad, x []float64) float64 {
	var sum, fromLeft float64
	for i := range len(x) - 1 {
		a, b := x[i+1]-x[i]*x[i], x[i]-1
		sum += 100*a*a + b*b
		grad[i] = fromLeft - 400*a*x[i] + 2*b
		fromLeft = 200 * a
	}
	grad[len(x)-1] = fromLeft
	return sum
}

func (rosenbrock) Closure(x []closure.Var) closure.Var {
	sum := x[0].Const(0)
	for i := range len(x) - 1 {
		a, b := x[i+1].Sub(x[i].Square()), x[i].AddConst(-1)
		sum = sum.Add(a.Square().MulConst(100).Add(b.Square()))
	}
	return sum
}

func (m rosenbrock) Tensor(x ad.Tensor) ad.Tensor {
	head, tail := x.Slice(0, m.n-1), x.Slice(1, m.n)
	a, b := tail.Sub(head.Square()), head.AddConst(-1)
	return a.Dot(a).MulConst(100).Add(b.Dot(b))
}

func (m rosenbrock) Vector(x closure.Vector) closure.Vector {
	head, tail := x.Slice(0, m.n-1), x.Slice(1, m.n)
	a, b := tail.Sub(head.Square()), head.AddConst(-1)
	return a.Dot(a).MulConst(100).Add(b.Dot(b))
}
