package jit_test

import (
	"testing"

	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
)

func masked(emit func(isa.MaskAssembler)) func(isa.Assembler) {
	return func(a isa.Assembler) { emit(a.(isa.MaskAssembler)) }
}

func TestAVX512Encodings(t *testing.T) {
	type asm = isa.Assembler
	type masks = isa.MaskAssembler
	var (
		v17, v26 = isa.Reg(17).Operand(), isa.Reg(26).Operand()
		far      = isa.At(isa.Frame, 127*64) // the furthest that one byte reaches, in vectors of 8
		repeated = near.Repeated().Operand()
		partial  = isa.At(pointer(0), -64).Indexed(pointer(1), 8)
		absent   isa.Operand
	)
	partial.Partial = true
	avx512.check(t, []encoding{
		{func(a asm) { a.Link(a.JumpIfAny(8, 1), 0) }, "vptestmq k7,zmm1,zmm1; kmovw eax,k7; test al,0xff; jne 0x0"},
		{func(a asm) { a.Link(a.JumpIfAny(1, 17), 0) }, "vptestmq k7,xmm17,xmm17; kmovw eax,k7; test al,0x1; jne 0x0"},
		{masked(masks.SetTail), "mov rax,0xffffffffffffffff; bzhi eax,eax,ecx; kmovw k1,eax"},

		{op(vmath.Add, 8, 0, mem, v9), "vaddpd zmm0,zmm9,ZMMWORD [rdi+0x20]"},
		{op(vmath.Add, 8, 30, v17, far.Operand()), "vaddpd zmm30,zmm17,ZMMWORD [rdi+0x1fc0]"},
		{op(vmath.Add, 4, 30, v17, far.Operand()), "vaddpd ymm30,ymm17,YMMWORD [rdi+0x1fc0]"},
		{op(vmath.Sub, 8, 14, repeated, v26), "vbroadcastsd zmm31,QWORD [rdi+0x20]; vsubpd zmm14,zmm31,zmm26"},
		{op(vmath.Mul, 2, 0, v1, repeated), "vmulpd xmm0,xmm1,QWORD BCST [rdi+0x20]"},
		{op(vmath.Mul, 1, 16, v1, repeated), "vmulsd xmm16,xmm1,QWORD [rdi+0x20]"},
		{op(vmath.Div, 8, 0, v1, partial.Operand()), "vdivpd zmm0{k1}{z},zmm1,ZMMWORD [r8+r9*8-0x40]"},
		{op(vmath.Sqrt, 8, 0, v26), "vsqrtpd zmm0,zmm26"},
		{op(vmath.Sqrt, 1, 0, v26), "vsqrtsd xmm0,xmm26,xmm26"},
		{op(vmath.MulAdd, 8, 17, repeated, v17, v2), "vfmadd132pd zmm17,zmm2,QWORD BCST [rdi+0x20]"},
		{op(vmath.MulSub, 2, 17, v17, v2, mem), "vfmsub213pd xmm17,xmm2,XMMWORD [rdi+0x20]"},
		{op(vmath.NegMulAdd, 1, 0, v1, v17, v26), "vmovapd xmm0,xmm26; vfnmadd231sd xmm0,xmm1,xmm17"},
		{op(vmath.Round, 8, 0, v1), "vrndscalepd zmm0,zmm1,0x8"},
		{op(vmath.Smaller, 8, 0, v1, v2), "vminpd zmm0,zmm1,zmm2"},
		{op(vmath.Larger, 1, 20, v1, v2), "vmaxsd xmm20,xmm1,xmm2"},
		{op(vmath.And, 1, 0, v1, repeated), "vmovsd xmm31,QWORD [rdi+0x20]; vandpd xmm0,xmm1,xmm31"},
		{op(vmath.AndNot, 8, 0, v1, v2), "vandnpd zmm0,zmm2,zmm1"},
		{op(vmath.Or, 8, 0, v1, v2), "vorpd zmm0,zmm1,zmm2"},
		{op(vmath.Xor, 8, 0, v1, v2), "vxorpd zmm0,zmm1,zmm2"},
		{op(vmath.AddInt, 8, 0, v1, repeated), "vpaddq zmm0,zmm1,QWORD BCST [rdi+0x20]"},
		{op(vmath.SubInt, 8, 0, v1, v2), "vpsubq zmm0,zmm1,zmm2"},
		{func(a asm) { a.Shift(vmath.ShiftLeft, 8, 26, v17, 52) }, "vpsllq zmm26,zmm17,0x34"},
		{func(a asm) { a.Shift(vmath.ShiftRight, 1, 0, v17, 1) }, "vpsrlq xmm0,xmm17,0x1"},

		{op(vmath.Less, 4, 0, v1, v2), "vcmpltpd ymm0,ymm1,ymm2"},
		{op(vmath.Less, 8, 0, mem, v2), "vcmpgtpd k7,zmm2,ZMMWORD [rdi+0x20]; vpmovm2q zmm0,k7"},
		{op(vmath.LessEq, 1, 17, mem, v2), "vcmpgesd k7,xmm2,QWORD [rdi+0x20]; vpmovm2q xmm17,k7"},
		{op(vmath.Select, 8, 0, v9, v1, v2), "vmovapd zmm0,zmm9; vpternlogq zmm0,zmm1,zmm2,0xca"},
		{op(vmath.Select, 8, 1, v9, v1, mem), "vpternlogq zmm1,zmm9,ZMMWORD [rdi+0x20],0xe2"},
		{masked(func(a masks) { a.Compare(vmath.NotEqual, 8, 2, isa.Tail, v17, repeated) }),
			"vcmpneqpd k2{k1},zmm17,QWORD BCST [rdi+0x20]"},
		{masked(func(a masks) { a.Compare(vmath.Equal, 4, 6, isa.NoMask, v1, v2) }), "vcmpeqpd k6,ymm1,ymm2"},
		{masked(func(a masks) { a.Blend(8, 0, 3, repeated, v26) }), "vblendmpd zmm0{k3},zmm26,QWORD BCST [rdi+0x20]"},
		{masked(func(a masks) { a.OpWhere(vmath.Mul, 1, 0, 2, v1, v2, absent) }), "vmulsd xmm0{k2},xmm1,xmm2"},
		{masked(func(a masks) { a.OpWhere(vmath.MulAdd, 8, 9, 2, partial.Operand(), v2, v9) }),
			"vfmadd231pd zmm9{k2},zmm2,ZMMWORD [r8+r9*8-0x40]"},

		{func(a asm) { a.Move(4, 3, partial.Operand()) }, "vmovupd ymm3{k1}{z},YMMWORD [r8+r9*8-0x40]"},
		{func(a asm) { a.Store(8, partial, 26) }, "vmovupd ZMMWORD [r8+r9*8-0x40]{k1},zmm26"},
		{func(a asm) { a.Store(1, near, 17) }, "vmovsd QWORD [rdi+0x20],xmm17"},
		{func(a asm) { a.Broadcast(8, 0, v17) }, "vbroadcastsd zmm0,xmm17"},
		{func(a asm) { a.Insert(17, 1, mem) }, "vmovhpd xmm17,xmm17,QWORD [rdi+0x20]"},
		{func(a asm) { a.Insert(3, 2, mem); a.Insert(3, 3, v1) },
			"vmovsd xmm31,QWORD [rdi+0x20]; vunpcklpd xmm31,xmm31,xmm1; vinsertf64x2 ymm3,ymm3,xmm31,0x1"},
		{func(a asm) { a.Insert(3, 7, mem) }, "vmovhpd xmm31,xmm31,QWORD [rdi+0x20]; vinsertf64x2 zmm3,zmm3,xmm31,0x3"},
		{func(a asm) { a.Extract(0, 17, 1) }, "vunpckhpd xmm0,xmm17,xmm17"},
		{func(a asm) { a.Extract(0, 17, 2) }, "vextractf64x2 xmm0,ymm17,0x1"},
		{func(a asm) { a.Extract(0, 17, 3) }, "vpermpd ymm0,ymm17,0x3"},
		{func(a asm) { a.Extract(0, 17, 4) }, "vextractf64x4 ymm0,zmm17,0x1"},
		{func(a asm) { a.Extract(0, 17, 5) }, "valignq zmm0,zmm17,zmm17,0x5"},
		{func(a asm) { a.Slide(8, 0, 17, 3) }, "valignq zmm0,zmm3,zmm17,0x7"},
		{func(a asm) { a.Slide(2, 0, 1, 3) }, "valignq xmm0,xmm3,xmm1,0x1"},
		{func(a asm) { a.LoadInts(1, 17, near) }, "vmovd xmm17,DWORD [rdi+0x20]; vcvtdq2pd xmm17,xmm17"},
		{func(a asm) { a.LoadInts(2, 17, near) }, "vcvtdq2pd xmm17,QWORD [rdi+0x20]"},
		{func(a asm) { a.LoadInts(8, 3, partial) }, "vcvtdq2pd zmm3{k1}{z},YMMWORD [r8+r9*8-0x40]"},
		{func(a asm) { a.StoreInts(1, near, 3) }, "vcvttpd2dq xmm31,xmm3; vmovd DWORD [rdi+0x20],xmm31"},
		{func(a asm) { a.StoreInts(8, near, 3) }, "vcvttpd2dq ymm31,zmm3; vmovupd YMMWORD [rdi+0x20],ymm31"},
	})
}
