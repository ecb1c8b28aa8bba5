//go:build !purego

#include "textflag.h"

#define CELL  R0
#define COUNT R1 // the cells still to do

// FMAX is FMAX Vd.2D, Vn.2D, Vm.2D, which the assembler lacks.
#define FMAX(m, n, d) WORD $(0x4e60f400 | (m)<<16 | (n)<<5 | (d))

// A maximum is NaN just when an operand is, so V4 to V7 keep running maxima.
//
// func hasNaNSIMD(x []float64) bool
TEXT ·hasNaNSIMD(SB), NOSPLIT, $0-25
	MOVD  x_base+0(FP), CELL
	MOVD  x_len+8(FP), COUNT
	VMOVI $0, V4.B16
	VMOVI $0, V5.B16
	VMOVI $0, V6.B16
	VMOVI $0, V7.B16
	SUBS  $8, COUNT
	BLT   rest

eight:
	VLD1.P 64(CELL), [V0.D2, V1.D2, V2.D2, V3.D2]
	FMAX(0, 4, 4)
	FMAX(1, 5, 5)
	FMAX(2, 6, 6)
	FMAX(3, 7, 7)
	SUBS   $8, COUNT
	BGE    eight

rest:
	FMAX(5, 4, 4)
	FMAX(7, 6, 6)
	FMAX(6, 4, 4)
	VDUP  V4.D[1], V0.D2
	FMAXD F0, F4
	ADDS  $8, COUNT
	BEQ   done

one:
	FMOVD.P 8(CELL), F0
	FMAXD   F0, F4
	SUBS    $1, COUNT
	BNE     one

done:
	FCMPD F4, F4
	CSET  VS, R2
	MOVB  R2, ret+24(FP)
	RET
