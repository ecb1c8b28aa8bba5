//go:build (amd64 || arm64) && !purego

package wide

import "github.com/ad/ad/internal/cpu"

// The fastest kernels that this processor runs.
var fastForward, fastBackward = func() (kernel, kernel) {
	if cpu.SIMD() {
		return forwardSIMD, backwardSIMD
	}
	return forward, backward
}()

// The assembly twins check no bounds, and fuse the multiplications with the additions.

//go:noescape
func forwardSIMD(cells []float64, l List, from position, work int) (to position)

//go:noescape
func backwardSIMD(cells []float64, l List, from position, work int) (to position)
