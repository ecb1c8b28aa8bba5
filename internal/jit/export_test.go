package jit

import (
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/vm"
)

// Generate returns the code for the kernels, whatever the host's processor.
func Generate(asm isa.Assembler, kernels []vm.Kernel) []byte {
	generate(asm, kernels, surveyRows(kernels, nil))
	return asm.Code()
}

// Abandon makes the runs in progress end at their next return to Go.
//
//go:norace
func Abandon(b vm.Backend) {
	own := b.(*backend)
	for i := range own.exits {
		own.exits[i].restore = int(own.image[own.endAt] - uint64(own.code.Addr()))
	}
}
