//go:build !purego

#include "funcdata.h"
#include "go_asm.h"

// func enter(code uintptr, frame *uint64, row *int32) int
TEXT ·enter(SB), 0, $16-32
	NO_LOCAL_POINTERS
	MOVD code+0(FP), R0
	MOVD frame+8(FP), R2
	MOVD row+16(FP), R3
	MOVD $const_fuel, R5
	CALL (R0)
	MOVD R0, ret+24(FP)
	RET

// func enterLeaf(l *Leaf, cells *float64)
TEXT ·enterLeaf(SB), 0, $16-16
	NO_LOCAL_POINTERS
	MOVD l+0(FP), R1
	MOVD Leaf_entry(R1), R0
	MOVD Leaf_frame(R1), R2
	MOVD cells+8(FP), R3
	CALL (R0)
	RET
