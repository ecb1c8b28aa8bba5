package vm_test

import (
	"testing"

	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/internal/vm/vmtest"
)

func TestInterpreterConforms(t *testing.T) {
	vmtest.Conform(t, func(_ testing.TB, kernels ...vm.Kernel) vm.Backend { return vm.NewInterpreter(kernels) })
}
