package vmtest

import (
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// A Kernel is a kernel being written by a test. Each method appends one
// instruction or stream and returns its position.
type Kernel struct{ vm.Kernel }

// NewKernel returns an empty kernel.
func NewKernel(form vm.Form) *Kernel { return &Kernel{vm.Kernel{Form: form}} }

// Stream adds a stream.
func (k *Kernel) Stream(space, stride int32) int32 {
	k.Streams = append(k.Streams, vm.Stream{Space: space, Stride: stride})
	return int32(len(k.Streams) - 1)
}

// Instr adds an instruction of any kind.
func (k *Kernel) Instr(kind vm.Kind, stream int32, args ...vm.Ref) vm.Ref {
	in := vm.Instr{Kind: kind, Stream: stream, Args: [...]vm.Ref{vm.None, vm.None, vm.None}}
	copy(in.Args[:], args)
	k.Code = append(k.Code, in)
	return vm.Ref(len(k.Code) - 1)
}

// Const adds a constant.
func (k *Kernel) Const(c float64) vm.Ref {
	ref := k.Instr(vm.Const, vm.None)
	k.Code[ref].Value = c
	return ref
}

// Prim adds a primitive.
func (k *Kernel) Prim(op prims.Op, args ...vm.Ref) vm.Ref {
	ref := k.Instr(vm.Prim, vm.None, args...)
	k.Code[ref].Op = op
	return ref
}

// Load adds a load from a new stream.
func (k *Kernel) Load(space, stride int32) vm.Ref { return k.Instr(vm.Load, k.Stream(space, stride)) }

// Write adds a store or an update on a new stream.
func (k *Kernel) Write(kind vm.Kind, space, stride int32, value vm.Ref) {
	k.Instr(kind, k.Stream(space, stride), vm.None, value)
}
