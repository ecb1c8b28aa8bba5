// Package cpu decides which instruction set the assembly and generated code may use.
package cpu

import (
	"runtime"

	"github.com/klauspost/cpuid/v2"
)

// SIMD reports whether this build and processor can run the project's assembly
// and generated code: AVX2 and FMA on amd64, NEON on arm64.
var SIMD = assembly && (runtime.GOARCH == "arm64" || cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3))

// Path names the code that runs here: "avx2", "neon" or "go".
func Path() string {
	switch {
	case !SIMD:
		return "go"
	case runtime.GOARCH == "arm64":
		return "neon"
	}
	return "avx2"
}
