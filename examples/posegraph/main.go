// Posegraph finds where a robot has been, from odometry that drifts and from
// sightings of earlier places, some of them false. It is sparse least squares
// with a robust loss.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/ad/ad"
	"github.com/ad/ad/optim"
)

//go:generate go tool adgen residuals:r,x

type pose struct{ x, y, heading float64 }

// seenFrom returns p in the frame of a.
func (p pose) seenFrom(a pose) pose {
	sin, cos, dx, dy := math.Sin(a.heading), math.Cos(a.heading), p.x-a.x, p.y-a.y
	return pose{cos*dx + sin*dy, cos*dy - sin*dx, p.heading - a.heading}
}

// An edge is a measurement of one pose from another.
type edge struct {
	from, to int
	measured pose
}

// The standard deviations of a measurement.
const positionNoise, headingNoise = 0.02, 0.005

func poseAt(x []float64, i int) pose { return pose{x[3*i], x[3*i+1], x[3*i+2]} }

// residuals has three for each edge, and then three that hold the first pose at 0.
func residuals(r, x []float64, edges []edge) {
	for k, e := range edges {
		seen := poseAt(x, e.to).seenFrom(poseAt(x, e.from))
		r[3*k] = (seen.x - e.measured.x) / positionNoise
		r[3*k+1] = (seen.y - e.measured.y) / positionNoise
		r[3*k+2] = 2 * math.Sin((seen.heading-e.measured.heading)/2) / headingNoise
	}
	copy(r[3*len(edges):], x[:3])
}

const lap, poses = 100, 500

// truth drives round a circle of radius 10.
func truth(i int) pose {
	heading := 2 * math.Pi * float64(i) / lap
	return pose{10 * math.Sin(heading), 10 - 10*math.Cos(heading), heading}
}

// drive returns the odometry, then the sightings, and the poses by odometry alone.
func drive() (edges []edge, guess []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	measure := func(from, to int) pose {
		p := truth(to).seenFrom(truth(from))
		return pose{p.x + positionNoise*rng.NormFloat64(), p.y + positionNoise*rng.NormFloat64(), p.heading + headingNoise*rng.NormFloat64()}
	}
	guess = make([]float64, 3)
	for i := range poses - 1 {
		step, last := measure(i, i+1), poseAt(guess, i)
		next := step.seenFrom(pose{}.seenFrom(last))
		edges, guess = append(edges, edge{i, i + 1, step}), append(guess, next.x, next.y, next.heading)
	}
	for i := lap; i < poses; i += 2 {
		sighting := edge{i % lap, i, measure(i%lap, i)}
		if i%40 == 0 {
			sighting.from = rng.IntN(lap) // a place that only looks the same
		}
		edges = append(edges, sighting)
	}
	return edges, guess
}

func worstError(x []float64) (worst float64) {
	for i := range poses {
		offset := poseAt(x, i).seenFrom(truth(i))
		worst = max(worst, math.Hypot(offset.x, offset.y))
	}
	return worst
}

func main() {
	edges, guess := drive()
	program, err := ad.CompileVector(func(r, x []ad.Var) { residualsAD(r, x, edges) }, 3*len(edges)+3, guess)
	if err != nil {
		log.Fatal(err)
	}
	result, err := optim.LeastSquares(program, guess, optim.WithLoss(optim.Cauchy(3), 3*(poses-1), 3*len(edges), 3))
	program.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("worst error %.1f by odometry, %.1f after the fit\n", worstError(guess), worstError(result.X))
}
