package jit

import (
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/vm"
)

// Generate returns the code for the kernels, whatever the host's processor.
func Generate(asm isa.Assembler, kernels []vm.Kernel) []byte {
	generate(asm, kernels)
	return asm.Code()
}
