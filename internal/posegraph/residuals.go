package posegraph

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad"
)

// Problem returns the residuals, their number and the guess. The first pose is
// held. Each other has a position, and an angle or a turn from its guess.
func (g *Graph) Problem() (residuals ad.VectorFunc, m int, start []float64) {
	space, n := g.freedoms()
	for _, pose := range g.Poses[1:] {
		start = append(start, pose[:3]...)
		start = append(start, make([]float64, n-3)...)
	}
	if space == 2 {
		return g.planar, n * len(g.Edges), start
	}
	return g.spatial, n * len(g.Edges), start
}

func constants(values []float64) []ad.Var { return ad.ConstTensor(values).Vars(nil) }

func (g *Graph) planar(r, x []ad.Var) {
	x = append(constants(g.Poses[0]), x...)
	for k, e := range g.Edges {
		a, b, z, tau := x[3*e.From:], x[3*e.To:], e.Measured, math.Sqrt(e.Tau)
		sin, cos := a[2].Sin(), a[2].Cos()
		r[3*k] = b[0].Sub(a[0]).Sub(cos.MulConst(z[0])).Add(sin.MulConst(z[1])).MulConst(tau)
		r[3*k+1] = b[1].Sub(a[1]).Sub(sin.MulConst(z[0])).Sub(cos.MulConst(z[1])).MulConst(tau)
		r[3*k+2] = b[2].Sub(a[2]).AddConst(-z[2]).MulConst(0.5).Sin().MulConst(math.Sqrt(8 * e.Kappa))
	}
}

func (g *Graph) spatial(r, x []ad.Var) {
	x = append(constants(append(g.Poses[0][:3:3], 0, 0, 0)), x...)
	rotations := make([]quaternion, len(g.Poses))
	for i, pose := range g.Poses {
		rotations[i] = unit(pose[3:]).times(turn(vector(x[6*i+3:])))
	}
	for k, e := range g.Edges {
		a, b := rotations[e.From], rotations[e.To]
		move, twist := a.rotate(vector(constants(e.Measured[:3]))), a.times(unit(e.Measured[3:])).inverse().times(b)
		for i := range 3 {
			r[6*k+i] = x[6*e.To+i].Sub(x[6*e.From+i]).Sub(move[i]).MulConst(math.Sqrt(e.Tau))
			r[6*k+3+i] = twist.v[i].MulConst(math.Sqrt(8 * e.Kappa))
		}
	}
}

type vector [3]ad.Var

func (a vector) plus(b vector) vector { return vector{a[0].Add(b[0]), a[1].Add(b[1]), a[2].Add(b[2])} }

func (a vector) scaled(s ad.Var) vector { return vector{a[0].Mul(s), a[1].Mul(s), a[2].Mul(s)} }

func (a vector) dot(b vector) ad.Var { return a[0].Mul(b[0]).Add(a[1].Mul(b[1])).Add(a[2].Mul(b[2])) }

func (a vector) cross(b vector) (c vector) {
	for i := range c {
		j, k := (i+1)%3, (i+2)%3
		c[i] = a[j].Mul(b[k]).Sub(a[k].Mul(b[j]))
	}
	return c
}

// A quaternion, of norm 1, is a rotation.
type quaternion struct {
	v vector
	w ad.Var
}

func unit(q []float64) quaternion {
	c := constants(floats.ScaleTo(make([]float64, 4), 1/floats.Norm(q, 2), q))
	return quaternion{vector(c), c[3]}
}

// turn returns the rotation about v by 2·atan ‖v‖.
func turn(v vector) quaternion {
	w := v.dot(v).AddConst(1).Sqrt().Recip()
	return quaternion{v.scaled(w), w}
}

// inverse negates the real part, since q and −q are the same rotation.
func (q quaternion) inverse() quaternion { return quaternion{q.v, q.w.Neg()} }

func (q quaternion) times(p quaternion) quaternion {
	return quaternion{p.v.scaled(q.w).plus(q.v.scaled(p.w)).plus(q.v.cross(p.v)), q.w.Mul(p.w).Sub(q.v.dot(p.v))}
}

func (q quaternion) rotate(a vector) vector {
	t := q.v.cross(a.plus(a))
	return a.plus(t.scaled(q.w)).plus(q.v.cross(t))
}
