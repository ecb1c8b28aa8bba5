//go:build !purego

#include "textflag.h"

#define DST   DI
#define A     SI
#define B     DX
#define COUNT CX // the cells still to do
#define AT    AX // the offset of the next, in bytes

// EACH runs wide on 16 cells at a time, then four on 4, then one on the rest.
#define EACH(wide, four, one) \
	XORQ AT, AT     \
	JMP  test16     \
loop16:             \
	wide            \
	ADDQ $128, AT   \
test16:             \
	SUBQ $16, COUNT \
	JGE  loop16     \
	ADDQ $16, COUNT \
	JMP  test4      \
loop4:              \
	four            \
	ADDQ $32, AT    \
test4:              \
	SUBQ $4, COUNT  \
	JGE  loop4      \
	ADDQ $4, COUNT  \
	JMP  test1      \
loop1:              \
	one             \
	ADDQ $8, AT     \
test1:              \
	DECQ COUNT      \
	JGE  loop1

#define DOT4(offset, sum) \
	VMOVUPD     offset(A)(AT*1), Y5 \
	VFMADD231PD offset(B)(AT*1), Y5, sum

#define DOT16 DOT4(0, Y0); DOT4(32, Y1); DOT4(64, Y2); DOT4(96, Y3)

#define DOT1 \
	VMOVSD      (A)(AT*1), X5 \
	VFMADD231SD (B)(AT*1), X5, X4

// func dotSIMD(a, b []float64) float64
TEXT ·dotSIMD(SB), NOSPLIT, $0-56
	MOVQ   a_base+0(FP), A
	MOVQ   a_len+8(FP), COUNT
	MOVQ   b_base+24(FP), B
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	VXORPD X4, X4, X4
	EACH(DOT16, DOT4(0, Y0), DOT1)
	VADDPD       Y1, Y0, Y0
	VADDPD       Y3, Y2, Y2
	VADDPD       Y2, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VHADDPD      X0, X0, X0
	VADDSD       X4, X0, X0
	VMOVSD       X0, ret+48(FP)
	VZEROUPPER
	RET

#define ADD4(offset) \
	VMOVUPD     offset(A)(AT*1), Y1     \
	VFMADD231PD offset(B)(AT*1), Y0, Y1 \
	VMOVUPD     Y1, offset(DST)(AT*1)

#define ADD16 ADD4(0); ADD4(32); ADD4(64); ADD4(96)

#define ADD1 \
	VMOVSD      (A)(AT*1), X1     \
	VFMADD231SD (B)(AT*1), X0, X1 \
	VMOVSD      X1, (DST)(AT*1)

// func addScaledSIMD(dst, a []float64, scale float64, b []float64)
TEXT ·addScaledSIMD(SB), NOSPLIT, $0-80
	MOVQ         dst_base+0(FP), DST
	MOVQ         dst_len+8(FP), COUNT
	MOVQ         a_base+24(FP), A
	VBROADCASTSD scale+48(FP), Y0
	MOVQ         b_base+56(FP), B
	EACH(ADD16, ADD4(0), ADD1)
	VZEROUPPER
	RET

#define MUL4(offset) \
	VMULPD  offset(A)(AT*1), Y0, Y1 \
	VMULPD  offset(B)(AT*1), Y1, Y1 \
	VMOVUPD Y1, offset(DST)(AT*1)

#define MUL16 MUL4(0); MUL4(32); MUL4(64); MUL4(96)

#define MUL1 \
	VMULSD (A)(AT*1), X0, X1 \
	VMULSD (B)(AT*1), X1, X1 \
	VMOVSD X1, (DST)(AT*1)

// func mulSIMD(dst []float64, scale float64, a, b []float64)
TEXT ·mulSIMD(SB), NOSPLIT, $0-80
	MOVQ         dst_base+0(FP), DST
	MOVQ         dst_len+8(FP), COUNT
	VBROADCASTSD scale+24(FP), Y0
	MOVQ         a_base+32(FP), A
	MOVQ         b_base+56(FP), B
	EACH(MUL16, MUL4(0), MUL1)
	VZEROUPPER
	RET
