// Package cpu decides which instruction set the assembly and generated code may use.
package cpu

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"
)

// A Backend is a way to run code. Each has vectors twice as wide as the one before.
type Backend uint8

// The back ends. With Interpreter, the process runs nothing but compiled Go.
const (
	Interpreter Backend = iota
	NEON
	AVX2
	AVX512
)

var names = []string{Interpreter: "interpreter", NEON: "neon", AVX2: "avx2", AVX512: "avx512"}

// String returns the name that AD_BACKEND and statistics use.
func (b Backend) String() string { return names[b] }

// Lanes returns how many float64s a vector register holds.
func (b Backend) Lanes() int { return 1 << b }

// Limit is the widest back end that AD_BACKEND allows. If the variable has an
// unknown value, Limit is Interpreter and LimitErr says so.
var Limit, LimitErr = parseLimit(os.Getenv("AD_BACKEND")) //nolint:revive // one call gives both

// Active is the back end in use. Only tests change it.
var Active = widest(supported(), Limit)

func parseLimit(name string) (Backend, error) {
	if name == "" {
		return AVX512, nil
	}
	if i := slices.Index(names, name); i >= 0 {
		return Backend(i), nil
	}
	return Interpreter, fmt.Errorf("AD_BACKEND is %q; want avx512, avx2, neon, interpreter or nothing", name)
}

// supported lists what this build and processor can run, the narrowest first.
func supported() []Backend {
	switch {
	case assembly && runtime.GOARCH == "arm64":
		return []Backend{Interpreter, NEON}
	case !assembly || !cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3):
		return []Backend{Interpreter}
	case !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL, cpuid.BMI2):
		return []Backend{Interpreter, AVX2}
	}
	return []Backend{Interpreter, AVX2, AVX512}
}

// widest treats the limit as a width, so that one setting suits machines of
// both architectures: avx2 allows NEON, and neon leaves amd64 the interpreter.
func widest(backends []Backend, limit Backend) Backend {
	return slices.Max(upTo(backends, limit))
}

func upTo(backends []Backend, limit Backend) []Backend {
	return slices.DeleteFunc(slices.Clone(backends), func(b Backend) bool { return b > limit })
}

// Usable lists what this build, processor and limit allow, the narrowest first.
func Usable() []Backend { return upTo(supported(), Limit) }

// SIMD reports whether assembly and generated code are in use.
func SIMD() bool { return Active != Interpreter }

// WhyNoSIMD says in a phrase why [SIMD] is false.
func WhyNoSIMD() string {
	switch {
	case LimitErr != nil:
		return LimitErr.Error()
	case !assembly:
		return "this build for " + runtime.GOARCH + " has no assembly"
	case len(supported()) == 1:
		return "the processor lacks AVX2 or FMA"
	}
	return "AD_BACKEND is " + Limit.String()
}

// Path names the code that sweeps tapes and multiplies matrices: "go", or the
// active back end.
func Path() string {
	if !SIMD() {
		return "go"
	}
	return Active.String()
}
