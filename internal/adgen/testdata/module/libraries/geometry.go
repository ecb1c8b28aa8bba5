package libraries

import (
	"math"

	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat/distuv"
)

// An Edge is a measured pose of To, in the frame of From.
type Edge struct {
	From, To int
	Shift    r3.Vec
	Turn     quat.Number
}

// A Graph has seven numbers for each pose: a position, and a quaternion of any length.
type Graph struct{ Edges []Edge }

func pose(x []float64, i int) (r3.Vec, quat.Number) {
	p := x[7*i:]
	q := quat.Number{Real: p[3], Imag: p[4], Jmag: p[5], Kmag: p[6]}
	return r3.Vec{X: p[0], Y: p[1], Z: p[2]}, quat.Scale(1/quat.Abs(q), q)
}

func (g *Graph) Cost(x []float64) (cost float64) {
	const delta = 0.5
	for _, e := range g.Edges {
		from, a := pose(x, e.From)
		to, b := pose(x, e.To)
		shift := r3.Sub(r3.Rotation(quat.Conj(a)).Rotate(r3.Sub(to, from)), e.Shift)
		turn := quat.Mul(quat.Conj(e.Turn), quat.Mul(quat.Conj(a), b))
		squared := r3.Norm2(shift) + 4*r3.Norm2(r3.Vec{X: turn.Imag, Y: turn.Jmag, Z: turn.Kmag})
		if squared <= delta*delta {
			cost += squared / 2
		} else {
			cost += delta * (math.Sqrt(squared) - delta/2)
		}
	}
	return cost
}

func VectorsMerged(x []float64) float64 {
	v, axis := r3.Vec{X: x[0], Y: x[1], Z: 1}, r3.Vec{X: 1, Y: x[2], Z: 2}
	w := r3.Rotate(r3.Unit(r3.Cross(v, axis)), x[3], axis)
	return r3.Cos(w, v) + r3.Norm(r3.Add(w, r3.Scale(2, v))) + r3.Dot(w, r3.Vec{X: 1})
}

func QuaternionsMerged(x []float64) float64 {
	q := quat.Number{Real: x[0], Imag: x[1], Jmag: x[2], Kmag: x[3]}
	p := quat.Add(quat.Mul(quat.Exp(q), quat.Inv(q)), quat.Add(quat.Sqrt(q), quat.Sin(quat.Log(q))))
	return p.Real + 2*p.Imag + 3*p.Jmag + 4*p.Kmag
}

func Lengths(x []float64) float64 {
	return r3.Norm(r3.Vec{X: x[0], Y: x[1], Z: x[2]}) + quat.Abs(quat.Number{Real: x[0], Imag: x[1], Jmag: x[2], Kmag: x[3]})
}

// Shortcuts meets a special case of gonum's in each term, where x is 0.
func Shortcuts(x []float64) float64 {
	return r2.Rotate(r2.Vec{X: 1}, x[0], r2.Vec{}).Y + r3.Rotate(r3.Vec{X: 1}, x[1], r3.Vec{Z: 2}).Y +
		r3.Rotation{Real: 1, Kmag: x[2]}.Rotate(r3.Vec{X: 1}).Y + distuv.Gamma{Alpha: math.Exp(x[3]), Beta: 2}.LogProb(3)
}
