// Example swings a pole on a cart from hanging to upright in two seconds with the
// least effort, by trapezoidal collocation. It then plans for a heavier pole,
// starting from the first plan and without compiling again.
package main

import (
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/ad/ad"
	"github.com/ad/ad/ipopt"
)

//go:generate go tool adgen plan

const (
	cartMass, length, gravity = 1.0, 0.5, 9.81

	intervals = 100
	dt        = 2.0 / intervals
)

// The variables at each knot: four of the state, and then the control.
const (
	position = iota
	angle    // from hanging
	speed
	spin
	force
	perKnot
)

// rates returns the derivative of the state by time.
func rates(knot []float64, poleMass float64) [force]float64 {
	sin, cos := math.Sin(knot[angle]), math.Cos(knot[angle])
	acceleration := (knot[force] + poleMass*sin*(length*knot[spin]*knot[spin]+gravity*cos)) / (cartMass + poleMass*sin*sin)
	return [force]float64{knot[speed], knot[spin], acceleration, -(acceleration*cos + gravity*sin) / length}
}

// plan stores the effort in y[0], and then by how much each interval defies the dynamics.
func plan(y, x []float64, poleMass float64) {
	y[0] = 0
	for k := range intervals {
		a, b := x[k*perKnot:], x[(k+1)*perKnot:]
		before, after := rates(a, poleMass), rates(b, poleMass)
		for i := range force {
			y[1+k*force+i] = b[i] - a[i] - dt/2*(before[i]+after[i])
		}
		y[0] += dt / 2 * (a[force]*a[force] + b[force]*b[force])
	}
}

// limits holds the cart to its track and the force to 20, and fixes the first and last states.
func limits() ipopt.Bounds {
	inf, zeros := math.Inf(1), make([]float64, intervals*force)
	lower := slices.Repeat([]float64{-2, -inf, -inf, -inf, -20}, intervals+1)
	upper := slices.Repeat([]float64{2, inf, inf, inf, 20}, intervals+1)
	for _, side := range [][]float64{lower, upper} {
		copy(side, []float64{0, 0, 0, 0})
		copy(side[intervals*perKnot:], []float64{1, math.Pi, 0, 0})
	}
	return ipopt.Bounds{Lower: lower, Upper: upper, ConstraintLower: zeros, ConstraintUpper: zeros}
}

func swing() error {
	var x []float64
	for k := range intervals + 1 {
		done := float64(k) / intervals
		x = append(x, done, math.Pi*done, 0, 0, 0)
	}
	poleMass := ad.NewData([]float64{0})
	solver, err := ipopt.New(func(y, x []ad.Var) { planAD(y, x, poleMass.Vars(x)[0]) }, intervals*force, x)
	if err != nil {
		return err
	}
	defer solver.Close()

	var result *ipopt.Result
	for _, mass := range []float64{0.3, 0.35} {
		if err := poleMass.Set([]float64{mass}); err != nil {
			return err
		}
		if result, err = solver.Solve(x, limits(), ipopt.WithWarmStart(result)); err != nil {
			return err
		}
		x = result.X
		fmt.Printf("pole of %.2f kg: %v, with an effort of %.1f\n", mass, result.Status, result.F)
	}
	return nil
}

func main() {
	if err := swing(); err != nil {
		log.Fatal(err)
	}
}
