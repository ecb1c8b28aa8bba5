package jit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/jit/amd64"
	"github.com/ad/ad/internal/jit/arm64"
	"github.com/ad/ad/internal/jit/isa"
	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// An architecture is an encoder and the disassembler that checks it.
type architecture struct {
	assembler func() isa.Assembler
	objdump   []string
	forbidden string // undecodable bytes, and the registers that belong to Go
}

var (
	avx2 = architecture{
		func() isa.Assembler { return amd64.New(0) },
		[]string{"x86_64-linux-gnu-objdump", "-m", "i386:x86-64", "-M", "intel"},
		`\(bad\)|\b[re]?[sb]pl?\b`,
	}
	avx512 = architecture{func() isa.Assembler { return amd64.NewAVX512(0) }, avx2.objdump, avx2.forbidden}
	neon   = architecture{
		func() isa.Assembler { return arm64.New(0) },
		[]string{"aarch64-linux-gnu-objdump", "-m", "aarch64"},
		`undefined|udf|\b(w?sp|[xw](18|27|28|29|30))\b`,
	}
)

var instructionLine = regexp.MustCompile(`(?m)^ *[0-9a-f]+:\t([^/\n]*)`)

func (a architecture) disassemble(t *testing.T, code []byte) []string {
	tool, err := exec.LookPath(a.objdump[0])
	if err != nil {
		t.Skipf("no disassembler: %v", err)
	}
	file := filepath.Join(t.TempDir(), "code")
	require.NoError(t, os.WriteFile(file, code, 0o600))
	out, err := exec.Command(tool, append(a.objdump[1:], "-D", "-b", "binary", "--no-show-raw-insn", file)...).Output()
	require.NoError(t, err)
	var lines []string
	for _, m := range instructionLine.FindAllStringSubmatch(string(out), -1) {
		lines = append(lines, strings.Join(strings.Fields(strings.ReplaceAll(m[1], " PTR", "")), " "))
	}
	return lines
}

// An encoding pairs a call with its instructions, separated by semicolons.
type encoding struct {
	emit func(a isa.Assembler)
	text string
}

func (a architecture) check(t *testing.T, encodings []encoding) {
	asm := a.assembler()
	var want []string
	for _, e := range encodings {
		e.emit(asm)
		want = append(want, strings.Split(e.text, "; ")...)
	}
	assert.Equal(t, want, a.disassemble(t, asm.Code()))
}

func op(op vmath.Op, lanes int, dst isa.Reg, args ...isa.Operand) func(isa.Assembler) {
	args = append(args, isa.Operand{}, isa.Operand{})
	return func(a isa.Assembler) { a.Op(op, lanes, dst, args[0], args[1], args[2]) }
}

func pointer(i isa.GPR) isa.GPR { return isa.FirstPointer + i }

var (
	v1, v2, v9 = isa.Reg(1).Operand(), isa.Reg(2).Operand(), isa.Reg(9).Operand()

	near    = isa.At(isa.Frame, 32)
	indexed = isa.At(pointer(0), 0).Indexed(isa.Index, 8)
	mem     = near.Operand()
)

func jumps(a isa.Assembler) {
	a.Link(a.Jump(), 0)
	a.Link(a.JumpIfLess(isa.Left, 4), 0x100)
	a.Link(a.JumpIfAtLeast(pointer(1), 200), 0)
	a.Link(a.JumpIfAny(1, 9), 0x400000)
	a.Link(a.JumpIfAny(a.Machine().Lanes, 1), 0)
}

