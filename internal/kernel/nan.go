package kernel

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/cpu"
)

// scanCells is the most that one call of the assembly scans.
const scanCells = 32 << 10

// HasNaN reports whether any element of x is NaN.
func HasNaN(x []float64) bool {
	for ; len(x) > scanCells; x = x[scanCells:] {
		if hasNaN(x[:scanCells]) {
			return true
		}
	}
	return hasNaN(x)
}

// hasNaN is
//
//	for _, v := range x {
//		if v != v {
//			return true
//		}
//	}
//	return false
//
//go:noinline
func hasNaN(x []float64) bool {
	if cpu.SIMD() {
		return hasNaNSIMD(x)
	}
	return hasNaNGo(x)
}

func hasNaNGo(x []float64) bool {
	return slices.ContainsFunc(x, math.IsNaN)
}
