package special

import (
	"math"
	"math/rand/v2"
	"testing"
)

func BenchmarkAgainstMath(b *testing.B) {
	power := func(pow func(x, y float64) float64, y float64) func(float64) float64 {
		return func(x float64) float64 { return pow(x, y) }
	}
	rng := rand.New(rand.NewPCG(1, 0))
	var xs [256]float64
	for i := range xs {
		xs[i] = 10 * rng.Float64()
	}
	run := func(name string, f func(float64) float64) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				f(xs[i%len(xs)])
			}
		})
	}
	for _, c := range []struct {
		name         string
		ours, theirs func(float64) float64
	}{
		{"sin", Sin, math.Sin},
		{"cos", Cos, math.Cos},
		{"tan", Tan, math.Tan},
		{"pow_3", power(Pow, 3), power(math.Pow, 3)},
		{"pow_-13", power(Pow, -13), power(math.Pow, -13)},
		{"pow_0.3", power(Pow, 0.3), power(math.Pow, 0.3)},
		{"pow_2.7", power(Pow, 2.7), power(math.Pow, 2.7)},
	} {
		run(c.name+"/special", c.ours)
		run(c.name+"/math", c.theirs)
	}
}
