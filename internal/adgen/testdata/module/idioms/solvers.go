package idioms

import (
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/solve"
)

// The pairs of functions here are those of docs/adgen.md.

func bisect(f func(float64) float64, lo, hi float64) float64 {
	for range 60 {
		if mid := (lo + hi) / 2; f(mid) > 0 {
			hi = mid
		} else {
			lo = mid
		}
	}
	return lo
}

func bisectAD(f func(ad.Var) ad.Var, lo, hi float64) ad.Var { return solve.Bracketed(f, lo, hi) }

func RootMerged(x []float64) float64 {
	return x[2] * bisect(func(t float64) float64 {
		if t < x[1] {
			return 2*t - x[1] - x[0]
		}
		return t - x[0]
	}, -9, 9)
}

func filter(state, series []float64, step func(state []float64, y float64)) {
	for _, y := range series {
		step(state, y)
	}
}

func filterAD(state []ad.Var, series []float64, step func(state []ad.Var, y ad.Var)) {
	ys := ad.ConstTensor(series)
	ad.Loop(state, len(series), func(next, state []ad.Var, i ad.Var) {
		copy(next, state)
		step(next, ys.Take(i))
	})
}

func LoopMerged(x []float64) float64 {
	state := []float64{x[0], 0}
	filter(state, data, func(s []float64, y float64) {
		miss := y - s[0]
		if miss > x[2] {
			miss = x[2]
		}
		s[0], s[1] = s[0]+x[1]*miss, s[1]+miss*miss
	})
	return state[1]
}

func until(state []float64, done func([]float64) bool, step func([]float64)) {
	for !done(state) {
		step(state)
	}
}

func untilAD(state []ad.Var, done func([]ad.Var) bool, step func([]ad.Var)) {
	ad.While(state, 100, func(s []ad.Var) bool { return !done(s) }, func(next, state []ad.Var) {
		copy(next, state)
		step(next)
	})
}

func WhileMerged(x []float64) float64 {
	square, root := 3+x[0], []float64{1}
	until(root, func(s []float64) bool { return math.Abs(s[0]*s[0]-square) < 1e-14 },
		func(s []float64) { s[0] = (s[0] + square/s[0]) / 2 })
	return root[0]
}

func RefusesMerged(x []float64) float64 {
	if x[0] < 0 {
		if x[1] > 5 {
			ad.Refuse("too large")
		}
		return x[1]
	}
	return x[2]
}

type inner struct{}

func (inner) at(t float64) float64 { return 2 * t }
func (inner) atAD(t ad.Var) ad.Var { return t.MulConst(2) }

type outer struct{ inner }

func (o outer) at(t float64) float64 { return t * o.inner.at(t) }

func HidesATwin(x []float64) float64 { return outer{}.at(x[0]) }
