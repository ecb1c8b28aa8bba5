//go:build linux && (amd64 || arm64)

package jit_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/internal/vm/vmtest"
	"github.com/ad/ad/prims"
)

// A process cannot take back its refusal of executable memory, so a child does it.
func TestExecutableMemoryDenied(t *testing.T) {
	needMachineCode(t)
	const child, unavailable = "AD_TEST_DENY_EXEC", "no PR_SET_MDWE"
	if os.Getenv(child) != "" {
		if err := unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0); err != nil {
			t.Skip(unavailable, err)
		}
		_, err := jit.Compile([]vm.Kernel{dot()})
		require.ErrorIs(t, err, arena.ErrMap)
		return
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), child+"=1")
	out, err := cmd.CombinedOutput()
	if errors.Is(err, unix.ENOEXEC) || bytes.Contains(out, []byte(unavailable)) {
		t.Skipf("cannot deny executable memory here: %v\n%s", err, out)
	}
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "--- PASS")
}

// sparse returns n elements of which only the pages at the given positions can
// be touched. The pages before and after them cannot.
func sparse[T int32 | float64](t *testing.T, n int, positions ...int) []T {
	page, size := os.Getpagesize(), int(unsafe.Sizeof(T(0)))
	mem, err := unix.Mmap(-1, 0, n*size+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Skipf("cannot reserve %d elements: %v", n, err)
	}
	t.Cleanup(func() { assert.NoError(t, unix.Munmap(mem)) })
	for _, i := range positions {
		require.NoError(t, unix.Mprotect(mem[page+i*size/page*page:][:page], unix.PROT_READ|unix.PROT_WRITE))
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&mem[page])), n)
}

// Guard cells show stray writes. Only a fault shows a stray read.
func TestNothingIsReadPastTheLastLane(t *testing.T) { onEachBackend(t, testLastLane) }

func testLastLane(t *testing.T) {
	cells, ints := sparse[float64](t, os.Getpagesize()/8, 0), sparse[int32](t, os.Getpagesize()/4, 0)
	for _, form := range []vm.Form{vm.Vector, vm.Serial, vm.Once} {
		for _, stride := range []int32{1, 0, -1, 2} {
			for _, op := range []prims.Op{prims.Abs, prims.Sqrt, prims.Min, prims.Where, prims.MulAdd, prims.Exp} {
				k := vmtest.NewKernel(form)
				entry := k.Instr(vm.Int, k.Stream(0, stride))
				args := []vm.Ref{k.Load(0, stride), k.Load(0, stride), k.Load(0, stride)}
				sum := k.Prim(prims.Add, entry, k.Prim(op, args[:op.Arity()]...))
				k.Write(vm.AddTo, 1, 0, k.Prim(prims.Tanh, sum)) // enough work for a partial vector
				runner := compile(t, k.Kernel).NewRunner()
				runner.Bind(vm.Memory{Spaces: [][]float64{cells, {0}}, Ints: ints})
				for count := int32(1); count < 42 && (count == 1 || form != vm.Once); count++ {
					first := func(length int) int32 {
						if stride < 0 {
							return count - 1
						}
						return int32(length) - 1 - (count-1)*stride
					}
					at := first(len(cells))
					runner.Run([]int32{0, count, first(len(ints)), at, at, at, 0, vm.End})
				}
			}
		}
	}
}

func TestStridesTooLongForADisplacement(t *testing.T) { onEachBackend(t, testLongStrides) }

func testLongStrides(t *testing.T) {
	const count, stride = 5, 1 << 28
	var positions []int
	for i := range count {
		positions = append(positions, i*stride)
	}
	cells := sparse[float64](t, (count-1)*stride+os.Getpagesize(), positions...)
	for _, form := range []vm.Form{vm.Vector, vm.Serial} {
		k := vmtest.NewKernel(form)
		k.Write(vm.Store, 0, -stride, k.Prim(prims.Square, k.Load(0, stride)))
		for i, at := range positions {
			cells[at], cells[at+1] = float64(i), -1
		}
		bind(compile(t, k.Kernel), cells).Run([]int32{0, count, 0, (count-1)*stride + 1, vm.End})
		for i, at := range positions {
			assert.Equal(t, float64((count-1-i)*(count-1-i)), cells[at+1])
		}
	}
}
