//go:build (amd64 || arm64) && !purego

package ad

import (
	"github.com/ad/ad/internal/cpu"
	"github.com/ad/ad/tape"
)

// sweep is the fastest kernel that this processor runs.
var sweep = func() tape.Kernel {
	if cpu.SIMD() {
		return sweepSIMD
	}
	return tape.Sweep
}()

// sweepSIMD is the assembly twin of [tape.Sweep]. It checks no bounds, and may
// fuse the multiplications with the additions.
//
//go:noescape
func sweepSIMD(derivs, adjoints []float64, nparams, tapeidx []uint32, tapeval []float64, floor int) (nodes, edges int)
