//go:build amd64 && !purego

package kernel

// multiplyStripAVX512 is another assembly twin of multiplyStripGo. It gives the
// same bits as multiplyStripSIMD.
//
//go:noescape
func multiplyStripAVX512(c []float64, stride int, a *Matrix, b *panels, m, n, k int, add bool)
