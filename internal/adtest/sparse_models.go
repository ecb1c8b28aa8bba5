package adtest

import "github.com/ad/ad"

// Clique returns every pair of so many points.
func Clique(points int) (pairs [][2]int) {
	for i := range points {
		for j := range i {
			pairs = append(pairs, [2]int{j, i})
		}
	}
	return pairs
}

// Chain returns so many pairs of neighbours, in a line of one more point.
func Chain(links int) (pairs [][2]int) {
	for i := range links {
		pairs = append(pairs, [2]int{i, i + 1})
	}
	return pairs
}

// Springs returns the stretch of a spring between each pair of points in space.
func Springs(pairs [][2]int) ad.VectorFunc {
	return func(y, x []ad.Var) {
		for k, pair := range pairs {
			a, b := x[3*pair[0]:], x[3*pair[1]:]
			squares := a[0].Sub(b[0]).Square().Add(a[1].Sub(b[1]).Square()).Add(a[2].Sub(b[2]).Square())
			y[k] = squares.Sqrt().AddConst(-1 - float64(k%7)/8)
		}
	}
}

// Control returns the defects of Euler steps of a driven pendulum. The inputs are
// the final time, which makes a full column, and the angle, speed and torque at
// each knot. If there is room for one more result, that is the fuel: a full row.
func Control(y, x []ad.Var) {
	steps := (len(x)-1)/3 - 1
	h := x[0].MulConst(1 / float64(steps))
	for k := range steps {
		now, next := x[1+3*k:], x[4+3*k:]
		y[2*k] = next[0].Sub(now[0]).Sub(h.Mul(now[1]))
		y[2*k+1] = next[1].Sub(now[1]).Sub(h.Mul(now[2].Sub(now[0].Sin())))
	}
	if len(y) > 2*steps {
		var fuel ad.Var
		for k := range steps {
			fuel = fuel.Add(x[3+3*k].Square())
		}
		y[2*steps] = fuel.Mul(h)
	}
}
