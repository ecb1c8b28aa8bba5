//go:build !purego

#include "textflag.h"

#define CELL  SI
#define COUNT CX // the cells still to do
#define FOUND Y0 // all ones in each lane that has met a NaN

#define UNORDERED $3

// func hasNaNSIMD(x []float64) bool
TEXT ·hasNaNSIMD(SB), NOSPLIT, $0-25
	MOVQ   x_base+0(FP), CELL
	MOVQ   x_len+8(FP), COUNT
	VXORPD FOUND, FOUND, FOUND
	SUBQ   $16, COUNT
	JLT    rest

	// A comparison is unordered if either side is NaN, so it tests two vectors.
sixteen:
	VMOVUPD (CELL), Y1
	VMOVUPD 32(CELL), Y2
	VCMPPD  UNORDERED, 64(CELL), Y1, Y1
	VCMPPD  UNORDERED, 96(CELL), Y2, Y2
	VORPD   Y1, Y2, Y1
	VORPD   Y1, FOUND, FOUND
	ADDQ    $128, CELL
	SUBQ    $16, COUNT
	JGE     sixteen

rest:
	ADDQ $16, COUNT
	JEQ  done

one:
	VMOVSD (CELL), X1
	VCMPPD UNORDERED, X1, X1, X1
	VORPD  Y1, FOUND, FOUND
	ADDQ   $8, CELL
	DECQ   COUNT
	JNE    one

done:
	VPTEST FOUND, FOUND
	SETNE  ret+24(FP)
	VZEROUPPER
	RET
