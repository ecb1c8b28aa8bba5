//go:build (amd64 || arm64) && !purego

package kernel

// multiplyStripSIMD is the assembly twin of multiplyStripGo.
//
//go:noescape
func multiplyStripSIMD(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool)

// packRowsSIMD is the assembly twin of packGo for Matrix{src, stride, 1}.
//
//go:noescape
func packRowsSIMD(dst, src []float64, stride, rows, cols int)

// packColumnsSIMD is the assembly twin of packGo for Matrix{src, 1, stride}.
//
//go:noescape
func packColumnsSIMD(dst, src []float64, stride, rows, cols int)

// hasNaNSIMD is the assembly twin of hasNaNGo.
//
//go:noescape
func hasNaNSIMD(x []float64) bool
