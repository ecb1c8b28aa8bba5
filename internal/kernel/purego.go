//go:build !(amd64 || arm64) || purego

package kernel

// With no assembly, cpu.SIMD is false. The twins stand in so that callers compile.

func multiplyStripSIMD(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool) {
	multiplyStripGo(c, stride, a, b, m, n, k, add)
}

func packRowsSIMD(dst, src []float64, stride, rows, cols int) {
	packGo(dst, &Matrix{src, stride, 1}, rows, cols)
}

func packColumnsSIMD(dst, src []float64, stride, rows, cols int) {
	packGo(dst, &Matrix{src, 1, stride}, rows, cols)
}

func hasNaNSIMD(x []float64) bool {
	return hasNaNGo(x)
}
