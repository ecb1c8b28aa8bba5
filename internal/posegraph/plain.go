package posegraph

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Plain returns the residuals of [Graph.Problem] in float64, as a yardstick. What
// does not depend on x is computed beforehand, and a call allocates nothing.
func (g *Graph) Plain() func(r, x []float64) {
	_, n := g.freedoms()
	all := append(g.Poses[0][:3:3], make([]float64, n*len(g.Poses)-3)...)
	edges := make([]plainEdge, len(g.Edges))
	for k, e := range g.Edges {
		edges[k] = plainEdge{from: e.From, to: e.To, z: [3]float64(e.Measured), tau: math.Sqrt(e.Tau), kappa: math.Sqrt(8 * e.Kappa)}
	}
	if n == 3 {
		sines := make([][2]float64, len(g.Poses))
		return func(r, x []float64) {
			copy(all[n:], x)
			plainPlanar(r, all, edges, sines)
		}
	}
	guesses, rotations := make([]plainQuaternion, len(g.Poses)), make([]plainQuaternion, len(g.Poses))
	for i, pose := range g.Poses {
		guesses[i] = plainUnit(pose[3:])
	}
	for k, e := range g.Edges {
		edges[k].turn = plainUnit(e.Measured[3:])
	}
	return func(r, x []float64) {
		copy(all[n:], x)
		plainSpatial(r, all, edges, guesses, rotations)
	}
}

type plainEdge struct {
	from, to   int
	z          [3]float64
	turn       plainQuaternion
	tau, kappa float64 // the factors of the residuals
}

func plainPlanar(r, x []float64, edges []plainEdge, sines [][2]float64) {
	for i := range sines {
		sines[i][0], sines[i][1] = math.Sincos(x[3*i+2])
	}
	for k := range edges {
		e := &edges[k]
		a, b, sin, cos := x[3*e.from:][:3], x[3*e.to:][:3], sines[e.from][0], sines[e.from][1]
		r[3*k] = (b[0] - a[0] - cos*e.z[0] + sin*e.z[1]) * e.tau
		r[3*k+1] = (b[1] - a[1] - sin*e.z[0] - cos*e.z[1]) * e.tau
		r[3*k+2] = math.Sin((b[2]-a[2]-e.z[2])/2) * e.kappa
	}
}

func plainSpatial(r, x []float64, edges []plainEdge, guesses, rotations []plainQuaternion) {
	for i := range rotations {
		v := x[6*i+3:][:3]
		w := 1 / math.Sqrt(v[0]*v[0]+v[1]*v[1]+v[2]*v[2]+1)
		rotations[i] = guesses[i].times(plainQuaternion{v[0] * w, v[1] * w, v[2] * w, w})
	}
	for k := range edges {
		e := &edges[k]
		q, a, b, out := rotations[e.from], x[6*e.from:][:3], x[6*e.to:][:3], r[6*k:][:6]
		tx, ty, tz := 2*(q.y*e.z[2]-q.z*e.z[1]), 2*(q.z*e.z[0]-q.x*e.z[2]), 2*(q.x*e.z[1]-q.y*e.z[0])
		out[0] = (b[0] - a[0] - (e.z[0] + q.w*tx + q.y*tz - q.z*ty)) * e.tau
		out[1] = (b[1] - a[1] - (e.z[1] + q.w*ty + q.z*tx - q.x*tz)) * e.tau
		out[2] = (b[2] - a[2] - (e.z[2] + q.w*tz + q.x*ty - q.y*tx)) * e.tau
		q = q.times(e.turn)
		q.w = -q.w
		q = q.times(rotations[e.to])
		out[3], out[4], out[5] = q.x*e.kappa, q.y*e.kappa, q.z*e.kappa
	}
}

// A plainQuaternion has four fields so that Go keeps it in registers.
type plainQuaternion struct{ x, y, z, w float64 }

func plainUnit(q []float64) plainQuaternion {
	norm := floats.Norm(q, 2)
	return plainQuaternion{q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm}
}

func (q plainQuaternion) times(p plainQuaternion) plainQuaternion {
	return plainQuaternion{
		q.w*p.x + q.x*p.w + q.y*p.z - q.z*p.y,
		q.w*p.y + q.y*p.w + q.z*p.x - q.x*p.z,
		q.w*p.z + q.z*p.w + q.x*p.y - q.y*p.x,
		q.w*p.w - q.x*p.x - q.y*p.y - q.z*p.z,
	}
}
