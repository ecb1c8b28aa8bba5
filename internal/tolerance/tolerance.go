// Package tolerance decides whether two runs of a function have given the same results.
package tolerance

import "math"

// Agree reports whether got is within an absolute tolerance of want. NaN agrees
// with NaN, and an infinity only with itself.
func Agree(got, want, tol float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tol && !math.IsInf(want, 0)
}

// FirstChanged returns the first place where two runs differ by more than
// rounding explains, or −1.
//
// A function that is run again need not give the same bits, since it may sum in
// the random order of a map. The difference is small beside the terms of that
// sum, but not beside its result if they cancel. So tol is relative to each
// result plus the size of its terms, which measure stores in sizes. That is
// costly, and is called only if the results alone do not settle the matter.
func FirstChanged(was, now []float64, tol float64, measure func(sizes []float64)) int {
	var sizes []float64
	for i := range was {
		if Agree(now[i], was[i], tol*math.Abs(was[i])) {
			continue
		}
		if sizes == nil {
			sizes = make([]float64, len(was))
			measure(sizes)
		}
		if !Agree(now[i], was[i], tol*(math.Abs(was[i])+sizes[i])) {
			return i
		}
	}
	return -1
}
