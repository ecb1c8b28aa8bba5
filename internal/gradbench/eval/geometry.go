package eval

import "github.com/ad/ad"

// A vec3 is a point or direction in space.
type vec3 [3]ad.Var

func (a vec3) add(b vec3) vec3 { return vec3{a[0].Add(b[0]), a[1].Add(b[1]), a[2].Add(b[2])} }
func (a vec3) sub(b vec3) vec3 { return vec3{a[0].Sub(b[0]), a[1].Sub(b[1]), a[2].Sub(b[2])} }

func (a vec3) scale(s ad.Var) vec3 { return vec3{a[0].Mul(s), a[1].Mul(s), a[2].Mul(s)} }

func (a vec3) dot(b vec3) ad.Var { return a[0].Mul(b[0]).Add(a[1].Mul(b[1])).Add(a[2].Mul(b[2])) }

func (a vec3) cross(b vec3) vec3 {
	return vec3{a[1].Mul(b[2]).Sub(a[2].Mul(b[1])), a[2].Mul(b[0]).Sub(a[0].Mul(b[2])), a[0].Mul(b[1]).Sub(a[1].Mul(b[0]))}
}

func where3(mask ad.Var, a, b vec3) vec3 {
	return vec3{ad.Where(mask, a[0], b[0]), ad.Where(mask, a[1], b[1]), ad.Where(mask, a[2], b[2])}
}

// rotate turns v about r by the angle |r|, which must not be zero.
func rotate(r, v vec3) vec3 {
	angle := r.dot(r).Sqrt()
	axis, cos := r.scale(angle.Recip()), angle.Cos()
	return v.scale(cos).add(axis.cross(v).scale(angle.Sin())).add(axis.scale(axis.dot(v).Mul(cos.Neg().AddConst(1))))
}

func constVec3(x []float64) vec3 { return vec3{ad.Const(x[0]), ad.Const(x[1]), ad.Const(x[2])} }
