// Package jit compiles kernels to machine code: AVX-512, or AVX2 and FMA, on amd64,
// and NEON on arm64.
//
// One call runs a whole schedule, since each kernel ends by jumping to that of
// the next row. A kernel goes through these passes, each linear in its size:
//
//	survey.go     what all its rows have in common
//	lower.go      instructions to nodes, which are machine operations
//	contract.go   products into the sums that read them, where cancel.go allows
//	builder.go    merging of equal nodes, and with simplify.go, folding
//	guard.go      comparisons into mask registers, if the machine has those
//	liveness.go   dead nodes dropped, uniform ones hoisted to a prologue
//	plan.go       unrolling, and homes for values that last a whole row
//	row.go        the loop, its tail and the accumulators
//	emit.go       nodes to instructions, with registers.go and address.go
//
// They are written once, against the instruction set of package isa. A [Leaf] is
// one straight-line kernel that is called by itself, with no schedule.
package jit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/cpu"
	"github.com/ad/ad/internal/jit/amd64"
	"github.com/ad/ad/internal/jit/arm64"
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/vm"
)

// maxCodeBytes is the reach of a jump on arm64.
const maxCodeBytes = 1 << 27

// Compile returns a back end that runs the kernels as machine code, and does not
// keep them. Where it cannot, the error wraps [errors.ErrUnsupported] or
// [arena.ErrMap], and the caller should use [vm.NewInterpreter].
//
// If schedules are given, the code is fitted to their rows, and must run no others.
func Compile(kernels []vm.Kernel, schedules ...[]int32) (vm.Backend, error) {
	if !cpu.SIMD() {
		return nil, fmt.Errorf("%w: %s", errors.ErrUnsupported, cpu.WhyNoSIMD())
	}
	g, entries := generate(newAssembler(kernels), kernels, surveyRows(kernels, schedules))
	text := g.asm.Code()
	if len(text) > maxCodeBytes {
		return nil, fmt.Errorf("%w: more than %d bytes of machine code", errors.ErrUnsupported, maxCodeBytes)
	}
	code, err := arena.NewCode(text)
	if err != nil {
		return nil, err
	}
	b := &backend{
		code: code, size: len(text),
		image: slices.Clone(g.frame.image), spaces: g.frame.spaces, endAt: int(g.frame.jumpsAt/8) + vm.End,
		exits: g.exits,
	}
	for i, entry := range entries {
		b.image[b.endAt+i] = uint64(code.Addr()) + uint64(entry)
	}
	return b, nil
}

func newAssembler(kernels []vm.Kernel) isa.Assembler {
	size := 4096
	for _, k := range kernels {
		size += 16 * len(k.Code)
	}
	switch cpu.Active {
	case cpu.NEON:
		return arm64.New(size)
	case cpu.AVX512:
		return amd64.NewAVX512(size)
	}
	return amd64.New(size)
}

// generate emits all the code. It returns the entry for vm.End, then for each kernel.
func generate(asm isa.Assembler, kernels []vm.Kernel, surveys []survey) (*generator, []int) {
	var spaces int32
	for _, k := range kernels {
		for _, s := range k.Streams {
			spaces = max(spaces, s.Space+1)
		}
	}
	g := newGenerator(asm, newLayout(int(spaces), len(kernels)))
	g.emitStubs()
	entries := append(make([]int, 0, 1+len(kernels)), g.finish)
	for i := 0; i < len(kernels) && g.here() <= maxCodeBytes; i++ {
		entries = append(entries, g.here())
		g.rows = surveys[i]
		g.emitKernel(&kernels[i])
	}
	return g, entries
}
