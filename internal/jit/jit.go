// Package jit compiles kernels to machine code.
package jit

import (
	"errors"
	"fmt"

	"github.com/ad/ad/internal/vm"
)

// Compile returns a back end that runs the kernels as machine code. Where it
// cannot, the error wraps [errors.ErrUnsupported] or arena.ErrMap, and the
// caller should use [vm.NewInterpreter].
func Compile(kernels []vm.Kernel) (vm.Backend, error) {
	return nil, fmt.Errorf("machine code for %d kernels: %w", len(kernels), errors.ErrUnsupported)
}
