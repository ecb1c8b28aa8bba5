//go:build !amd64 || purego

package kernel

// AVX-512 is never active here. The twin stands in so that its caller compiles.
func multiplyStripAVX512(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool) {
	multiplyStripGo(c, stride, a, b, m, n, k, add)
}