func TestAVX2Encodings(t *testing.T) {
	type asm = isa.Assembler
	avx2.check(t, []encoding{
		{jumps, "jmp 0x0; cmp rcx,0x4; jl 0x100; cmp r9,0xc8; jge 0x0; " +
			"vmovmskpd eax,xmm9; test al,0x1; jne 0x400000; vmovmskpd eax,ymm1; test al,0xf; jne 0x0"},
		{func(a asm) { a.JumpVia(indexed) }, "jmp QWORD [r8+rax*8]"},
		{asm.Return, "vzeroupper; ret"},

		{func(a asm) { a.Set(isa.Index, -2) }, "mov rax,0xfffffffffffffffe"},
		{func(a asm) { a.Set(pointer(7), 1<<40) }, "movabs r15,0x10000000000"},
		{func(a asm) { a.Address(isa.Fuel, isa.At(isa.Fuel, -129)) }, "lea rbx,[rbx-0x81]"},
		{func(a asm) { a.LoadInt(isa.Base, isa.At(pointer(4), 0)) }, "movsxd rdx,DWORD [r12]"},
		{func(a asm) { a.LoadWord(pointer(2), isa.At(pointer(5), 0)) }, "mov r10,QWORD [r13+0x0]"},
		{func(a asm) { a.StoreWord(isa.At(pointer(5), 0).Indexed(pointer(4), 4), isa.Row) },
			"mov QWORD [r13+r12*4+0x0],rsi"},

		{op(vmath.Add, 4, 0, mem, v9), "vaddpd ymm0,ymm9,YMMWORD [rdi+0x20]"},
		{op(vmath.Sub, 2, 14, mem, v9), "vmovupd xmm15,XMMWORD [rdi+0x20]; vsubpd xmm14,xmm15,xmm9"},
		{op(vmath.Mul, 1, 0, v1, indexed.Operand()), "vmulsd xmm0,xmm1,QWORD [r8+rax*8]"},
		{op(vmath.Div, 4, 0, v1, v2), "vdivpd ymm0,ymm1,ymm2"},
		{op(vmath.Sqrt, 4, 0, mem), "vsqrtpd ymm0,YMMWORD [rdi+0x20]"},
		{op(vmath.Sqrt, 1, 0, v9), "vsqrtsd xmm0,xmm9,xmm9"},
		{op(vmath.MulAdd, 4, 1, mem, v1, v2), "vfmadd132pd ymm1,ymm2,YMMWORD [rdi+0x20]"},
		{op(vmath.MulSub, 2, 1, v1, v2, mem), "vfmsub213pd xmm1,xmm2,XMMWORD [rdi+0x20]"},
		{op(vmath.NegMulAdd, 1, 0, v1, v2, v9), "vmovapd xmm0,xmm9; vfnmadd231sd xmm0,xmm1,xmm2"},
		{op(vmath.Round, 4, 0, v1), "vroundpd ymm0,ymm1,0x8"},
		{op(vmath.Smaller, 4, 0, v1, v2), "vminpd ymm0,ymm1,ymm2"},
		{op(vmath.Larger, 1, 0, v1, v2), "vmaxsd xmm0,xmm1,xmm2"},
		{op(vmath.And, 1, 0, v1, mem), "vmovsd xmm15,QWORD [rdi+0x20]; vandpd xmm0,xmm1,xmm15"},
		{op(vmath.AndNot, 4, 0, v1, v2), "vandnpd ymm0,ymm2,ymm1"},
		{op(vmath.Or, 4, 0, v1, v2), "vorpd ymm0,ymm1,ymm2"},
		{op(vmath.Xor, 4, 0, v1, v2), "vxorpd ymm0,ymm1,ymm2"},
		{op(vmath.Less, 4, 0, v1, v2), "vcmpltpd ymm0,ymm1,ymm2"},
		{op(vmath.LessEq, 1, 0, v1, v2), "vcmplesd xmm0,xmm1,xmm2"},
		{op(vmath.Equal, 2, 0, v1, v2), "vcmpeqpd xmm0,xmm1,xmm2"},
		{op(vmath.NotEqual, 4, 0, v1, v2), "vcmpneqpd ymm0,ymm1,ymm2"},
		{op(vmath.Select, 4, 0, v9, v1, v2), "vblendvpd ymm0,ymm2,ymm1,ymm9"},
		{op(vmath.AddInt, 4, 0, v1, v2), "vpaddq ymm0,ymm1,ymm2"},
		{op(vmath.SubInt, 4, 0, v1, v2), "vpsubq ymm0,ymm1,ymm2"},
		{func(a asm) { a.Shift(vmath.ShiftLeft, 4, 10, v1, 52) }, "vpsllq ymm10,ymm1,0x34"},
		{func(a asm) { a.Shift(vmath.ShiftRight, 1, 0, v9, 1) }, "vpsrlq xmm0,xmm9,0x1"},

		{func(a asm) { a.Store(4, near, 9) }, "vmovupd YMMWORD [rdi+0x20],ymm9"},
		{func(a asm) { a.Store(1, near, 1) }, "vmovsd QWORD [rdi+0x20],xmm1"},
		{func(a asm) { a.Broadcast(4, 0, v9) }, "vbroadcastsd ymm0,xmm9"},
		{func(a asm) { a.Insert(3, 1, mem) }, "vmovhpd xmm3,xmm3,QWORD [rdi+0x20]"},
		{func(a asm) { a.Insert(3, 1, v1) }, "vunpcklpd xmm3,xmm3,xmm1"},
		{func(a asm) { a.Insert(3, 3, mem) }, "vbroadcastsd ymm15,QWORD [rdi+0x20]; vblendpd ymm3,ymm3,ymm15,0x8"},
		{func(a asm) { a.Extract(0, 9, 1) }, "vunpckhpd xmm0,xmm9,xmm9"},
		{func(a asm) { a.Extract(0, 9, 2) }, "vextractf128 xmm0,ymm9,0x1"},
		{func(a asm) { a.Extract(0, 9, 3) }, "vpermpd ymm0,ymm9,0x3"},
		{func(a asm) { a.Slide(2, 0, 9, 3) }, "vshufpd xmm0,xmm9,xmm3,0x5"},
		{func(a asm) { a.Slide(4, 0, 9, 3) }, "vperm2f128 ymm15,ymm9,ymm3,0x21; vshufpd ymm0,ymm15,ymm3,0x5"},
		{func(a asm) { a.LoadInts(1, 3, near) }, "vmovd xmm3,DWORD [rdi+0x20]; vcvtdq2pd xmm3,xmm3"},
		{func(a asm) { a.LoadInts(2, 3, near) }, "vcvtdq2pd xmm3,QWORD [rdi+0x20]"},
		{func(a asm) { a.StoreInts(1, near, 3) }, "vcvttpd2dq xmm15,xmm3; vmovd DWORD [rdi+0x20],xmm15"},
		{func(a asm) { a.StoreInts(4, near, 3) }, "vcvttpd2dq xmm15,ymm3; vmovupd XMMWORD [rdi+0x20],xmm15"},
	})
}

