package jit

import (
	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/cpu"
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/vm"
)

// A Leaf is straight-line code over one array of cells, for work so small that
// a schedule and a runner would cost more than it does. It neither spills nor
// exits, so it only reads its frame and goroutines may share it.
type Leaf struct {
	entry    uintptr
	frame    *uint64
	lastCell int
	code     *arena.Code // released when the leaf is collected
}

// CompileLeaf compiles a kernel of the form Once in which stream i is cell i
// and nothing is indexed. It returns nil if the kernel needs a frame of its
// own, or if there can be no machine code.
func CompileLeaf(k vm.Kernel) *Leaf {
	if !cpu.SIMD() {
		return nil
	}
	asm := newAssembler([]vm.Kernel{k})
	g := newGenerator(asm, newLayout(0, 0))
	g.leaf = true
	g.startKernel(&k)
	g.emitBlock(g.prologue, shape{lanes: 1, copies: 1})
	asm.Return()
	if len(g.detours) > 0 || len(g.frame.slots[1].all) > 0 {
		return nil
	}
	code, err := arena.NewCode(asm.Code())
	if err != nil {
		return nil
	}
	return &Leaf{entry: code.Addr(), frame: &g.frame.image[0], lastCell: len(k.Streams) - 1, code: code}
}

// leafCell returns the address of a stream. A leaf gets its cells in place of a row.
func leafCell(stream int32) isa.Mem { return isa.At(isa.Row, 8*stream) }

// Run runs the kernel on the cells.
func (l *Leaf) Run(cells []float64) {
	_ = cells[l.lastCell]
	enterLeaf(l, &cells[0])
}
