//go:build (amd64 || arm64) && !purego

package kernel

// dotSIMD is the assembly twin of dotGo.
//
//go:noescape
func dotSIMD(a, b []float64) float64

// addScaledSIMD is the assembly twin of addScaledGo.
//
//go:noescape
func addScaledSIMD(dst, a []float64, scale float64, b []float64)

// mulSIMD is the assembly twin of mulGo.
//
//go:noescape
func mulSIMD(dst []float64, scale float64, a, b []float64)