func TestNEONEncodings(t *testing.T) {
	type asm = isa.Assembler
	neon.check(t, []encoding{
		{jumps, "b 0x0; cmp x4, #0x4; b.lt 0x100; nop; cmp x7, #0xc8; b.ge 0x0; nop; " +
			"fmov x0, d9; cmp x0, #0x0; b.eq 0x2c; b 0x400000; " +
			"xtn v30.2s, v1.2d; fmov x0, d30; cmp x0, #0x0; b.ne 0x0; nop"},
		{func(a asm) { a.JumpVia(indexed) }, "ldr x16, [x6, x0, lsl #3]; br x16"},
		{asm.Return, "ret"},

		{func(a asm) { a.Set(isa.Index, -2) }, "mov x0, #0xfffffffffffffffe"},
		{func(a asm) { a.Set(pointer(17), 1<<40+5) }, "mov x26, #0x5; movk x26, #0x100, lsl #32"},
		{func(a asm) { a.Address(isa.Fuel, isa.At(isa.Fuel, -129)) }, "sub x5, x5, #0x81"},
		{func(a asm) { a.Address(isa.Row, isa.At(isa.Row, 4096)) }, "mov x17, #0x1000; add x3, x3, x17"},
		{func(a asm) { a.Address(isa.Base, isa.At(isa.Row, 8).Indexed(isa.Left, 4)) },
			"add x1, x3, x4, lsl #2; add x1, x1, #0x8"},
		{func(a asm) { a.LoadInt(isa.Base, near) }, "ldrsw x1, [x2, #32]"},
		{func(a asm) { a.LoadWord(pointer(10), isa.At(isa.Frame, -256)) }, "ldur x19, [x2, #-256]"},
		{func(a asm) { a.StoreWord(isa.At(isa.Frame, 1<<15), isa.Row) }, "mov x17, #0x8000; str x3, [x2, x17]"},

		{op(vmath.Add, 2, 0, mem, v9), "ldr q31, [x2, #32]; fadd v0.2d, v31.2d, v9.2d"},
		{op(vmath.Add, 1, 29, v1, v2), "fadd d29, d1, d2"},
		{op(vmath.Sub, 2, 0, v1, v2), "fsub v0.2d, v1.2d, v2.2d"},
		{op(vmath.Sub, 1, 0, v1, v2), "fsub d0, d1, d2"},
		{op(vmath.Mul, 2, 0, v1, v2), "fmul v0.2d, v1.2d, v2.2d"},
		{op(vmath.Mul, 1, 0, v1, indexed.Operand()), "ldr d31, [x6, x0, lsl #3]; fmul d0, d1, d31"},
		{op(vmath.Div, 2, 0, v1, v2), "fdiv v0.2d, v1.2d, v2.2d"},
		{op(vmath.Div, 1, 0, v1, v2), "fdiv d0, d1, d2"},
		{op(vmath.Sqrt, 2, 0, v1), "fsqrt v0.2d, v1.2d"},
		{op(vmath.Sqrt, 1, 0, v1), "fsqrt d0, d1"},
		{op(vmath.Round, 2, 0, v1), "frintn v0.2d, v1.2d"},
		{op(vmath.Round, 1, 0, v1), "frintn d0, d1"},
		{op(vmath.MulAdd, 2, 0, v1, v2, mem), "ldr q0, [x2, #32]; fmla v0.2d, v1.2d, v2.2d"},
		{op(vmath.MulSub, 2, 1, v1, v2, v9), "fneg v30.2d, v9.2d; fmla v30.2d, v1.2d, v2.2d; mov v1.16b, v30.16b"},
		{op(vmath.NegMulAdd, 2, 9, v1, v2, v9), "fmls v9.2d, v1.2d, v2.2d"},
		{op(vmath.MulAdd, 1, 0, v1, v2, v9), "fmadd d0, d1, d2, d9"},
		{op(vmath.MulSub, 1, 0, v1, v2, v9), "fnmsub d0, d1, d2, d9"},
		{op(vmath.NegMulAdd, 1, 0, v1, v2, v9), "fmsub d0, d1, d2, d9"},
		{op(vmath.Smaller, 2, 1, v1, v2), "fcmgt v30.2d, v2.2d, v1.2d; bif v1.16b, v2.16b, v30.16b"},
		{op(vmath.Larger, 2, 2, v1, v2), "fcmgt v30.2d, v1.2d, v2.2d; bit v2.16b, v1.16b, v30.16b"},
		{op(vmath.And, 2, 0, v1, v2), "and v0.16b, v1.16b, v2.16b"},
		{op(vmath.AndNot, 2, 0, v1, v2), "bic v0.16b, v1.16b, v2.16b"},
		{op(vmath.Or, 2, 0, v1, v2), "orr v0.16b, v1.16b, v2.16b"},
		{op(vmath.Xor, 2, 0, v1, v2), "eor v0.16b, v1.16b, v2.16b"},
		{op(vmath.Less, 2, 0, v1, v2), "fcmgt v0.2d, v2.2d, v1.2d"},
		{op(vmath.LessEq, 2, 0, v1, v2), "fcmge v0.2d, v2.2d, v1.2d"},
		{op(vmath.Equal, 2, 0, v1, v2), "fcmeq v0.2d, v1.2d, v2.2d"},
		{op(vmath.NotEqual, 2, 0, v1, v2), "fcmeq v0.2d, v1.2d, v2.2d; mvn v0.16b, v0.16b"},
		{op(vmath.Select, 2, 0, v9, v1, v2), "mov v0.16b, v9.16b; bsl v0.16b, v1.16b, v2.16b"},
		{op(vmath.AddInt, 2, 0, v1, v2), "add v0.2d, v1.2d, v2.2d"},
		{op(vmath.SubInt, 2, 0, v1, v2), "sub v0.2d, v1.2d, v2.2d"},
		{func(a asm) { a.Shift(vmath.ShiftLeft, 2, 10, v1, 52) }, "shl v10.2d, v1.2d, #52"},
		{func(a asm) { a.Shift(vmath.ShiftRight, 2, 0, v9, 1) }, "ushr v0.2d, v9.2d, #1"},

		{func(a asm) { a.Store(2, indexed, 9) }, "add x16, x6, x0, lsl #3; str q9, [x16]"},
		{func(a asm) { a.Store(2, isa.At(isa.Frame, 8), 9) }, "stur q9, [x2, #8]"},
		{func(a asm) { a.Store(1, near, 1) }, "str d1, [x2, #32]"},
		{func(a asm) { a.Broadcast(2, 0, v9) }, "dup v0.2d, v9.d[0]"},
		{func(a asm) { a.Insert(3, 1, v1) }, "mov v3.d[1], v1.d[0]"},
		{func(a asm) { a.Extract(0, 9, 1) }, "mov d0, v9.d[1]"},
		{func(a asm) { a.Slide(2, 0, 9, 3) }, "ext v0.16b, v9.16b, v3.16b, #8"},
		{func(a asm) { a.LoadInts(1, 3, near) }, "ldr s3, [x2, #32]; sxtl v3.2d, v3.2s; scvtf v3.2d, v3.2d"},
		{func(a asm) { a.StoreInts(1, near, 3) }, "fcvtzs v30.2d, v3.2d; xtn v30.2s, v30.2d; str s30, [x2, #32]"},
	})
}

func TestGeneratedCodeDecodesAndLeavesGoItsRegisters(t *testing.T) {
	var kernels []vm.Kernel
	for _, b := range benchmarks {
		kernels = append(kernels, b.kernel)
	}
	for _, op := range prims.All() {
		kernels = append(kernels, apply(vm.Once, op))
	}
	for name, arch := range map[string]architecture{"avx2": avx2, "avx512": avx512, "neon": neon} {
		t.Run(name, func(t *testing.T) {
			forbidden := regexp.MustCompile(arch.forbidden)
			lines := arch.disassemble(t, jit.Generate(arch.assembler(), kernels))
			require.NotEmpty(t, lines)
			for _, line := range lines {
				require.False(t, forbidden.MatchString(line), line)
			}
		})
	}
}
