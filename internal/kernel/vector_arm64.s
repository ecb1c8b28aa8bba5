//go:build !purego

#include "textflag.h"

#define DST   R0
#define A     R1
#define B     R2
#define COUNT R3 // the cells still to do

// These are FADD and FMUL Vd.2D, Vn.2D, Vm.2D, which the assembler lacks.
#define FADD(m, n, d) WORD $(0x4e60d400 | (m)<<16 | (n)<<5 | (d))
#define FMUL(m, n, d) WORD $(0x6e60dc00 | (m)<<16 | (n)<<5 | (d))

// EACH runs eight with 8 cells of A in V0 to V3 and 8 of B in V4 to V7, and then
// one with each of the rest in F0 and F4.
#define EACH(eight, one) \
	JMP     test8                               \
loop8:                                          \
	VLD1.P  64(A), [V0.D2, V1.D2, V2.D2, V3.D2] \
	VLD1.P  64(B), [V4.D2, V5.D2, V6.D2, V7.D2] \
	eight                                       \
test8:                                          \
	SUBS    $8, COUNT                           \
	BGE     loop8                               \
	ADD     $8, COUNT                           \
	JMP     test1                               \
loop1:                                          \
	FMOVD.P 8(A), F0                            \
	FMOVD.P 8(B), F4                            \
	one                                         \
test1:                                          \
	SUBS    $1, COUNT                           \
	BGE     loop1

#define DOT8 \
	VFMLA V0.D2, V4.D2, V16.D2 \
	VFMLA V1.D2, V5.D2, V17.D2 \
	VFMLA V2.D2, V6.D2, V18.D2 \
	VFMLA V3.D2, V7.D2, V19.D2

#define DOT1 FMADDD F0, F20, F4, F20

// func dotSIMD(a, b []float64) float64
TEXT ·dotSIMD(SB), NOSPLIT, $0-56
	MOVD  a_base+0(FP), A
	MOVD  a_len+8(FP), COUNT
	MOVD  b_base+24(FP), B
	VMOVI $0, V16.B16
	VMOVI $0, V17.B16
	VMOVI $0, V18.B16
	VMOVI $0, V19.B16
	VMOVI $0, V20.B16
	EACH(DOT8, DOT1)
	FADD(17, 16, 16)
	FADD(19, 18, 18)
	FADD(18, 16, 16)
	VDUP  V16.D[1], V0.D2
	FADDD F0, F16
	FADDD F20, F16
	FMOVD F16, ret+48(FP)
	RET

#define ADD8 \
	VFMLA  V4.D2, V16.D2, V0.D2 \
	VFMLA  V5.D2, V16.D2, V1.D2 \
	VFMLA  V6.D2, V16.D2, V2.D2 \
	VFMLA  V7.D2, V16.D2, V3.D2 \
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(DST)

#define ADD1 \
	FMADDD  F4, F0, F16, F0 \
	FMOVD.P F0, 8(DST)

// func addScaledSIMD(dst, a []float64, scale float64, b []float64)
TEXT ·addScaledSIMD(SB), NOSPLIT, $0-80
	MOVD  dst_base+0(FP), DST
	MOVD  dst_len+8(FP), COUNT
	MOVD  a_base+24(FP), A
	FMOVD scale+48(FP), F16
	MOVD  b_base+56(FP), B
	VDUP  V16.D[0], V16.D2
	EACH(ADD8, ADD1)
	RET

#define MUL8 \
	FMUL(16, 0, 0); FMUL(16, 1, 1); FMUL(16, 2, 2); FMUL(16, 3, 3) \
	FMUL(4, 0, 0); FMUL(5, 1, 1); FMUL(6, 2, 2); FMUL(7, 3, 3)     \
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(DST)

#define MUL1 \
	FMULD   F16, F0 \
	FMULD   F4, F0  \
	FMOVD.P F0, 8(DST)

// func mulSIMD(dst []float64, scale float64, a, b []float64)
TEXT ·mulSIMD(SB), NOSPLIT, $0-80
	MOVD  dst_base+0(FP), DST
	MOVD  dst_len+8(FP), COUNT
	FMOVD scale+24(FP), F16
	MOVD  a_base+32(FP), A
	MOVD  b_base+56(FP), B
	VDUP  V16.D[0], V16.D2
	EACH(MUL8, MUL1)
	RET
